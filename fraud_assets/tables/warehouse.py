"""Writes a domain's DuckDB file. It starts from a copy of the last one where it can, and adds what has changed."""

import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, astuple
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import takewhile
from pathlib import Path
from typing import Any

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fraud_assets.core.home import replacing
from fraud_assets.core.versions import code_version, digest
from fraud_assets.store.connection import literal, quoted, scan
from fraud_assets.store.published import FORMAT_VERSION, readable_warehouse
from fraud_assets.store.stages import Stage, Stages
from fraud_assets.tables.deliveries import warehouse_note
from fraud_assets.tables.engine import Engine, Stale

_RECORDS = """
    CREATE OR REPLACE TABLE findings (check_name TEXT, subject TEXT, passed BOOLEAN, detail TEXT, period INTEGER);
    CREATE OR REPLACE TABLE rejected (source TEXT, line BIGINT, reason TEXT, cells TEXT, bad BOOLEAN, period INTEGER);
    CREATE OR REPLACE TABLE inputs (source TEXT, sha256 TEXT, period INTEGER);
    CREATE OR REPLACE TABLE periods (period INTEGER, stale BOOLEAN);
    CREATE TABLE IF NOT EXISTS evaluation
        (model TEXT, protocol TEXT, metric TEXT, value DOUBLE, low DOUBLE, high DOUBLE);
    CREATE OR REPLACE TABLE about (format_version INTEGER, domain TEXT, description TEXT, release TEXT,
        published_at_utc TIMESTAMP, review_budget DOUBLE, review_cases INTEGER, casework TEXT, memory_limit TEXT);
"""


def make_receipt(engine: Engine, stale: Stale) -> str:
    """Of all that would go into the file now: the present stages, and the years to mark as stale."""
    stages = [stage for name in engine.domain.tables for stage in engine.stages(name)]
    content = [(s.table, s.year, s.version, s.files.get("rejected"), s.findings, s.metadata) for s in stages]
    return digest(content, sorted(stale.items(), key=str))


def published_receipt(engine: Engine) -> str | None:
    return _read_note(engine).get("receipt")


def write_note(engine: Engine, receipt: str, stages: Stages) -> None:
    """Of the file that was just published. The next one starts from it if `stages` says what it holds."""
    parts = {name: _parts(own) for name, own in stages.items()}
    with replacing(warehouse_note(engine.place)) as draft:
        draft.write_text(json.dumps({"file": _file_state(engine), "receipt": receipt, "parts": parts}))


def start_from_last(engine: Engine, draft: Path) -> dict[str, list[str]]:
    """Copies the published file to the draft, if its tables' parts are known, and then gives those."""
    if parts := _read_note(engine).get("parts"):
        shutil.copyfile(readable_warehouse(engine.place.home, engine.domain.name), draft)
        if _read_note(engine):  # else somebody wrote to it meanwhile
            return parts
        draft.unlink()
    return {}


def _read_note(engine: Engine) -> dict[str, Any]:
    """Empty unless the published file is as we left it."""
    with suppress(OSError, ValueError):
        if (note := json.loads(warehouse_note(engine.place).read_bytes())).get("file") == _file_state(engine):
            return note
    return {}


def _file_state(engine: Engine) -> str:
    """Of the published file as it lies there, and of the code, settings and words that it is written with."""
    domain, file = engine.domain, engine.place.home.warehouse(engine.domain.name).stat()
    words = [(table.name, table.is_view, table.description, table.columns) for table in domain.declared]
    settings = domain.options.review_budget, domain.options.review_cases, domain.options.memory_limit
    return digest(code_version(__name__), file.st_size, file.st_mtime_ns, domain.casework, settings, words)


def _parts(stages: Sequence[Stage]) -> list[str]:
    """A version for each part of a table. Its years count as one part."""
    found = [digest(s.code, s.year, [*s.columns.items()], s.files.get(p)) for s in stages for p in s.parts or [""]]
    return [digest(found)] if any(stage.year for stage in stages) else found


