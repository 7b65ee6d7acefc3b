"""Gathers a domain's stages, findings and rejected rows into its published DuckDB file."""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import asdict, astuple
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import duckdb
import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import replacing
from fraud_assets.core.versions import code_version, digest
from fraud_assets.store.connection import connection_config, literal, quoted, scan
from fraud_assets.store.published import FORMAT_VERSION, STORAGE_VERSION, attached, open_published, publishing
from fraud_assets.store.stages import Stages
from fraud_assets.tables.deliveries import accept_deliveries
from fraud_assets.tables.engine import CAUSES, NEW_DECISIONS, NEW_EXTRACTS, NOT_BUILT, Engine, Outdated

WAREHOUSE = "warehouse"
Connect = Callable[[str, dict[str, Any]], AbstractContextManager[Connection]]

_RECORDS = """
    CREATE TABLE findings (check_name TEXT, subject TEXT, passed BOOLEAN, detail TEXT, period INTEGER);
    CREATE TABLE rejected (source TEXT, line BIGINT, reason TEXT, cells TEXT, bad BOOLEAN, period INTEGER);
    CREATE TABLE inputs (source TEXT, sha256 TEXT, period INTEGER);
    CREATE TABLE periods (period INTEGER, stale BOOLEAN);
    CREATE TABLE IF NOT EXISTS evaluation
        (model TEXT, protocol TEXT, metric TEXT, value DOUBLE, low DOUBLE, high DOUBLE);
    CREATE TABLE about (format_version INTEGER, domain TEXT, description TEXT, release TEXT, published_at_utc TIMESTAMP,
        review_budget DOUBLE, review_cases INTEGER, casework TEXT, memory_limit TEXT);
"""


def published_years(engine: Engine) -> list[int]:
    """Refuses a file that publishing must not replace."""
    if not (path := engine.place.home.warehouse(engine.domain.name)).exists():
        return []
    try:
        with open_published(engine.place.home, engine.domain.name) as warehouse:
            years = warehouse.sql("SELECT period FROM periods ORDER BY period").fetchall()
    except (duckdb.IOException, duckdb.CatalogException, duckdb.SerializationException) as error:
        raise UserError(f"{path} is damaged or not ours ({error}). Move it away and run again.") from None
    return [year for (year,) in years if year in engine.domain.years]


def is_published(engine: Engine) -> bool:
    receipt = engine.store.folder(WAREHOUSE) / "receipt"
    return receipt.exists() and receipt.read_text() == _receipt(engine, stale_years(engine.outdated()))


def stale_years(outdated: Outdated) -> dict[Any, str]:
    """Each year with a table that does not match its sources, and why. A domain without years has the year None."""
    return {year: cause for (_, year), cause in sorted(outdated.items(), key=lambda item: -CAUSES.index(item[1]))}


def publish(engine: Engine, connect: Connect = lambda path, config: duckdb.connect(path, config=config)) -> bool:
    """Whether there was anything new. A year comes from its stages if they are current, else it stays as published."""
    domain, store, home = engine.domain, engine.store, engine.place.home
    with ExitStack() as held:
        held.enter_context(store.lock(WAREHOUSE, None))
        # On a cluster other years' runs go on meanwhile, and must not replace a stage that is being copied.
        for stage in [stage for name in domain.tables for stage in engine.stages(name)]:
            held.enter_context(store.lock(stage.table, stage.year))
        outdated, path, receipt = engine.outdated(), home.warehouse(domain.name), store.folder(WAREHOUSE) / "receipt"
        last = path.stat().st_mtime if path.exists() else 0
        new = {stage.year for stage in engine.stages("ranked") if store.manifest(stage).stat().st_mtime > last}
        for (name, year), cause in outdated.items():
            if year is None or (year in new and cause == NEW_EXTRACTS):
                table = f"{name} of {year}" if year else name
                raise UserError(f"Nothing was published: {table} {state(cause)}. Run it again.")
        stale = stale_years(outdated)
        behind = {year for year, cause in stale.items() if cause != NEW_DECISIONS}
        if new - behind or not behind:  # else no row of a new file is published, and the file may yet be taken back
            accept_deliveries(engine.place)
        if receipt.exists() and receipt.read_text() == _receipt(engine, stale):
            return False
        current = {stage.year for stage in engine.stages("ranked")} - behind
        emptied = engine.years_read(with_rows=False) - engine.years_read() - behind
        kept = sorted(set(published_years(engine)) - current - emptied)
        if not current and not kept:
            raise UserError("Nothing was published: the years that were run have no rows.")
        stages = {name: [s for s in engine.stages(name) if s.year in (None, *current)] for name in domain.tables}
        with publishing(home, domain.name) as draft:
            config = connection_config(draft.with_name("spill"), domain.options.memory_limit)
            config["storage_compatibility_version"] = STORAGE_VERSION
            with connect(str(draft), config) as db, db, attached(db, home, domain.name) if kept else nullcontext():
                db.execute("SET enable_progress_bar = false; BEGIN")
                _copy_stages(db, engine, stages, kept)
                _write_records(db, engine, stages, kept, dict.fromkeys(kept, NOT_BUILT) | stale)
                db.execute("COMMIT; CHECKPOINT")
        with replacing(receipt) as draft:
            draft.write_text(_receipt(engine, stale))
        store.remove_tables(but={*domain.tables, WAREHOUSE})
    return True


