"""Each domain's schedule and file sensor, which are off until switched on in the UI, and the sensor for failures."""

import math
import time

import dagster as dg

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE
from fraud_assets.core.versions import digest
from fraud_assets.defs import status
from fraud_assets.defs.failures import alert, causes
from fraud_assets.defs.steps import identifier
from fraud_assets.ingest.folder import file_hashes
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.raw import has_source

_RETRY_SECONDS = 3600


def schedule(engine: Engine, job_name: str) -> dg.ScheduleDefinition:
    try:
        return dg.ScheduleDefinition(
            f"{identifier(engine)}_schedule",
            cron_schedule=engine.domain.options.schedule,
            job_name=job_name,
            execution_timezone="UTC",
            should_execute=lambda _: has_source(engine.domain, engine.place),
            description="Brings the domain up to date, unless it has no extract.",
        )
    except dg.DagsterInvalidDefinitionError:
        raise UserError(f'{SETTINGS_FILE}: schedule must be a cron expression, such as "0 3 1 * *".') from None


def file_sensor(engine: Engine, job_name: str) -> dg.SensorDefinition:
    @dg.sensor(name=f"{identifier(engine)}_files", job_name=job_name, minimum_interval_seconds=60)
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Runs the domain when its files differ from what is published. A failed run is tried again each hour."""
        try:
            hashes = file_hashes(engine.place.folder)
        except UserError as error:
            return dg.SkipReason(str(error))
        files, (seen, _, until) = digest(hashes), (context.cursor or "").partition(" ")
        runs = context.instance.get_runs(dg.RunsFilter(tags={"dagster/sensor_name": context.sensor_name}), limit=1)
        if not hashes or (files == seen and time.time() < float(until or 0)) or (runs and not runs[0].is_finished):
            return dg.SkipReason("No file has changed since the last look, or a run is under way.")
        is_stale = bool(status.why_stale(status.reloaded(engine)))
        context.update_cursor(f"{files} {time.time() + _RETRY_SECONDS if is_stale else math.inf}")
        return dg.RunRequest() if is_stale else dg.SkipReason("The published results match the files.")

    return sensor


@dg.run_failure_sensor(default_status=dg.DefaultSensorStatus.RUNNING)
def failure_webhook(context: dg.RunFailureSensorContext) -> None:
    """Calls FRAUD_ASSETS_WEBHOOK_URL when a run fails. A command's runs are not seen here; it calls for itself."""
    alert(context.dagster_run.job_name, causes([*context.get_step_failure_events(), context.failure_event]))
