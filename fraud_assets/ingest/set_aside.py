"""Finds the rows that are not kept: bad ones, totals, balances, and lines that were never rows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl
import pyarrow as pa

from fraud_assets.ingest import sums
from fraud_assets.ingest.cells import Typed, distinct_cells
from fraud_assets.ingest.columns import NUMERIC, TEMPORAL, Column, Source, words
from fraud_assets.ingest.grid import TEXT_TYPES, Grid
from fraud_assets.ingest.plain import Text
from fraud_assets.ingest.remarks import BALANCE, DECORATION, NO_FIRM, PLAIN_TOTAL, REMARK_STEM, TOTAL, remarks_in

_EDGE_ROWS = 5
_PADDING = " \t\ufeff\x00\x1a"
_INDEX, _IS_FAULTY = pl.col("index"), pl.col("reason").is_not_null()


@dataclass(frozen=True)
class SetAside:
    rows: pl.DataFrame  # lines that were never rows have no `reason`
    doubts: list[str]


def set_aside(
    grid: Grid, origin: pl.DataFrame, source: Source, typed: Mapping[Column, Typed], read: set[int]
) -> SetAside | None:
    """None where every row stays. `read` holds the places of the typed columns."""
    money = next((column.direction_of for column in source.columns if column.direction_of), None)
    amounts = [c.values for column, c in typed.items() if column.kind in NUMERIC and money in (None, column.name)]
    others = [_remarks(grid, place) for place in range(len(grid.header)) if money and place not in read]
    signs = [each for cells in typed.values() for each in (cells.faults, cells.worded, cells.remarks)]
    if not grid.ragged and all(each is None for each in (*signs, *others)) and _has_ordinary_edges(grid):
        return None
    judged = origin.with_columns(reason=_reasons(grid, typed))
    suspects = _suspects(grid, judged, typed, amounts, [each for each in others if each is not None])
    if money and amounts:
        suspects = _judged_in_ledger(suspects, _entries(source, typed, amounts[0]))
    else:
        described = [column for column in typed if column.kind not in (*NUMERIC, "flag")]
        suspects = _judged_in_table(suspects, judged.height, has_particulars=len(described) > 1)
    may_be_total = pl.col("says_total") | pl.col("lacks_a_cell") & (pl.col("particulars") == 0)
    adds_up = _INDEX.is_in(sums.totals(suspects.with_columns(may_be_total=may_be_total), amounts))
    harmless = (
        pl.when(pl.col("is_total") | adds_up)
        .then(pl.lit("a row of totals"))
        .when("is_balance")
        .then(pl.lit("a balance, not a payment"))
        .when((_INDEX == 0) & pl.col("is_odd") & ~pl.col("cells").str.contains(r"\d"))
        .then(pl.lit("a row of units or notes"))
    )
    text, header = pl.col("cells"), " | ".join(cell.strip() for cell in grid.header if cell.strip())
    is_decoration = (
        text.str.contains(DECORATION) | (text == header) | pl.lit(header).str.starts_with(text + " | ") & _IS_FAULTY
    )
    suspects = suspects.with_columns(
        bad=harmless.is_null(),
        reason=pl.coalesce(harmless, "reason"),
        is_decoration=is_decoration,
        is_unproven=pl.col("is_unproven") & ~adds_up,
    )
    rows = suspects.filter(pl.col("is_decoration") | _IS_FAULTY)
    return SetAside(
        rows.with_columns(reason=pl.when(~pl.col("is_decoration")).then("reason")),
        _doubts(grid.name, suspects.filter("is_unproven")),
    )


def _has_ordinary_edges(grid: Grid) -> bool:
    """None of the first and last rows looks like a total, a rule or the header."""
    edges = (grid.cells.slice(0, _EDGE_ROWS), grid.cells.slice(max(grid.cells.num_rows - _EDGE_ROWS, 0)))
    header = [cell.strip() for cell in grid.header if cell.strip()]
    for edge in edges:
        columns = [each.to_pylist() if each.type in TEXT_TYPES else _as_marks(each) for each in edge.columns]
        for row in zip(*columns, strict=True):
            cells = [text for cell in row if cell and (text := cell.strip(_PADDING))]
            text = " | ".join(cells)
            if re.search(DECORATION, text) or re.search(REMARK_STEM, text) or re.search(PLAIN_TOTAL, cells[0]):
                return False
            if cells == header:
                return False
    return True


def _as_marks(values: pa.ChunkedArray) -> list[str]:
    """A stored number or date fills its cell, and says nothing."""
    return ["0" * is_filled for is_filled in values.is_valid().to_pylist()]


def _reasons(grid: Grid, typed: Mapping[Column, Typed]) -> pl.Expr:
    """Why each row is bad, if it is."""
    ragged = {
        line: f"has {count} cells where the header has {len(grid.header)}" if count else "has an unclosed quote"
        for line, count in grid.ragged.items()
    }
    shape = pl.col("line").replace_strict(ragged, default=None, return_dtype=pl.String) if ragged else None
    faults = [cells.faults for cells in typed.values() if cells.faults is not None]
    return pl.coalesce(shape, *faults, pl.lit(None, pl.String))


def _suspects(
    grid: Grid, judged: pl.DataFrame, typed: Mapping[Column, Typed], amounts: list[pl.Series], others: list[pl.Series]
) -> pl.DataFrame:
    """The rows that are worth a look as they were written: odd ones, the first and last, and those with a remark."""
    worded = [cells.worded for cells in typed.values() if cells.worded is not None]
    remarks = [cells.remarks for cells in typed.values() if cells.remarks is not None]
    at_edge = ~_INDEX.is_between(_EDGE_ROWS, judged.height - _EDGE_ROWS - 1)
    marked = judged.with_row_index().with_columns(is_odd=pl.any_horizontal(_IS_FAULTY, *worded))
    is_suspect = marked.select(pl.any_horizontal("is_odd", at_edge, *remarks, *others)).to_series()
    suspects = marked.filter(is_suspect)
    described = [column for column in typed if column.kind not in (*NUMERIC, "flag") and not column.direction_of]
    return suspects.hstack(_what_they_say(grid.rows_where(is_suspect))).with_columns(
        particulars=pl.sum_horizontal(0, *(_is_particular(c, typed[c].values[suspects["index"]]) for c in described)),
        has_amount=pl.any_horizontal(False, *(values[suspects["index"]].is_not_null() for values in amounts)),
        lacks_a_cell=pl.col("reason").str.ends_with(" is empty").fill_null(False),
    )


def _is_bare() -> pl.Expr:
    """A row with a date, an id or a name beside the word may be a payment to a firm called Total."""
    return pl.col("particulars") <= 1


def _is_faulty_total() -> pl.Expr:
    is_summary = _is_bare() | pl.col("has_amount") & pl.col("lacks_a_cell")
    return _IS_FAULTY & (pl.col("starts_total") | pl.col("says_total") & is_summary)


def _judged_in_table(suspects: pl.DataFrame, height: int, has_particulars: bool) -> pl.DataFrame:
    is_named = pl.col("says_total") & pl.col("has_amount") & has_particulars & _is_bare() & ~_IS_FAULTY
    is_last = pl.col("starts_total") & _INDEX.ge(height - _EDGE_ROWS) & _is_bare()
    return suspects.with_columns(
        is_total=_is_faulty_total() | is_named | is_last,
        is_balance=pl.col("says_balance") & (_IS_FAULTY | _is_bare()),
        is_unproven=is_named & ~pl.col("says_only_total") & ~pl.col("names_no_firm"),
    )


def _judged_in_ledger(suspects: pl.DataFrame, entries: pl.DataFrame) -> pl.DataFrame:
    """Whoever files a ledger chooses its words, so words alone never take a dated amount out of it."""
    claims = suspects.filter(pl.col("says_balance") | pl.col("names_no_firm"), ~_IS_FAULTY)
    balances = claims.filter("says_balance")["index"]
    left_out = suspects.filter(_IS_FAULTY)["index"].append(claims["index"])
    follows = _INDEX.is_in(sums.balances(entries, balances, left_out))
    is_claim = _INDEX.is_in(claims["index"].implode())
    is_placed = _INDEX.is_in(sums.at_period_ends(entries, claims["index"], left_out))
    return suspects.with_columns(
        is_total=_is_faulty_total() | pl.col("names_no_firm") & (_IS_FAULTY | is_placed),
        is_balance=pl.col("says_balance") & (_IS_FAULTY | follows | is_placed),
        is_unproven=is_claim & ~follows,
    )


def _entries(source: Source, typed: Mapping[Column, Typed], amounts: pl.Series) -> pl.DataFrame:
    """Each row's `amount`, `day` and `owner`, which is its person and account."""
    owners = [
        cells.values
        for column, cells in typed.items()
        if column.name in source.subject or (column.kind == "id" and "account" in words(column.name))
    ]
    day = next(cells.values for column, cells in typed.items() if column.kind in TEMPORAL)
    owner = pl.struct(owners).hash() if owners else pl.lit(0)
    return amounts.to_frame("amount").with_columns(day=day.cast(pl.Date), owner=owner).with_row_index()


