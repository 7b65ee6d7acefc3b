"""The table `reconciliation`: each entry of a bank statement beside the filed row that it matches."""

from collections import defaultdict
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

import polars as pl

from fraud_assets.domains.conservator.signs import money_out
from fraud_assets.tables.table import Build, Output

COLUMNS = {
    "status": "matched, bank only or ledger only.",
    "day": "On the statement, or in the ledger for a row that is only there.",
    "amount": "Positive for money that left, negative for money that came in.",
    "ledger_source": "The file of the filed row that matches.",
    "ledger_line": "Its line.",
}
INPUTS = ("raw_statements_to_date", "evidence_to_date", "time_on_record")

# A bank shows a payment up to this long before the ledger's date, or after it, as checks wait to be cashed.
_EARLY, _LATE = timedelta(5), timedelta(45)
_FILED = """
    SELECT entity_id, day, CASE WHEN flow IN ('income', 'transfer_in') THEN -amount ELSE amount END,
        coalesce(payee, description, category), account_id, source, line, period = $year
    FROM evidence_to_date
    WHERE flow <> 'adjustment' AND period >= $year - 1
        AND entity_id IN (SELECT StatementCase FROM raw_statements_to_date)
        AND source NOT IN (SELECT source FROM raw_statements_to_date)
    ORDER BY ALL"""
_SCHEMA: dict[str, Any] = {
    "entity_id": pl.String,
    "status": pl.String,
    "day": pl.Date,
    "amount": pl.Decimal(18, 4),
    "description": pl.String,
    "source": pl.String,
    "line": pl.Int64,
    "ledger_source": pl.String,
    "ledger_line": pl.Int64,
}


class Entry(NamedTuple):
    case: str
    day: date
    amount: Decimal
    description: str | None
    account: str | None
    source: str
    line: int
    is_this_year: bool = False


def build_reconciliation(build: Build) -> Output:
    filed = [Entry(*row) for row in build.connection.execute(_FILED, {"year": build.year}).fetchall()]
    statements = build.polars("raw_statements_to_date").with_columns(Amount=money_out())
    columns = "StatementCase", "TransactionDate", "Amount", "Description", "AccountId", "source", "line"
    bank = [Entry(*row) for row in statements.select(columns).sort(pl.all()).rows()]
    cases = {entry.case for entry in filed if entry.is_this_year}
    on_record = build.connection.sql("SELECT entity_id, first_day, last_day FROM time_on_record").fetchall()
    spans = {case: (first, last) for case, first, last in on_record if case in cases}
    bank = [entry for entry in bank if entry.case in spans]
    matches = match(bank, filed)
    has_past = {entry.case for entry in filed if not entry.is_this_year}

    rows = []
    for entry in bank:
        (first, last), twin = spans[entry.case], matches.get(entry)
        # Near its ends, an entry may belong to an accounting that is not here.
        is_inside = first + _LATE * (entry.case not in has_past) <= entry.day <= last - _EARLY
        if twin.is_this_year if twin else is_inside:
            rows.append(_row(entry, "matched" if twin else "bank only", twin))
    rows += [_row(entry, "ledger only", None) for entry in _not_at_the_bank(filed, bank, matches)]
    return Output(pl.DataFrame(rows, _SCHEMA, orient="row").sort(pl.all()))


def match(bank: list[Entry], filed: list[Entry]) -> dict[Entry, Entry]:
    """Each bank entry's filed row: of the same case and amount, one to one, the nearest in time first."""
    by_amount = defaultdict(list)
    for row in filed:
        by_amount[row.case, row.amount].append(row)
    pairs = [
        (entry, row)
        for entry in bank
        for row in by_amount.get((entry.case, entry.amount), ())
        if -_EARLY <= entry.day - row.day <= _LATE
    ]
    matches, taken = {}, set()
    for entry, row in sorted(pairs, key=lambda pair: abs(pair[0].day - pair[1].day)):
        if entry not in matches and row not in taken:
            matches[entry] = row
            taken.add(row)
    return matches


def _not_at_the_bank(filed: list[Entry], bank: list[Entry], matches: dict[Entry, Entry]) -> list[Entry]:
    """Only in the accounts that the statements match, and where they cover the row's month and the time to clear."""
    accounts, taken = {(row.case, row.account) for row in matches.values()}, set(matches.values())
    months = set()
    spans: dict[str, tuple[date, date]] = {}
    for entry in bank:
        months.add((entry.case, entry.day.year, entry.day.month))
        spans[entry.case] = (spans.get(entry.case, (entry.day,))[0], entry.day)
    return [
        row
        for row in filed
        if row.is_this_year
        and row not in taken
        and (row.case, row.account) in accounts
        and spans[row.case][0] <= row.day <= spans[row.case][1] - _LATE
        and all((row.case, day.year, day.month) in months for day in (row.day, row.day + _LATE))
    ]


def _row(entry: Entry, status: str, twin: Entry | None) -> tuple:
    ledger = (twin.source, twin.line) if twin else (None, None)
    return entry.case, status, entry.day, entry.amount, entry.description, entry.source, entry.line, *ledger
