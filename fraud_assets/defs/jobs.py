"""A domain's jobs, and running them: a run for the tables without years, one for each year, and one that publishes."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path
from uuid import uuid4

import dagster as dg

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import Home
from fraud_assets.core.processes import before_stopping, interruptibly, side_by_side
from fraud_assets.defs.cluster import executor, on_cluster
from fraud_assets.defs.extracts import extract_asset, forget_empty_years, observations, observe_years, year_partitions
from fraud_assets.defs.failures import causes
from fraud_assets.defs.instance import LOST, failed_years, new_run, open_instance, unfinished_runs
from fraud_assets.defs.publication import confirm_unchanged, publication_assets
from fraud_assets.defs.resources import domain_resources
from fraud_assets.defs.steps import BATCH_TAG, DOMAIN_TAG, FORCE_TAG, guarded, identifier
from fraud_assets.defs.tables import table_asset
from fraud_assets.domains.engines import load_engines
from fraud_assets.report.build import is_current
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.publish import WAREHOUSE, is_published, published_years
from fraud_assets.tables.raw import reads_server
from fraud_assets.tables.table import Place

log = logging.getLogger(__name__)

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
_YEARS_AT_ONCE = 4


def domain_definitions(engine: Engine) -> dg.Definitions:
    name, years, domain = identifier(engine), year_partitions(engine), engine.domain
    extracts = [extract_asset(engine, table, years) for table in domain.source_tables]
    assets = [*(table_asset(engine, table, years) for table in domain.tables.values()), *publication_assets(engine)]
    text = f"{domain.description}: from the extracts to the published ranking."
    # A yearly extract is never materialized, so with it the job's page would show every year as missing.
    selection = [asset.key for asset in assets] + [extract.key for extract in extracts if not extract.partitions_def]
    job = dg.define_asset_job(name, selection, description=text, tags={DOMAIN_TAG: name})
    return dg.Definitions(extracts + assets, jobs=[job], resources=domain_resources(engine), executor=executor())


def refresh_job(engine: Engine) -> dg.JobDefinition:
    """Dagster's own "Materialize unsynced" passes over partitions."""

    def run(context: dg.OpExecutionContext) -> Iterator[dg.Output]:
        _run(engine, context.instance, (), context.run.tags.get(FORCE_TAG) == "true")
        yield dg.Output(None)

    @dg.op(name=f"{identifier(engine)}_run_stale_years", out=dg.Out(dg.Nothing))
    def run_stale_years(context: dg.OpExecutionContext) -> Iterator[dg.Output]:
        yield from guarded(run(context), context, engine)

    @dg.job(name=f"{identifier(engine)}_refresh", executor_def=dg.in_process_executor)
    def refresh() -> None:
        """Runs every year that is out of date, oldest first, and publishes once."""
        run_stale_years()

    return refresh


def run_domain(engine: Engine, years: Sequence[int] = (), force: bool = False) -> None:
    """Raises UserError with the cause if the results were not published."""
    if outside := [year for year in years if engine.domain.yearly and year not in engine.domain.years]:
        raise UserError(f"{outside[0]} is not between first_year = {engine.domain.first_year} and this year.")
    with open_instance(engine.place.home) as instance:
        # In the main thread, Dagster would take Ctrl+C for one step's failure, and on a cluster wait for the workers.
        interruptibly(partial(_run, engine, instance, years, force))


def skip_if_unchanged(engine: Engine, years: Sequence[int] = ()) -> bool:
    """Whether a run would find nothing to do. If so, the UI is told that the results are fresh."""
    with suppress(Exception):  # the run that follows reports the fault, and keeps it in its history
        if is_published(engine) and is_current(engine.place.home, engine.domain.name):
            with open_instance(engine.place.home) as instance:
                failed = failed_years(instance, engine)
                if None not in failed and not _outdated(engine, _years(engine, years) or [None], failed):
                    confirm_unchanged(instance, engine)
                    return True
    return False


def _years(engine: Engine, asked: Sequence[int]) -> list[int]:
    if not engine.domain.yearly:
        return []
    known = set(asked) or published_years(engine)
    observed = observe_years(engine, sorted(known))
    return sorted(set(asked) or {*observed, *known} or {date.today().year})


def _outdated(engine: Engine, years: Sequence[int | None], failed: set[int | None]) -> Sequence[int | None]:
    """A server's rows may always have changed. What failed last time is red in the UI until it is run again."""
    with suppress(Exception):  # the run reports it
        if not reads_server(engine.domain, engine.place):
            outdated = {year for _, year in engine.outdated(lambda _: True)}
            return [y for y in years if outdated & {y, None} or y in failed or not engine.store.get("ranked", y)]
    return years


def _run(engine: Engine, instance: dg.DagsterInstance, asked: Sequence[int], force: bool) -> None:
    def cancel() -> None:
        for run in unfinished_runs(instance, engine):
            instance.report_run_canceled(run, "The command was stopped.")

    with engine.locked(), before_stopping(cancel):
        for lost in unfinished_runs(instance, engine):  # since we hold the lock, no command is running them
            instance.report_run_failed(lost, LOST)
        tags, domain = {BATCH_TAG: uuid4().hex, FORCE_TAG: str(force).lower()}, engine.domain
        known = _years(engine, asked)
        # With nothing out of date the latest year is run all the same, since freshness goes by reading the sources.
        years = known if force or not known else _outdated(engine, known, failed_years(instance, engine)) or known[-1:]
        steps = len(domain.tables) + len(domain.yearly) * (len(years) - 1) + 2
        log.info("%s: running", domain.name, extra={"steps": steps})
        for observation in observations(engine, domain.yearly_sources):
            instance.report_runless_asset_event(observation)
        job = domain_definitions(engine).resolve_job_def(identifier(engine))
        execute = partial(_submit, engine.place) if on_cluster() else partial(_execute, job, instance)
        keys = set(job.asset_layer.executable_asset_keys)
        results = {key for key in keys if key.path[-1] in (WAREHOUSE, "report") or not years}
        yearly = {key for key in keys if job.asset_layer.get(key).is_partitioned}
        if once := keys - yearly - results:
            execute(list(once), tags)
        by_year = [tags | {"dagster/partition": str(year)} for year in years]
        # Processes, because Dagster's runs deadlock in threads.
        side_by_side(partial(execute, list(yearly)), by_year, _YEARS_AT_ONCE if on_cluster() else 1)
        execute(list(results) if years else None, tags)
        forget_empty_years(engine)


def _execute(job: dg.JobDefinition, instance: dg.DagsterInstance, assets: list | None, tags: dict[str, str]) -> None:
    with new_run(instance) as run:
        result = job.execute_in_process(_QUIET, instance, None, False, asset_selection=assets, run_id=run, tags=tags)
    if not result.success:
        raise UserError(causes(result.all_events))


def _submit(place: Place, assets: list | None, tags: dict[str, str]) -> None:
    where = {"name": place.domain, "data": str(place.data), "home": str(place.home.root)}
    job = dg.build_reconstructable_job(__name__, find_job.__name__, reconstructable_kwargs=where)
    with open_instance(place.home) as instance:
        result = dg.execute_job(job, instance, _QUIET, tags, asset_selection=assets)
    if not result.success:
        raise UserError(causes(result.all_events))


def find_job(name: str, data: str, home: str) -> dg.JobDefinition:
    """How a worker finds a command's job again."""
    (engine,) = load_engines(Path(data), Home(Path(home)), [name])
    return domain_definitions(engine).resolve_job_def(identifier(engine))
