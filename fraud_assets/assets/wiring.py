"""Everything that Dagster knows of some domains."""

from collections.abc import Iterable

import dagster as dg

from fraud_assets.assets.automation import automation
from fraud_assets.assets.report import report_asset
from fraud_assets.assets.resources import engine_resource, resource_key
from fraud_assets.assets.tables import table_asset, warehouse_asset
from fraud_assets.pipeline.engine import Engine


def build_definitions(engines: Iterable[Engine]) -> dg.Definitions:
    # In process, a step costs a tenth of a second; in a process of its own, several.
    parts = [dg.Definitions(executor=dg.in_process_executor)]
    for engine in engines:
        assets = [table_asset(engine, table) for table in engine.domain.tables.values()]
        assets += [warehouse_asset(engine), report_asset(engine)]
        resources = {resource_key(engine): engine_resource(engine)}
        parts += [dg.Definitions(assets, resources=resources), automation(engine)]
    return dg.Definitions.merge(*parts)
