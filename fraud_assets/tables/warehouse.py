"""Writes a domain's DuckDB file. It starts from a copy of the last one where it can, and adds what has changed."""

import json
import shutil
from collections.abc import Mapping, Sequence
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
from fraud_assets.tables.engine import Engine

Contents = Mapping[str, Sequence[str]]  # of each table, a version for each of its parts

_MOST_GROWTH = 2  # replaced rows leave unused space, so a file is written afresh each time it has doubled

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


def _file_state(engine: Engine) -> str:
    """Of the published file as it lies there, and of the code, settings and words that it is written with."""
    domain, path = engine.domain, engine.place.home.warehouse(engine.domain.name)
    file = path.exists() and (path.stat().st_size, path.stat().st_mtime_ns)
    words = [(table.name, table.is_view, table.description, table.columns) for table in domain.declared]
    return digest(code_version(__name__), file, domain.casework, domain.options.model_dump(), words)


def read_note(engine: Engine) -> dict[str, Any]:
    """What went into the published file, if that is as we left it."""
    path = warehouse_note(engine.place)
    note = json.loads(path.read_text("utf-8")) if path.exists() else {}
    return note if note.get("state") == _file_state(engine) else {}


def write_note(engine: Engine, receipt: str, stages: Stages, first_size: int | None) -> None:
    """Of the file that was just published. Without `stages`, the next one starts afresh."""
    size = engine.place.home.warehouse(engine.domain.name).stat().st_size
    first_size = first_size or size
    contents = {name: _versions(own) for name, own in stages.items()} if size <= _MOST_GROWTH * first_size else {}
    with replacing(warehouse_note(engine.place)) as draft:
        note = {"state": _file_state(engine), "receipt": receipt, "first_size": first_size, "contents": contents}
        draft.write_text(json.dumps(note), "utf-8")


def start_from_last(engine: Engine, draft: Path) -> dict[str, Any]:
    """Copies the published file to the draft, if its contents are known, and then gives its note."""
    if read_note(engine).get("contents"):
        shutil.copyfile(readable_warehouse(engine.place.home, engine.domain.name), draft)
        if note := read_note(engine):  # else somebody wrote to it meanwhile
            return note
        draft.unlink()
    return {}


def copy_stages(connection: Connection, engine: Engine, stages: Stages, kept: list[int], held: Contents) -> None:
    """`kept` are the years to take from the catalog `published`, and `held` is what the file holds already."""
    yearly = "SELECT table_name FROM duckdb_columns() WHERE database_name = 'published' AND column_name = 'period'"
    old = {name for (name,) in connection.execute(yearly).fetchall()} & engine.domain.yearly if kept else set()
    for name, table in engine.domain.tables.items():
        before, now = held.get(name, []), _versions(stages[name])
        same = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(before, now, strict=False))))
        if same and not table.is_view:
            if before != now:
                _replace_last_parts(connection, name, engine.store.parts(*stages[name]), same)
            continue
        target = f"{'VIEW' if table.is_view else 'TABLE'} {quoted(name)}"
        if before:
            connection.execute(f"DROP {target}")
        parts = [engine.store.select(stages[name])] if stages[name] else []
        parts += [f"FROM published.{quoted(name)} WHERE period IN {kept}"] * (name in old)
        if not parts:
            continue
        connection.execute(f"CREATE {target} AS {' UNION ALL BY NAME '.join(parts)}")
        connection.execute(f"COMMENT ON {target} IS {literal(table.description)}")
        for column, meaning in table.columns.items():
            if meaning and stages[name] and column in stages[name][-1].columns:
                connection.execute(f"COMMENT ON COLUMN {quoted(name)}.{quoted(column)} IS {literal(meaning)}")


def _versions(stages: Sequence[Stage]) -> list[str]:
    """The years of a table count as one part."""
    found = [
        digest(s.code, s.year, list(s.columns.items()), s.files.get(part)) for s in stages for part in s.parts or [""]
    ]
    return [digest(found)] if any(stage.year for stage in stages) else found


def _replace_last_parts(connection: Connection, name: str, files: list[Path], same: int) -> None:
    table = quoted(name)
    ((extra,),) = connection.sql(
        f"SELECT count(*) - (SELECT count(*) FROM {scan(files[:same])}) FROM {table}"
    ).fetchall()
    if extra:
        connection.execute(
            f"DELETE FROM {table} WHERE rowid IN (SELECT rowid FROM {table} ORDER BY 1 DESC LIMIT {extra})"
        )
    if files[same:]:
        connection.execute(f"INSERT INTO {table} BY NAME FROM {scan(files[same:])}")


def write_records(connection: Connection, engine: Engine, stages: Stages, kept: list[int], stale: dict) -> None:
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
