"""Feature frames as matrices. Levels, medians and scales are learned in `fit`, from training rows."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

_MOST_LEVELS, _FEWEST_ROWS_OF_A_LEVEL, _CLIP = 30, 5, 5.0


def is_category(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


class Encoder(TransformerMixin, BaseEstimator):
    """One column for each number and each common level. With `scale`: no gaps, tamed tails, unit variance."""

    def __init__(self, scale: bool = False) -> None:
        self.scale = scale

    def fit(self, features: pd.DataFrame, labels: object = None) -> Self:
        self.levels_ = {name: _common_levels(column) for name, column in features.items() if is_category(column)}
        self.numbers_ = [name for name in features.columns if name not in self.levels_]
        if self.scale:
            numbers = features[self.numbers_].to_numpy(np.float64)
            gaps = np.isnan(numbers)
            self.gappy_ = gaps.mean(axis=0) > 0.01
            self.median_ = np.nanmedian(np.where(gaps.all(axis=0), 0, numbers), axis=0)
            filled = np.where(gaps, self.median_, numbers)
            # A long tail is read on a log scale, which starts at the column's small values.
            centred = filled - filled.mean(axis=0)
            self.long_tailed_ = (centred**3).mean(axis=0) > 2 * centred.std(axis=0) ** 3
            self.unit_ = np.array([np.quantile(np.abs(c[c != 0]), 0.25) if c.any() else 1 for c in filled.T])
            tamed = self._tame(filled)
            self.mean_, spread = tamed.mean(axis=0), tamed.std(axis=0)
            self.spread_ = np.where(spread > 1e-9, spread, np.inf)
        return self

    def transform(self, features: pd.DataFrame) -> np.ndarray:
        parts = [features[self.numbers_].to_numpy(np.float32)]
        if self.scale:
            gaps = np.isnan(parts[0])
            scaled = (self._tame(np.where(gaps, self.median_, parts[0])) - self.mean_) / self.spread_
            parts = [scaled.clip(-_CLIP, _CLIP), gaps[:, self.gappy_]]
        for name, levels in self.levels_.items():
            column = features[name].array
            wanted = column.categories.get_indexer(levels)
            parts.append(column.codes[:, None] == np.where(wanted < 0, -2, wanted))
        return np.hstack(parts, dtype=np.float32, casting="unsafe")

    def origins(self) -> list[str]:
        """The feature behind each column of the matrix."""
        gaps = np.array(self.numbers_)[self.gappy_].tolist() if self.scale else []
        return self.numbers_ + gaps + [name for name, levels in self.levels_.items() for _ in levels]

    def _tame(self, numbers: np.ndarray) -> np.ndarray:
        return np.where(self.long_tailed_, np.arcsinh(numbers / self.unit_), numbers)


def _common_levels(column: pd.Series) -> list[str]:
    counts = column.value_counts(sort=False).sort_values(ascending=False, kind="stable")
    return counts.index[counts >= max(min(_FEWEST_ROWS_OF_A_LEVEL, counts.max()), 1)][:_MOST_LEVELS].tolist()
