"""A ranking is fresh for `stale_after_days` after the last run that found it to match its sources.

Dagster shows a freshness policy on the asset's own page alone. A check shows in the lineage graph too.
"""

import json
import time
from collections.abc import Sequence
from datetime import timedelta

import dagster as dg

from fraud_assets.defs.instance import open_instance
from fraud_assets.defs.metadata import warehouse_metadata
from fraud_assets.defs.names import WAREHOUSE, asset_key
from fraud_assets.tables.engine import Engine

FRESH = "fresh"
_FAILED = dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED])
_SECONDS_ALLOWED = 60, 2**31 - 1  # by Dagster, whose UI also fails on a fraction


def fresh_for(engine: Engine) -> timedelta:
    seconds = engine.domain.options.stale_after_days * 86_400
    return timedelta(seconds=round(min(max(seconds, _SECONDS_ALLOWED[0]), _SECONDS_ALLOWED[1])))


def confirm_unchanged(engine: Engine) -> None:
    """Tells the UI what a run from there would, had it found nothing to do."""
    key, metadata = asset_key(engine, WAREHOUSE), warehouse_metadata(engine, replaced=False)
    with open_instance(engine.place.home) as instance:
        event = instance.get_latest_materialization_event(key)
        last = (event and event.asset_materialization) or dg.AssetMaterialization(key)
        # With the last one's versions, so that the report is not shown as out of step.
        again = dg.AssetMaterialization(key, "A command found nothing changed.", metadata, last.partition, last.tags)
        instance.report_runless_asset_event(again)


def freshness_sensor(engines: Sequence[Engine]) -> dg.SensorDefinition:
    @dg.sensor(default_status=dg.DefaultSensorStatus.RUNNING)
    def stale_rankings(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Fails the check `fresh` of a warehouse that no run has confirmed for `stale_after_days`."""
        told, events = json.loads(context.cursor or "{}"), []
        # A failed run leaves its checks blank, so a stale ranking is marked again after each.
        failed = [record.storage_id for record in context.instance.get_run_records(_FAILED, limit=1)]
        for engine in engines:
            key = asset_key(engine, WAREHOUSE)
            if not (last := context.instance.get_latest_materialization_event(key)):
                continue
            is_fresh = time.time() - last.timestamp < fresh_for(engine).total_seconds()
            if told.get(engine.domain.name) != (state := [last.timestamp, is_fresh or failed]):
                told[engine.domain.name] = state
                metadata = {"last_run": dg.MetadataValue.timestamp(last.timestamp)}
                events.append(dg.AssetCheckEvaluation(key, FRESH, is_fresh, metadata))
        return dg.SensorResult(asset_events=events, cursor=json.dumps(told))

    return stale_rankings
