"""Feature frames as matrices. Levels, medians and scales are learned in `fit`, from training rows."""

from typing import Self

import numpy as np
import pandas as pd

_MOST_LEVELS, _MOST_CODES, _FEWEST_ROWS_OF_A_LEVEL, _CLIP = 30, 2_000, 5, 5.0
_NO_CODE = -2  # -1 is the code of an empty cell


def is_category(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


class Encoder:
    """One column for each number and each common level. With `scale`: no gaps, tamed tails, unit variance."""

    def __init__(self, scale: bool = False) -> None:
        self.scale = scale

    def fit(self, features: pd.DataFrame) -> Self:
        self.levels = {str(name): _common_levels(c.array) for name, c in features.items() if is_category(c)}
        self.numbers = [name for name in features.columns if name not in self.levels]
        if self.scale:
            numbers = self._numbers(features, np.float64)
            gaps = np.isnan(numbers)
            self.gappy = gaps.mean(axis=0) > 0.01
            self.median = _medians(numbers)
            filled = np.where(gaps, self.median, numbers)
            # A long tail is read on a log scale, which starts at the column's small values.
            centred = filled - filled.mean(axis=0)
            self.long_tailed = (centred**2 * centred).mean(axis=0) > 2 * centred.std(axis=0) ** 3
            self.unit = np.array([np.quantile(np.abs(c[c != 0]), 0.25) for c in filled.T[self.long_tailed]])
            tamed = self._tamed(filled)
            self.mean, spread = tamed.mean(axis=0), tamed.std(axis=0)
            self.spread = np.where(spread > 1e-9, spread, np.inf)
        return self

    def transform(self, features: pd.DataFrame) -> np.ndarray:
        parts = [self._numbers(features, np.float32)]
        if self.scale:
            gaps = np.isnan(parts[0])
            scaled = (self._tamed(np.where(gaps, self.median, parts[0])) - self.mean) / self.spread
            parts = [scaled.clip(-_CLIP, _CLIP), gaps[:, self.gappy]]
        for name, levels in self.levels.items():
            column = features[name].array
            known = column.categories
            wanted = [known.get_loc(level) if level in known else _NO_CODE for level in levels]
            parts.append(column.codes[:, None] == np.array(wanted, column.codes.dtype))
        matrix = np.hstack(parts, dtype=np.float32, casting="unsafe")
        # Categories that were empty in training leave no column, and no estimator accepts that.
        return matrix if matrix.shape[1] else np.zeros((len(matrix), 1), np.float32)

    def fit_transform(self, features: pd.DataFrame) -> np.ndarray:
        return self.fit(features).transform(features)

    def origins(self) -> list[str]:
        """The feature behind each column of the matrix."""
        gaps = np.array(self.numbers)[self.gappy].tolist() if self.scale else []
        return self.numbers + gaps + [name for name, levels in self.levels.items() for _ in levels]

    @property
    def types(self) -> list[str] | None:
        """Of the matrix's columns, as XGBoost names them, unless all are numbers."""
        return None

    def by_feature(self, parts: np.ndarray, features: pd.Index) -> pd.DataFrame:
        """From a value for each column of the matrix, their sums for each feature."""
        belongs = np.array(self.origins(), object)[:, None] == features.to_numpy()
        return pd.DataFrame(parts[:, : len(belongs)] @ belongs.astype(np.float32), columns=features)

    def _numbers(self, features: pd.DataFrame, dtype: type) -> np.ndarray:
        return features.take([features.columns.get_loc(name) for name in self.numbers], axis=1).to_numpy(dtype)

    def _tamed(self, numbers: np.ndarray) -> np.ndarray:
        """In place."""
        numbers[:, self.long_tailed] = np.arcsinh(numbers[:, self.long_tailed] / self.unit)
        return numbers


class CodeEncoder(Encoder):
    """One column for each feature. A category's holds the number of its level, for trees that split on sets of them."""

    def fit(self, features: pd.DataFrame) -> Self:
        self.levels = {str(n): _common_levels(c.array, _MOST_CODES) for n, c in features.items() if is_category(c)}
        self.numbers = [name for name in features.columns if name not in self.levels]
        return self

    def transform(self, features: pd.DataFrame) -> np.ndarray:
        columns = [(features[name].array, pd.Index(levels, dtype=object)) for name, levels in self.levels.items()]
        codes = [np.r_[levels.get_indexer(column.categories), -1][column.codes] for column, levels in columns]
        known = [np.where(each < 0, np.nan, each).astype(np.float32) for each in codes]
        return np.column_stack([self._numbers(features, np.float32), *known])

    def origins(self) -> list[str]:
        return [*self.numbers, *self.levels]

    @property
    def types(self) -> list[str]:
        return ["q"] * len(self.numbers) + ["c"] * len(self.levels)


def has_many_levels(features: pd.DataFrame) -> bool:
    """Whether some category has far more common levels than `Encoder` makes columns for."""
    return any(
        len(_common_levels(c.array, _MOST_CODES)) > 2 * _MOST_LEVELS for _, c in features.items() if is_category(c)
    )


def rank_correlations(features: pd.DataFrame) -> pd.DataFrame:
    """Between the numbers, each pair over the rows that have both; 0 where one is constant. `corr` is far slower."""
    ranks = features.select_dtypes("number").rank(pct=True)
    known, values = ranks.notna().to_numpy(float), (ranks - 0.5).fillna(0).to_numpy(float)
    counts, sums = (known.T @ known).clip(min=1), values.T @ known
    spreads = ((values**2).T @ known - sums**2 / counts).round(9).clip(min=0)
    scales = np.sqrt(spreads * spreads.T)
    alike = (values.T @ values - sums * sums.T / counts) / np.where(scales > 0, scales, np.inf)
    return pd.DataFrame(alike.round(9), ranks.columns, ranks.columns)


def _medians(numbers: np.ndarray) -> np.ndarray:
    """Of each column without its gaps, or 0 if nothing else is left. `np.nanmedian` is far slower."""
    ordered, known, columns = np.sort(numbers, axis=0), (~np.isnan(numbers)).sum(axis=0), np.arange(numbers.shape[1])
    return np.nan_to_num((ordered[(known - 1) // 2, columns] + ordered[known // 2, columns]) / 2)


def _common_levels(column: pd.Categorical, most: int = _MOST_LEVELS) -> list[str]:
    counts = np.bincount(column.codes[column.codes >= 0], minlength=len(column.categories))
    commonest = np.argsort(-counts, kind="stable")[:most]
    fewest = max(min(_FEWEST_ROWS_OF_A_LEVEL, counts.max(initial=0)), 1)
    return column.categories.to_numpy()[commonest[counts[commonest] >= fewest]].tolist()
