"""The two assets that follow a domain's tables: the warehouse and the report."""

import logging
import time
from collections.abc import Iterator
from typing import Any

import dagster as dg

from fraud_assets.defs import status
from fraud_assets.defs.cluster import QUEUE_TAG, WAREHOUSE_QUEUE
from fraud_assets.defs.failures import guarded
from fraud_assets.defs.instance import prune_history
from fraud_assets.defs.names import asset_key, identifier, stages_key, warehouse_key
from fraud_assets.report.build import build_report, is_current, report_folder
from fraud_assets.report.folder import INDEX
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.publish import WAREHOUSE, publish

log = logging.getLogger(__name__)

REPORT = "report"


def warehouse_asset(engine: Engine) -> dg.AssetsDefinition:
    domain, key = engine.domain, asset_key(engine, WAREHOUSE)
    read = {parent for table in domain.tables.values() for parent in table.parents}

    spec = dg.AssetSpec(
        key,
        group_name=identifier(engine),
        description=f"Every stage, finding and rejected row of {domain.name}, published as one DuckDB file.",
        deps=[asset_key(engine, name) for name in domain.tables if name not in read or name == "ranked"],
        kinds={"duckdb"},
        freshness_policy=dg.FreshnessPolicy.time_window(status.fresh_for(engine)),
        skippable=True,
    )

    @dg.multi_asset(
        name=key.to_python_identifier(),
        specs=[spec],
        check_specs=[dg.AssetCheckSpec(name, asset=key, description=text) for name, text in status.CHECKS.items()],
        required_resource_keys={stages_key(engine), warehouse_key(engine)},
        op_tags={QUEUE_TAG: WAREHOUSE_QUEUE},
        can_subset=True,
    )
    def materialize(context: dg.AssetExecutionContext) -> Iterator[Any]:
        log.info("%s: %s", domain.name, WAREHOUSE)
        # A backfill's year without rows may come first, and leaves publishing to the others.
        if not ("dagster/backfill" in context.run.tags and domain.yearly and not engine.stages("ranked")):
            yield from guarded(_publish(context, engine), context, engine)

    return materialize


def _publish(context: dg.AssetExecutionContext, engine: Engine) -> Iterator[Any]:
    read = before = status.sources_last_read(context.instance, engine)
    if context.selected_asset_keys:
        replaced = publish(engine, getattr(context.resources, warehouse_key(engine)).connect_to_draft)
        prune_history(context.instance, engine)
        sources = [asset_key(engine, table.name) for table in engine.domain.source_tables]
        events = context.instance.get_latest_materialization_events(sources).values()
        read = max(before, min((event.timestamp for event in events if event), default=0))
        # Run alone it reads no source, and its materialization would clear the freshness policy's alarm.
        if read > before or (replaced and status.is_fresh(engine, read)):
            version = dg.DataVersion(str(engine.place.home.warehouse(engine.domain.name).stat().st_mtime_ns))
            yield dg.MaterializeResult(metadata=_metadata(engine, replaced, read), data_version=version)
    for check, passed, words in (status.freshness(engine, read), status.up_to_date(engine)):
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
        "path": dg.MetadataValue.path(path),
        "replaced": replaced,
        "last_replaced": dg.MetadataValue.timestamp(path.stat().st_mtime),
        status.SOURCES_READ: dg.MetadataValue.timestamp(float(read)),
        "dagster/row_count": sum(stage.row_count for stage in engine.stages("ranked")),
    }


def report_asset(engine: Engine) -> dg.AssetsDefinition:
    home, name = engine.place.home, engine.domain.name

    def draw() -> Iterator[dg.MaterializeResult]:
        log.info("%s: %s", name, REPORT)
        rebuilt = not is_current(home, name) and bool(build_report(home, name))
        path = dg.MetadataValue.path(report_folder(home, name) / INDEX)
        yield dg.MaterializeResult(metadata={"path": path, "rebuilt": rebuilt})

    @dg.asset(
        key=asset_key(engine, REPORT),
        group_name=identifier(engine),
        description="The auditor's queue as a page and a workbook, with a file for each case.",
        deps=[asset_key(engine, WAREHOUSE)],
        kinds={"html", "excel"},
        op_tags={QUEUE_TAG: WAREHOUSE_QUEUE},
    )
    def materialize(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult]:
        yield from guarded(draw(), context, engine)

    return materialize
