"""The rows of the extracts behind a case."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

from fraud_assets.decisions.results import Row
from fraud_assets.report.words import cell

MOST_ROWS, _KEY_ROWS = 1_000, 10
_STYLES: dict[type, str] = {int: "number", float: "number", Decimal: "number", date: "date", datetime: "date"}

Origin = tuple[str, int]  # file and line


@dataclass(frozen=True)
class SourceRows:
    columns: list[str]
    styles: list[str]
    # Each row's cells, and the numbers of the reasons that cite it.
    key_rows: list[tuple[list[str], str]]
    all_rows: list[tuple[list[str], str]]  # empty where the key rows are all there is
    count: int
    sources: set[str]


def source_rows(rows: Sequence[Row], amount: str | None, cited: dict[Origin, Collection[int]]) -> SourceRows:
    """Cited rows come first, then the largest. Each list keeps the order of time."""
    filled = [name for name in (rows[0] if rows else ()) if any(row[name] is not None for row in rows)]
    columns = [name for name in filled if name not in ("entity_id", "period", "source", "line")] + ["source", "line"]
    styles = [_STYLES.get(next((type(r[name]) for r in rows if r[name] is not None), str), "") for name in columns]
    marks = [", ".join(map(str, sorted(cited.get((row["source"], row["line"]), ())))) for row in rows]
    by_weight = sorted(range(len(rows)), key=lambda n: (not marks[n], -abs(rows[n][amount] or 0) if amount else 0))

    def written(most: int) -> list[tuple[list[str], str]]:
        return [([cell(rows[n][name]) for name in columns], marks[n]) for n in sorted(by_weight[:most])]

    everything = written(MOST_ROWS) if len(rows) > _KEY_ROWS else []
    return SourceRows(columns, styles, written(_KEY_ROWS), everything, len(rows), {row["source"] for row in rows})
