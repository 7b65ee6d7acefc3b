"""The only package that builds Dagster objects: assets, checks, jobs, schedules and sensors."""
