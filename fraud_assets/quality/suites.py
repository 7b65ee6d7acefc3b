"""Runs a table's checks as a Great Expectations suite.

The suite sees the table's columns and DuckDB's measurements, not its rows. So it scales to any size,
an empty table cannot pass by accident, and no cell can reach a validation result.
"""

import os
from collections.abc import Sequence
from functools import cache
from typing import Any

import duckdb
import pandas as pd

from fraud_assets.quality.checks import CHECKED, Check
from fraud_assets.quality.findings import Finding


@cache
def batch_definition() -> Any:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations as gx  # takes seconds, so only steps that validate pay for it
    from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=base.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    source = gx.get_context(project_config=config, mode="ephemeral").data_sources.add_pandas("measurements")
    return source.add_dataframe_asset("table").add_batch_definition_whole_dataframe("whole")


def validate(
    connection: duckdb.DuckDBPyConnection, table: str, checks: Sequence[Check], columns: Sequence[str]
) -> list[tuple[Finding, bool]]:
    """Each finding, and whether its failure blocks. `columns` must be in the table."""
    if not checks and not columns:
        return []
    batches = batch_definition()
    from great_expectations import ExpectationSuite, expectations

    actual = connection.table(CHECKED).columns
    measured = [float(connection.execute(check.measure).fetchall()[0][0]) for check in checks]
    profile = dict.fromkeys(actual) | {f"measure {n}": value for n, value in enumerate(measured)}
    suite = ExpectationSuite(
        table,
        [
            expectations.ExpectTableColumnsToMatchSet(column_set=list(columns or actual), exact_match=False),
            *(
                expectations.ExpectColumnMaxToBeBetween(column=f"measure {n}", min_value=c.low, max_value=c.high)
                for n, c in enumerate(checks)
            ),
        ],
    )
    results = batches.get_batch({"dataframe": pd.DataFrame([profile])}).validate(suite).results
    passed = {result.expectation_config.kwargs.get("column"): bool(result.success) for result in results}
    missing = [name for name in columns if name not in actual]
    schema = f"lacks {', '.join(missing)}" if missing else f"has all {len(columns)} declared columns"
    findings = [(Finding("schema", table, passed[None], schema), True)] if columns else []
    for number, (check, value) in enumerate(zip(checks, measured, strict=True)):
        subject = f"{table}.{check.column}" if check.column else table
        detail = check.detail.replace("{}", f"{value:,.2f}".removesuffix(".00"))
        findings.append((Finding(check.name, subject, passed[f"measure {number}"], detail), check.blocking))
    return findings
