"""The tables between the raw extracts and the queue, with their checks."""

from dataclasses import replace
from functools import partial
from textwrap import indent
from typing import Any

from fraud_assets.core.versions import SQL_ROOT
from fraud_assets.domains.conservator import (
    coverage,
    evidence,
    groups,
    norms,
    payees,
    ranking,
    reasons,
    reconciliation,
    suspicion,
)
from fraud_assets.domains.conservator.lineage import declared_lineage
from fraud_assets.domains.conservator.signals import GAMBLING
from fraud_assets.quality.checks import Check, in_range, reconciled
from fraud_assets.tables.sql import sql_table, sql_tables
from fraud_assets.tables.table import Build, Output, Table

_CHECKS = {
    "budget_comparison": [reconciled("dollars", "sum(dollars)", spending_by_group="sum(dollars)")],
    "reason_rows": [
        reconciled("reasons", "count(DISTINCT (entity_id, position))", reasons="count(*)"),
        reconciled("subtotals", "sum(amount)", reasons="sum(subtotal)"),
    ],
}
# A join could repeat these tables' keys. The others get theirs by grouping, or feed one of these.
_KEYS_CHECKED = ("accountings", "payments", "signals", "features", "parties")


def conservator_tables(budget: float, max_rejected_share: float) -> list[Table]:
    variables = {
        "review_budget": budget,
        "gambling": GAMBLING,
        "trifling_share": norms.TRIFLING_SHARE,
        "trifling_count": norms.TRIFLING_COUNT,
        "excused": norms.EXCUSED,
    }
    queries = {table.name: table for table in sql_tables("conservator", _CHECKS, variables)}
    queries |= {name: _with_parts(queries[name], variables) for name in suspicion.MEASURES}
    measures = queries["spending_measures"]
    queries["spending_measures"] = replace(measures, build=partial(_joined_as_written, measures))
    contradictions = queries["contradictions"]
    queries["contradictions"] = replace(
        contradictions, build=partial(coverage.report_contradictions, contradictions), reports=("contradictions",)
    )
    steps = [queries[name] for name in suspicion.SPENDING_STEPS]
    tables = [*queries.values(), *_records(max_rejected_share), *_scoring(steps, budget)]
    return [
        replace(table, checks_key=table.name in _KEYS_CHECKED, lineage=partial(declared_lineage, table.name))
        for table in tables
    ]


def _with_parts(table: Table, variables: dict[str, Any]) -> Table:
    """What its query reads are files in `measures/`. They become its CTEs, so that they take one step and not many."""
    header, select, rest = str(table.sql).partition("\nSELECT")
    parts = {name: (SQL_ROOT / "conservator" / "measures" / f"{name}.sql").read_text("utf-8") for name in table.inputs}
    ctes = ",\n".join(f"{name} AS (\n{indent(text, '    ')})" for name, text in parts.items())
    return replace(sql_table(table.name, f"{header}\nWITH {ctes}{select}{rest}", (), variables), file=table.file)


def _joined_as_written(table: Table, build: Build) -> Output:
    """DuckDB takes the filtered payments for a few hundred, and would hash them all for each lookup."""
    build.connection.execute("SET disabled_optimizers = 'join_order, build_side_probe_side'")
    return table.build(build)


