"""Whether a domain's results are fresh and match its extracts, as checks that show in the lineage graph."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import dagster as dg

from fraud_assets.core.errors import UserError
from fraud_assets.core.versions import digest
from fraud_assets.defs.extracts import observations, observe_years
from fraud_assets.defs.failures import describe
from fraud_assets.defs.steps import asset_key, identifier
from fraud_assets.domains.engines import load_engines
from fraud_assets.ingest.folder import file_hashes
from fraud_assets.tables.engine import Engine, stale_years
from fraud_assets.tables.publish import WAREHOUSE
from fraud_assets.tables.raw import reads_server
from fraud_assets.tables.warehouse import make_receipt, published_receipt

SOURCES_READ = "sources_last_read"
CHECKS = {
    "fresh": "A run has read the sources and published within `stale_after_days`.",
    "up_to_date": "The ranking, of every year, was built from the present extracts, settings and code.",
}


def sources_last_read(instance: dg.DagsterInstance, engine: Engine) -> float:
    """As the warehouse last recorded it; 0 if it has recorded nothing."""
    event = instance.get_latest_materialization_event(asset_key(engine, WAREHOUSE))
    recorded = event and event.asset_materialization and event.asset_materialization.metadata.get(SOURCES_READ)
    return recorded.value if isinstance(recorded, dg.TimestampMetadataValue) else event.timestamp if event else 0


def is_fresh(engine: Engine, read: float) -> bool:
    return time.time() - read < engine.domain.options.stale_after_days * 86_400


def reloaded(engine: Engine) -> Engine:
    """Runs read the settings afresh, so a sensor must not judge them by those that the UI started with."""
    with suppress(UserError):  # the next run reports a fault in them
        (engine,) = load_engines(engine.place.data, engine.place.home, [engine.domain.name])
    return engine


def why_stale(engine: Engine) -> str:
    """Empty if the published results match the extracts, settings and code."""
    try:
        stale = stale_years(engine.outdated())
        causes = [f"{year or 'A table'} {cause}." for year, cause in sorted(stale.items(), key=str)]
        if not causes and published_receipt(engine) == make_receipt(engine, stale):
            return ""
    except Exception as error:
        return describe(error, engine.place.home, "up_to_date")
    job = identifier(engine) + "_refresh" * bool(engine.domain.yearly)
    return f"{' '.join(causes) or 'The latest tables or settings are not published.'} Run the job {job}."


def verdicts(engine: Engine, read: float) -> Iterator[tuple[str, bool, str]]:
    """Each check's name, whether it passes, and why."""
    when = datetime.fromtimestamp(read, UTC)
    yield "fresh", is_fresh(engine, read), f"The sources were last read on {when:%F %R} UTC."
    yield "up_to_date", not (cause := why_stale(engine)), cause or "All matches the extracts."


def status_sensor(engines: Sequence[Engine]) -> dg.SensorDefinition:
    @dg.sensor(default_status=dg.DefaultSensorStatus.RUNNING)
    def stale_rankings(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Observes changed extracts, and keeps each warehouse's checks `fresh` and `up_to_date` true. Runs nothing."""
        told, events = json.loads(context.cursor or "{}"), list[Any]()
        # A run that fails or skips leaves its checks blank, so they are told again after each.
        runs = [(run.run_id, run.is_finished) for run in context.instance.get_runs(limit=1)]
        for engine in engines:
            with suppress(UserError):  # a file is still being copied
                read, files = sources_last_read(context.instance, engine), file_hashes(engine.place.folder)
                versions = [table.code_version for table in engine.domain.tables.values()]
                now = digest(files, versions, engine.domain.options, read, is_fresh(engine, read), runs)
                if (files or read) and told.get(engine.domain.name) != now:
                    events += _news(reloaded(engine), read)
                told[engine.domain.name] = now
        return dg.SensorResult(asset_events=events, cursor=json.dumps(told))

    return stale_rankings


def _news(engine: Engine, read: float) -> Iterator[dg.AssetObservation | dg.AssetCheckEvaluation]:
    for check, passed, words in verdicts(engine, read):
        if read:
            yield dg.AssetCheckEvaluation(asset_key(engine, WAREHOUSE), check, passed, description=words)
        if reads_server(engine.domain, engine.place):
            return  # the rest would ask the server, which only a run does
    observe_years(engine)
    yield from observations(engine, engine.domain.source_tables)
