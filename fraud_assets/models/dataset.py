"""Features and labels in memory, in an order that no file's row order can change."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import duckdb
import numpy as np
import pandas as pd
import polars as pl

from fraud_assets.features.notes import Note
from fraud_assets.quality.entities import Entities, find_entities
from fraud_assets.quality.samples import has_both_classes
from fraud_assets.store.connection import quoted

_MOST_COPIED, _CELLS_AT_ONCE = 100_000, 5_000_000
_NUMERIC = {"tinyint", "smallint", "integer", "bigint", "hugeint", "float", "double", "decimal", "boolean"}


@dataclass(frozen=True)
class Dataset:
    """Labelled rows come first, so that adding new work moves none of them."""

    ids: pl.Series
    features: pd.DataFrame  # float32 and category columns
    labels: np.ndarray  # 0 or 1, of the labelled rows only
    time: np.ndarray | None = None  # of the labelled rows only, counted in distinct moments; 0 is no time
    reviewed: int = 0  # the last labelled rows: a ranking picked them, so they train a model but cannot test one
    known: np.ndarray | None = None  # with a label delay: the first of those moments at which each label was known
    filed: np.ndarray | None = None  # each row's place in the extracts
    notes: Mapping[str, Note] = field(default_factory=dict)

    def note(self, column: str) -> Note:
        return self.notes.get(column) or Note(column)

    @property
    def testable(self) -> "Dataset":
        """The same rows, with the reviewed ones as new work."""
        return self._with_labels(slice(len(self.labels) - self.reviewed))

    def only(self, labelled: np.ndarray) -> "Dataset":
        ids, features = self.ids.gather(labelled), self.features.take(labelled)
        return replace(self._with_labels(labelled), ids=ids, features=features, filed=None)

    def _with_labels(self, rows: np.ndarray | slice) -> "Dataset":
        time, known = (None if each is None else each[rows] for each in (self.time, self.known))
        return replace(self, labels=self.labels[rows], time=time, known=known, reviewed=0)

    @property
    def labelled(self) -> pd.DataFrame:
        return self.features.iloc[: len(self.labels)]

    @property
    def is_learnable(self) -> bool:
        return has_both_classes(self.labels)

    @property
    def has_label_history(self) -> bool:
        return any(note.uses_labels for note in self.notes.values())

    @cached_property
    def training_set(self) -> "Dataset":
        """The labelled rows. Where they are too few to learn from, all rows, which are then ranked without labels."""
        if not self.testable.is_learnable:
            return self
        count = len(self.labels)
        filed = None if self.filed is None else self.filed[:count].argsort().argsort()
        return replace(self, ids=self.ids[:count], features=self.labelled, filed=filed)

    @cached_property
    def entities(self) -> Entities | None:
        declared = [name for name in self.features if self.note(name).is_entity]
        given = [name for name in self.features if not self.note(name).origins and self.note(name).role != "text"]
        return find_entities(self.labelled[given], self.labels, declared)

    @cached_property
    def digest(self) -> str:
        notes = [self.note(name) for name in self.features]
        state = hashlib.sha256(repr([notes, self.reviewed]).encode() + self.labels.tobytes())
        for _, column in self.features.items():
            is_number = column.dtype == np.float32
            values = column if is_number else pd.util.hash_pandas_object(column, index=False)
            state.update(np.ascontiguousarray(values.to_numpy()).data)
        for each in (self.time, self.known):
            state.update(b"" if each is None else each.tobytes())
        return state.hexdigest()


def load_dataset(
    connection: duckdb.DuckDBPyConnection,
    table: str,
    notes: Mapping[str, Note] | None = None,
    labelled_only: bool = False,
) -> Dataset:
    """A label that waits for the next fit is left out."""
    given = connection.table("training_labels").columns
    optional = [name if name in given else f"NULL AS {name}" for name in ("time", "known_at")]
    label = "if(waits, NULL, label)" if "waits" in given else "label"
    has_origin = {"source", "line"} <= set(given)
    rows = connection.sql(
        f"""SELECT entity_id::TEXT AS entity_id, position, label, only_trains, {", ".join(optional)},
                {"row_number() OVER (ORDER BY source, line, entity_id)" if has_origin else "NULL"} AS filed
            FROM (SELECT entity_id, row_number() OVER () - 1 AS position FROM {quoted(table)})
            LEFT JOIN (SELECT * REPLACE ({label} AS label) FROM training_labels) USING (entity_id)
            {"WHERE label IS NOT NULL" * labelled_only}
            ORDER BY label IS NULL, coalesce(only_trains, false), time, length(entity_id), entity_id"""
    ).pl()
    labelled = rows.drop_nulls("label")
    time = known = None
    if "time" in given:
        time = labelled["time"].rank("dense").fill_null(0).to_numpy().astype(np.int64)
    if "known_at" in given:
        moments = labelled["time"].drop_nulls().unique().sort()
        known = moments.search_sorted(labelled["known_at"].cast(moments.dtype)).to_numpy().astype(np.int64) + 1
    return Dataset(
        rows["entity_id"],
        _read_positions(connection.table(quoted(table)), rows["position"]),
        labelled["label"].to_numpy().astype(np.int8),
        time,
        int(labelled["only_trains"].sum()),
        known,
        rows["filed"].to_numpy() if has_origin else None,
        notes or {},
    )


def read_cases(
    connection: duckdb.DuckDBPyConnection, table: str, ids: pl.Series, columns: Sequence[str] | None = None
) -> pd.DataFrame:
    """The features of those cases, in that order."""
    rows = ids.to_frame("entity_id").join(
        _cases(connection, table, ids, columns).pl(), "entity_id", maintain_order="left"
    )
    return _as_features(rows.drop("entity_id"), rows.height)


def read_batches(
    connection: duckdb.DuckDBPyConnection, table: str, ids: pl.Series
) -> Iterator[tuple[pl.Series, pd.DataFrame]]:
    """Ids and features of those cases, in no order and never many at once."""
    for batch in _cases(connection, table, ids).to_arrow_reader(_MOST_COPIED) if len(ids) else ():
        rows = pl.DataFrame(batch)
        yield rows["entity_id"], _as_features(rows.drop("entity_id"), rows.height)


def _cases(
    connection: duckdb.DuckDBPyConnection, table: str, ids: pl.Series, columns: Sequence[str] | None = None
) -> duckdb.DuckDBPyRelation:
    connection.register("cases_to_read", ids.to_frame("wanted_id"))
    casts = _casts(connection.table(quoted(table)))
    chosen = ["entity_id::TEXT AS entity_id", *(casts[name] for name in (casts if columns is None else columns))]
    return connection.sql(
        f"SELECT {', '.join(chosen)} FROM {quoted(table)} WHERE entity_id::TEXT IN (FROM cases_to_read)"
    )


def _as_features(columns: Iterable[pl.Series], rows: int) -> pd.DataFrame:
    arrays: dict[str, np.ndarray | pd.Categorical] = {}
    for column in columns:
        if column.dtype == pl.Float64:
            values = column.cast(pl.Float32).to_numpy()
            arrays[column.name] = np.where(np.isfinite(values), values, np.float32("nan"))
        else:
            arrays[column.name] = as_category(column)
    # A copy joins the numbers into one block, from which small fits take their rows faster.
    return pd.DataFrame(arrays, index=pd.RangeIndex(rows), copy=rows <= _MOST_COPIED)


def as_category(column: pl.Series) -> pd.Categorical:
    levels = column.drop_nulls().unique().sort().to_list()
    codes = column.cast(pl.Enum(levels)).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    return pd.Categorical.from_codes(codes, categories=pd.Index(levels, dtype=object))


def _casts(relation: duckdb.DuckDBPyRelation) -> dict[str, str]:
    return {
        name: f"{quoted(name)}::{'DOUBLE' if dtype.id.removeprefix('u') in _NUMERIC else 'TEXT'} AS {quoted(name)}"
        for name, dtype in zip(relation.columns, relation.types, strict=True)
        if name != "entity_id"
    }


def _read_positions(relation: duckdb.DuckDBPyRelation, positions: pl.Series) -> pd.DataFrame:
    """A few columns at a time, so that the peak is little more than the result."""
    casts, step = list(_casts(relation).values()), _CELLS_AT_ONCE // (len(relation) + 1) + 1
    parts = (relation.select(", ".join(casts[start : start + step])).pl() for start in range(0, len(casts), step))
    return _as_features((column.gather(positions) for part in parts for column in part), len(positions))
