"""Finds the rows that are not kept: bad ones, totals, balances, and lines that were never rows."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from fraud_assets.ingest.cells import NUMERIC, Typed
from fraud_assets.ingest.columns import Column
from fraud_assets.ingest.grid import Grid
from fraud_assets.ingest.remarks import BALANCE, DECORATION, NO_FIRM, PLAIN_TOTAL, TOTAL

_EDGE_ROWS = 5
_A_CENT = 0.011


def set_aside(grid: Grid, judged: pl.DataFrame, typed: Mapping[Column, Typed], is_ledger: bool) -> pl.DataFrame:
    """`judged` has each row's `reason` to be bad, if any. Lines that were never rows are given back without one."""
    index, is_faulty = pl.col("index"), pl.col("reason").is_not_null()
    at_end = index >= judged.height - _EDGE_ROWS
    worded = [cells.worded for cells in typed.values() if cells.worded is not None]
    remarks = [cells.remarks for cells in typed.values() if cells.remarks is not None]
    marked = judged.with_row_index().with_columns(is_odd=pl.any_horizontal(is_faulty, *worded))
    is_suspect = marked.select(pl.any_horizontal("is_odd", index < _EDGE_ROWS, at_end, *remarks)).to_series()
    suspects = marked.filter(is_suspect)
    amounts = [cells.values for column, cells in typed.items() if column.kind in NUMERIC]
    described = [column for column in typed if column.kind not in (*NUMERIC, "flag") and not column.direction_of]
    suspects = suspects.hstack(_what_they_say(grid.rows_where(is_suspect))).with_columns(
        particulars=pl.sum_horizontal(0, *(_is_particular(c, typed[c].values[suspects["index"]]) for c in described)),
        has_amount=pl.any_horizontal(False, *(values[suspects["index"]].is_not_null() for values in amounts)),
    )
    text = pl.col("cells")
    header = " | ".join(cell.strip() for cell in grid.header if cell.strip())
    is_decoration = (
        text.str.contains(DECORATION) | (text == header) | pl.lit(header).str.starts_with(text + " | ") & is_faulty
    )
    # A row with a date, an id or a name beside the word may be a payment to a firm called Total.
    is_bare = pl.col("particulars") <= 1
    lacks_a_cell = pl.col("reason").str.ends_with(" is empty").fill_null(False)
    is_summary = (is_faulty & is_bare) | pl.col("has_amount") & (lacks_a_cell | is_bare & (len(described) > 1))
    suspects = suspects.with_columns(
        is_decoration=is_decoration,
        is_total=(pl.col("says_total") & (is_summary | pl.col("names_no_firm") & is_ledger))
        | (pl.col("starts_total") & (is_faulty | at_end & is_bare)),
        is_balance=pl.col("says_balance") & (is_faulty | is_bare | is_ledger),
        is_units=(index == 0) & pl.col("is_odd") & ~text.str.contains(r"\d"),
    )
    is_total = pl.col("is_total") | index.is_in(_adding_up(suspects, amounts))
    harmless = (
        pl.when(is_total)
        .then(pl.lit("a row of totals"))
        .when("is_balance")
        .then(pl.lit("a balance, not a payment"))
        .when("is_units")
        .then(pl.lit("a row of units or notes"))
    )
    return (
        suspects.with_columns(bad=harmless.is_null(), reason=pl.coalesce(harmless, "reason"))
        .filter(pl.col("is_decoration") | is_faulty)
        .with_columns(reason=pl.when(~pl.col("is_decoration")).then("reason"))
    )


def _what_they_say(written: pl.DataFrame) -> pl.DataFrame:
    filled = [
        pl.col(name).cast(pl.String).str.strip_chars(" \t\ufeff\x00\x1a").replace("", None)
        for name, dtype in written.schema.items()
        if not dtype.is_nested() and dtype != pl.Binary
    ]
    return written.select(
        cells=pl.concat_str(filled, separator=" | ", ignore_nulls=True),
        says_total=pl.any_horizontal(cell.str.contains(TOTAL) for cell in filled),
        names_no_firm=pl.any_horizontal(cell.str.contains(NO_FIRM) for cell in filled),
        says_balance=pl.any_horizontal(cell.str.contains(BALANCE) for cell in filled),
        starts_total=pl.coalesce(filled).str.contains(PLAIN_TOTAL),
    ).fill_null(False)


def _is_particular(column: Column, values: pl.Series) -> pl.Series:
    """Whether each cell says more than a row of totals would, with its dashes and its sums of numeric codes."""
    if column.dtype == pl.String and column.nullable:
        return values.cast(pl.String).str.contains(r"\p{L}").fill_null(False)
    return values.is_not_null()


def _adding_up(suspects: pl.DataFrame, amounts: Sequence[pl.Series]) -> list[int]:
    """The rows that say total, and hold the sums of the rows since the last total, or of all above."""
    candidates = suspects.filter("says_total")
    if not amounts or candidates["is_total"].all():
        return []
    values = np.column_stack([each.cast(pl.Float64).fill_null(0).to_numpy() for each in amounts])
    values[suspects.filter(pl.col("is_total") | pl.col("is_balance"))["index"].to_numpy()] = 0
    above = np.cumsum(values, axis=0) - values
    terms = np.cumsum(values != 0, axis=0) - (values != 0)
    found: list[int] = []
    start, counted_twice = 0, np.zeros(len(amounts))
    for row, is_total in candidates.select("index", "is_total").iter_rows():
        if not is_total:
            own, sums = values[row], np.stack([above[row] - above[start], above[row] - counted_twice])
            has_terms = (terms[row] - terms[start] > 1) | (start > 0)
            agrees = (np.abs(sums - own) < _A_CENT).any(axis=0) & (own != 0) & has_terms
            if not agrees.any() or 2 * agrees.sum() < np.count_nonzero(own):
                continue
            found.append(row)
            counted_twice += own
        start = min(row + 1, len(values) - 1)
    return found
