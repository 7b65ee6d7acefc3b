"""Ranking without labels."""

from typing import Self

import numpy as np
import pandas as pd

from fraud_assets.scoring.encoding import is_category


class Outlierness:
    """Adds up how rare each of a row's values is, so that every part of the score names a column."""

    def fit(self, features: pd.DataFrame, labels: object = None) -> Self:
        self.rows = len(features)
        self.shares = {name: c.value_counts(normalize=True) for name, c in features.items() if is_category(c)}
        self.sorted = {name: np.sort(c.dropna().to_numpy()) for name, c in features.items() if not is_category(c)}
        return self

    def effects(self, features: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({name: self._surprise(column) ** 2 for name, column in features.items()})

    def score(self, features: pd.DataFrame) -> np.ndarray:
        return np.asarray(self.effects(features).sum(axis=1))

    def _surprise(self, column: pd.Series) -> np.ndarray:
        if is_category(column):
            shares = self.shares[column.name]
            share = column.astype(object).map(shares.to_dict()).astype(float).clip(lower=1 / self.rows)
            return np.nan_to_num(np.log(shares.max() / share.to_numpy()))
        seen, values = self.sorted[column.name], column.to_numpy()
        if not len(seen):
            return np.zeros(len(values))
        below, above = np.searchsorted(seen, values, "right"), len(seen) - np.searchsorted(seen, values)
        tail = np.minimum(2 * np.minimum(below, above).clip(min=1) / len(seen), 1)
        return np.where(np.isnan(values), 0, -np.log(tail))