def state(cause: str) -> str:
    return "is not built yet" if cause == NOT_BUILT else f"was built {cause}"


def _receipt(engine: Engine, stale: dict[int | None, str]) -> str:
    """Of the published file, and of all that went into it."""
    domain, path = engine.domain, engine.place.home.warehouse(engine.domain.name)
    file = path.exists() and (path.stat().st_size, path.stat().st_mtime_ns)
    stages = [stage for name in domain.tables for stage in engine.stages(name)]
    content = [(s.table, s.year, s.version, s.files.get("rejected"), s.findings, s.metadata) for s in stages]
    words = [domain.casework, domain.options.model_dump(), *((t.description, t.columns) for t in domain.declared)]
    return digest(code_version(__name__), file, content, words, sorted(map(str, stale.items())))


def _copy_stages(connection: Connection, engine: Engine, stages: Stages, kept: list[int]) -> None:
    yearly = "SELECT table_name FROM duckdb_columns() WHERE database_name = 'published' AND column_name = 'period'"
    old = {name for (name,) in connection.execute(yearly).fetchall()} & engine.domain.yearly
    for name, table in engine.domain.tables.items():
        parts = [engine.store.select(stages[name])] if stages[name] else []
        parts += [f"FROM published.{quoted(name)} WHERE period IN {kept}"] * (name in old)
        if not parts:
            continue
        target = f"{'VIEW' if table.is_view else 'TABLE'} {quoted(name)}"
        connection.execute(f"CREATE {target} AS {' UNION ALL BY NAME '.join(parts)}")
        connection.execute(f"COMMENT ON {target} IS {literal(table.description)}")
        for column, meaning in table.columns.items():
            if meaning and stages[name] and column in stages[name][-1].columns:
                connection.execute(f"COMMENT ON COLUMN {quoted(name)}.{quoted(column)} IS {literal(meaning)}")


def _write_records(connection: Connection, engine: Engine, stages: Stages, kept: list[int], stale: dict) -> None:
    domain, options, now = engine.domain, engine.domain.options, datetime.now(UTC).replace(tzinfo=None)
    connection.execute(_RECORDS)
    every = [s for each in stages.values() for s in each if s.row_count or not domain.tables[s.table].yearly]
    years = sorted({*kept, *(stage.year for stage in stages["ranked"] if stage.year)})
    findings = [(*astuple(finding), stage.year) for stage in every for finding in stage.findings]
    for year in [year for year in years if year in stale]:
        findings.append(("stale", "ranked", False, f"{year} was ranked {stale[year]}. Run {year} again.", year))
    hashes = {(*item, stage.year) for stage in every for item in stage.metadata.get("sha256", {}).items()}
    about = [FORMAT_VERSION, domain.name, domain.description, version("fraud-assets"), now]
    about += [options.review_budget, options.review_cases, json.dumps(asdict(domain.casework)), options.memory_limit]
    periods = [(year, year in stale) for year in years]
    records: Any = {"findings": findings, "inputs": sorted(hashes, key=str), "periods": periods, "about": [about]}
    for name in filter(records.get, records):
        connection.register("new_rows", pl.DataFrame(records[name], orient="row", infer_schema_length=None))
        connection.execute(f"INSERT INTO {name} FROM new_rows")
    for name in ("findings", "inputs", "rejected") if kept else ():
        others = "AND check_name <> 'stale'" * (name == "findings")
        connection.execute(f"INSERT INTO {name} BY NAME FROM published.{name} WHERE period IN {kept} {others}")
    for stage in [stage for each in stages.values() for stage in each if "rejected" in stage.files]:
        rows = f"FROM rejected WHERE false UNION ALL BY NAME FROM {scan([engine.store.path(stage, 'rejected')])}"
        columns = f"source, line, reason, cells, coalesce(bad, true), {stage.year or 'NULL'}"
        connection.execute(f"INSERT INTO rejected SELECT {columns} FROM ({rows})")
