"""Sets aside the rows that belong to no year."""

from dataclasses import replace
from datetime import date

import polars as pl

from fraud_assets.ingest.extract import REJECTED
from fraud_assets.ingest.merge import Merged


def without_impossible_dates(merged: Merged, column: str, first_year: int) -> Merged:
    day = pl.col(column).cast(pl.Date)
    reason = (
        pl.when(day.is_null())
        .then(pl.lit(f"{column} is empty"))
        .when(day.dt.year() < first_year)
        .then(pl.lit(f"{column} is before first_year = {first_year}"))
        .when(day > date.today())
        .then(pl.lit(f"{column} is in the future"))
    )
    impossible = merged.rows.filter(reason.is_not_null()).with_columns(
        reason=reason, cells=day.cast(pl.String), bad=True
    )
    rejected = pl.concat([merged.rejected, impossible.select(list(REJECTED))])
    return replace(merged, rows=merged.rows.filter(reason.is_null()), rejected=rejected)
