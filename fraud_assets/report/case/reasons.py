"""A case's reasons, each with the rows that it cites."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from fraud_assets.cases.case import Case
from fraud_assets.cases.events import Key
from fraud_assets.cases.results import Results, Row
from fraud_assets.report.case.peers import Strip
from fraud_assets.report.case.source_rows import RowTable, row_table
from fraud_assets.report.words import why

NOT_SHOWN = ("entity_id", "period", "position", "signal", "questioned")


@dataclass(frozen=True)
class Reason:
    sentence: str
    strip: Strip | None
    rows: list[Row]  # empty where it rests on the case as a whole

    @property
    def table(self) -> RowTable:
        return row_table(self.rows, NOT_SHOWN)

    @property
    def subtotals(self) -> dict[str, Decimal]:
        """By kind of record, since a balance and a payment do not add up."""
        sums: dict[str, Decimal] = {}
        for row in self.rows:
            if row.get("amount") is not None:
                kind = row.get("record") or ""
                sums[kind] = sums.get(kind, Decimal(0)) + Decimal(str(row["amount"]))
        return sums


def cited_rows(results: Results, cases: Sequence[Case]) -> dict[Key, list[Row]]:
    table = results.reason_rows
    return results.grouped(table, [case.key for case in cases if not case.is_blind], results.row_order(table))


def reasons_of(case: Case, strips: Mapping[str, Strip], cited: Sequence[Row]) -> list[Reason]:
    signals = {} if case.is_blind else dict(enumerate(case.signals, start=1))
    return [
        Reason(sentence, strips.get(signals.get(place, "")), [row for row in cited if row["position"] == place])
        for place, sentence in enumerate(why(case), start=1)
    ]
