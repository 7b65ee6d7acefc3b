"""Builds one stage: runs the table's function, writes its rows, and checks them before anything can read them."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.quality.checks import CHECKED
from fraud_assets.quality.findings import Finding
from fraud_assets.store.connection import literal, quoted
from fraud_assets.store.stages import Stage, StageStore
from fraud_assets.tables.table import PREVIOUS, UNCHANGED, Build, Output, Table


class CheckFailed(UserError):
    def __init__(self, table: str, findings: list[Finding], blockers: list[Finding]) -> None:
        causes = "; ".join(f"{finding.check_name}: {finding.detail}" for finding in blockers)
        super().__init__(f"{table} failed a blocking check and was not kept ({causes}).")
        self.findings, self.blockers = findings, blockers


def build_stage(table: Table, build: Build, store: StageStore, last: Stage | None) -> Stage:
    """Its files are in place, but it counts for nothing until it is committed."""
    output = table.build(build)
    stage = last if last and output is UNCHANGED else _write(table, build, output, store, last)
    build.connection.execute(f"CREATE VIEW {CHECKED} AS {store.query(stage)}")
    rows, verdicts = build.connection.table(CHECKED), []
    count, columns = len(rows), dict(zip(rows.columns, map(str, rows.types), strict=True))
    for check in table.all_checks if count or not table.yearly else ():
        verdicts += check.verdicts(build.connection, table.name)
        if check.name == "schema" and not verdicts[-1][0].passed:
            break  # the others need its columns
    findings = [finding for finding, _ in verdicts]
    findings += stage.findings[len(verdicts) :] if stage is last else output.findings
    if blockers := [finding for finding, blocking in verdicts if blocking and not finding.passed]:
        store.remove_uncommitted(table.name, build.year)
        raise CheckFailed(table.name, findings, blockers)
    return replace(stage, inputs=dict(build.versions), row_count=count, columns=columns, findings=findings)


def _write(table: Table, build: Build, output: Output, store: StageStore, last: Stage | None) -> Stage:
    keep = partial(store.keep, table.name, build.year)
    parts = build.parts[PREVIOUS + table.name] if output.adds else []
    if isinstance(output.rows, list):
        parts = output.rows
    elif not table.is_view:
        parts = [*parts, keep("rows", partial(_write_rows, table, build, output))]
    copies = {"rows": parts} | {f"{name}-rows": build.parts[name] for name in table.remembers if name != table.name}
    files = store.keep_copies(table.name, build.year, copies, last)
    if output.rejected is not None and output.rejected.height:
        files["rejected"] = keep("rejected", output.rejected.write_parquet).name
    if output.model is not None:
        files["model"] = keep("model", partial(pd.to_pickle, output.model)).name
    sql = output.rows if isinstance(output.rows, str) else None
    return Stage(table.name, build.year, table.code_version, files, sql, time.time(), dict(output.metadata))


def _write_rows(table: Table, build: Build, output: Output, path: Path) -> None:
    if isinstance(output.rows, pl.DataFrame):
        return output.rows.write_parquet(path, compression="snappy", row_group_size=122_880)
    if isinstance(output.rows, str):
        order = f"ORDER BY {', '.join(map(quoted, table.key))}" if table.key else ""
        query = f"FROM (\n{output.shortcut or output.rows}\n) {order}"
    else:
        build.connection.register("output_rows", output.rows)
        query = "FROM output_rows"
    build.connection.execute(f"COPY ({query}) TO {literal(path)} (FORMAT parquet, USE_TMP_FILE false)")
