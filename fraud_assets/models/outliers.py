"""Ranking without labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fraud_assets.models.encoding import is_category, rank_correlations
from fraud_assets.quality.samples import sample_rows

_MOST_ROWS, _CORRELATION_ROWS, _FEWEST_IN_A_TAIL = 200_000, 5_000, 10
_ORDINARY = 1.0  # surprise that a third of all values exceed, and that counts for nothing
_ORDINARY_LEAP, _LEAP_WEIGHT = 1.5, 6.0
_SHAPES = np.linspace(0.01, 1, 100)


class Outlierness:
    """Adds up how surprising each of a row's values is, so that every part of the score names a column.

    Surprise is minus the log of the chance of so extreme a value. Its cube lets one gross value outweigh many
    mild ones, and columns that move together share one count.
    """

    def fit(self, features: pd.DataFrame, labels: object = None) -> Self:
        self.columns = {name: (_Levels if is_category(c) else _Numbers)(c) for name, c in features.items()}
        some = features.take(sample_rows(len(features), _CORRELATION_ROWS))
        alike = rank_correlations(some).reindex(index=some.columns, columns=some.columns)
        self.overlap = np.maximum(alike.fillna(0).to_numpy() ** 2, np.eye(some.shape[1]))
        return self

    def effects(self, features: pd.DataFrame) -> pd.DataFrame:
        surprise = np.column_stack([column.surprise(features[name]) for name, column in self.columns.items()])
        own = (surprise - _ORDINARY).clip(min=0) ** 3
        return pd.DataFrame(own * own / (own @ self.overlap + 1e-12), columns=list(self.columns))

    def score(self, features: pd.DataFrame) -> np.ndarray:
        return np.asarray(self.effects(features).sum(axis=1))


class _Levels:
    def __init__(self, column: pd.Series) -> None:
        counts = column.value_counts()
        counts = counts[counts > 0].set_axis(counts.index[counts > 0].astype(object))
        # The chance of a level at least this rare: where most levels are rare, none is surprising.
        ascending = np.sort(counts.to_numpy())
        as_rare = np.cumsum(ascending)[np.searchsorted(ascending, counts, "right") - 1]
        self.known = pd.Series(np.log(counts.sum() / as_rare), counts.index)
        self.unseen = np.log(len(column) / max((counts == 1).sum(), 1))

    def surprise(self, column: pd.Series) -> np.ndarray:
        by_code = self.known.reindex(column.cat.categories).fillna(self.unseen).to_numpy(float)
        return np.asarray(np.r_[by_code, 0][column.cat.codes])


class _Numbers:
    def __init__(self, column: pd.Series) -> None:
        values = column.dropna().to_numpy(float)
        values = values[sample_rows(len(values), _MOST_ROWS)]
        self.median = float(np.median(values)) if len(values) else 0.0
        self.tails = {sign: _Tail.of(sign * (values - self.median)) for sign in (1, -1)}

    def surprise(self, column: pd.Series) -> np.ndarray:
        offsets, result = column.to_numpy(float) - self.median, np.zeros(len(column))
        for sign, tail in self.tails.items():
            rows = sign * offsets > 0
            result[rows] = tail.surprise(sign * offsets[rows])
        return result


@dataclass(frozen=True)
class _Tail:
    """One side of the median: counted up to its `edge`, and a Pareto curve beyond, where counts run out."""

    distances: np.ndarray
    rows: int
    edge: float
    shape: float
    scale: float

    @classmethod
    def of(cls, offsets: np.ndarray) -> "_Tail":
        distances = np.sort(offsets[offsets > 0])
        basis = distances if len(distances) >= _FEWEST_IN_A_TAIL else np.abs(offsets[offsets != 0])
        if not len(basis):
            return cls(distances, len(offsets), np.inf, 1, 1)
        # Fitted to two inner quantiles, so that the outliers themselves cannot stretch it.
        middle, edge = np.quantile(basis, [0.5, 0.9 if len(basis) >= 30 else 0.75], method="lower")
        rarity = 10 if len(basis) >= 30 else 4
        shape = float(np.interp(edge / middle, (rarity**_SHAPES - 1) / (2**_SHAPES - 1), _SHAPES))
        return cls(distances, len(offsets), edge, shape, edge * shape / (1 - rarity**-shape))

    def surprise(self, distances: np.ndarray) -> np.ndarray:
        beyond = np.log1p(self.shape * (distances - self.edge).clip(min=0) / self.scale) / self.shape
        fitted = self._counted(distances.clip(max=self.edge)) + beyond
        # The curve is a guess, so it counts in part where many rows are in fact that far out.
        return np.minimum(fitted, (fitted + 2 * self._counted(distances)) / 3) + _LEAP_WEIGHT * self._leaps(distances)

    def _counted(self, distances: np.ndarray) -> np.ndarray:
        as_far = len(self.distances) - np.searchsorted(self.distances, distances)
        return np.asarray(np.log(max(self.rows, 1) / (2 * as_far.clip(min=1))).clip(min=0))

    def _leaps(self, distances: np.ndarray) -> np.ndarray:
        """The empty stretches on the way out. In a long tail they are all that marks a gross value."""
        if np.isinf(self.edge):
            return np.zeros(len(distances))
        steps = np.r_[self.edge, self.distances[self.distances > self.edge]]
        leaps = np.r_[0, np.log(steps[1:] / steps[:-1] / _ORDINARY_LEAP).clip(min=0).cumsum()]
        return np.interp(distances, steps, leaps)
