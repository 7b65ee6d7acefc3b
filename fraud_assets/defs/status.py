"""Whether a domain's results are fresh and match its extracts, as checks that show in the lineage graph."""

import json
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import dagster as dg

from fraud_assets.core.errors import UserError
from fraud_assets.core.versions import digest
from fraud_assets.defs.extracts import extract_key, extract_versions, observe_years
from fraud_assets.defs.failures import describe
from fraud_assets.defs.names import asset_key, identifier
from fraud_assets.ingest.folder import file_hashes
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.publish import WAREHOUSE, stale_years, state
from fraud_assets.tables.raw import reads_server

FRESH, UP_TO_DATE, SOURCES_READ = "fresh", "up_to_date", "sources_last_read"
CHECKS = {
    FRESH: "A run has read the sources and published within `stale_after_days`.",
    UP_TO_DATE: "The ranking, of every year, was built from the present extracts, settings and code.",
}
_SECONDS_ALLOWED = 60, 2**31 - 1  # by Dagster, whose UI also fails on a fraction


def fresh_for(engine: Engine) -> timedelta:
    seconds = engine.domain.options.stale_after_days * 86_400
    return timedelta(seconds=round(min(max(seconds, _SECONDS_ALLOWED[0]), _SECONDS_ALLOWED[1])))


def sources_last_read(instance: dg.DagsterInstance, engine: Engine) -> float:
    """As the warehouse last recorded it; 0 if it has recorded nothing."""
    event = instance.get_latest_materialization_event(asset_key(engine, WAREHOUSE))
    if not event or not event.asset_materialization:
        return 0
    recorded = event.asset_materialization.metadata.get(SOURCES_READ)
    return recorded.value if isinstance(recorded, dg.TimestampMetadataValue) else event.timestamp


def is_fresh(engine: Engine, read: float) -> bool:
    return time.time() - read < fresh_for(engine).total_seconds()


def freshness(engine: Engine, read: float) -> tuple[str, bool, str]:
    """The check's name, whether it passes, and why."""
    return (
        FRESH,
        is_fresh(engine, read),
        f"The sources were last read on {datetime.fromtimestamp(read, UTC):%F %R} UTC.",
    )


def up_to_date(engine: Engine) -> tuple[str, bool, str]:
    try:
        stale = stale_years(engine.outdated())
    except Exception as error:
        return UP_TO_DATE, False, describe(error, engine.place.home, UP_TO_DATE)
    causes = [f"{year or 'A table'} {state(cause)}." for year, cause in sorted(stale.items(), key=str)]
    cure = f"Run the job {identifier(engine)}{'_refresh' * bool(engine.domain.yearly)}."
    return UP_TO_DATE, not stale, " ".join([*causes, cure]) if stale else "All matches the extracts."


def status_sensor(engines: Sequence[Engine]) -> dg.SensorDefinition:
    @dg.sensor(default_status=dg.DefaultSensorStatus.RUNNING)
    def stale_rankings(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Observes changed extracts, and keeps each warehouse's checks `fresh` and `up_to_date` true. Runs nothing."""
        told = json.loads(context.cursor or "{}")
        events: list[Any] = []
        # A run that fails or skips leaves its checks blank, so they are told again after each.
        runs = [(run.run_id, run.is_finished) for run in context.instance.get_runs(limit=1)]
        for engine in engines:
            read = sources_last_read(context.instance, engine)
            try:
                files = file_hashes(engine.place.folder)
            except UserError:  # one is still being copied
                continue
            versions = [table.code_version for table in engine.domain.tables.values()]
            now = digest(files, versions, read, is_fresh(engine, read), runs)
            if (files or read) and told.get(engine.domain.name) != now:
                told[engine.domain.name] = now
                events += _news(engine, read)
        return dg.SensorResult(asset_events=events, cursor=json.dumps(told))

    return stale_rankings


def _news(engine: Engine, read: float) -> Iterator[dg.AssetObservation | dg.AssetCheckEvaluation]:
    key, has_files = asset_key(engine, WAREHOUSE), not reads_server(engine.domain, engine.place)
    # Only a run asks a server anything.
    for check, passed, words in [freshness(engine, read), *([up_to_date(engine)] if has_files else ())] if read else ():
        yield dg.AssetCheckEvaluation(key, check, passed, description=words)
    if has_files:
        observe_years(engine)
        for table in engine.domain.source_tables:
            for year, version in extract_versions(engine, table).items():
                tags = {"dagster/data_version": version}
                yield dg.AssetObservation(extract_key(engine, table), partition=str(year) if year else None, tags=tags)
