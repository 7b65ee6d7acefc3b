"""Runs the steps that Dagster's Celery executor queues, each in a fresh process that sees the current settings.

Celery's own worker does not run on Windows, and times its leases by each machine's clock. Here a step stays in its
queue until it is done, and a worker's lease on it is a Redis lock, which Redis counts down by itself.
"""

import logging
import multiprocessing
import os
import socket
import time
from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import dagster as dg
from dagster._grpc.types import ExecuteStepArgs
from dagster._serdes import unpack_value
from dagster_celery.executor import CeleryExecutor
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task
from kombu.utils import json
from redis import Redis, RedisError, backoff, lock, retry

from fraud_assets.core.errors import UserError
from fraud_assets.core.processes import before_stopping, end, end_children, start_process
from fraud_assets.defs.cluster import BROKER_VARIABLE, CELERY_SETTINGS
from fraud_assets.defs.outcomes import SENT

log = logging.getLogger(__name__)

# Steps are forked from a process that has imported these and done no work: once Polars has worked, its forks hang.
_PRELOADED = [__name__, "dagster_duckdb", "dagster_postgres", "polars", "sklearn.ensemble", "sqlglot", "xgboost"]
_MOST_LOSSES = 3  # else a step that kills its process would go round for ever


class Worker:
    def __init__(self, url: str, queues: Sequence[str], processes: int, seconds: int) -> None:
        self.queues, self.processes, self.seconds = queues, processes, seconds
        # Four tries and three waits, so that it gives up on Redis before its leases lapse.
        tries = retry.Retry(backoff.ConstantBackoff(seconds / 8), 3)
        self.redis = Redis.from_url(url, socket_timeout=seconds / 8, socket_connect_timeout=seconds / 8, retry=tries)
        self.steps: dict[lock.Lock, multiprocessing.process.BaseProcess] = {}  # by lease

    def look(self) -> None:
        """Renews the leases of its steps, gives back those of ended ones, and takes the steps that waited longest."""
        for lease, process in list(self.steps.items()):
            if process.is_alive():
                lease.reacquire()
            else:
                del self.steps[lease]
                lease.release()
        for queue in self.queues:
            for message in reversed(self.redis.lrange(queue, 0, -1)) if len(self.steps) < self.processes else ():
                lease = self.redis.lock(f"fraud_assets:lease:{json.loads(message)['headers']['id']}", self.seconds)
                if len(self.steps) < self.processes and lease.acquire(blocking=False):
                    self.steps[lease] = start_process(partial(_run_step, queue, message))

    def stop(self) -> None:
        """Ending its steps frees their file locks for the workers that take over."""
        steps, self.steps = self.steps, {}
        end([process.pid for process in steps.values() if process.pid], grace=0)
        with suppress(RedisError):
            for lease in steps:
                lease.release()


def serve(queues: Sequence[str], processes: int, lease_seconds: int) -> None:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    if multiprocessing.get_start_method() != "spawn":
        multiprocessing.set_start_method("forkserver", force=True)
        multiprocessing.set_forkserver_preload(_PRELOADED)
        start_process(os.getpid).join()  # waits for the imports, before any lease is running down
    worker = Worker(os.environ[BROKER_VARIABLE], queues, processes, lease_seconds)
    print(f"A worker for {' and '.join(queues)} is ready. Ctrl+C stops it.")
    with before_stopping(lambda: end_children(grace=0)), before_stopping(worker.stop):
        while True:
            try:
                worker.look()
                time.sleep(0.1)
            except RedisError as error:
                worker.stop()
                log.warning("Redis cannot be used (%s), so any steps here were stopped.", type(error).__name__)
                time.sleep(1)


def _run_step(queue: str, message: bytes | str) -> None:
    """Reads a message of Celery's task protocol 2, and stores the outcome where the run looks for it."""
    url, envelope = os.environ[BROKER_VARIABLE], json.loads(message)
    app = make_app(CeleryExecutor.for_cli(url, url, None, CELERY_SETTINGS).app_args())
    task, task_id, outcomes = create_task(app), envelope["headers"]["id"], app.backend
    task.push_request(id=task_id, hostname=socket.gethostname())
    if (note := outcomes.get_task_meta(task_id))["status"] == SENT:  # else another worker has just finished it
        outcomes.store_result(task_id, note["result"] + 1, SENT)
        try:
            if note["result"] >= _MOST_LOSSES:
                raise UserError(f"lost its worker {note['result']} times, perhaps for lack of memory.")
            _, arguments, _ = json.loads(b64decode(envelope["body"]))
            events = task.run(**arguments) if _is_wanted(arguments["execute_step_args_packed"]) else []
        except Exception as error:
            outcomes.mark_as_failure(task_id, error)
        else:
            outcomes.mark_as_done(task_id, events)
    outcomes.client.lrem(queue, 0, message)


def _is_wanted(packed_step: dict) -> bool:
    """False if its run was stopped while the step waited."""
    step = unpack_value(packed_step, ExecuteStepArgs)
    assert step.instance_ref
    with dg.DagsterInstance.from_ref(step.instance_ref) as instance:
        run = instance.get_run_by_id(step.run_id)
    return run is not None and run.status == dg.DagsterRunStatus.STARTED
