"""Runs a domain's job in this process, on the record."""

from collections.abc import Sequence
from itertools import groupby

import dagster as dg

from fraud_assets.assets.names import DOMAIN_TAG, asset_key, identifier, resource_key
from fraud_assets.assets.automation import all_years, year_tags
from fraud_assets.assets.instance import open_instance
from fraud_assets.assets.wiring import build_definitions
from fraud_assets.errors import UserError
from fraud_assets.pipeline.engine import Engine
from fraud_assets.pipeline.publish import is_published

_COMMAND_TAG = "fraud_assets/command"
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def run_domain(engine: Engine, years: Sequence[int] = ()) -> None:
    """Raises UserError with the cause if the results were not published."""
    domain = engine.domain
    if outside := [year for year in years if domain.yearly and year not in domain.years]:
        raise UserError(f"{outside[0]} is not between first_year = {domain.first_year} and this year.")
    with engine.turn():
        job = build_definitions([engine]).resolve_job_def(identifier(engine))
        tags = {DOMAIN_TAG: identifier(engine), _COMMAND_TAG: "run"}
        with open_instance(engine.place.home) as instance:
            # This process holds the domain's lock, so a command that still seems to run was killed.
            for run in instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED], tags=tags)):
                instance.report_run_failed(run, "The process was stopped before the run finished.")
            for span in _spans(_wanted(engine, years)):
                result = job.execute_in_process(_QUIET, instance, raise_on_error=False, tags=tags | year_tags(span))
                if not result.success:
                    raise UserError(_causes(result))


def _wanted(engine: Engine, years: Sequence[int]) -> list[int]:
    return sorted(set(years)) if years and engine.domain.yearly else all_years(engine)


def is_up_to_date(engine: Engine, years: Sequence[int] = ()) -> bool:
    """A server's rows may always have changed; files and code are known by their hashes."""
    try:
        return is_published(engine) and engine.is_current(_wanted(engine, years))
    except UserError:
        return False  # the run itself reports the fault, and keeps it in its history


def _spans(years: Sequence[int]) -> list[list[int]]:
    """Consecutive years share a run."""
    runs = groupby(enumerate(years), key=lambda pair: pair[1] - pair[0])
    return [[year for _, year in pairs] for _, pairs in runs] or [[]]


def _causes(result: dg.ExecuteInProcessResult) -> str:
    causes = []
    for event in result.get_step_failure_events():
        failure = event.step_failure_data
        own = failure.user_failure_data.description if failure.user_failure_data else None
        causes.append(own or failure.error_display_string.strip().splitlines()[0])
    return "\n".join(dict.fromkeys(causes)) or "The run stopped before its first step; see Dagster's UI."
