"""Cuts a source's rows into years, and sets aside those that belong to none."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import polars as pl

from fraud_assets.ingest.columns import ORIGIN
from fraud_assets.ingest.extract import REJECTED, Extract
from fraud_assets.ingest.merge import Merged


def impossible_date(column: str, first_year: int) -> pl.Expr:
    """Why a row belongs to no year; null where it does."""
    day = pl.col(column).cast(pl.Date)
    return (
        pl.when(day.is_null())
        .then(pl.lit(f"{column} is empty"))
        .when(day.dt.year() < first_year)
        .then(pl.lit(f"{column} is before first_year = {first_year}"))
        .when(day > date.today())
        .then(pl.lit(f"{column} is in the future"))
    )


def without_impossible_dates(merged: Merged, column: str, first_year: int) -> Merged:
    reason = impossible_date(column, first_year)
    if not merged.rows.select(pl.col(column).unique()).select(reason.count()).item():
        return merged
    impossible = merged.rows.filter(reason.is_not_null()).with_columns(
        reason=reason, cells=pl.col(column).cast(pl.Date).cast(pl.String), bad=True
    )
    rejected = pl.concat([merged.rejected, impossible.select(list(REJECTED))])
    return replace(merged, rows=merged.rows.filter(reason.is_null()), rejected=rejected)


def by_year(
    merged: Merged, extracts: Sequence[Extract], column: str, last_year: int | None = None
) -> dict[int, Merged]:
    """The years that have rows. A rejected row of no such year goes with its file's last year, or else `last_year`."""
    days = merged.rows[column].cast(pl.Date)
    years = sorted(days.unique().dt.year().unique())
    if not years:
        return {}
    rejected = merged.rejected.with_columns(period=pl.lit(None, pl.Int32))
    if rejected.height:
        rejected = _with_periods(merged.rejected, extracts, column, years, last_year or years[-1])
    # Most of a ledger's columns are optional, and an empty one takes no memory until it is filtered.
    empty = {
        name: merged.rows.schema[name] for name, count in merged.rows.count().row(0, named=True).items() if not count
    }
    filled, parts = merged.rows.drop(empty), {}
    for each in years:
        rows = filled.filter(days.is_between(date(each, 1, 1), date(each, 12, 31)))
        rows = rows.select(pl.lit(None, empty[n]).alias(n) if n in empty else n for n in merged.rows.columns)
        own = rejected.filter(period=each)
        if len(merged.read) == 1:
            read = dict.fromkeys(merged.read, rows.height + own.height)
        else:
            read = dict(pl.concat([rows["source"], own["source"]]).value_counts().sort("source").rows())
        doubts = [(name, doubt) for name, doubt in merged.doubts if name in read or not merged.read.get(name)]
        parts[each] = Merged(rows, own, read, tuple(doubts))
    return parts


def _with_periods(
    rejected: pl.DataFrame, extracts: Sequence[Extract], column: str, years: list[int], last_year: int
) -> pl.DataFrame:
    dated = pl.concat(each.rows.select(*ORIGIN, period=pl.col(column).dt.year().cast(pl.Int32)) for each in extracts)
    dated = dated.filter(pl.col("period").is_in(years))
    return (
        rejected.join(dated, on=list(ORIGIN), how="left", maintain_order="left")
        .join(dated.group_by("source").agg(last=pl.max("period")), on="source", how="left", maintain_order="left")
        .with_columns(period=pl.coalesce("period", "last", pl.lit(last_year, pl.Int32)))
        .drop("last")
    )
