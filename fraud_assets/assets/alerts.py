"""Tells the user's webhook of a failed run. Without one set, nothing is sent."""

import json
import logging
import os
from urllib.request import Request, urlopen

import dagster as dg

from fraud_assets.assets.names import COMMAND_TAG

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


def causes(events: list[dg.DagsterEvent]) -> str:
    lines = []
    for failure in (event.step_failure_data for event in events):
        own = failure.user_failure_data.description if failure.user_failure_data else None
        lines.append(own or failure.error_display_string.strip().splitlines()[0])
    return "\n".join(dict.fromkeys(lines)) or "The run stopped outside its steps; see Dagster's UI."


@dg.run_failure_sensor(default_status=dg.DefaultSensorStatus.RUNNING)
def failure_webhook(context: dg.RunFailureSensorContext) -> None:
    """Calls FRAUD_ASSETS_WEBHOOK_URL when a run fails. The command line calls it for its own runs."""
    if COMMAND_TAG not in context.dagster_run.tags:
        alert(context.dagster_run.job_name, causes(list(context.get_step_failure_events())))
