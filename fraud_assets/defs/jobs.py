"""A domain's jobs, and running them on the record: one run a year, then one that publishes."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path

import dagster as dg

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import Home
from fraud_assets.core.processes import before_stopping, interruptibly, side_by_side
from fraud_assets.defs.cluster import executor, on_cluster
from fraud_assets.defs.extracts import extract_asset, observe_years, year_partitions
from fraud_assets.defs.failures import causes, guarded
from fraud_assets.defs.instance import LOST, open_instance, unfinished_runs
from fraud_assets.defs.names import DOMAIN_TAG, FORCE_TAG, STARTED_TAG, asset_key, identifier, stages_key, warehouse_key
from fraud_assets.defs.publication import REPORT, confirm_unchanged, report_asset, warehouse_asset
from fraud_assets.defs.resources import Warehouse, stage_io_manager
from fraud_assets.defs.tables import table_asset
from fraud_assets.domains.engines import load_engines
from fraud_assets.report import build as report
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.publish import WAREHOUSE, is_published, published_years
from fraud_assets.tables.raw import reads_server
from fraud_assets.tables.table import Place

log = logging.getLogger(__name__)

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
_YEARS_AT_ONCE = 4


def domain_definitions(engine: Engine) -> dg.Definitions:
    name, years, tables = identifier(engine), year_partitions(engine), engine.domain.tables.values()
    job = dg.define_asset_job(
        name,
        dg.AssetSelection.groups(name, include_sources=True),
        description=f"{engine.domain.description}: from the extracts to the published ranking.",
        tags={DOMAIN_TAG: name},
    )
    extracts = [extract_asset(engine, table, years) for table in engine.domain.source_tables]
    assets = [*(table_asset(engine, table, years) for table in tables), warehouse_asset(engine), report_asset(engine)]
    warehouse = Warehouse(database=str(engine.place.home.warehouse(engine.domain.name)))
    resources = {stages_key(engine): stage_io_manager(engine), warehouse_key(engine): warehouse}
    return dg.Definitions([*extracts, *assets], jobs=[job], resources=resources, executor=executor())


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
    domain = engine.domain
    if outside := [year for year in years if domain.yearly and year not in domain.years]:
        raise UserError(f"{outside[0]} is not between first_year = {domain.first_year} and this year.")

    def run() -> None:
        with open_instance(engine.place.home) as instance:
            _run(engine, instance, years, force)

    # In the main thread, Dagster would take Ctrl+C for one step's failure, and on a cluster wait for the workers.
    interruptibly(run)


def skip_if_unchanged(engine: Engine, years: Sequence[int] = ()) -> bool:
    """Whether a run would find nothing to do. If so, the UI is told that the results are fresh."""
    with suppress(Exception):  # the run that follows reports the fault, and keeps it in its history
        is_whole = is_published(engine) and report.is_current(engine.place.home, engine.domain.name)
        if is_whole and not _years_to_run(engine, years, force=False):
            with open_instance(engine.place.home) as instance:
                confirm_unchanged(instance, engine)
            return True
    return False


def _years_to_run(engine: Engine, asked: Sequence[int], force: bool) -> list[int | None]:
    """A domain without years has the one year None. A server's rows may always have changed."""
    years: list[int | None] = [None]
    if engine.domain.yearly:
        known = sorted(set(asked) or {*observe_years(engine), *published_years(engine)} or {date.today().year})
        observe_years(engine, known)
        years = [*known]
    with suppress(Exception):  # the run reports it
        if not force and not reads_server(engine.domain, engine.place):
            outdated = {year for _, year in engine.outdated(lambda _: True)}
            ranked = {stage.year for stage in engine.stages("ranked")}
            return [year for year in years if outdated & {year, None} or year not in ranked]
    return years


def _run(engine: Engine, instance: dg.DagsterInstance, asked: Sequence[int], force: bool) -> None:
    def cancel() -> None:
        for run in unfinished_runs(instance, engine):
            instance.report_run_canceled(run, "The command was stopped.")

    with engine.locked(), before_stopping(cancel):
        for lost in unfinished_runs(instance, engine):  # since we hold the lock, no command is running them
            instance.report_run_failed(lost, LOST)
        tags = {STARTED_TAG: str(time.time()), **({FORCE_TAG: "true"} if force else {})}
        years = []
        if engine.domain.yearly:
            # With nothing out of date the latest year is run all the same, since freshness goes by reading the sources.
            years = _years_to_run(engine, asked, force) or _years_to_run(engine, asked, force=True)[-1:]
        steps = len(engine.domain.tables) * max(len(years), 1) + 2
        log.info("%s: running", engine.domain.name, extra={"steps": steps})
        job, results = _job(engine), [asset_key(engine, WAREHOUSE), asset_key(engine, REPORT)]
        tables = [key for key in job.asset_layer.executable_asset_keys if key not in results]
        by_year = [tags | {"dagster/partition": str(year)} for year in years]
        execute = partial(_submit, engine.place) if on_cluster() else partial(_execute, job, instance)
        # Processes, because Dagster's runs deadlock in threads.
        side_by_side(partial(execute, tables), by_year, _YEARS_AT_ONCE if on_cluster() else 1)
        execute(results if years else None, tags)


def _job(engine: Engine) -> dg.JobDefinition:
    return domain_definitions(engine).resolve_job_def(identifier(engine))


def find_job(name: str, data: str, home: str) -> dg.JobDefinition:
    """How a worker finds a command's job again."""
    return _job(*load_engines(Path(data), Home(Path(home)), [name]))


def _execute(job: dg.JobDefinition, instance: dg.DagsterInstance, assets: list | None, tags: dict[str, str]) -> None:
    _require_success(job.execute_in_process(_QUIET, instance, raise_on_error=False, asset_selection=assets, tags=tags))


def _submit(place: Place, assets: list | None, tags: dict[str, str]) -> None:
    where = {"name": place.domain, "data": str(place.data), "home": str(place.home.root)}
    job = dg.build_reconstructable_job(__name__, find_job.__name__, reconstructable_kwargs=where)
    with (
        open_instance(place.home) as instance,
        dg.execute_job(job, instance, _QUIET, tags, asset_selection=assets) as result,
    ):
        _require_success(result)


def _require_success(result: dg.ExecuteInProcessResult | dg.JobExecutionResult) -> None:
    if not result.success:
        raise UserError(causes(result.get_step_failure_events()))
