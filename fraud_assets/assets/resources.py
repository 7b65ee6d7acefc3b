"""The resource through which a domain's assets reach DuckDB."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import dagster as dg
from dagster_duckdb import DuckDBResource

from fraud_assets.pipeline.engine import Engine


def engine_resource(engine: Engine, whole_run: bool = True) -> dg.ResourceDefinition:
    """With `whole_run`, a run holds its domain from first step to last, and others wait their turn."""

    @dg.resource(description=f"DuckDB over the stages of {engine.domain.name}.")
    @contextmanager
    def duckdb_engine() -> Iterator[Engine]:
        with engine.turn() if whole_run else nullcontext():
            yield replace(engine, connector=_connect)

    return duckdb_engine


def _connect(config: dict[str, Any]) -> AbstractContextManager[Any]:
    return DuckDBResource(database=":memory:", connection_config=config).get_connection()
