"""A Celery worker for Dagster's steps.

Redis hands a step to another worker once it has gone unacknowledged for a fixed time. That time is short
here, and a living step keeps renewing it, so a dead machine is noticed soon and a long step never doubled.
"""

import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

from celery import Celery, signals
from dagster_celery.executor import CeleryExecutor
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task
from kombu.exceptions import OperationalError
from redis import RedisError

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import chosen_data, chosen_home
from fraud_assets.core.processes import before_stopping, end_children, handle_stop_signals
from fraud_assets.defs.cluster import BROKER_VARIABLE, CELERY_SETTINGS, LEASE_SECONDS
from fraud_assets.defs.wiring import build_definitions
from fraud_assets.domains.engines import load_engines

# Each step gets a fresh process, which sees the current settings. These, and the queries, are loaded before it forks.
_PRELOADED = ("great_expectations", "matplotlib.figure")


def serve(queues: Sequence[str], processes: int) -> None:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    for module in _PRELOADED:
        import_module(module)
    with suppress(UserError):  # the step that needs the settings reports it
        build_definitions(load_engines(chosen_data(), chosen_home()))
    url = os.environ[BROKER_VARIABLE]
    app = make_app(CeleryExecutor.for_cli(url, url, None, CELERY_SETTINGS).app_args())
    create_task(app)

    @signals.task_prerun.connect(weak=False)
    def renew_lease(task: Any, **_: Any) -> None:
        tag = task.request.properties["delivery_tag"]
        _repeat(app, lambda channel: channel.client.zadd(channel.unacked_index_key, {tag: time.time()}, xx=True))

    @signals.worker_process_init.connect(weak=False)
    def leave_interrupts_to_the_worker(**_: Any) -> None:
        """Else Ctrl+C would fail the step in hand, which another worker should take over."""
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})

    @signals.worker_ready.connect(weak=False)
    def stop_without_waiting_for_steps(**_: Any) -> None:
        handle_stop_signals()

    @signals.worker_ready.connect(weak=False)
    def requeue_lapsed_steps(**_: Any) -> None:
        _repeat(app, lambda channel: channel.qos.restore_visible(interval=1))

    worker = app.Worker(
        hostname=f"{'+'.join(queues)}-{os.getpid()}@{socket.gethostname()}",
        queues=list(queues),
        concurrency=processes,
        max_tasks_per_child=1,
        loglevel="WARNING",
        without_mingle=True,
        without_gossip=True,
    )
    with before_stopping(lambda: end_children(grace=0)):
        worker.start()


def _repeat(app: Celery, action: Callable[[Any], object]) -> None:
    def loop() -> None:
        while True:
            with suppress(OperationalError, RedisError), app.connection_for_write() as connection:
                action(connection.default_channel)
            time.sleep(LEASE_SECONDS / 5)

    threading.Thread(target=loop, daemon=True).start()
