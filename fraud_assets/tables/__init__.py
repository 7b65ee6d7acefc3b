"""Declares tables and domains, and builds them. Plain Python: no Dagster."""
