"""The baseline that `selected` has to beat."""

from typing import Self

import numpy as np
import pandas as pd

from fraud_assets.models.encoding import is_category
from fraud_assets.models.metrics import Curve

_PRIOR_ROWS = 20  # a level's rate starts from the base rate, as if seen in so many rows


class BestSingleFeature:
    """The one column, in either direction, with the best average precision on the training rows."""

    def fit(self, features: pd.DataFrame, labels: np.ndarray) -> Self:
        readers, strengths = {}, {}
        for name, column in features.items():
            reader = readers[name] = _Rates(column, labels) if is_category(column) else _Numbers(column)
            # Many rare levels would otherwise win by remembering their own labels.
            if isinstance(reader, _Numbers) or len(reader.rates) <= len(labels) / _PRIOR_ROWS:
                curve = Curve.of(labels, reader.values(column))
                strengths[name, 1], strengths[name, -1] = (
                    curve.average_precision(),
                    curve.reversed().average_precision(),
                )
        self.column, self.sign = max(strengths, key=lambda pair: strengths[pair], default=(features.columns[0], 1))
        self.reader = readers[self.column]
        self.seen = np.sort(self.reader.values(features[self.column]))
        return self

    def score(self, features: pd.DataFrame) -> np.ndarray:
        """As a rank among the training rows, so that folds which chose different columns can be pooled."""
        return self.sign * np.searchsorted(self.seen, self.reader.values(features[self.column])) / len(self.seen)


class _Rates:
    """A level stands for its share of positives."""

    def __init__(self, column: pd.Series, labels: np.ndarray) -> None:
        levels, codes, self.base_rate = column.array.categories, column.array.codes, labels.mean()
        rows, positives = (np.bincount(codes.astype(int) + 1, each, len(levels) + 1)[1:] for each in (None, labels))
        self.levels = levels[rows > 0]
        self.rates = ((positives + _PRIOR_ROWS * self.base_rate) / (rows + _PRIOR_ROWS))[rows > 0]

    def values(self, column: pd.Series) -> np.ndarray:
        """An unknown level and an empty cell are -1, which finds the base rate at the end."""
        places = np.r_[self.levels.get_indexer(column.array.categories), -1]
        return np.r_[self.rates, self.base_rate][places[column.array.codes]]


class _Numbers:
    """A gap stands for the median."""

    def __init__(self, column: pd.Series) -> None:
        values = column.to_numpy()
        known = values[~np.isnan(values)]
        self.median = np.median(known) if len(known) else 0

    def values(self, column: pd.Series) -> np.ndarray:
        values = column.to_numpy()
        return np.where(np.isnan(values), self.median, values)
