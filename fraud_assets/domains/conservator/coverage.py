"""Findings on the court's records: what is missing from them, and where they contradict each other."""

from dataclasses import replace

import polars as pl

from fraud_assets.quality.findings import Finding
from fraud_assets.tables.table import Build, Output, Table

# Each optional input: a query that has a row if it is there, and what goes unseen without it.
_INPUTS = {
    "categories": (
        "evidence WHERE category <> 'Uncategorised'",
        "fees, gifts, bills and necessities, except by the words of a payee; so spending is compared only as a whole "
        "and by payee, and a large innocent bill can stand out",
    ),
    "income": ("evidence WHERE flow = 'income'", "income that stops, and whether a transfer or proceeds arrived"),
    "payee names": ("payees", "payments to the conservator or kin, odd vendors, shared bills and gambling"),
    "invoice numbers": ("evidence WHERE invoice_number IS NOT NULL", "one bill paid on different days"),
    "cases": ("raw_cases", "benefits and spending after death, and care paid above its rate"),
    "caseloads": (
        "assignments WHERE conservator_id IS NOT NULL",
        "skims across a caseload; nor are conservators ranked",
    ),
    "conservators": ("raw_conservators", "payees with the conservator's name, business or address"),
    "reports": ("raw_reports", "accountings that stop; and accountings are cut at the calendar year"),
    "balances": ("raw_balances", "money that vanishes between accountings, or is not at the bank"),
    "assets": ("raw_assets", "cheap sales, and assets gone without proceeds"),
    "income_sources": ("raw_income_sources", "known income that never arrives"),
    "fee_entries": ("raw_fee_entries", "impossible hours, and fees above the time entered"),
    "orders": ("raw_orders", "whether an order stands behind a tick; `ordered_payments` lists the ticks for checking"),
    "payees": ("raw_payees", "a vendor at the conservator's address"),
    "statements": ("raw_statements_to_date", "what the bank shows and the accounting omits, and the reverse"),
}
COLUMNS = {
    "input": "A table or column that a court may supply.",
    "is_supplied": "Whether the year has it.",
    "needed_for": "What cannot be seen without it.",
}
INPUTS = (*dict.fromkeys(query.split()[0] for query, _ in _INPUTS.values()),)


def build_coverage(build: Build) -> Output:
    rows = [
        (name, bool(build.connection.sql(f"SELECT 1 FROM {query} LIMIT 1").fetchall()), needed_for)
        for name, (query, needed_for) in _INPUTS.items()
    ]
    missing = " ".join(f"Without {name}: {needed_for}." for name, is_supplied, needed_for in rows if not is_supplied)
    detail = f"What cannot be seen. {missing}" if missing else "Every table is supplied."
    return Output(pl.DataFrame(rows, list(COLUMNS), orient="row"), [Finding("coverage", "ranked", True, detail)])


def report_contradictions(table: Table, build: Build) -> Output:
    """The query's rows are rejected, and the first of each kind is named."""
    output = table.build(build)
    rows = build.connection.sql(str(output.rows)).pl()
    kinds = rows.group_by("source", "reason", maintain_order=True).agg(pl.col("line").min(), pl.len()).rows()
    named = [
        f"{source}, line {line}: {reason}" + f" (and {count - 1:,} more rows like it)" * (count > 1)
        for source, reason, line, count in kinds[:10]
    ]
    detail = f"Set aside: {'; '.join(named)}." if named else "No record of the court contradicts another."
    return replace(output, findings=[Finding("contradictions", table.name, not named, detail)], rejected=rows)
