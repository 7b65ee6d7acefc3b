"""Dagster's own storage, inside the home folder, so that the UI shows every command's history."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import uuid4

import dagster as dg
from filelock import FileLock

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import Home, replacing
from fraud_assets.defs.cluster import BROKER_VARIABLE, POSTGRES_VARIABLE, on_cluster
from fraud_assets.defs.steps import DOMAIN_TAG, asset_key, identifier
from fraud_assets.tables.engine import Engine

_POSTGRES = f"storage: {{postgres: {{postgres_url: {{env: {POSTGRES_VARIABLE}}}}}}}\n"
_SETTINGS = """\
telemetry: {enabled: false}
nux: {enabled: false}
# Runs of one domain take turns by a file lock, which a killed run cannot keep as it would a slot.
concurrency:
  runs:
    max_concurrent_runs: -1
    tag_concurrency_limits: [{key: dagster/backfill, limit: 4, value: {applyLimitPerUniqueValue: true}}]
"""
_UNFINISHED = [dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
_RECENT_RUNS = 200
LOST = "The process was stopped before the run finished."
# A command prints to its terminal, where Dagster would copy the output through two more processes.
_NO_OUTPUT = {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"}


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
        reach_servers()
    # Two first runs would race to create the same SQLite tables.
    with FileLock(folder / ".lock"):
        instance = dg.DagsterInstance.local_temp(str(folder), {"compute_logs": _NO_OUTPUT})
        instance.get_runs(limit=1)
    with instance:
        yield instance


@contextmanager
def new_run(instance: dg.DagsterInstance) -> Iterator[str]:
    """A run's id. Meanwhile its history has a reader, as under the UI, so SQLite does not tidy up after each event."""
    instance.all_logs(run_id := str(uuid4()))  # makes the run's file
    with ExitStack() as readers:
        for path in [path for name in ("index", run_id) for path in Path(instance.root_directory).rglob(f"{name}.db")]:
            readers.enter_context(closing(sqlite3.connect(path))).execute("PRAGMA schema_version").fetchall()
        yield run_id


def unfinished_runs(instance: dg.DagsterInstance, of_commands_on: Engine | None = None) -> list[dg.DagsterRun]:
    """Those that the UI launched, or else those that commands started on one domain."""
    if not of_commands_on:
        return [run for run in instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED)) if run.remote_job_origin]
    statuses, tags = [dg.DagsterRunStatus.NOT_STARTED, *_UNFINISHED], {DOMAIN_TAG: identifier(of_commands_on)}
    return [run for run in instance.get_runs(dg.RunsFilter(statuses=statuses, tags=tags)) if not run.remote_job_origin]


def failed_years(instance: dg.DagsterInstance, engine: Engine) -> set[int | None]:
    """Whose latest run of the domain's job did not succeed. None stands for a run without a year."""
    runs = instance.get_runs(dg.RunsFilter(job_name=identifier(engine)), limit=_RECENT_RUNS)
    latest = {run.tags.get("dagster/partition"): run for run in reversed(runs)}
    return {int(year) if year else None for year, run in latest.items() if run.is_failure_or_canceled}


def prune_history(instance: dg.DagsterInstance, engine: Engine) -> None:
    """Keeps the runs that last materialized each table and year, since the UI shows those from their events."""
    if not (days := engine.domain.options.keep_history_days):
        return
    name, needed = identifier(engine), set[str]()
    for key in [asset_key(engine, table) for table in engine.domain.tables]:
        ids = list(instance.get_latest_storage_id_by_partition(key, dg.DagsterEventType.ASSET_MATERIALIZATION).values())
        latest = instance.fetch_materializations(dg.AssetRecordsFilter(key, storage_ids=ids or None), len(ids) or 1)
        needed.update(record.run_id for record in latest.records)
    for run in instance.get_runs(dg.RunsFilter(created_before=datetime.now(UTC) - timedelta(days))):
        domains = {key.path[0] for key in run.asset_selection or ()} or {run.job_name.removesuffix("_refresh")}
        if domains == {name} and run.is_finished and run.run_id not in needed:
            instance.delete_run(run.run_id)


def reach_servers() -> None:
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
