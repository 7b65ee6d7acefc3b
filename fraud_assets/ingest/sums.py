"""Whether the other rows bear out a row that calls itself a total or a balance."""

from collections.abc import Sequence

import numpy as np
import polars as pl

_A_CENT = 0.011
_INDEX = pl.col("index")


def totals(suspects: pl.DataFrame, amounts: Sequence[pl.Series]) -> list[int]:
    """Of the rows that `may_be_total`, those that hold the sums of their group, or of all rows, above or below."""
    candidates = suspects.filter("may_be_total")
    if not amounts or candidates.is_empty():
        return []
    values = np.column_stack([each.cast(pl.Float64).fill_null(0).to_numpy() for each in amounts])
    values[suspects.filter("is_balance")["index"].to_numpy()] = 0
    rows, last = dict(candidates.select("index", "is_total").rows()), len(values) - 1
    below = _totals_of_above(values[::-1], {last - row: is_total for row, is_total in reversed(rows.items())})
    return _totals_of_above(values, rows) + [last - row for row in below]


def _totals_of_above(written: np.ndarray, candidates: dict[int, bool]) -> list[int]:
    """`candidates` says of each row whether it is a total in any case."""
    values = written.copy()
    values[[row for row, is_total in candidates.items() if is_total]] = 0
    above = np.cumsum(values, axis=0) - values
    terms = np.cumsum(values != 0, axis=0) - (values != 0)
    found: list[int] = []
    start, counted_twice = 0, np.zeros(values.shape[1])
    for row, is_total in candidates.items():
        own, sums = written[row], np.stack([above[row] - above[start], above[row] - counted_twice])
        has_terms = (terms[row] - terms[start] > 1) | bool(found)
        agrees = (np.abs(sums - own) < _A_CENT).any(axis=0) & (own != 0) & has_terms
        if adds_up := agrees.any() and 2 * agrees.sum() >= np.count_nonzero(own):
            found.append(row)
            counted_twice += values[row]
        if adds_up or is_total:
            start = min(row + 1, len(values) - 1)
    return found


def balances(entries: pl.DataFrame, claimed: pl.Series, left_out: pl.Series) -> list[int]:
    """The balances that differ from their owner's last or next one by the entries between them, if there are any."""
    if claimed.is_empty():
        return []
    amount = pl.col("amount").cast(pl.Float64)
    paid = pl.when(_INDEX.is_in(left_out.implode())).then(0).otherwise(amount).cum_sum().over("owner")
    rows = entries.with_columns(paid=paid).filter(_INDEX.is_in(claimed.implode()))
    moved = pl.col("paid").diff().abs()
    # A closing balance is often written on the other side, to make both sides equal.
    gaps = ((amount.diff().abs() - moved).abs(), (amount.abs().diff().abs() - moved).abs())
    follows = ((pl.min_horizontal(gaps) < _A_CENT) & (moved > 0)).fill_null(False)
    return rows.filter((follows | follows.shift(-1, fill_value=False)).over("owner"))["index"].to_list()


def at_period_ends(entries: pl.DataFrame, claimed: pl.Series, left_out: pl.Series) -> list[int]:
    """The rows that are dated on a month's first or last day, or not between two of their owner's payments."""
    if claimed.is_empty():
        return []
    day = pl.col("day")
    paid = day.filter(~_INDEX.is_in(left_out.implode()))
    is_between = ((day > paid.min().over("owner")) & (day < paid.max().over("owner"))).fill_null(False)
    at_end = (day.dt.day() == 1) | (day == day.dt.month_end()) | ~is_between
    return entries.filter(at_end & _INDEX.is_in(claimed.implode()))["index"].to_list()
