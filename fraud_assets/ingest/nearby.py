"""Finds the earlier files that new ones have to do with, so that the rest of the history need not be loaded."""

from collections.abc import Mapping, Sequence
from datetime import timedelta

import polars as pl

from fraud_assets.ingest.columns import Source
from fraud_assets.ingest.differences import among
from fraud_assets.ingest.overlap import compared, shared_rows, time_column
from fraud_assets.ingest.spellings import Aliases, id_columns, with_usual_categories


def could_meet(source: Source, new: Sequence[pl.DataFrame], aliases: Aliases) -> pl.Expr:
    """True of a stored row that has one of these rows' keys or, where rows have none, lies within their days."""

    def has_their(name: str) -> pl.Expr:
        own = pl.concat(rows[name] for rows in new)
        spelt_otherwise = pl.Series(list(aliases.get(id_columns(source).get(name, ""), ())), dtype=own.dtype)
        found = pl.col(name).is_in(pl.concat([own, spelt_otherwise]).drop_nulls().implode())
        return found | pl.col(name).is_null() if source.key and own.null_count() else found

    if source.key:
        return pl.all_horizontal(map(has_their, source.key))
    if not (time := time_column(source)):
        return pl.lit(True)
    times = pl.concat(rows[time] for rows in new)
    if times.null_count() or times.is_empty():
        return pl.lit(not times.is_empty())
    # Another export of transfers may be in another time zone.
    margin, day = timedelta(days=bool(source.identity)), pl.lit(times).cast(pl.Date)
    first, end = pl.select(first=day.min() - margin, end=day.max() + margin + timedelta(days=1)).cast(times.dtype)
    is_near = pl.col(time).is_between(first, end, "left") | pl.col(time).is_null()
    return (
        is_near | has_their(source.own_id) if source.own_id and any(r[source.own_id].count() for r in new) else is_near
    )


def meets(source: Source, near: pl.DataFrame, new: Sequence[pl.DataFrame], lookups: Mapping[str, pl.DataFrame]) -> bool:
    """Whether an earlier file does, given its rows that could. Transfers must share an id, a subject or a row."""
    if near.is_empty() or not source.identity:
        return not near.is_empty()
    old, *files = compared(source, with_usual_categories(source, [near, *new]), lookups)
    return any(
        (source.own_id and old.rows[source.own_id].is_in(file.rows[source.own_id].drop_nulls().implode()).any())
        or among(old.rows, file.rows, list(map(pl.col, source.subject))).height
        or shared_rows(old, file, old.rows, file.rows).pairs.height
        for file in files
        if file.rows.height
    )
