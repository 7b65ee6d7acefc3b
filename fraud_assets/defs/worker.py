"""Runs the steps that Dagster's Celery executor queues, each in a fresh process that sees the current settings.

Celery's own worker does not run on Windows, times its leases by each machine's clock, and carries on with a step when
it is cut off. This one stops the step then, which frees its locks for the worker that takes over.
"""

import logging
import multiprocessing
import os
import socket
import time
from base64 import b64decode
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from multiprocessing.process import BaseProcess

import dagster as dg
from celery import Celery
from dagster._grpc.types import ExecuteStepArgs
from dagster._serdes import unpack_value
from dagster_celery.executor import CeleryExecutor
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task
from kombu.utils import json
from redis import RedisError

from fraud_assets.core.errors import UserError
from fraud_assets.core.processes import before_stopping, end, end_children, start_process
from fraud_assets.defs.cluster import BROKER_VARIABLE, CELERY_SETTINGS
from fraud_assets.defs.leases import Leases

log = logging.getLogger(__name__)

# Steps are forked from a process that has imported these and done no work: once Polars has worked, its forks hang.
_PRELOADED = [
    __name__,
    "dagster_duckdb",
    "dagster_postgres",
    "duckdb",
    "pandas",
    "polars",
    "sklearn.ensemble",
    "sqlglot",
    "xgboost",
]
_LOOK_SECONDS = 0.1
_MOST_LOSSES = 3  # else a step that kills its process would go round for ever


@dataclass
class Step:
    process: BaseProcess
    renewed_at: float  # by this machine's monotonic clock


class Worker:
    def __init__(self, leases: Leases, queues: Sequence[str], processes: int) -> None:
        self.leases, self.queues, self.processes = leases, queues, processes
        self.name = f"{'+'.join(queues)}-{os.getpid()}@{socket.gethostname()}"
        self.steps: dict[str, Step] = {}  # by lease
        self.is_connected = True

    def look(self) -> None:
        """Renews its leases, takes new steps, and stops those that it could not renew in time."""
        try:
            self._keep_leases()
            self._take_steps()
            self.is_connected = True
        except RedisError as error:
            if self.is_connected:
                log.warning("The server in %s cannot be used (%s).", BROKER_VARIABLE, type(error).__name__)
            self.is_connected = False
        for lease, step in list(self.steps.items()):
            if time.monotonic() - step.renewed_at > self.leases.seconds:
                self._abandon(lease)

    def stop(self) -> None:
        end([step.process.pid for step in self.steps.values() if step.process.pid], grace=0)
        for lease in self.steps:
            self.leases.give_back(lease)

    def _keep_leases(self) -> None:
        for lease, step in list(self.steps.items()):
            now = time.monotonic()
            if (status := step.process.exitcode) is not None:
                (self.leases.finish if status == 0 else self.leases.give_back)(lease)
                del self.steps[lease]
            elif self.leases.renew(lease):
                step.renewed_at = now
            else:
                self._abandon(lease)

    def _take_steps(self) -> None:
        now = time.monotonic()
        while len(self.steps) < self.processes and (taken := self.leases.take(self.queues)):
            if taken.losses < _MOST_LOSSES:
                self.steps[taken.lease] = Step(start_process(partial(_run_step, taken.message, self.name)), now)
            else:
                cause = UserError(f"lost its worker {taken.losses} times, perhaps for lack of memory.")
                _celery().backend.mark_as_failure(json.loads(taken.message)["headers"]["id"], cause)
                self.leases.finish(taken.lease)

    def _abandon(self, lease: str) -> None:
        process = self.steps.pop(lease).process
        if process.pid and process.is_alive():
            end([process.pid], grace=0)
            log.warning("A step's lease has lapsed, so it was stopped here.")


def serve(queues: Sequence[str], processes: int, lease_seconds: int) -> None:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    if multiprocessing.get_start_method() != "spawn":
        multiprocessing.set_start_method("forkserver", force=True)
        multiprocessing.set_forkserver_preload(_PRELOADED)
        start_process(os.getpid).join()  # waits for the imports, before any lease is running down
    worker = Worker(Leases(os.environ[BROKER_VARIABLE], lease_seconds), queues, processes)
    print(f"Worker {worker.name} is ready. Ctrl+C stops it.")
    with before_stopping(lambda: end_children(grace=0)), before_stopping(worker.stop):
        while True:
            worker.look()
            time.sleep(_LOOK_SECONDS)


def _celery() -> Celery:
    url = os.environ[BROKER_VARIABLE]
    return make_app(CeleryExecutor.for_cli(url, url, None, CELERY_SETTINGS).app_args())


def _run_step(message: bytes, worker: str) -> None:
    """Reads a message of Celery's task protocol 2, and stores the outcome where the run looks for it."""
    app, envelope = _celery(), json.loads(message)
    task, task_id = create_task(app), envelope["headers"]["id"]
    task.push_request(id=task_id, hostname=worker)
    try:
        _, arguments, _ = json.loads(b64decode(envelope["body"]))
        events = task.run(**arguments) if _is_wanted(arguments["execute_step_args_packed"]) else None
    except Exception as error:
        app.backend.mark_as_failure(task_id, error)
        return
    if events is None:
        app.backend.mark_as_revoked(task_id)
    else:
        app.backend.mark_as_done(task_id, events)


def _is_wanted(packed_step: dict) -> bool:
    """False if its run was stopped while the step waited."""
    step = unpack_value(packed_step, ExecuteStepArgs)
    assert step.instance_ref
    with dg.DagsterInstance.from_ref(step.instance_ref) as instance:
        run = instance.get_run_by_id(step.run_id)
    return run is not None and run.status == dg.DagsterRunStatus.STARTED
