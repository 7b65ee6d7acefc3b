"""The report as an asset, after the warehouse."""

import dagster as dg

from fraud_assets.assets.failures import guarded
from fraud_assets.assets.names import REPORT, WAREHOUSE, asset_key
from fraud_assets.assets.tables import domain_asset
from fraud_assets.pipeline.engine import Engine
from fraud_assets.report.build import build_report, is_current, report_folder
from fraud_assets.report.folder import INDEX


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
