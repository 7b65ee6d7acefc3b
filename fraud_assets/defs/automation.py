"""Each domain's job, schedule and file sensor. The last two are off until switched on in the UI."""

from collections.abc import Sequence
from datetime import date

import dagster as dg

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE
from fraud_assets.core.versions import digest
from fraud_assets.defs.names import DOMAIN_TAG, identifier
from fraud_assets.ingest.folder import file_hashes
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.raw import has_source, years_with_rows


def year_tags(years: Sequence[int]) -> dict[str, str]:
    if len(years) > 1:
        return {
            "dagster/asset_partition_range_start": str(years[0]),
            "dagster/asset_partition_range_end": str(years[-1]),
        }
    return {"dagster/partition": str(years[0])} if years else {}


def all_years(engine: Engine) -> list[int]:
    """From the first to the last year that has rows, or had them at the last run."""
    if not engine.domain.yearly:
        return []
    try:
        years = years_with_rows(engine.domain, engine.place)
    except Exception:
        years = set()  # the run itself reports the fault, and keeps it in its history
    years |= {stage.year for stage in engine.stages("ranked") if stage.year}
    return list(range(min(years), max(years) + 1)) if years else [date.today().year]


def automation(engine: Engine) -> dg.Definitions:
    domain, name = engine.domain, identifier(engine)
    job = dg.define_asset_job(
        name,
        dg.AssetSelection.groups(name),
        description=f"{domain.description}: from the extracts to the published ranking.",
        tags={DOMAIN_TAG: name},
    )

    def schedule(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Refreshes the domain; of a yearly one, the open year, and in January the one just closed too."""
        if not has_source(domain, engine.place):
            return dg.SkipReason(f"{engine.place.folder} holds no extract.")
        now = context.scheduled_execution_time
        years = [year for year in domain.years if now.year - (now.month == 1) <= year <= now.year]
        return _request(years)

    @dg.sensor(name=f"{name}_files", job=job, minimum_interval_seconds=60)
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Runs the domain when a file in its folder is added, changed or removed."""
        try:
            hashes = file_hashes(engine.place.folder)
        except UserError as error:
            return dg.SkipReason(str(error))
        if not hashes or digest(hashes) == context.cursor:
            return dg.SkipReason("No new or changed file.")
        context.update_cursor(digest(hashes))
        # Every year is asked for, since reading the files here could outlast the tick. Unchanged ones are skipped.
        return _request(domain.years)

    on_time = dg.schedule(domain.options.schedule, name=f"{name}_schedule", job=job, execution_timezone="UTC")
    try:
        timed = on_time(schedule)
    except dg.DagsterInvalidDefinitionError:
        raise UserError(f'{SETTINGS_FILE}: schedule must be a cron expression, such as "0 3 1 * *".') from None
    return dg.Definitions(jobs=[job], schedules=[timed], sensors=[sensor])


def _request(years: Sequence[int]) -> dg.RunRequest:
    return dg.RunRequest(partition_key=str(years[0])) if len(years) == 1 else dg.RunRequest(tags=year_tags(years))
