"""The only package that builds Dagster objects: assets, checks, jobs, schedules and sensors."""

import logging
import warnings

# Users can do nothing about features in preview, or about dagster-celery declaring its task anew for each step.
warnings.filterwarnings("ignore", message="(?s).*(is currently in (beta|preview)|Task name .* is already registered)")
logging.getLogger("dagster._core.execution.plan.active").setLevel(logging.ERROR)  # an empty year answers no check
