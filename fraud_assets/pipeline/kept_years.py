"""Published years outlive their stages, as after a restore from a backup of the warehouse alone."""

import duckdb

from fraud_assets.errors import UserError
from fraud_assets.pipeline.engine import Engine
from fraud_assets.warehouse.connection import quoted
from fraud_assets.warehouse.published import attached
from fraud_assets.warehouse.stages import Stage


def keep_unstaged_years(connection: duckdb.DuckDBPyConnection, engine: Engine, stages: dict[str, list[Stage]]) -> None:
    """Copies them from the old file, which is refused here if a later release wrote it."""
    connection.execute("CREATE SCHEMA memory.kept")
    if not engine.place.home.warehouse(engine.domain.name).exists():
        return
    roots = [stages[name] for name, table in engine.domain.tables.items() if table.yearly]
    emptied = {stage.year for root in roots for stage in root} - {s.year for root in roots for s in root if s.row_count}
    try:
        with attached(connection, engine.place.home, engine.domain.name):
            published = {year for (year,) in connection.execute("SELECT period FROM published.periods").fetchall()}
            lost = published - emptied - {stage.year for stage in stages["ranked"]}
            old = {name for (name,) in connection.execute("SHOW TABLES FROM published").fetchall()}
            for name in old & {*engine.domain.yearly, "findings", "rejected", "inputs", "periods"} if lost else ():
                years = lost - {stage.year for stage in stages.get(name, ())}
                connection.execute(
                    f"CREATE TABLE memory.kept.{quoted(name)} AS FROM published.{quoted(name)} WHERE period IN ?",
                    [sorted(years)],
                )
    except (duckdb.IOException, duckdb.CatalogException, duckdb.SerializationException) as error:
        path = engine.place.home.warehouse(engine.domain.name)
        raise UserError(f"{path} is damaged or not ours ({error}). Move it away and run again.") from None


def restore_unstaged_years(connection: duckdb.DuckDBPyConnection) -> None:
    for (name,) in connection.execute("SHOW TABLES FROM memory.kept").fetchall():
        old = f"memory.kept.{quoted(name)}"
        shared = set(connection.table(old).columns) & set(connection.table(quoted(name)).columns)
        columns = ", ".join(map(quoted, sorted(shared)))
        connection.execute(f"INSERT INTO {quoted(name)} BY NAME SELECT {columns} FROM {old}")
