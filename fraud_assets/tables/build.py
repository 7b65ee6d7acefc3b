"""Builds one stage: runs the table's function, writes its rows, and checks them before anything can read them."""

import pickle
import time
from pathlib import Path

import duckdb
import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.quality.checks import CHECKED
from fraud_assets.quality.findings import Finding
from fraud_assets.quality.suites import validate
from fraud_assets.store.connection import literal, quoted, scan
from fraud_assets.store.stages import Stage, StageStore
from fraud_assets.tables.table import Build, Output, Table


class CheckFailed(UserError):
    def __init__(self, table: str, findings: list[Finding], blockers: list[Finding]) -> None:
        causes = "; ".join(f"{finding.check_name}: {finding.detail}" for finding in blockers)
        super().__init__(f"{table} failed a blocking check and was not kept ({causes}).")
        self.findings, self.blockers = findings, blockers


def build_stage(table: Table, build: Build, store: StageStore, outside: str | None) -> Stage:
    """Its files are in place, but it counts for nothing until it is committed."""
    connection, output = build.connection, table.build(build)
    sql = output.rows if isinstance(output.rows, str) else None
    drafts = {} if table.is_view else {"rows": store.draft(table.name, build.year, "rows")}
    rows = _write_rows(connection, table, output, drafts["rows"]) if drafts else sql
    connection.execute(f"CREATE VIEW {CHECKED} AS {rows}")
    checked = connection.table(CHECKED)
    row_count, columns = len(checked), dict(zip(checked.columns, map(str, checked.types), strict=True))
    verdicts = [] if table.yearly and not row_count else _check(connection, table, list(columns))
    findings = [finding for finding, _ in verdicts] + list(output.findings)
    if blockers := [finding for finding, blocking in verdicts if blocking and not finding.passed]:
        for draft in drafts.values():
            draft.unlink()
        raise CheckFailed(table.name, findings, blockers)
    if output.rejected is not None and output.rejected.height:
        drafts["rejected"] = store.draft(table.name, build.year, "rejected")
        output.rejected.write_parquet(drafts["rejected"])
    if output.model is not None:
        drafts["model"] = store.draft(table.name, build.year, "model")
        with drafts["model"].open("wb") as file:
            pickle.dump(output.model, file, pickle.HIGHEST_PROTOCOL)
    files = {part: store.keep(draft) for part, draft in drafts.items()}
    versions = table.code_version, dict(build.versions), outside
    return Stage(
        table.name, build.year, *versions, files, sql, row_count, columns, time.time(), findings, dict(output.metadata)
    )


def _check(connection: duckdb.DuckDBPyConnection, table: Table, columns: list[str]) -> list[tuple[Finding, bool]]:
    """Each finding, and whether its failure blocks."""
    if missing := [name for name in table.columns if name not in columns]:
        return [(Finding("schema", table.name, False, f"lacks {', '.join(missing)}"), True)]
    schema = Finding("schema", table.name, True, f"has all {len(table.columns)} declared columns")
    return [
        *[(schema, True)] * table.checks_schema,
        *((check.run(connection, table.name), check.blocking) for check in table.all_checks),
        *(verdict for suite in table.suites for verdict in validate(connection, table.name, suite)),
    ]


def _write_rows(connection: duckdb.DuckDBPyConnection, table: Table, output: Output, draft: Path) -> str:
    """Gives the query that reads them back."""
    options = "(FORMAT parquet, USE_TMP_FILE false)"
    if isinstance(output.rows, pl.DataFrame):
        output.rows.write_parquet(draft, compression="snappy", row_group_size=122_880)
    elif isinstance(output.rows, str):
        order = f"ORDER BY {', '.join(map(quoted, table.key))}" if table.key else ""
        connection.execute(f"COPY (FROM (\n{output.rows}\n) {order}) TO {literal(draft)} {options}")
    else:
        connection.register("output_rows", output.rows)
        connection.execute(f"COPY (FROM output_rows) TO {literal(draft)} {options}")
    return f"FROM {scan([draft])}"