def copy_stages(db: Connection, engine: Engine, stages: Stages, kept: list[int], held: dict[str, list[str]]) -> None:
    """`kept` are the years to take from the catalog `published`, and `held` the parts that the file has already."""
    yearly = "SELECT table_name FROM duckdb_columns() WHERE database_name = 'published' AND column_name = 'period'"
    old = {name for (name,) in db.execute(yearly).fetchall()} & engine.domain.yearly if kept else set()
    for name, table in engine.domain.tables.items():
        before, now = held.get(name, []), _parts(stages[name])
        same = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(before, now, strict=False))))
        target = f"{'VIEW' if table.is_view else 'TABLE'} {quoted(name)}"
        queries = [engine.store.select(stages[name])] if stages[name] else []
        queries += [f"FROM published.{quoted(name)} WHERE period IN {kept}"] * (name in old)
        if same and not table.is_view:
            if before != now:
                _replace_last_parts(db, quoted(name), engine.store.parts(*stages[name]), same)
        elif queries:
            db.execute(f"CREATE OR REPLACE {target} AS {' UNION ALL BY NAME '.join(queries)}")
            db.execute(f"COMMENT ON {target} IS {literal(table.description)}")
            for column, meaning in table.columns.items():
                if meaning and stages[name] and column in stages[name][-1].columns:
                    db.execute(f"COMMENT ON COLUMN {quoted(name)}.{quoted(column)} IS {literal(meaning)}")


def _replace_last_parts(db: Connection, table: str, files: list[Path], same: int) -> None:
    if extra := len(db.sql(f"FROM {table}")) - len(db.sql(f"FROM {scan(files[:same])}")):
        db.execute(f"DELETE FROM {table} WHERE rowid IN (SELECT rowid FROM {table} ORDER BY 1 DESC LIMIT {extra})")
    if files[same:]:
        db.execute(f"INSERT INTO {table} BY NAME FROM {scan(files[same:])}")


def write_records(db: Connection, engine: Engine, stages: Stages, kept: list[int], stale: Stale) -> None:
    domain, options, now = engine.domain, engine.domain.options, datetime.now(UTC).replace(tzinfo=None)
    db.execute(_RECORDS)
    every = [s for each in stages.values() for s in each if s.row_count or not domain.tables[s.table].yearly]
    years = sorted({*kept, *(stage.year for stage in stages["ranked"] if stage.year)})
    findings = [(*astuple(finding), stage.year) for stage in every for finding in stage.findings]
    for year in [year for year in years if year in stale]:
        findings.append(("stale", "ranked", False, f"{year} {stale[year]}. Run {year} again.", year))
    hashes = {(*item, stage.year) for stage in every for item in stage.metadata.get("sha256", {}).items()}
    about = [FORMAT_VERSION, domain.name, domain.description, version("fraud-assets"), now]
    about += [options.review_budget, options.review_cases, json.dumps(asdict(domain.casework)), options.memory_limit]
    periods = [(year, year in stale) for year in years]
    records: Any = {"findings": findings, "inputs": sorted(hashes, key=str), "periods": periods, "about": [about]}
    for name in filter(records.get, records):
        db.register("new_rows", pl.DataFrame(records[name], orient="row", infer_schema_length=None))
        db.execute(f"INSERT INTO {name} FROM new_rows")
    for name in ("findings", "inputs", "rejected") if kept else ():
        others = "AND check_name <> 'stale'" * (name == "findings")
        db.execute(f"INSERT INTO {name} BY NAME FROM published.{name} WHERE period IN {kept} {others}")
    for stage in [stage for each in stages.values() for stage in each if "rejected" in stage.files]:
        rows = f"FROM rejected WHERE false UNION ALL BY NAME FROM {scan([engine.store.path(stage, 'rejected')])}"
        columns = f"source, line, reason, cells, coalesce(bad, true), {stage.year or 'NULL'}"
        db.execute(f"INSERT INTO rejected SELECT {columns} FROM ({rows})")
