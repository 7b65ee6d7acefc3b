"""What other tools make of the own-data sets. They need the extra `benchmarks`."""

import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd

from benchmarks.own_sets import OwnSet

_THREADS = int(os.environ.get("OMP_NUM_THREADS", -1))
_EMPTY = ["?", "???", "MISSINGVALUE", "MISSEDDATA", "NA"]
# What a person has to tell Featuretools, and fraud-assets finds by itself.
_ENTITIES = {
    "cards": ("CUSTOMER_ID", "TERMINAL_ID"),
    "sales": ("ID", "Prod"),
    "reviews": ("hotel",),
    "insurance": ("IncidentAddress",),
}


@dataclass(frozen=True)
class Blind:
    """One set as a person would hand it to a peer: one table, joined by hand where that is one to one."""

    own: OwnSet
    rows: pd.DataFrame  # by id
    labels: pd.Series  # of the training rows
    children: list[pd.DataFrame]

    @classmethod
    def read(cls, own: OwnSet, folder: Path) -> "Blind":
        tables = [
            pd.read_csv(p, dtype={own.id: str, own.label: str}, na_values=_EMPTY, low_memory=False)
            for p in sorted(folder.iterdir())
        ]
        tables = [
            t.pivot(index=own.id, columns="VehicleAttribute", values="VehicleAttributeDetails").reset_index()
            if "VehicleAttribute" in t
            else t
            for t in tables
        ]
        is_flat = [own.id in table and table[own.id].is_unique for table in tables]
        rows = pd.concat([t.set_index(own.id) for t, flat in zip(tables, is_flat, strict=True) if flat], axis=1)
        for name in rows.filter(regex="(?i)date"):
            rows[name] = pd.to_datetime(rows[name], dayfirst=own.name == "insurance")
        labels = rows.pop(own.label).map({own.fraud: 1, own.honest: 0}).dropna().astype(int)
        rows = rows.astype(dict.fromkeys(_ENTITIES.get(own.name, ()), "category"))
        return cls(own, rows, labels, [table for table, flat in zip(tables, is_flat, strict=True) if not flat])


def _matrix(rows: pd.DataFrame) -> pd.DataFrame:
    """Text as categories, and of a date what recurs."""
    columns: list[Any] = []
    for _, column in rows.items():
        if pd.api.types.is_datetime64_any_dtype(column):
            columns += [column.dt.dayofweek, column.dt.hour]
        else:
            columns.append(column.astype(float if pd.api.types.is_numeric_dtype(column) else "category"))
    return pd.DataFrame({f"x{place}": column for place, column in enumerate(columns)}, rows.index)


def _boosted(rows: pd.DataFrame, labels: pd.Series, wanted: list[str]) -> np.ndarray:
    matrix = _matrix(rows)
    model = lightgbm.LGBMClassifier(n_estimators=300, learning_rate=0.03, random_state=0, verbose=-1, n_jobs=_THREADS)
    return model.fit(matrix.loc[labels.index], labels).predict_proba(matrix.loc[wanted])[:, 1]


def plain_lightgbm(blind: Blind, wanted: list[str], seconds: float) -> np.ndarray | None:
    return _boosted(blind.rows, blind.labels, wanted) if blind.rows.shape[1] else None


def flaml(blind: Blind, wanted: list[str], seconds: float) -> np.ndarray | None:
    from flaml import AutoML

    if not blind.rows.shape[1]:
        return None
    matrix, search = _matrix(blind.rows), AutoML(metric="ap", seed=0, verbose=0, n_jobs=_THREADS)
    labels = (
        blind.labels.loc[blind.rows.loc[blind.labels.index, blind.own.time].sort_values().index]
        if blind.own.time
        else blind.labels
    )
    split = "time" if blind.own.time else "auto"
    search.fit(matrix.loc[labels.index], labels, task="classification", time_budget=seconds, split_type=split)
    return search.predict_proba(matrix.loc[wanted])[:, 1]


def featuretools(blind: Blind, wanted: list[str], seconds: float) -> np.ndarray:
    """Deep feature synthesis, then LightGBM. With a time it uses running totals, which see no later row."""
    with warnings.catch_warnings(action="ignore"), pd.option_context("future.infer_string", False):
        return _boosted(_synthesised(blind), blind.labels, wanted)


def _synthesised(blind: Blind) -> pd.DataFrame:
    import featuretools as ft

    _keep_woodwork_accessors()
    own, tables = blind.own, ft.EntitySet()

    def add(name: str, rows: pd.DataFrame, index: str, time: str | None = None) -> None:
        rows = rows.astype(dict.fromkeys(rows.select_dtypes(["category", "string"]), object))
        types = dict.fromkeys(_ENTITIES.get(own.name, ()), "Categorical") | {"review": "NaturalLanguage"}
        types = {column: kind for column, kind in types.items() if column in rows}
        tables.add_dataframe(rows, name, index, logical_types=types, time_index=time)

    add("cases", blind.rows.reset_index(), own.id, own.time)
    for entity in _ENTITIES.get(own.name, ()):
        tables.normalize_dataframe("cases", entity, entity)
    if blind.children:
        patients, claims = blind.children
        add("claims", claims, "ClaimID")
        add("patients", patients, "BeneID")
        tables.add_relationships([("cases", own.id, "claims", own.id), ("patients", "BeneID", "claims", "BeneID")])
    running = {
        "agg_primitives": [],
        "groupby_trans_primitives": ["cum_count", "cum_mean", "cum_max", "time_since_previous"],
    }
    settings = running if own.time else {"agg_primitives": ["count", "sum", "mean", "std", "min", "max", "num_unique"]}
    rows, _ = ft.dfs(entityset=tables, target_dataframe_name="cases", max_depth=1 if own.time else 2, **settings)
    return rows.set_axis(rows.index.astype(str))


def _keep_woodwork_accessors() -> None:
    """Featuretools keeps its schema on `frame.ww`, which pandas 3 makes anew on each use."""
    from woodwork.column_accessor import WoodworkColumnAccessor
    from woodwork.table_accessor import WoodworkTableAccessor

    class Kept:
        def __init__(self, accessor: type) -> None:
            self.accessor = accessor

        def __get__(self, instance: object, owner: type) -> object:
            if instance is None:
                return self.accessor
            object.__setattr__(instance, "ww", made := self.accessor(instance))
            return made

    pd.DataFrame.ww, pd.Series.ww = Kept(WoodworkTableAccessor), Kept(WoodworkColumnAccessor)


PEERS = {"Plain LightGBM": plain_lightgbm, "FLAML": flaml, "Featuretools": featuretools}
