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
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import dagster as dg
from celery import Celery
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
_ATTEMPTS = "fraud_assets:attempts"  # how often each queued step was taken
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
            if process.is_alive() and lease.owned():
                lease.reacquire()
            else:
                self.let_go([lease])
        for queue in self.queues:
            if len(self.steps) < self.processes:
                self._take_steps(queue)

    def _take_steps(self, queue: str) -> None:
        for message in reversed(self.redis.lrange(queue, 0, -1)):
            task_id = _task_id(message)
            lease = self.redis.lock(f"fraud_assets:lease:{task_id}", self.seconds)
            if not lease.acquire(blocking=False):
                continue
            if (losses := self.redis.hincrby(_ATTEMPTS, task_id) - 1) < _MOST_LOSSES:
                self.steps[lease] = start_process(partial(_run_step, queue, message))
            else:
                _finish(queue, message, UserError(f"lost its worker {losses} times, perhaps for lack of memory."))
            if len(self.steps) == self.processes:
                return

    def let_go(self, leases: Iterable[lock.Lock]) -> None:
        """Ends their steps, which frees the steps' file locks for the workers that take over."""
        steps = {lease: self.steps.pop(lease) for lease in list(leases)}
        end([process.pid for process in steps.values() if process.pid and process.is_alive()], grace=0)
        with suppress(RedisError):  # then they lapse
            for lease in filter(lock.Lock.owned, steps):
                lease.release()


def serve(queues: Sequence[str], processes: int, lease_seconds: int) -> None:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    if multiprocessing.get_start_method() != "spawn":
        multiprocessing.set_start_method("forkserver", force=True)
        multiprocessing.set_forkserver_preload(_PRELOADED)
        start_process(os.getpid).join()  # waits for the imports, before any lease is running down
    worker = Worker(os.environ[BROKER_VARIABLE], queues, processes, lease_seconds)
    print(f"A worker for {' and '.join(queues)} is ready. Ctrl+C stops it.")
    with before_stopping(lambda: end_children(grace=0)), before_stopping(lambda: worker.let_go(worker.steps)):
        while True:
            try:
                worker.look()
                time.sleep(0.1)
            except RedisError as error:
                worker.let_go(worker.steps)
                log.warning("Redis cannot be used (%s), so any steps here were stopped.", type(error).__name__)
                time.sleep(1)


def _celery() -> Celery:
    url = os.environ[BROKER_VARIABLE]
    return make_app(CeleryExecutor.for_cli(url, url, None, CELERY_SETTINGS).app_args())


def _task_id(message: Any) -> str:
    return json.loads(message)["headers"]["id"]


def _run_step(queue: str, message: Any) -> None:
    """Reads a message of Celery's task protocol 2."""
    task, outcome = create_task(_celery()), []
    task.push_request(id=_task_id(message), hostname=socket.gethostname())
    is_waiting = task.backend.get_state(_task_id(message)) == SENT  # else another worker has just finished it
    try:
        _, arguments, _ = json.loads(b64decode(json.loads(message)["body"]))
        if is_waiting and _is_wanted(arguments["execute_step_args_packed"]):
            outcome = task.run(**arguments)
    except Exception as error:
        return _finish(queue, message, error)
    _finish(queue, message, outcome)


def _finish(queue: str, message: Any, outcome: list | Exception) -> None:
    """Stores the step's events or error where its run looks for them, unless it has an outcome, and unqueues it."""
    app, task_id = _celery(), _task_id(message)
    if app.backend.get_state(task_id) == SENT:
        app.backend.store_result(task_id, outcome, "FAILURE" if isinstance(outcome, Exception) else "SUCCESS")
    app.backend.client.pipeline().lrem(queue, 0, message).hdel(_ATTEMPTS, task_id).execute()


def _is_wanted(packed_step: dict) -> bool:
    """False if its run was stopped while the step waited."""
    step = unpack_value(packed_step, ExecuteStepArgs)
    assert step.instance_ref
    with dg.DagsterInstance.from_ref(step.instance_ref) as instance:
        run = instance.get_run_by_id(step.run_id)
    return run is not None and run.status == dg.DagsterRunStatus.STARTED
