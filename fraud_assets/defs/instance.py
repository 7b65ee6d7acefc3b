"""Dagster's own storage, inside the home folder, so that the UI shows every command's history."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
from filelock import FileLock

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import Home, replacing
from fraud_assets.defs.cluster import BROKER_VARIABLE, POSTGRES_VARIABLE, on_cluster
from fraud_assets.defs.connections import kept_open

_SETTINGS = """\
telemetry:
  enabled: false
nux:
  enabled: false
# Runs of one domain take turns by a file lock, which a killed run cannot keep as it would a slot.
concurrency:
  runs:
    max_concurrent_runs: -1
    tag_concurrency_limits:
      - {key: dagster/backfill, limit: 4, value: {applyLimitPerUniqueValue: true}}
"""
_POSTGRES = f"""\
storage:
  postgres:
    postgres_url:
      env: {POSTGRES_VARIABLE}
"""
# A command prints to its terminal, where Dagster would copy the output through two more processes.
_OF_COMMANDS = {
    "compute_logs": {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"}
}


def dagster_home(home: Home) -> Path:
    folder = home.folder("dagster-cluster" if on_cluster() else "dagster")
    with FileLock(folder / ".lock"):
        if not (folder / "dagster.yaml").exists():
            with replacing(folder / "dagster.yaml") as draft:
                draft.write_text(_SETTINGS + _POSTGRES * on_cluster())
    return folder


@contextmanager
def open_instance(home: Home) -> Iterator[dg.DagsterInstance]:
    folder = dagster_home(home)
    if on_cluster():
        _reach_servers()
    with kept_open(folder / "history" / "runs"):
        # Two first runs would race to create the same SQLite tables.
        with FileLock(folder / ".lock"):
            instance = dg.DagsterInstance.local_temp(str(folder), _OF_COMMANDS)
            instance.get_runs(limit=1)
        with instance:
            yield instance


def _reach_servers() -> None:
    """At once and without the URL, where Dagster and Celery would retry for minutes."""
    from redis import Redis
    from sqlalchemy import NullPool, create_engine

    attempts = {
        POSTGRES_VARIABLE: lambda url: create_engine(url, poolclass=NullPool).connect().close(),
        BROKER_VARIABLE: lambda url: Redis.from_url(url, socket_connect_timeout=10).ping(),
    }
    for variable, attempt in attempts.items():
        try:
            attempt(os.environ[variable])
        except Exception as error:
            raise UserError(
                f"The server in {variable} cannot be used ({type(error).__name__}). Check that it is running, and "
                "that the URLs read postgresql+psycopg2://user:password@host/database and redis://host."
            ) from None
