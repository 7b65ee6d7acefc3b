"""The only package that builds Dagster objects: assets, checks, jobs, schedules and sensors."""

import warnings

import dagster as dg

# Backfill policies are marked beta, which our users can do nothing about.
warnings.filterwarnings("ignore", category=dg.BetaWarning)
# On a cluster, years are backfilled one by one and published together, on purpose.
warnings.filterwarnings("ignore", message="Asset job .* varying BackfillPolicies")
# dagster-celery declares its task anew for each step.
warnings.filterwarnings("ignore", message="Task name .* is already registered")