def _records(max_rejected_share: float) -> list[Table]:
    nameless = Check(
        "ids",
        """SELECT coalesce(round(greatest(count(*) FILTER (coalesce(CaseFileId, ReportId) IS NULL) - 1, 0)
               / nullif(count(*), 0), 3), 0) FROM raw_transactions""",
        "a share of {} of the rows name neither a person nor a report; max_rejected_share sets the limit",
        high=max_rejected_share,
        column="entity_id",
        inputs=("raw_transactions",),
    )
    signs = Check(
        "ranges",
        "SELECT round(coalesce(avg((amount < 0)::INT), 0), 2) FROM checked WHERE flow = 'spending'",
        "a share of {} of the payments are read as refunds; if that is too many, give IsIncome and drop the signs",
        high=0.2,
        blocking=False,
        column="amount",
    )
    complete = Check(
        "reconciliation",
        """WITH later AS (FROM accountings WHERE period > (SELECT year(min(TransactionDate)) FROM raw_transactions))
           SELECT count(*) + (SELECT count(*) - count(DISTINCT (source, line)) FROM checked)
           FROM raw_transactions ANTI JOIN checked USING (source, line)
           ANTI JOIN (SELECT unnest([entity_id, report_id]) AS CaseFileId FROM later) AS ids USING (CaseFileId)
           ANTI JOIN later ON report_id = ReportId
           WHERE coalesce(CaseFileId, ReportId) IS NOT NULL""",
        "{} rows are repeated, or neither here nor of a case with an accounting that ends later",
        inputs=("raw_transactions", "accountings"),
    )
    return [
        Table(
            "evidence",
            "One row a ledger entry, with its person, accounting, category and direction.",
            evidence.build_evidence,
            evidence.INPUTS,
            checks=(nameless, signs, complete),
            reports=("periods", "contradictions"),
            columns=evidence.COLUMNS,
        ),
        Table(
            "payees",
            "One row a person and a payee's spelling: who that is, and what they share with the conservator.",
            payees.build_payees,
            payees.INPUTS,
            key=("entity_id", "spelling"),
            columns=payees.COLUMNS,
        ),
        Table(
            "reconciliation",
            "One row an entry of a bank statement, or a filed row that the statements should show and don't.",
            reconciliation.build_reconciliation,
            reconciliation.INPUTS,
            columns=reconciliation.COLUMNS,
        ),
        Table(
            "coverage",
            "One row an optional input: whether it was supplied, and what it is needed for.",
            coverage.build_coverage,
            coverage.INPUTS,
            reports=("coverage",),
            columns=coverage.COLUMNS,
        ),
        Table(
            "spending_by_group",
            "One row a person and group: what was spent, and the published neighbour rank in that group.",
            _groups,
            ("evidence", "time_on_record"),
            key=("entity_id", "category_group"),
            checks=(reconciled("dollars", "sum(dollars)", evidence="sum(amount) FILTER (flow = 'spending')"),),
            columns=groups.COLUMNS,
        ),
    ]


def _scoring(steps: list[Table], budget: float) -> list[Table]:
    everyone = Check(
        "reconciliation",
        "SELECT count(*) FROM time_on_record ANTI JOIN checked USING (entity_id)",
        "{} people with a ledger are left out",
        inputs=("time_on_record",),
    )
    read_by_steps = [name for step in steps for name in step.inputs]
    return [
        Table(
            "usual_spending",
            "One row a slice of spending: a robust regression on people's circumstances and their own past.",
            norms.build_usual_spending,
            norms.INPUTS,
            key=("signal", "subject"),
            columns=norms.COLUMNS,
        ),
        Table(
            "signals",
            "One row a person and signal: what the measures found, and the odds that it gives.",
            suspicion.build_signals,
            (*suspicion.MEASURES, "assignments"),
            key=("entity_id", "signal"),
            columns=suspicion.SIGNAL_COLUMNS,
        ),
        Table(
            "features",
            "One row a person: their circumstances, the strength of each signal, and the model's suspicion.",
            partial(suspicion.build_features, steps, budget),
            tuple(dict.fromkeys(["signals", "spending_measures", *read_by_steps])),
            key=("entity_id",),
            checks=(everyone,),
            reports=("signal",),
            columns=suspicion.PERSON_COLUMNS,
            kind="model",
        ),
        Table(
            "reasons",
            "One row a reason, for the cases near the top.",
            partial(reasons.build_reasons, budget),
            reasons.INPUTS,
            key=("entity_id", "position"),
            columns=reasons.COLUMNS,
        ),
        Table(
            "ranked",
            "One row a person: the year's queue, with reasons.",
            ranking.build_ranked,
            ("features", "features_to_date", "reasons", "reason_transactions", "decisions"),
            key=("rank",),
            checks=(everyone, in_range("score", 0, 1)),
            reports=("feedback",),
            columns=ranking.COLUMNS,
            kind="model",
        ),
    ]


def _groups(build: Build) -> Output:
    spending = build.connection.sql("SELECT entity_id, category_group, amount FROM evidence WHERE flow = 'spending'")
    return Output(groups.spending_by_group(spending.pl(), build.polars("time_on_record")))
