"""Whether runs go to Celery workers, and the executor that follows from it."""

import os
from functools import cache
from importlib.util import find_spec

import dagster as dg

from fraud_assets.core.errors import UserError

BROKER_VARIABLE, POSTGRES_VARIABLE = "FRAUD_ASSETS_BROKER_URL", "FRAUD_ASSETS_POSTGRES_URL"
COMPUTE_QUEUE, WAREHOUSE_QUEUE = "compute", "warehouse"
QUEUE_TAG = "dagster-celery/queue"

# With one level of priority, a queue is one Redis list under the queue's own name, from which workers lease steps.
CELERY_SETTINGS = {
    "broker_transport_options": {"priority_steps": [0], "max_retries": 3},
    "override_backends": dict.fromkeys(["redis", "rediss"], "fraud_assets.defs.outcomes:Outcomes"),
    "task_default_queue": COMPUTE_QUEUE,
}


def on_cluster() -> bool:
    given = [name for name in (BROKER_VARIABLE, POSTGRES_VARIABLE) if os.environ.get(name)]
    if len(given) == 1:
        raise UserError(f"A cluster needs both {BROKER_VARIABLE} and {POSTGRES_VARIABLE}; only {given[0]} is set.")
    if given and not find_spec("dagster_celery"):
        raise UserError('A cluster needs the extra packages: pip install ".[cluster]"')
    return bool(given)


def executor() -> dg.ExecutorDefinition:
    # In process, a step costs a fraction of a second; in a process of its own, several.
    return _celery_executor() if on_cluster() else dg.in_process_executor


@cache
def _celery_executor() -> dg.ExecutorDefinition:
    """Made once, since definitions merge only if they name the very same executor."""
    from dagster_celery import celery_executor

    url = {"env": BROKER_VARIABLE}  # by name, so that no password is stored with the run
    return celery_executor.configured({"broker": url, "backend": url, "config_source": CELERY_SETTINGS}, "celery")
