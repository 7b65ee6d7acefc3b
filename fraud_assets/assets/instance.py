"""Dagster's own storage, inside the home folder, so that the UI shows every command's history."""

from pathlib import Path

import dagster as dg
from filelock import FileLock

from fraud_assets.home import Home, replacing

_SETTINGS = """\
telemetry:
  enabled: false
# Runs of one domain take turns by a file lock, which a killed run cannot keep as it would a slot.
concurrency:
  runs:
    max_concurrent_runs: -1
"""


def dagster_home(home: Home) -> Path:
    folder = home.folder("dagster")
    with FileLock(folder / ".lock"):
        if not (folder / "dagster.yaml").exists():
            with replacing(folder / "dagster.yaml") as draft:
                draft.write_text(_SETTINGS)
    return folder


def open_instance(home: Home) -> dg.DagsterInstance:
    folder = dagster_home(home)
    # Two first runs would race to create the same SQLite tables.
    with FileLock(folder / ".lock"):
        instance = dg.DagsterInstance.from_config(str(folder))
        instance.get_runs(limit=1)
    return instance
