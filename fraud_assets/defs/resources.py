"""The resource through which a domain's assets reach DuckDB."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import dagster as dg
from dagster_duckdb import DuckDBResource

from fraud_assets.defs.cluster import on_cluster
from fraud_assets.tables.engine import Engine


def engine_resource(engine: Engine) -> dg.ResourceDefinition:
    """A run holds its domain from first step to last. On a cluster, steps take turns by table and year instead."""

    @dg.resource(description=f"DuckDB over the stages of {engine.domain.name}.")
    @contextmanager
    def duckdb_engine() -> Iterator[Engine]:
        with nullcontext() if on_cluster() else engine.turn():
            yield replace(engine, connector=_connect)

    return duckdb_engine


def _connect(config: dict[str, Any]) -> AbstractContextManager[Any]:
    return DuckDBResource(database=":memory:", connection_config=config).get_connection()
