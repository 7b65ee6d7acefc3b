"""Gathers a domain's stages, findings and rejected rows into its published DuckDB file."""

import json
import logging
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version

import duckdb
import polars as pl
from filelock import FileLock

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import replacing
from fraud_assets.core.versions import code_version, digest
from fraud_assets.store.connection import literal, quoted, scan
from fraud_assets.store.published import FORMAT_VERSION, publishing
from fraud_assets.store.stages import Stage
from fraud_assets.tables.deliveries import accept_deliveries
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.kept_years import AMENDED, keep_unstaged_years, restore_unstaged_years, stale_finding

log = logging.getLogger(__name__)

Stages = dict[str, list[Stage]]

_EMPTY_TABLES = """
    CREATE TABLE findings (check_name TEXT, subject TEXT, passed BOOLEAN, detail TEXT, period INTEGER);
    CREATE TABLE rejected (source TEXT, line BIGINT, reason TEXT, cells TEXT, bad BOOLEAN, period INTEGER);
    CREATE TABLE inputs (source TEXT, sha256 TEXT, period INTEGER);
    CREATE TABLE periods (period INTEGER, stale BOOLEAN);
    CREATE TABLE IF NOT EXISTS evaluation
        (model TEXT, protocol TEXT, metric TEXT, value DOUBLE, low DOUBLE, high DOUBLE);
"""


def is_published(engine: Engine) -> bool:
    receipt = engine.store.folder("warehouse") / "receipt"
    return receipt.exists() and receipt.read_text() == _receipt(engine, _stages(engine))


def publish(engine: Engine) -> bool:
    """Whether there was anything new to publish."""
    folder = engine.store.folder("warehouse")
    with FileLock(folder / ".lock"):
        stages = _stages(engine)
        stale = _stale_years(engine, stages)
        accept_deliveries(engine.place)
        if is_published(engine):
            return False
        log.info("%s: publishing", engine.domain.name)
        with engine.connect("warehouse") as connection:
            keep_unstaged_years(connection, engine, stages)
            with publishing(connection, engine.place.home, engine.domain.name):
                _copy_stages(connection, engine, stages)
                connection.execute(_EMPTY_TABLES)
                _write_rejected(connection, engine, stages)
                _write_records(connection, engine, stages, stale)
                restore_unstaged_years(connection)
        with replacing(folder / "receipt") as draft:
            draft.write_text(_receipt(engine, stages))
    return True


def _stages(engine: Engine) -> Stages:
    return {name: engine.stages(name) for name in engine.domain.tables}


def _receipt(engine: Engine, stages: Stages) -> str:
    path = engine.place.home.warehouse(engine.domain.name)
    file = path.exists() and (path.stat().st_size, path.stat().st_mtime_ns)
    content = [(s.table, s.files, s.query, s.inputs, s.findings, s.metadata) for each in stages.values() for s in each]
    return digest(code_version(), engine.domain.options.model_dump(), file, content, engine.store.dropped("ranked"))


def _stale_years(engine: Engine, stages: Stages) -> set[int]:
    """Years built from inputs or settings that have changed since. Without years, such a mix is never published."""
    stale: set[tuple[str, int | None]] = set()
    for name, table in engine.domain.tables.items():
        if not stages[name]:
            cause = "has no rows in the years that were run" if name in engine.domain.yearly else "is not built yet"
            raise UserError(f"Nothing was published: {name} {cause}.")
        for stage in stages[name]:
            parents = [parent for each in engine.inputs(table, stage.year).values() for parent in each]
            changed = stage.inputs != engine.input_versions(table, stage.year)
            if changed and stage.year is None:
                raise UserError(f"Nothing was published: {name} is older than its inputs. Materialize it first.")
            if changed or any((parent.table, parent.year) in stale for parent in parents):
                stale.add((name, stage.year))
    stale |= {("ranked", stage.year) for stage in stages["ranked"] if stage.settings != engine.settings_version}
    return {year for _, year in stale if year}


