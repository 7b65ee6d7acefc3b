"""Each table as an asset, with its checks."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from math import inf
from typing import Any

import dagster as dg

from fraud_assets.defs.cluster import COMPUTE_QUEUE, QUEUE_TAG
from fraud_assets.defs.extracts import Years, extract_key
from fraud_assets.defs.failures import guarded
from fraud_assets.defs.metadata import description, empty_year_metadata, stage_metadata, table_metadata
from fraud_assets.defs.names import FORCE_TAG, STARTED_TAG, asset_key, identifier, stages_key
from fraud_assets.defs.resources import STAGES
from fraud_assets.quality.findings import Finding
from fraud_assets.store.stages import Stage
from fraud_assets.tables.build import CheckFailed
from fraud_assets.tables.engine import Engine, Stages
from fraud_assets.tables.table import TO_DATE, Table

log = logging.getLogger(__name__)

_KINDS = {"sql": {"duckdb", "sql"}, "model": {"scikitlearn"}, "source": {"polars", "duckdb"}}
_MOST_DETAILS = 20
_NO_ROWS = dg.DataVersion("no rows")


def table_asset(engine: Engine, table: Table, years: Years) -> dg.AssetsDefinition:
    key, partitions = asset_key(engine, table.name), years if table.name in engine.domain.yearly else None
    inputs = {f"input_{number}": parent for number, parent in enumerate(table.parents)}

    extract = dg.AssetDep(extract_key(engine, table), partition_mapping=_years_read(engine, table))
    out = dg.AssetOut(
        key=key,
        description=description(table),
        metadata=table_metadata(table),
        group_name=identifier(engine),
        code_version=table.code_version,
        kinds=_KINDS.get(table.kind, {"python"}),
        io_manager_key=stages_key(engine),
        is_required=False,
    )

    # Only an asset that can be subset may leave its checks unanswered, as a year without rows does.
    @dg.multi_asset(
        name=key.to_python_identifier(),
        outs={"stage": out},
        ins={name: _input(engine, table, parent) for name, parent in inputs.items()},
        deps=[extract] if table.kind == "source" else None,
        partitions_def=partitions,
        check_specs=[
            dg.AssetCheckSpec(name, asset=key, description=text, blocking=blocking, partitions_def=partitions)
            for name, (text, blocking) in table.check_descriptions.items()
        ],
        op_tags={QUEUE_TAG: COMPUTE_QUEUE},
        can_subset=True,
    )
    def materialize(context: dg.AssetExecutionContext, **loaded: Any) -> Iterator[Any]:
        year = int(context.partition_key) if partitions else None
        parents = {inputs[name]: stages for name, stages in loaded.items()}
        log.info("%s: %s", engine.domain.name, f"{table.name} {year or ''}".strip())
        with ExitStack() as until_committed:
            stage = guarded(lambda: _build(context, engine, table, year, parents, until_committed), context, engine)
            if isinstance(stage, CheckFailed):
                yield from _check_results(context, stage.findings, stage.blockers)
                raise dg.Failure(str(stage), allow_retries=False)
            if stage and context.selected_asset_keys:
                metadata = guarded(lambda: stage_metadata(engine, table, stage), context, engine)
                yield dg.MaterializeResult(value=stage, metadata=metadata, data_version=dg.DataVersion(stage.version))
            elif context.selected_asset_keys:
                yield dg.MaterializeResult(metadata=empty_year_metadata(engine, table), data_version=_NO_ROWS)
        if stage and year in (None, *engine.years_read()):
            yield from _check_results(context, stage.findings)

    return materialize


def _input(engine: Engine, table: Table, parent: str) -> dg.AssetIn:
    mapping = _years_read(engine, table) if parent + TO_DATE in table.views else None
    return dg.AssetIn(asset_key(engine, parent), partition_mapping=mapping, dagster_type=STAGES)


def _years_read(engine: Engine, table: Table) -> dg.PartitionMapping | None:
    """A year's first and last tables declare the years before it, so an amendment shows on every year that it touches.

    Those between do not, since a backfill would start a new round of runs at each.
    """
    if table.name == "ranked" or (table.yearly and table.name in engine.domain.history):
        return dg.TimeWindowPartitionMapping(-len(engine.domain.years), allow_nonexistent_upstream_partitions=True)
    return None


def _build(
    context: dg.AssetExecutionContext, engine: Engine, table: Table, year: int | None, parents: Stages, held: ExitStack
) -> Stage | CheckFailed | None:
    """First brings up to date the earlier years that this one needs, so that years may be run in any order.

    A year without rows has no stage.
    """
    if not context.selected_asset_keys:  # its checks alone are asked for
        return engine.store.get(table.name, year)
    tags = context.run.tags
    backfill = context.instance.get_backfill(tags["dagster/backfill"]) if "dagster/backfill" in tags else None
    since = backfill.backfill_timestamp if backfill else float(tags.get(STARTED_TAG, inf))
    if not (years := engine.years_to_build(table, year)):
        return None
    for earlier in years[:-1]:
        with engine.building(table, earlier, parents, since=since) as stage:
            if stage != engine.store.get(table.name, earlier):
                metadata, version = stage_metadata(engine, table, stage), {"dagster/data_version": stage.version}
                engine.commit(stage)
                context.log_event(
                    dg.AssetMaterialization(context.asset_key, f"Built for {year}.", metadata, str(earlier), version)
                )
    try:
        return held.enter_context(engine.building(table, year, parents, tags.get(FORCE_TAG) == "true", since))
    except CheckFailed as failure:
        return failure


def _check_results(
    context: dg.AssetExecutionContext, findings: Sequence[Finding], blockers: Sequence[Finding] = ()
) -> Iterator[dg.AssetCheckResult]:
    for name in sorted(key.name for key in context.selected_asset_check_keys):
        own = sorted((finding for finding in findings if finding.check_name == name), key=lambda f: f.passed)
        details = dict.fromkeys(f"{finding.subject}: {finding.detail}" for finding in own[:_MOST_DETAILS])
        if own or not blockers:
            yield dg.AssetCheckResult(
                check_name=name,
                passed=all(finding.passed for finding in own),
                severity=dg.AssetCheckSeverity.ERROR if set(own) & set(blockers) else dg.AssetCheckSeverity.WARN,
                description="\n\n".join(details) or "Found nothing to report.",
            )
