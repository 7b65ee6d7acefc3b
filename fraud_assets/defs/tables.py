"""Each table as an asset, with its checks."""

import logging
import time
from collections.abc import Iterator, Sequence
from math import inf
from typing import Any

import dagster as dg

from fraud_assets.defs.cluster import COMPUTE_QUEUE, QUEUE_TAG
from fraud_assets.defs.extracts import Years, extract_key
from fraud_assets.defs.failures import guarded
from fraud_assets.defs.metadata import stage_metadata, table_metadata
from fraud_assets.defs.names import FORCE_TAG, STARTED_TAG, asset_key, identifier, stages_key
from fraud_assets.quality.findings import MEANINGS, Finding
from fraud_assets.tables.build import CheckFailed
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.table import TO_DATE, Table

log = logging.getLogger(__name__)

_KINDS = {"sql": {"duckdb", "sql"}, "model": {"scikitlearn"}, "source": {"polars", "duckdb"}}
_MOST_DETAILS = 20


def table_asset(engine: Engine, table: Table, years: Years) -> dg.AssetsDefinition:
    key, partitions = asset_key(engine, table.name), years if table.name in engine.domain.yearly else None
    # A year's first and last tables declare the years before it, so an amendment shows on every year that it touches.
    # Those between do not, since a backfill would start a new round of runs at each.
    to_date = None
    if table.name == "ranked" or (table.yearly and table.name in engine.domain.history):
        to_date = dg.TimeWindowPartitionMapping(-len(engine.domain.years), allow_nonexistent_upstream_partitions=True)
    mappings = {asset_key(engine, name): to_date if name + TO_DATE in table.views else None for name in table.parents}
    mappings |= {extract_key(engine, table): to_date} if table.kind == "source" else {}
    spec = dg.AssetSpec(
        key,
        deps=[dg.AssetDep(parent, partition_mapping=mapping) for parent, mapping in mappings.items()],
        description=table.description + f"\n\n```sql\n{table.sql}\n```" * bool(table.sql),
        metadata=table_metadata(table),
        group_name=identifier(engine),
        code_version=table.code_version,
        kinds=_KINDS.get(table.kind, {"python"}),
        skippable=True,
    ).with_io_manager_key(stages_key(engine))

    # Only an asset that can be subset may leave its checks unanswered, as a year without rows does.
    @dg.multi_asset(
        name=key.to_python_identifier(),
        specs=[spec],
        partitions_def=partitions,
        check_specs=list(_check_specs(table, key, partitions)),
        op_tags={QUEUE_TAG: COMPUTE_QUEUE},
        can_subset=True,
    )
    def materialize(context: dg.AssetExecutionContext) -> Iterator[Any]:
        year = int(context.partition_key) if partitions else None
        log.info("%s: %s", engine.domain.name, f"{table.name} {year or ''}".strip())
        yield from guarded(_materialize(context, engine, table, year), context, engine)

    return materialize


def _check_specs(table: Table, key: dg.AssetKey, years: Years) -> Iterator[dg.AssetCheckSpec]:
    checks = [(check.name, check.description, check.blocking) for check in table.all_checks]
    checks += [(name, MEANINGS.get(name, table.description), False) for name in table.reports]
    for name in {check[0] for check in checks}:
        _, texts, blocking = zip(*(check for check in checks if check[0] == name), strict=True)
        yield dg.AssetCheckSpec(
            name, asset=key, description="\n\n".join(texts), blocking=any(blocking), partitions_def=years
        )


def _materialize(context: dg.AssetExecutionContext, engine: Engine, table: Table, year: int | None) -> Iterator[Any]:
    """First brings up to date the earlier years that this one needs, so that years may be run in any order."""
    tags, started = context.run.tags, time.time()
    backfill = context.instance.get_backfill(tags["dagster/backfill"]) if "dagster/backfill" in tags else None
    since = backfill.backfill_timestamp if backfill else float(tags.get(STARTED_TAG, inf))
    years = engine.years_to_build(table, year) if context.selected_asset_keys else []
    for each in years:
        try:
            with engine.building(table, each, each == year and tags.get(FORCE_TAG) == "true", since) as stage:
                metadata = stage_metadata(engine, stage) | {"rebuilt": stage.built_at >= started}
                if each == year:
                    context.add_asset_metadata(metadata)
                    yield dg.MaterializeResult(value=stage, data_version=dg.DataVersion(stage.version))
                    continue
                engine.commit(stage)
                if metadata["rebuilt"]:
                    version = {"dagster/data_version": stage.version}
                    yield dg.AssetMaterialization(context.asset_key, f"Built for {year}.", metadata, str(each), version)
        except CheckFailed as failure:
            yield from _check_results(context, failure.findings, failure.blockers) if each == year else ()
            raise
    if context.selected_asset_keys and not years:
        # A year without rows has no stage. It takes another year's columns, since the UI shows the latest event's.
        others = [stage_metadata(engine, stage) for stage in engine.stages(table.name)[-1:]]
        columns = {name: value for other in others for name, value in other.items() if "/column_" in name}
        yield dg.MaterializeResult(metadata=columns | {"dagster/row_count": 0}, data_version=dg.DataVersion("no rows"))
    elif (kept := engine.store.get(table.name, year)) and (year is None or year in engine.years_read()):
        yield from _check_results(context, kept.findings)


def _check_results(
    context: dg.AssetExecutionContext, findings: Sequence[Finding], blockers: Sequence[Finding] = ()
) -> Iterator[dg.AssetCheckResult]:
    for name in sorted(key.name for key in context.selected_asset_check_keys):
        own = sorted((finding for finding in findings if finding.check_name == name), key=lambda f: f.passed)
        details = dict.fromkeys(f"{finding.subject}: {finding.detail}" for finding in own[:_MOST_DETAILS])
        yield dg.AssetCheckResult(
            check_name=name,
            passed=all(finding.passed for finding in own),
            severity=dg.AssetCheckSeverity.ERROR if set(own) & set(blockers) else dg.AssetCheckSeverity.WARN,
            description="\n\n".join(details) or "Found nothing to report.",
        )