def _all_years(engine: Engine, stages: list[Stage]) -> str:
    return " UNION ALL BY NAME ".join(
        f"SELECT *{f', {stage.year} AS period' if stage.year and 'period' not in stage.columns else ''} "
        f"FROM {scan([engine.store.path(stage)])}"
        for stage in [stage for stage in stages if stage.row_count] or stages[-1:]
    )


def _copy_stages(connection: duckdb.DuckDBPyConnection, engine: Engine, stages: Stages) -> None:
    for name, table in engine.domain.tables.items():
        query = stages[name][-1].query
        target = f"{'VIEW' if query else 'TABLE'} {quoted(name)}"
        connection.execute(f"CREATE {target} AS {query or _all_years(engine, stages[name])}")
        connection.execute(f"COMMENT ON {target} IS {literal(table.description)}")
        for column, meaning in table.columns.items():
            if meaning and column in stages[name][-1].columns:
                connection.execute(f"COMMENT ON COLUMN {quoted(name)}.{quoted(column)} IS {literal(meaning)}")


def _write_rejected(connection: duckdb.DuckDBPyConnection, engine: Engine, stages: Stages) -> None:
    """Rows of no one year, such as those without a date, come from the latest reading alone."""
    for each in stages.values():
        latest = max(each, key=lambda stage: stage.built_at)
        for stage in each:
            if "rejected" in stage.files:
                rows = (
                    f"FROM rejected WHERE false UNION ALL BY NAME FROM {scan([engine.store.path(stage, 'rejected')])}"
                )
                connection.execute(
                    f"INSERT INTO rejected SELECT source, line, reason, cells, coalesce(bad, true), period "
                    f"FROM ({rows}) WHERE ? OR period = ?",
                    [stage is latest, stage.year],
                )


def _write_records(connection: duckdb.DuckDBPyConnection, engine: Engine, stages: Stages, stale: set[int]) -> None:
    roots = {name for name, table in engine.domain.tables.items() if table.yearly}
    every = [s for each in stages.values() for s in each if s.row_count or s.table not in roots]
    years = [stage.year for stage in stages["ranked"] if stage.year]
    findings = [(finding, stage.year) for stage in every for finding in stage.findings]
    for ranked in [stage for stage in stages["ranked"] if stage.year in stale]:
        findings.append((stale_finding(ranked.year, _why_stale(engine, ranked)), ranked.year))
    hashes = {(*item, stage.year) for stage in every for item in stage.metadata.get("sha256", {}).items()}
    _insert(connection, "findings", [(*asdict(finding).values(), year) for finding, year in findings])
    _insert(connection, "inputs", sorted(hashes, key=str))
    _insert(connection, "periods", [(year, year in stale) for year in years])
    domain = engine.domain
    connection.execute(
        "CREATE TABLE about AS SELECT ? AS format_version, ? AS domain, ? AS description, ? AS release, "
        "? AS published_at_utc, ?::DOUBLE AS review_budget, ? AS casework",
        [
            FORMAT_VERSION,
            domain.name,
            domain.description,
            version("fraud-assets"),
            datetime.now(UTC).replace(tzinfo=None),
            domain.options.review_budget,
            json.dumps(asdict(domain.casework)),
        ],
    )


def _why_stale(engine: Engine, ranked: Stage) -> str:
    # Other code may store the same rows as other bytes, so an amendment cannot be told from an upgrade.
    if ranked.code != code_version():
        return "by another release of fraud-assets"
    return AMENDED if ranked.settings == engine.settings_version else "with other settings"


def _insert(connection: duckdb.DuckDBPyConnection, table: str, rows: list[tuple]) -> None:
    if rows:
        connection.register("new_rows", pl.DataFrame(rows, orient="row", infer_schema_length=None))
        connection.execute(f"INSERT INTO {table} FROM new_rows")
