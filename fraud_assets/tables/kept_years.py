"""Published years outlive their stages, as after a restore from a backup of the warehouse alone."""

from dataclasses import astuple

import duckdb

from fraud_assets.core.errors import UserError
from fraud_assets.ingest.columns import ORIGIN
from fraud_assets.quality.findings import Finding
from fraud_assets.store.connection import quoted, scan
from fraud_assets.store.published import attached
from fraud_assets.store.stages import Stage
from fraud_assets.tables.engine import Engine

AMENDED = "from rows that have been amended since"


def stale_finding(year: int | None, cause: str) -> Finding:
    return Finding("stale", "ranked", False, f"{year} was ranked {cause}. Run {year} again.")


def keep_unstaged_years(connection: duckdb.DuckDBPyConnection, engine: Engine, stages: dict[str, list[Stage]]) -> None:
    """Copies them from the old file, which is refused here if a later release wrote it."""
    connection.execute("CREATE SCHEMA memory.kept")
    if not engine.place.home.warehouse(engine.domain.name).exists():
        return
    roots = [stage for name, table in engine.domain.tables.items() if table.yearly for stage in stages[name]]
    staged = {*engine.store.dropped("ranked"), *(stage.year for stage in engine.store.all("ranked"))}
    try:
        with attached(connection, engine.place.home, engine.domain.name):
            published = {year for (year,) in connection.execute("SELECT period FROM published.periods").fetchall()}
            lost = published - staged
            old = {name for (name,) in connection.execute("SHOW TABLES FROM published").fetchall()}
            for name in old & {*engine.domain.yearly, "findings", "rejected", "inputs", "periods"} if lost else ():
                years = lost - {stage.year for stage in stages.get(name, ()) if stage.row_count}
                connection.execute(
                    f"CREATE TABLE memory.kept.{quoted(name)} AS FROM published.{quoted(name)} WHERE period IN ?",
                    [sorted(years)],
                )
            earlier = [
                s for s in roots if (s.row_count or s.year not in lost) and (s.year or 0) <= max(lost, default=0)
            ]
            if amended := [s.year for s in earlier if s.year and s.table in old and _differs(connection, engine, s)]:
                _mark_stale(connection, min(amended))
    except (duckdb.IOException, duckdb.CatalogException, duckdb.SerializationException) as error:
        path = engine.place.home.warehouse(engine.domain.name)
        raise UserError(f"{path} is damaged or not ours ({error}). Move it away and run again.") from None


def _differs(connection: duckdb.DuckDBPyConnection, engine: Engine, stage: Stage) -> bool:
    """From the published rows of its year, in anything but their files and lines."""
    old = f"published.{quoted(stage.table)}"
    shared = set(stage.columns).intersection(connection.table(old).columns).difference(ORIGIN)
    content = f"SELECT sum(hash({', '.join(map(quoted, sorted(shared)))}))"
    query = f"SELECT ({content} FROM {old} WHERE period = ?), ({content} FROM {scan([engine.store.path(stage)])})"
    ((before, now),) = connection.execute(query, [stage.year]).fetchall()
    return bool(before != now)


def _mark_stale(connection: duckdb.DuckDBPyConnection, first: int) -> None:
    marked = "UPDATE memory.kept.periods SET stale = true WHERE period >= ? AND NOT stale RETURNING period"
    for (year,) in connection.execute(marked, [first]).fetchall():
        finding = astuple(stale_finding(year, AMENDED))
        connection.execute("INSERT INTO memory.kept.findings VALUES (?, ?, ?, ?, ?)", [*finding, year])


def restore_unstaged_years(connection: duckdb.DuckDBPyConnection) -> None:
    for (name,) in connection.execute("SHOW TABLES FROM memory.kept").fetchall():
        old = f"memory.kept.{quoted(name)}"
        shared = set(connection.table(old).columns) & set(connection.table(quoted(name)).columns)
        columns = ", ".join(map(quoted, sorted(shared)))
        # A year whose first stages were built again, for a later year's sake, has records of those too.
        connection.execute(f"DELETE FROM {quoted(name)} WHERE period IN (SELECT period FROM {old})")
        connection.execute(f"INSERT INTO {quoted(name)} BY NAME SELECT {columns} FROM {old}")
