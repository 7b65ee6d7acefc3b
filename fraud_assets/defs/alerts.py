"""Tells the user's webhook of a failed run. Without one set, nothing is sent."""

import json
import logging
import os
from collections.abc import Sequence
from urllib.request import Request, urlopen

import dagster as dg

from fraud_assets.defs.failures import DISK_FULL

WEBHOOK_VARIABLE = "FRAUD_ASSETS_WEBHOOK_URL"  # such URLs hold a token, so it is no setting

log = logging.getLogger(__name__)


def alert(subject: str, cause: str) -> None:
    if not (url := os.environ.get(WEBHOOK_VARIABLE)):
        return
    body = json.dumps({"text": f"fraud-assets: {subject} failed. {cause}", "job": subject, "cause": cause})
    try:
        urlopen(Request(url, body.encode(), {"Content-Type": "application/json"}), timeout=10).close()
    except Exception as error:  # its text may quote the URL
        log.warning("The webhook in %s could not be called (%s).", WEBHOOK_VARIABLE, type(error).__name__)


def causes(events: Sequence[dg.DagsterEvent]) -> str:
    """Only our own words: those of another error may quote a cell or a server's URL."""
    lines = []
    for event in events:
        own, error = event.step_failure_data.user_failure_data, event.step_failure_data.error
        kind = error.cls_name if error else "an error"
        if error and DISK_FULL.search(error.to_string()):  # met by Dagster itself, in writing its history
            kind = "a full disk. Free some space and run again"
        lines.append(own.description if own and own.description else f"{event.step_key} stopped on {kind}.")
    return "\n".join(dict.fromkeys(lines)) or "The run could not start, or its process was stopped. See Dagster's UI."


@dg.run_failure_sensor(default_status=dg.DefaultSensorStatus.RUNNING)
def failure_webhook(context: dg.RunFailureSensorContext) -> None:
    """Calls FRAUD_ASSETS_WEBHOOK_URL when a run fails. A command's runs are not seen here; it calls for itself."""
    alert(context.dagster_run.job_name, causes(context.get_step_failure_events()))
