"""Turns a step's fault into a message that is safe for the event log."""

import re
import shutil
import traceback
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import dagster as dg
import duckdb

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import Home
from fraud_assets.defs.cluster import on_cluster
from fraud_assets.tables.engine import Engine

_MOST_ATTEMPTS = 3
_DISK_FULL, _FEW_BYTES = re.compile("No space left on device|disk is full|quota exceeded"), 2**20


def guarded(events: Iterator[Any], context: Any, engine: Engine) -> Iterator[Any]:
    step = context.op_def.name.replace("__", "/", 1)
    try:
        # Celery hands a step on whenever its worker dies, so one that kills workers would go round for ever.
        starts = context.instance.all_logs(context.run.run_id, dg.DagsterEventType.STEP_START) if on_cluster() else ()
        if sum(start.step_key == context.op_def.name for start in starts) > _MOST_ATTEMPTS:
            raise UserError(f"{step} lost its worker {_MOST_ATTEMPTS} times, perhaps for lack of memory.")
        return (yield from events)
    except Exception as error:
        message = describe(error, engine.place.home, step)
    # Raised out here, so that Dagster cannot log the first error as this one's context.
    raise dg.Failure(message, allow_retries=False)


def describe(error: Exception, home: Home, step: str) -> str:
    """A library's message may quote a cell, so it goes to a private file and only its type is shown."""
    if isinstance(error, UserError):
        return str(error)
    # SQLite may call a full disk an I/O error, or a file that cannot be opened.
    if _DISK_FULL.search(str(error)) or (home.root.exists() and shutil.disk_usage(home.root).free < _FEW_BYTES):
        return f"{step}: the disk that holds {home.root} is full. Free some space and run again."
    if isinstance(error, MemoryError | duckdb.OutOfMemoryException):
        return f"{step} ran out of memory. See `memory_limit` in the settings."
    if isinstance(error, OSError | duckdb.IOException):
        return f"{step}: {error}"
    path = home.root / "logs" / "errors.log"
    with suppress(OSError), (home.folder("logs") / path.name).open("a", encoding="utf-8") as log:
        log.write(f"{datetime.now(UTC):%F %T} {step}\n{''.join(traceback.format_exception(error))}\n")
    return f"{step} stopped on an unexpected {type(error).__name__}. The details are in {path}."


def causes(events: Sequence[dg.DagsterEvent]) -> str:
    """Of a run's failed steps, in our own words: those of another error may quote a cell or a server's URL."""
    lines = []
    for event in events:
        own, error = event.step_failure_data.user_failure_data, event.step_failure_data.error
        kind = error.cls_name if error else "an error"
        if error and _DISK_FULL.search(error.to_string()):  # met by Dagster itself, in writing its history
            kind = "a full disk. Free some space and run again"
        lines.append(own.description if own and own.description else f"{event.step_key} stopped on {kind}.")
    return "\n".join(dict.fromkeys(lines)) or "The run could not start, or its process was stopped. See Dagster's UI."
