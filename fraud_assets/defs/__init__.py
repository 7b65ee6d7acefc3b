"""The only package that builds Dagster objects: assets, checks, jobs, schedules and sensors."""

import logging
import warnings

import dagster as dg

# Observable sources and checks by partition are marked so, which our users can do nothing about.
warnings.filterwarnings("ignore", category=dg.BetaWarning)
warnings.filterwarnings("ignore", category=dg.PreviewWarning)
# dagster-celery declares its task anew for each step.
warnings.filterwarnings("ignore", message="Task name .* is already registered")
# A year without rows answers no check, on purpose.
logging.getLogger("dagster._core.execution.plan.active").setLevel(logging.ERROR)
