"""Each domain's schedule and file sensor, which are off until switched on in the UI, and the sensor for failures."""

import time
from contextlib import suppress

import dagster as dg

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE
from fraud_assets.core.versions import digest
from fraud_assets.defs.extracts import observe_years
from fraud_assets.defs.failures import alert, causes
from fraud_assets.defs.steps import DOMAIN_TAG, identifier
from fraud_assets.ingest.folder import file_hashes
from fraud_assets.tables.engine import NEW_DECISIONS, Engine
from fraud_assets.tables.publish import is_published
from fraud_assets.tables.raw import has_source

_FILES_TAG = "fraud_assets/files"
_RETRY_SECONDS = 3600


def schedule(engine: Engine) -> dg.ScheduleDefinition:
    def refresh(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        """Refreshes the domain; of a yearly one, the latest year with rows, and in January the year just closed."""
        if not has_source(engine.domain, engine.place):
            return dg.SkipReason(f"{engine.place.folder} holds no extract.")
        if not engine.domain.yearly:
            return [dg.RunRequest()]
        now = context.scheduled_execution_time
        years = [year for year in observe_years(engine) if year <= now.year] or [now.year]
        due = [year for year in years if year == years[-1] or (now.month == 1 and year == now.year - 1)]
        return [dg.RunRequest(str(year), partition_key=str(year)) for year in due]

    cron, job = engine.domain.options.schedule, identifier(engine)
    try:
        return dg.schedule(cron, name=f"{job}_schedule", job_name=job, execution_timezone="UTC")(refresh)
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
        if not hashes or context.cursor == (files := digest(hashes)):
            return dg.SkipReason("No new or changed file.")
        with suppress(Exception):  # the run reports it
            if is_published(engine) and set(engine.outdated().values()) <= {NEW_DECISIONS}:
                context.update_cursor(files)
                return dg.SkipReason("The published results match the files.")
        tags = {DOMAIN_TAG: identifier(engine), _FILES_TAG: files}
        for last in context.instance.get_run_records(dg.RunsFilter(tags=tags), limit=1):
            is_recent = time.time() - last.update_timestamp.timestamp() < _RETRY_SECONDS
            if not last.dagster_run.is_finished or (is_recent and not last.dagster_run.is_success):
                return dg.SkipReason("A run of these files is under way, or failed within the hour.")
        context.update_cursor("")
        return dg.RunRequest(tags=tags)

    return sensor


@dg.run_failure_sensor(default_status=dg.DefaultSensorStatus.RUNNING)
def failure_webhook(context: dg.RunFailureSensorContext) -> None:
    """Calls FRAUD_ASSETS_WEBHOOK_URL when a run fails. A command's runs are not seen here; it calls for itself."""
    alert(context.dagster_run.job_name, causes(context.get_step_failure_events()))
