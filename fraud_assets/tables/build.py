"""Builds one stage: runs the table's function, writes its rows, and checks them before anything can read them."""

import pickle
import time
from dataclasses import replace
from pathlib import Path

import duckdb
import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.quality.checks import CHECKED
from fraud_assets.quality.findings import Finding
from fraud_assets.store.connection import literal, quoted, scan
from fraud_assets.store.stages import Stage, StageStore
from fraud_assets.tables.table import PREVIOUS, UNCHANGED, Build, Output, Table


class CheckFailed(UserError):
    def __init__(self, table: str, findings: list[Finding], blockers: list[Finding]) -> None:
        causes = "; ".join(f"{finding.check_name}: {finding.detail}" for finding in blockers)
        super().__init__(f"{table} failed a blocking check and was not kept ({causes}).")
        self.findings, self.blockers = findings, blockers


def build_stage(table: Table, build: Build, store: StageStore, outside: str | None) -> Stage:
    """Its files are in place, but it counts for nothing until it is committed."""
    connection, output, name, year = build.connection, table.build(build), table.name, build.year
    if output is UNCHANGED and (last := store.get(name, year)):
        connection.execute(f"CREATE VIEW {CHECKED} AS FROM {scan(store.parts(last))}")
        findings = _check(connection, table, last.row_count)  # again, since checks may read other tables
        findings += last.findings[len(findings) :]
        return replace(last, inputs=dict(build.versions), outside=outside, findings=findings)
    sql, draft = output.rows if isinstance(output.rows, str) else None, store.draft(name, year, "rows")
    kept = build.parts[PREVIOUS + name] if output.adds else []
    rows = sql if table.is_view else f"FROM {scan([*kept, *_write(connection, table, output, draft)])}"
    connection.execute(f"CREATE VIEW {CHECKED} AS {rows}")
    checked = connection.table(CHECKED)
    count, columns = len(checked), dict(zip(checked.columns, map(str, checked.types), strict=True))
    try:
        findings = [*_check(connection, table, count), *output.findings]
    except CheckFailed as failure:
        draft.unlink(missing_ok=True)
        failure.findings += output.findings
        raise
    if isinstance(output.rows, list):
        files = store.keep_copies(name, year, "rows", output.rows)
    else:
        written = [] if table.is_view else [draft.with_name(store.keep(draft))]
        files = store.keep_copies(name, year, "rows", [*kept, *written])
    for remembered in set(table.remembers) - {name}:
        files |= store.keep_copies(name, year, f"{remembered}-rows", build.parts[remembered])
    if output.rejected is not None and output.rejected.height:
        output.rejected.write_parquet(draft := store.draft(name, year, "rejected"))
        files["rejected"] = store.keep(draft)
    if output.model is not None:
        with (draft := store.draft(name, year, "model")).open("wb") as file:
            pickle.dump(output.model, file, pickle.HIGHEST_PROTOCOL)
        files["model"] = store.keep(draft)
    versions = table.code_version, dict(build.versions), outside
    return Stage(name, year, *versions, files, sql, count, columns, time.time(), findings, dict(output.metadata))


def _check(connection: duckdb.DuckDBPyConnection, table: Table, row_count: int) -> list[Finding]:
    verdicts = []
    for check in table.all_checks if row_count or not table.yearly else ():
        verdicts += check.verdicts(connection, table.name)
        if check.name == "schema" and not verdicts[-1][0].passed:
            break  # the others need its columns
    findings = [finding for finding, _ in verdicts]
    if blockers := [finding for finding, blocking in verdicts if blocking and not finding.passed]:
        raise CheckFailed(table.name, findings, blockers)
    return findings


def _write(connection: duckdb.DuckDBPyConnection, table: Table, output: Output, draft: Path) -> list[Path]:
    """Gives the files that hold the rows."""
    options = "(FORMAT parquet, USE_TMP_FILE false)"
    if isinstance(output.rows, pl.DataFrame):
        output.rows.write_parquet(draft, compression="snappy", row_group_size=122_880)
    elif isinstance(output.rows, str):
        order = f"ORDER BY {', '.join(map(quoted, table.key))}" if table.key else ""
        connection.execute(f"COPY (FROM (\n{output.shortcut or output.rows}\n) {order}) TO {literal(draft)} {options}")
    elif not isinstance(output.rows, list):
        connection.register("output_rows", output.rows)
        connection.execute(f"COPY (FROM output_rows) TO {literal(draft)} {options}")
    return output.rows if isinstance(output.rows, list) else [draft]
