"""The two assets that follow a domain's tables: the warehouse and the report."""

from collections.abc import Iterator
from contextlib import ExitStack

import dagster as dg

from fraud_assets.defs.cluster import on_cluster
from fraud_assets.defs.failures import guarded
from fraud_assets.defs.freshness import FRESH, fresh_for
from fraud_assets.defs.metadata import warehouse_metadata
from fraud_assets.defs.names import REPORT, WAREHOUSE, asset_key, resource_key
from fraud_assets.defs.tables import domain_asset
from fraud_assets.report.build import build_report, is_current, report_folder
from fraud_assets.report.folder import INDEX
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.publish import publish


def warehouse_asset(engine: Engine) -> dg.AssetsDefinition:
    domain, key = engine.domain, asset_key(engine, WAREHOUSE)
    read = {parent for table in domain.tables.values() for parent in table.parents}

    @domain_asset(
        engine,
        WAREHOUSE,
        bool(domain.yearly),
        description=f"Every stage, finding and rejected row of {domain.name}, published as one DuckDB file.",
        deps=[asset_key(engine, name) for name in domain.tables if name not in read or name == "ranked"],
        kinds={"duckdb"},
        freshness_policy=dg.FreshnessPolicy.time_window(fresh_for(engine)),
        check_specs=[dg.AssetCheckSpec(FRESH, asset=key, description="A run succeeded within `stale_after_days`.")],
        output_required=False,
    )
    def materialize(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
        running: Engine = getattr(context.resources, resource_key(engine))
        if not _is_left_to_other_years(context, running):
            replaced = guarded(lambda: _publish(running), context, engine.place.home)
            yield dg.MaterializeResult(metadata=warehouse_metadata(running, replaced))
        yield dg.AssetCheckResult(check_name=FRESH, passed=True)  # until the sensor finds otherwise

    return materialize


def _is_left_to_other_years(context: dg.AssetExecutionContext, engine: Engine) -> bool:
    """On a cluster each year of a backfill is a run. One without rows may end before there is anything to publish."""
    if "dagster/backfill" not in context.run.tags or not context.has_partition_key:
        return False
    is_empty = not engine.store.get("ranked", int(context.partition_key))
    return is_empty and not all(engine.stages(name) for name in engine.domain.tables)


def _publish(engine: Engine) -> bool:
    """On a cluster, other years' runs go on meanwhile, and must not replace a stage that is being copied."""
    with ExitStack() as held:
        for name in engine.domain.tables if on_cluster() else ():
            for stage in engine.stages(name):
                held.enter_context(engine.store.lock(name, stage.year))
        return publish(engine)


def report_asset(engine: Engine) -> dg.AssetsDefinition:
    home, name = engine.place.home, engine.domain.name

    def refresh() -> bool:
        if is_stale := not is_current(home, name):
            build_report(home, name)
        return is_stale

    @domain_asset(
        engine,
        REPORT,
        bool(engine.domain.yearly),
        description="The auditor's queue as a page and a workbook, with a file for each case.",
        deps=[asset_key(engine, WAREHOUSE)],
        kinds={"matplotlib", "excel"},
    )
    def materialize(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        rebuilt = guarded(refresh, context, home)
        path = dg.MetadataValue.path(report_folder(home, name) / INDEX)
        return dg.MaterializeResult(metadata={"path": path, "rebuilt": rebuilt})

    return materialize
