"""Closes the runs whose process is gone, which the UI would show as running for ever."""

import dagster as dg

from fraud_assets.defs.names import DOMAIN_TAG, identifier
from fraud_assets.tables.engine import Engine

_UNFINISHED = [dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
_LOST = "The process was stopped before the run finished."


def fail_command_runs(instance: dg.DagsterInstance, engine: Engine) -> None:
    """For the holder of the domain's lock, beside whom no command can be running it."""
    for run in _command_runs(instance, engine):
        instance.report_run_failed(run, _LOST)


def cancel_command_runs(instance: dg.DagsterInstance, engine: Engine) -> None:
    for run in _command_runs(instance, engine):
        instance.report_run_canceled(run, "The command was stopped.")


def fail_ui_runs(instance: dg.DagsterInstance) -> None:
    """For a UI that is starting: those runs ended with the last one."""
    for run in instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED)):
        if run.remote_job_origin:
            instance.report_run_failed(run, _LOST)


def _command_runs(instance: dg.DagsterInstance, engine: Engine) -> list[dg.DagsterRun]:
    unfinished = dg.RunsFilter(
        statuses=[dg.DagsterRunStatus.NOT_STARTED, *_UNFINISHED], tags={DOMAIN_TAG: identifier(engine)}
    )
    return [run for run in instance.get_runs(unfinished) if not run.remote_job_origin]
