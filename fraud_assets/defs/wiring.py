"""Everything that Dagster knows of some domains."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import dagster as dg

from fraud_assets.core.home import Home
from fraud_assets.defs.alerts import WEBHOOK_VARIABLE, failure_webhook
from fraud_assets.defs.automation import automation
from fraud_assets.defs.cluster import executor
from fraud_assets.defs.freshness import freshness_sensor
from fraud_assets.defs.names import resource_key
from fraud_assets.defs.publication import report_asset, warehouse_asset
from fraud_assets.defs.resources import engine_resource
from fraud_assets.defs.tables import table_asset
from fraud_assets.domains import load_domains
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.table import Place


def load_engines(data: Path, home: Home, names: Iterable[str] = ()) -> list[Engine]:
    """Of the domains named, or of all."""
    return [Engine(domain, Place(name, data, home)) for name, domain in load_domains(data, names).items()]


def build_definitions(engines: Sequence[Engine]) -> dg.Definitions:
    sensors = [freshness_sensor(engines)] + [failure_webhook] * bool(os.environ.get(WEBHOOK_VARIABLE))
    parts = [dg.Definitions(executor=executor(), sensors=sensors)]
    for engine in engines:
        assets = [table_asset(engine, table) for table in engine.domain.tables.values()]
        assets += [warehouse_asset(engine), report_asset(engine)]
        resources = {resource_key(engine): engine_resource(engine)}
        parts += [dg.Definitions(assets, resources=resources), automation(engine)]
    return dg.Definitions.merge(*parts)
