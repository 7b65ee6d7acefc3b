"""Gives one spelling to the categories and ids that a source's files write in several."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from fraud_assets.ingest.cells import FLAGS
from fraud_assets.ingest.columns import Source

_HABIT, _DOMINANCE = 3, 10


def unified(rows: pl.DataFrame, source: Source, heights: Sequence[int]) -> pl.DataFrame:
    """`heights` are those of the extracts that `rows` joins."""
    categories = [column.name for column in source.columns if column.kind == "category" and not column.choices]
    alike: dict[str, list[str]] = {}
    for column in source.columns if len(heights) > 1 else ():
        if (column.kind == "id" or column.is_code) and not column.unpadded:
            alike.setdefault(column.same_ids_as or column.name, []).append(column.name)
    rows = rows.with_columns(_commonest_spelling(rows[name]) for name in categories)
    for names in sorted(alike.values(), key=lambda names: tuple(names) == source.key):
        ids = _fullest_spelling(pl.concat([rows[name] for name in names]), heights)
        new = rows.with_columns(ids.slice(n * rows.height, rows.height).alias(name) for n, name in enumerate(names))
        if tuple(names) != source.key or _joins_like_rows(rows, new, source):
            rows = new
    return rows


def _joins_like_rows(before: pl.DataFrame, after: pl.DataFrame, source: Source) -> bool:
    """Two systems may number different rows 0001 and 1."""

    def joined(columns: Sequence[str]) -> int:
        return before.select(columns).hash_rows().n_unique() - after.select(columns).hash_rows().n_unique()

    keys = joined(source.key)
    return keys > 0 and 2 * joined([c.name for c in source.columns if c.required and not c.is_label]) > keys


def _commonest_spelling(values: pl.Series) -> pl.Series:
    """`cheque`, `Cheque.` and `CHEQUE` are one category, and so are `Y` and `Yes` where all values are such."""
    counts = values.alias("value").drop_nulls().value_counts().cast({"value": pl.String})
    counts = counts.sort("count", "value", descending=[True, False])
    folded = counts["value"].str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+|\.$", "")
    if folded.is_in(list(FLAGS)).all():
        folded = folded.str.head(1)
    return _respelt(values, counts.with_columns(folded=folded))


def _fullest_spelling(values: pl.Series, heights: Sequence[int]) -> pl.Series:
    """Where a file has lost its ids' leading zeros or letter case, or gained a `.0`, they get the others' spelling.

    Not where files themselves hold both `007` and `7`: those are two ids. `values` may be several columns, end to end.
    """
    value = pl.col("value")
    folded = value.str.to_lowercase().str.replace(r"^0*([0-9]+)(\.0)?$", "${1}")
    distinct = values.drop_nulls().unique().cast(pl.String).to_frame("value")
    twins = distinct.with_columns(folded=folded).filter(pl.col("folded").is_duplicated())
    if twins["folded"].n_unique() < _HABIT:
        return values
    file = pl.Series("file", np.resize(np.repeat(np.arange(len(heights)), heights), len(values)))
    every = pl.DataFrame([values.alias("value"), file]).drop_nulls().unique().cast({"value": pl.String})
    used = every.with_columns(ids=pl.len().over("file")).join(twins, on="value")
    in_several = every.select(folded.filter(folded.is_duplicated()).n_unique()).item()
    if _DOMINANCE * in_several < used.select(pl.min("ids")).item():  # the files number different things
        return values
    within = used.filter(pl.len().over("folded", "file") > 1)["folded"].n_unique()
    if _DOMINANCE * within > twins["folded"].n_unique():
        return values
    order = value.str.ends_with(".0"), value.str.len_chars(), "ids", value
    across = used.filter(pl.len().over("folded", "file").max().over("folded") == 1)
    return _respelt(
        values, across.sort(order, descending=[False, True, True, False]).unique("value", maintain_order=True)
    )


def _respelt(values: pl.Series, spellings: pl.DataFrame) -> pl.Series:
    """Each `value` becomes the first one that is `folded` alike."""
    changes = spellings.with_columns(usual=pl.col("value").first().over("folded")).filter(
        pl.col("value") != pl.col("usual")
    )
    if changes.is_empty():
        return values
    return values.cast(pl.String).replace(changes["value"], changes["usual"]).cast(values.dtype)
