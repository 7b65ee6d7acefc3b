"""The rows of the extracts behind a case."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

from fraud_assets.cases.results import Row
from fraud_assets.report.words import cell

_MOST_ROWS, _FEWEST_KEY_ROWS, _MOST_KEY_ROWS = 1_000, 10, 25
_STYLES: dict[type, str] = {int: "number", float: "number", Decimal: "number", date: "date", datetime: "date"}

Origin = tuple[str, int]  # file and line


@dataclass(frozen=True)
class RowTable:
    shared: dict[str, str]  # values that every row has are said once, which keeps the table on the page
    styles: dict[str, str]  # of the other columns
    rows: list[tuple[list[str], str]]  # cells, and the numbers of the reasons that cite them


@dataclass(frozen=True)
class SourceRows:
    key: RowTable
    everything: RowTable | None  # None where the key rows are all there is
    count: int
    cited: int
    sources: set[str]


def source_rows(rows: Sequence[Row], amount: str | None, cited: dict[Origin, Collection[int]]) -> SourceRows:
    """Cited rows are chosen first, then the largest. They are shown in their own order."""
    marks = [", ".join(map(str, sorted(cited.get((row["source"], row["line"]), ())))) for row in rows]
    by_weight = sorted(range(len(rows)), key=lambda n: (not marks[n], -abs(rows[n][amount] or 0) if amount else 0))

    def leading(most: int) -> RowTable:
        chosen = sorted(by_weight[:most])
        return _row_table([rows[n] for n in chosen], [marks[n] for n in chosen])

    marked = sum(map(bool, marks))
    key = min(max(marked, _FEWEST_KEY_ROWS), _MOST_KEY_ROWS)
    everything = leading(_MOST_ROWS) if len(rows) > key else None
    return SourceRows(leading(key), everything, len(rows), marked, {row["source"] for row in rows})


def _row_table(rows: list[Row], marks: list[str]) -> RowTable:
    names = [name for name in (rows[0] if rows else ()) if name not in ("entity_id", "period", "source", "line")]
    shared, styles, columns = {}, {}, []
    for name in [*names, "source", "line"]:
        values = [row[name] for row in rows]
        kind = next((type(value) for value in values if value is not None), None)
        if kind and all(value == values[0] for value in values) and (len(rows) == 1 or kind not in _STYLES):
            shared[name] = cell(values[0])
        elif kind:
            styles[name] = _STYLES.get(kind, "")
            columns.append(list(map(cell, values)))
    return RowTable(shared, styles, [([column[n] for column in columns], mark) for n, mark in enumerate(marks)])
