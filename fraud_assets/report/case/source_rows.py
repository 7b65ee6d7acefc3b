"""Rows of the extracts, made ready to show."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from html import escape

from markupsafe import Markup

from fraud_assets.cases.results import Row
from fraud_assets.report.words import cell, spaced

MOST_ROWS, _KEY_ROWS = 1_000, 10
COMES_IN = ("income", "transfer_in")  # of a ledger, whose amounts carry no sign
_STYLES: dict[type, str] = {int: "number", float: "number", Decimal: "number", date: "date", datetime: "date"}
_ORIGIN, _ALWAYS_SHOWN = ("source", "line"), ("description", "category")

Origin = tuple[str, int]  # file and line


@dataclass(frozen=True)
class RowTable:
    shared: dict[str, str]  # values that every row has are said once, which keeps the table on the page
    styles: dict[str, str]  # of the other columns
    rows: list[list[str]]
    marked: Collection[int] = ()  # the places of rows that stand out

    @property
    def html(self) -> Markup:
        """The head and the rows. A report has some hundred thousand cells, which is too many for a template."""
        head = "".join(f'<th class="{style}">{escape(spaced(name))}</th>' for name, style in self.styles.items())
        cells = "".join(f'<td class="{style}">%s</td>' if style else "<td>%s</td>" for style in self.styles.values())
        rows = (f'<tr class="cited">{cells}' if n in self.marked else f"<tr>{cells}" for n in range(len(self.rows)))
        texts = [text for row in self.rows for text in row]
        if escape(every := "".join(texts)) != every:
            texts = list(map(escape, texts))
        return Markup(f"<thead><tr>{head}</tr></thead>\n" + "".join(f"{row}</tr>\n" for row in rows) % tuple(texts))


@dataclass(frozen=True)
class SourceRows:
    rows: Sequence[Row]
    amount: str | None
    cited: Collection[Origin]

    @property
    def total(self) -> Decimal | float | None:
        """Of money that goes one way. The sum of a ledger's income and spending would mean nothing."""
        if not self.amount or len({row.get("flow") for row in self.rows}) != 1:
            return None
        return sum(row[self.amount] or 0 for row in self.rows)

    def leading(self, most: int = _KEY_ROWS) -> RowTable:
        """Cited rows are chosen first, then the largest that go out. They are shown in their own order."""

        def weight(place: int) -> tuple[bool, bool, float]:
            row = self.rows[place]
            size = abs(row[self.amount] or 0) if self.amount else 0
            return not self._is_cited(row), row.get("flow") in COMES_IN, -size

        chosen = [self.rows[place] for place in sorted(sorted(range(len(self.rows)), key=weight)[:most])]
        return row_table(chosen, marked={place for place, row in enumerate(chosen) if self._is_cited(row)})

    def _is_cited(self, row: Row) -> bool:
        return (row["source"], row["line"]) in self.cited


def row_table(
    rows: Sequence[Row], without: Collection[str] = ("entity_id", "period"), marked: Collection[int] = ()
) -> RowTable:
    """Empty columns and checksums are left out."""
    names = [name for name in (rows[0] if rows else ()) if name not in without and not name.endswith("_checksum")]
    names.sort(key=_ORIGIN.__contains__)
    shared, styles, columns = {}, {}, []
    for name in names:
        values = [row[name] for row in rows]
        kind = next((type(value) for value in values if value is not None), None)
        if (
            kind
            and len(rows) > 1
            and name not in _ALWAYS_SHOWN
            and kind not in _STYLES
            and all(value == values[0] for value in values)
        ):
            shared[name] = cell(values[0])
        elif kind:
            styles[name] = _STYLES.get(kind, "")
            columns.append(values if set(map(type, values)) == {str} else list(map(cell, values)))
    return RowTable(shared, styles, [list(cells) for cells in zip(*columns, strict=True)], marked)
