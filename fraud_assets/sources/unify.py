"""Gives one spelling to the categories and ids that a source's files write in several."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from fraud_assets.sources.cells import FLAGS
from fraud_assets.sources.columns import Source

_HABIT, _DOMINANCE = 3, 10


def unified(rows: pl.DataFrame, source: Source, heights: Sequence[int]) -> pl.DataFrame:
    """`heights` are those of the extracts that `rows` joins."""
    categories = [column.name for column in source.columns if column.kind == "category" and not column.choices]
    alike: dict[str, list[str]] = {}
    for column in source.columns if len(heights) > 1 else ():
        if (column.kind == "id" or column.is_code) and not column.unpadded:
            alike.setdefault(column.same_ids_as or column.name, []).append(column.name)
    for names in alike.values():
        ids = _fullest_spelling(pl.concat([rows[name] for name in names]), heights)
        rows = rows.with_columns(ids.slice(n * rows.height, rows.height).alias(name) for n, name in enumerate(names))
    return rows.with_columns(_commonest_spelling(rows[name]) for name in categories)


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
    used = pl.DataFrame([values.alias("value"), file]).unique().cast({"value": pl.String}).join(twins, on="value")
    within = used.filter(pl.len().over("folded", "file") > 1)["folded"].n_unique()
    if _DOMINANCE * within > twins["folded"].n_unique():
        return values
    height = pl.lit(pl.Series(heights)).gather("file")
    order = value.str.ends_with(".0"), value.str.len_chars(), height, value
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
