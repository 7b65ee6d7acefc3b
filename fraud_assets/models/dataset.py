"""Features and labels in memory, in an order that no file's row order can change."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import duckdb
import numpy as np
import pandas as pd
import polars as pl

from fraud_assets.ingest.columns import words
from fraud_assets.quality.samples import has_both_classes
from fraud_assets.store.connection import quoted

_MOST_COPIED, _CELLS_AT_ONCE = 100_000, 5_000_000
_PROTECTED = re.compile(r"\b(sex|gender|male|female|race|racial|ethnic\w*|marital\w*|married|divorced|widowed)\b")
_NUMERIC = {"tinyint", "smallint", "integer", "bigint", "hugeint", "float", "double", "decimal", "boolean"}


@dataclass(frozen=True)
class Dataset:
    """Labelled rows come first, so that adding new work moves none of them."""

    ids: pl.Series
    features: pd.DataFrame  # float32 and category columns
    labels: np.ndarray  # 0 or 1, of the labelled rows only
    time: np.ndarray | None = None  # of the labelled rows only
    reviewed: int = 0  # the last labelled rows: a ranking picked them, so they train a model but cannot test one

    @property
    def testable(self) -> "Dataset":
        """The same rows, with the reviewed ones as new work."""
        count = len(self.labels) - self.reviewed
        time = None if self.time is None else self.time[:count]
        return replace(self, labels=self.labels[:count], time=time, reviewed=0)

    def only(self, labelled: np.ndarray) -> "Dataset":
        time = None if self.time is None else self.time[labelled]
        return Dataset(self.ids.gather(labelled), self.features.take(labelled), self.labels[labelled], time)

    @property
    def labelled(self) -> pd.DataFrame:
        return self.features.iloc[: len(self.labels)]

    @property
    def is_learnable(self) -> bool:
        return has_both_classes(self.labels)

    @cached_property
    def training_digest(self) -> str:
        """Of all that a model may see, and nothing else."""
        state = hashlib.sha256(repr([*self.features.columns, self.reviewed]).encode() + self.labels.tobytes())
        for _, column in self.labelled.items():
            is_number = column.dtype == np.float32
            values = column if is_number else pd.util.hash_pandas_object(column, index=False)
            state.update(np.ascontiguousarray(values.to_numpy()).data)
        state.update(b"" if self.time is None else self.time.tobytes())
        return state.hexdigest()


def protected_columns(columns: Iterable[str]) -> list[str]:
    """Sex, race and marital status, by name."""
    return [name for name in columns if _PROTECTED.search(words(name))]


def load_dataset(connection: duckdb.DuckDBPyConnection, table: str) -> Dataset:
    relation = connection.table(quoted(table))
    has_time = "time" in connection.table("training_labels").columns
    when = "time" if has_time else "NULL AS time"
    rows = connection.sql(
        f"""SELECT entity_id::TEXT AS entity_id, position, label, only_trains, {when}
            FROM (SELECT entity_id, row_number() OVER () - 1 AS position FROM {quoted(table)})
            LEFT JOIN training_labels USING (entity_id)
            ORDER BY label IS NULL, coalesce(only_trains, false), time, length(entity_id), entity_id"""
    ).pl()
    order = rows["position"].to_numpy()
    columns: dict[str, np.ndarray | pd.Categorical] = {}
    for column in _read_columns(relation, len(order)):
        if column.dtype == pl.Float64:
            values = column.cast(pl.Float32).to_numpy()[order]
            columns[column.name] = np.where(np.isfinite(values), values, np.float32("nan"))
        else:
            levels = column.drop_nulls().unique().sort().to_list()
            codes = column.cast(pl.Enum(levels)).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()[order]
            columns[column.name] = pd.Categorical.from_codes(codes, categories=pd.Index(levels, dtype=object))
    known = rows.drop_nulls("label")
    time = known["time"].rank("dense").fill_null(0).to_numpy().astype(np.int64) if has_time else None
    # A copy joins the numbers into one block, from which thousands of small fits take their rows faster.
    features = pd.DataFrame(columns, index=pd.RangeIndex(len(order)), copy=len(order) <= _MOST_COPIED)
    labels, reviewed = known["label"].to_numpy().astype(np.int8), int(known["only_trains"].sum())
    return Dataset(rows["entity_id"], features, labels, time, reviewed)


def _read_columns(relation: duckdb.DuckDBPyRelation, rows: int) -> Iterator[pl.Series]:
    """As doubles and text. A few at a time, so that the peak is little more than the result."""
    casts = [
        f"{quoted(name)}::{'DOUBLE' if dtype.id.removeprefix('u') in _NUMERIC else 'TEXT'} AS {quoted(name)}"
        for name, dtype in zip(relation.columns, relation.types, strict=True)
        if name != "entity_id"
    ]
    step = _CELLS_AT_ONCE // (rows + 1) + 1
    for start in range(0, len(casts), step):
        yield from relation.select(", ".join(casts[start : start + step])).pl()
