"""Tells the user's webhook of a failed run. Without one set, nothing is sent."""

import json
import logging
import os
from urllib.request import Request, urlopen

import dagster as dg

from fraud_assets.defs.failures import causes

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


@dg.run_failure_sensor(default_status=dg.DefaultSensorStatus.RUNNING)
def failure_webhook(context: dg.RunFailureSensorContext) -> None:
    """Calls FRAUD_ASSETS_WEBHOOK_URL when a run fails. A command's runs are not seen here; it calls for itself."""
    alert(context.dagster_run.job_name, causes(context.get_step_failure_events()))
