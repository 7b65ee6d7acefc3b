"""Runs a domain's job from the command line, on the record."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from pathlib import Path

import dagster as dg

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import Home
from fraud_assets.core.processes import aside, before_stopping, side_by_side
from fraud_assets.defs import lost_runs
from fraud_assets.defs.alerts import causes
from fraud_assets.defs.automation import all_years, year_tags
from fraud_assets.defs.cluster import on_cluster
from fraud_assets.defs.instance import open_instance
from fraud_assets.defs.names import asset_key, identifier
from fraud_assets.defs.wiring import build_definitions, load_engines
from fraud_assets.report import build as report
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.publish import is_published
from fraud_assets.tables.raw import reads_server
from fraud_assets.tables.table import Place

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
_YEARS_AT_ONCE = 4


def run_domain(engine: Engine, years: Sequence[int] = ()) -> None:
    """Raises UserError with the cause if the results were not published."""
    domain = engine.domain
    if outside := [year for year in years if domain.yearly and year not in domain.years]:
        raise UserError(f"{outside[0]} is not between first_year = {domain.first_year} and this year.")
    # In the main thread, Dagster would take Ctrl+C for one step's failure, and on a cluster wait for the workers.
    aside(partial(_run_in_turn, engine, years))


def is_up_to_date(engine: Engine, years: Sequence[int] = ()) -> bool:
    """A server's rows may always have changed; files and code are known by their hashes."""
    if reads_server(engine.domain, engine.place):
        return False
    return (
        is_published(engine)
        and engine.is_current(_wanted(engine, years))
        and report.is_current(engine.place.home, engine.domain.name)
    )


def domain_job(name: str, data: str, home: str) -> dg.JobDefinition:
    """How a worker finds a command's job again."""
    (engine,) = load_engines(Path(data), Home(Path(home)), [name])
    return _job(engine)


def _job(engine: Engine) -> dg.JobDefinition:
    return build_definitions([engine]).resolve_job_def(identifier(engine))


def _wanted(engine: Engine, years: Sequence[int]) -> list[int]:
    return sorted(set(years)) if years and engine.domain.yearly else all_years(engine)


def _run_in_turn(engine: Engine, years: Sequence[int]) -> None:
    with (
        engine.turn(),
        open_instance(engine.place.home) as instance,
        before_stopping(lambda: lost_runs.cancel_command_runs(instance, engine)),
    ):
        lost_runs.fail_command_runs(instance, engine)
        if on_cluster():
            _run_on_workers(engine, _wanted(engine, years))
        else:
            _run_here(engine, instance, _wanted(engine, years))


def _run_here(engine: Engine, instance: dg.DagsterInstance, years: list[int]) -> None:
    """Consecutive years share a run."""
    job, runs = _job(engine), groupby(enumerate(years), key=lambda pair: pair[1] - pair[0])
    for span in [[year for _, year in pairs] for _, pairs in runs] or [[]]:
        result = job.execute_in_process(_QUIET, instance, raise_on_error=False, tags=year_tags(span))
        if not result.success:
            raise UserError(causes(result.get_step_failure_events()))


def _run_on_workers(engine: Engine, years: list[int]) -> None:
    """Each year is a run of its own, side by side with the others; one more publishes them all."""
    if len(years) < 2:
        return _submit(engine.place, None, year_tags(years))
    tables = [asset_key(engine, name) for name in engine.domain.tables]
    # Processes, because Dagster's runs deadlock in threads.
    side_by_side(partial(_submit, engine.place, tables), [year_tags([year]) for year in years], _YEARS_AT_ONCE)
    rest = [key for key in _job(engine).asset_layer.executable_asset_keys if key not in tables]
    _submit(engine.place, rest, year_tags(years[-1:]))


def _submit(place: Place, assets: list[dg.AssetKey] | None, tags: dict[str, str]) -> None:
    where = {"name": place.domain, "data": str(place.data), "home": str(place.home.root)}
    job = dg.build_reconstructable_job(__name__, domain_job.__name__, reconstructable_kwargs=where)
    with (
        open_instance(place.home) as instance,
        dg.execute_job(job, instance, _QUIET, tags, asset_selection=assets) as result,
    ):
        if not result.success:
            raise UserError(causes(result.get_step_failure_events()))
