"""The two assets that follow a domain's tables: the warehouse and the report."""

import time
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import dagster as dg

from fraud_assets.defs import status
from fraud_assets.defs.cluster import WAREHOUSE_QUEUE
from fraud_assets.defs.instance import prune_history
from fraud_assets.defs.steps import Context, asset, asset_key, identifier
from fraud_assets.report.build import build_report, is_current, report_folder
from fraud_assets.report.folder import INDEX
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.publish import WAREHOUSE, publish


def publication_assets(engine: Engine) -> Iterator[dg.AssetsDefinition]:
    domain, key = engine.domain, asset_key(engine, WAREHOUSE)
    read = {parent for table in domain.tables.values() for parent in table.parents} - {"ranked"}
    deps = [asset_key(engine, name) for name in domain.tables if name not in read]
    text = f"Every stage, finding and rejected row of {domain.name}, published as one DuckDB file."
    seconds = min(max(round(domain.options.stale_after_days * 86_400), 60), 2**31 - 1)  # all that Dagster's UI takes
    policy = dg.FreshnessPolicy.time_window(timedelta(seconds=seconds))
    spec = dg.AssetSpec(key, deps=deps, description=text, kinds={"duckdb"}, freshness_policy=policy)
    checks = [dg.AssetCheckSpec(name, asset=key, description=text) for name, text in status.CHECKS.items()]
    resources = {f"{identifier(engine)}_stages", f"{identifier(engine)}_duckdb"}
    yield asset(engine, spec, WAREHOUSE_QUEUE, _publish, check_specs=checks, required_resource_keys=resources)
    text = "The auditor's queue as a page and a workbook, with a file for each case."
    spec = dg.AssetSpec(asset_key(engine, "report"), deps=[key], description=text, kinds={"html", "excel"})
    yield asset(engine, spec, WAREHOUSE_QUEUE, _report)


def _publish(context: Context, engine: Engine) -> Iterator[Any]:
    if "dagster/backfill" in context.run.tags and engine.domain.yearly and not engine.stages("ranked"):
        return  # a year without rows came first, and leaves publishing to the others
    read = before = status.sources_last_read(context.instance, engine)
    if context.selected_asset_keys:
        replaced = publish(engine, getattr(context.resources, f"{identifier(engine)}_duckdb").connect_to_draft)
        prune_history(context.instance, engine)
        sources = [asset_key(engine, table.name) for table in engine.domain.source_tables]
        events = context.instance.get_latest_materialization_events(sources).values()
        read = max(before, min((event.timestamp for event in events if event), default=0))
        # Run alone it reads no source, and its materialization would clear the freshness policy's alarm.
        if read > before or (replaced and status.is_fresh(engine, read)):
            version = dg.DataVersion(str(engine.place.home.warehouse(engine.domain.name).stat().st_mtime_ns))
            yield dg.MaterializeResult(metadata=_metadata(engine, replaced, read), data_version=version)
    for check, passed, words in status.verdicts(engine, read):
        if check in {key.name for key in context.selected_asset_check_keys}:
            yield dg.AssetCheckResult(check_name=check, passed=passed, description=words)


def confirm_unchanged(instance: dg.DagsterInstance, engine: Engine) -> None:
    """Tells the UI what a run from there would, had it found nothing to do."""
    key, metadata = asset_key(engine, WAREHOUSE), _metadata(engine, False, time.time())
    event = instance.get_latest_materialization_event(key)
    # With the last one's versions, so that the report is not shown as unsynced.
    tags = event.asset_materialization.tags if event and event.asset_materialization else None
    instance.report_runless_asset_event(dg.AssetMaterialization(key, "Nothing has changed.", metadata, tags=tags))


def _metadata(engine: Engine, replaced: bool, read: float) -> dict[str, Any]:
    path = engine.place.home.warehouse(engine.domain.name)
    return {
        "path": engine.place.home.usual_warehouse(engine.domain.name),
        "replaced": replaced,
        "last_replaced": dg.MetadataValue.timestamp(path.stat().st_mtime),
        status.SOURCES_READ: dg.MetadataValue.timestamp(float(read)),
        "dagster/row_count": sum(stage.row_count for stage in engine.stages("ranked")),
    }


def _report(context: Context, engine: Engine) -> Iterator[dg.MaterializeResult]:
    home, name = engine.place.home, engine.domain.name
    rebuilt = not is_current(home, name) and bool(build_report(home, name))
    yield dg.MaterializeResult(metadata={"path": report_folder(home, name) / INDEX, "rebuilt": rebuilt})
