"""Each table as an asset, with its checks."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import dagster as dg

from fraud_assets.defs.cluster import COMPUTE_QUEUE
from fraud_assets.defs.extracts import Years, extract_key
from fraud_assets.defs.metadata import stage_metadata, table_metadata
from fraud_assets.defs.steps import BATCH_TAG, FORCE_TAG, Context, asset, asset_key, identifier
from fraud_assets.quality.findings import MEANINGS, Finding
from fraud_assets.tables.build import CheckFailed
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.table import TO_DATE, Table

_KINDS = {"sql": {"duckdb", "sql"}, "model": {"scikitlearn"}, "source": {"polars", "duckdb"}}
_MOST_DETAILS = 20


def table_asset(engine: Engine, table: Table, years: Years) -> dg.AssetsDefinition:
    # A year's first and last tables declare the years before it, so an amendment shows on every year that it touches.
    # Those between do not, since a backfill would start a new round of runs at each.
    to_date = None
    if table.name == "ranked" or (table.yearly and table.name in engine.domain.history):
        to_date = dg.TimeWindowPartitionMapping(-len(engine.domain.years), allow_nonexistent_upstream_partitions=True)
    mappings = {asset_key(engine, name): to_date if name + TO_DATE in table.views else None for name in table.parents}
    mappings |= {extract_key(engine, table): to_date} if table.kind == "source" else {}
    spec = dg.AssetSpec(
        asset_key(engine, table.name),
        deps=[dg.AssetDep(parent, partition_mapping=mapping) for parent, mapping in mappings.items()],
        description=table.description + f"\n\n```sql\n{table.sql}\n```" * bool(table.sql),
        metadata=table_metadata(table),
        code_version=table.code_version,
        kinds=_KINDS.get(table.kind, {"python"}),
        partitions_def=years if table.name in engine.domain.yearly else None,
    ).with_io_manager_key(f"{identifier(engine)}_stages")
    return asset(engine, spec, COMPUTE_QUEUE, partial(_materialize, table), check_specs=[*_check_specs(table, spec)])


def _check_specs(table: Table, spec: dg.AssetSpec) -> Iterator[dg.AssetCheckSpec]:
    checks = [(check.name, check.description, check.blocking) for check in table.all_checks]
    checks += [(name, MEANINGS.get(name, table.description), False) for name in table.reports]
    declare = partial(dg.AssetCheckSpec, asset=spec.key, partitions_def=spec.partitions_def)
    for name in sorted({check[0] for check in checks}):
        _, texts, blocking = zip(*(check for check in checks if check[0] == name), strict=True)
        yield declare(name, description="\n\n".join(texts), blocking=any(blocking))


def _materialize(table: Table, context: Context, engine: Engine) -> Iterator[Any]:
    """First brings up to date the earlier years that this one needs, so that years may be run in any order."""
    year = int(context.partition_key) if table.name in engine.domain.yearly else None
    tags, started = context.run.tags, time.time()
    batch = tags.get("dagster/backfill") or tags.get(BATCH_TAG) or context.run.run_id
    years = engine.years_to_build(table, year) if context.selected_asset_keys else []
    for each in years:
        try:
            with engine.building(table, each, each == year and tags.get(FORCE_TAG) == "true", batch) as stage:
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


def _check_results(context: Context, findings: Sequence[Finding], blockers: Sequence[Finding] = ()) -> Iterator[Any]:
    for name in sorted(key.name for key in context.selected_asset_check_keys):
        own = sorted((finding for finding in findings if finding.check_name == name), key=lambda f: f.passed)
        details = dict.fromkeys(f"{finding.subject}: {finding.detail}" for finding in own[:_MOST_DETAILS])
        text, passed = "\n\n".join(details) or "Found nothing to report.", all(finding.passed for finding in own)
        severity = dg.AssetCheckSeverity.ERROR if set(own) & set(blockers) else dg.AssetCheckSeverity.WARN
        if own or not blockers:  # else it may not have run
            yield dg.AssetCheckResult(check_name=name, passed=passed, severity=severity, description=text)
