"""How assets, ours and the user's, reach a domain's stages and its warehouse."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any

import dagster as dg
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
from dagster_duckdb import DuckDBResource

from fraud_assets.core.home import Home
from fraud_assets.defs.cluster import on_cluster
from fraud_assets.defs.steps import identifier
from fraud_assets.store.published import open_published
from fraud_assets.store.stages import Stage
from fraud_assets.tables.engine import Engine

_FRAMES: dict[Any, str] = {pl.DataFrame: "pl", Any: "pl", pd.DataFrame: "df", pa.Table: "to_arrow_table"}


class StageIOManager(dg.IOManager):
    """Commits checked stages, and loads them as the input's annotation asks."""

    def __init__(self, engine: Engine, until_run_ends: ExitStack) -> None:
        self.engine, self.until_run_ends = engine, until_run_ends

    def handle_output(self, context: dg.OutputContext, stage: Stage) -> None:
        self.engine.commit(stage)

    def load_input(self, context: dg.InputContext) -> Any:
        name, wanted = context.asset_key.path[-1], context.dagster_type.typing_type
        if not (stages := self.engine.stages(name)):
            raise dg.Failure(f"{context.asset_key.to_user_string()} is not built yet. Materialize it first.")
        is_yearly = name in self.engine.domain.yearly and context.has_partition_key
        asked = [stage for stage in stages if not is_yearly or str(stage.year) in context.asset_partition_keys]
        if wanted is object and "model" in stages[-1].files:
            return pd.read_pickle(self.engine.store.path((asked or stages)[-1], "model"))
        connection = self.until_run_ends.enter_context(self.engine.reading([name]))
        rows = connection.sql(f"FROM ({self.engine.store.select(asked or stages)}) WHERE {bool(asked)}")
        if wanted not in (duckdb.DuckDBPyRelation, *_FRAMES):
            raise dg.Failure(f"Annotate {context.name} as a DataFrame, an Arrow Table or a DuckDBPyRelation.")
        return getattr(rows, _FRAMES[wanted])() if wanted in _FRAMES else rows


class Warehouse(DuckDBResource):
    """A domain's published DuckDB file. Its connections are read-only, since the next run replaces the file."""

    @contextmanager
    def get_connection(self) -> Iterator[duckdb.DuckDBPyConnection]:
        path = Path(self.database)
        with open_published(Home(path.parents[1]), path.stem) as connection:
            yield connection

    def connect_to_draft(self, path: str, config: dict[str, Any]) -> AbstractContextManager[duckdb.DuckDBPyConnection]:
        return DuckDBResource(database=path, connection_config=config).get_connection()


def domain_resources(engine: Engine) -> dict[str, Any]:
    @dg.io_manager(description=f"The checked stages of {engine.domain.name}.")
    def stages() -> Any:
        with ExitStack() as until_run_ends:
            if not on_cluster():  # where steps lock a table and year instead
                until_run_ends.enter_context(engine.locked())
            yield StageIOManager(engine, until_run_ends)

    warehouse = Warehouse(database=str(engine.place.home.usual_warehouse(engine.domain.name)))
    return {f"{identifier(engine)}_stages": stages, f"{identifier(engine)}_duckdb": warehouse}
