"""Words for a fault that are safe to log, and the user's webhook that hears of it."""

import json
import logging
import os
import re
import shutil
import traceback
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from urllib.request import Request, urlopen

import dagster as dg
import duckdb

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import Home

log = logging.getLogger(__name__)

WEBHOOK_VARIABLE = "FRAUD_ASSETS_WEBHOOK_URL"  # such URLs hold a token, so it is no setting
_DISK_FULL, _FEW_BYTES = re.compile("No space left on device|disk is full|quota exceeded"), 2**20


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
    with suppress(OSError), (home.folder("logs") / path.name).open("a", encoding="utf-8") as file:
        file.write(f"{datetime.now(UTC):%F %T} {step}\n{''.join(traceback.format_exception(error))}\n")
    return f"{step} stopped on an unexpected {type(error).__name__}. The details are in {path}."


def causes(events: Sequence[dg.DagsterEvent]) -> str:
    """Of a failed run, in our own words: those of another error may quote a cell or a server's URL."""
    lines = []
    for event in events:
        if event.is_step_failure and (own := event.step_failure_data.user_failure_data) and own.description:
            lines.append(own.description)
        elif event.is_step_failure and (error := event.step_failure_data.error):
            kind = "a full disk. Free some space and run again" if _DISK_FULL.search(str(error)) else error.cls_name
            lines.append(f"{event.step_key} stopped on {kind}.")
        elif event.is_job_failure and event.job_failure_data:  # Dagster passes a worker's error on only as text
            lines += map(" ".join, re.findall(r"\[(\w+)\]: \S*UserError: (.*)", str(event.job_failure_data.error)))
    return "\n".join(dict.fromkeys(lines)) or "The run could not start or finish. Dagster's UI has the details."


def alert(subject: str, cause: str) -> None:
    body = json.dumps({"text": f"fraud-assets: {subject} failed. {cause}", "job": subject, "cause": cause})
    try:
        if url := os.environ.get(WEBHOOK_VARIABLE):
            urlopen(Request(url, body.encode(), {"Content-Type": "application/json"}), timeout=10).close()
    except Exception as error:  # its text may quote the URL
        log.warning("The webhook in %s could not be called (%s).", WEBHOOK_VARIABLE, type(error).__name__)
