"""Dagster's own storage, inside the home folder, so that the UI shows every command's history."""

import os
from pathlib import Path

import dagster as dg
from filelock import FileLock

from fraud_assets.assets.cluster import BROKER_VARIABLE, POSTGRES_VARIABLE, on_cluster
from fraud_assets.assets.event_log import PooledEventLog
from fraud_assets.errors import UserError
from fraud_assets.home import Home, replacing

_SETTINGS = """\
telemetry:
  enabled: false
nux:
  enabled: false
# Runs of one domain take turns by a file lock, which a killed run cannot keep as it would a slot.
concurrency:
  runs:
    max_concurrent_runs: -1
"""
_POSTGRES = f"""\
storage:
  postgres:
    postgres_url:
      env: {POSTGRES_VARIABLE}
"""


def dagster_home(home: Home) -> Path:
    folder = home.folder("dagster-cluster" if on_cluster() else "dagster")
    with FileLock(folder / ".lock"):
        if not (folder / "dagster.yaml").exists():
            with replacing(folder / "dagster.yaml") as draft:
                draft.write_text(_SETTINGS + _POSTGRES * on_cluster())
    return folder


def open_instance(home: Home) -> dg.DagsterInstance:
    folder = dagster_home(home)
    pooled = {"module": PooledEventLog.__module__, "class": PooledEventLog.__name__}
    overrides = {"event_log_storage": pooled | {"config": {"base_dir": f"{folder / 'history' / 'runs'}{os.sep}"}}}
    if on_cluster():
        _reach_servers()
    # Two first runs would race to create the same SQLite tables.
    with FileLock(folder / ".lock"):
        instance = dg.DagsterInstance.local_temp(str(folder), overrides=None if on_cluster() else overrides)
        instance.get_runs(limit=1)
    return instance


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