def _doubts(name: str, unproven: pl.DataFrame) -> list[str]:
    fates = {"were set aside, in `rejected`": _IS_FAULTY, "count as payments": ~_IS_FAULTY}
    return [
        f"{name}: {len(lines):,} rows, first on line {lines[0]}, are called totals or balances, which the other "
        f"rows do not bear out. They {fate}. Check that each is what it says"
        for fate, which in fates.items()
        if len(lines := unproven.filter(which)["line"])
    ]


def _remarks(grid: Grid, place: int) -> pl.Series | None:
    """Any column of a ledger may call a row a total or a balance."""
    if grid.cells.column(place).type not in TEXT_TYPES:
        return None
    if (text := Text.of(grid.cells.column(place))) and not text.may_hold_remarks():
        return None
    cells = distinct_cells(grid.cells.column(place))
    return None if (says := remarks_in(cells.values)) is None else says.gather(cells.codes)


def _what_they_say(written: pl.DataFrame) -> pl.DataFrame:
    filled = [
        pl.col(name).cast(pl.String).str.strip_chars(_PADDING).replace("", None)
        for name, dtype in written.schema.items()
        if not dtype.is_nested() and dtype != pl.Binary
    ]
    return written.select(
        cells=pl.concat_str(filled, separator=" | ", ignore_nulls=True),
        says_total=pl.any_horizontal(cell.str.contains(TOTAL) for cell in filled),
        names_no_firm=pl.any_horizontal(cell.str.contains(NO_FIRM) for cell in filled),
        says_balance=pl.any_horizontal(cell.str.contains(BALANCE) for cell in filled),
        says_only_total=pl.any_horizontal(cell.str.contains(PLAIN_TOTAL) for cell in filled),
        starts_total=pl.coalesce(filled).str.contains(PLAIN_TOTAL),
    ).fill_null(False)


def _is_particular(column: Column, values: pl.Series) -> pl.Series:
    """Whether each cell says more than a row of totals would, with its dashes and its sums of numeric codes."""
    if column.dtype == pl.String and column.nullable:
        return values.cast(pl.String).str.contains(r"\p{L}").fill_null(False)
    return values.is_not_null()
