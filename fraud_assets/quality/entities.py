"""Finds the column whose rows share their label, as one customer's do. A model would recognise them, not judge them."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

# The fewest values, and the largest share of the rows that one may have.
_DECLARED, _UNDECLARED = (20, 0.2), (50, 0.05)
_LEAST_AGREEMENT, _STANDARD_ERRORS = 0.1, 4


@dataclass(frozen=True)
class Entities:
    column: str
    groups: np.ndarray  # each row's entity; a row without one is its own
    design_effect: float  # how many rows carry the evidence of one independent row


def find_entities(features: pd.DataFrame, labels: np.ndarray, declared: Collection[str] = ()) -> Entities | None:
    """The column in which labels agree most, if they agree beyond chance in any."""
    agreement = {
        str(name): _agreement(column, labels, *(_DECLARED if name in declared else _UNDECLARED))
        for name, column in features.items()
    }
    name = max(agreement, key=lambda each: agreement[each], default=None)
    if name is None or agreement[name] < _LEAST_AGREEMENT:
        return None
    codes = pd.factorize(features[name])[0]
    groups = np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)
    residuals = labels - labels.mean()
    return Entities(name, groups, max(float((np.bincount(groups, residuals) ** 2).sum() / (residuals**2).sum()), 1))


def _agreement(column: pd.Series, labels: np.ndarray, fewest: int, largest: float) -> float:
    """The correlation between labels of rows with one value. For a number, less that between neighbouring values,
    which any honest measure has.
    """
    codes = pd.factorize(column, sort=True)[0]
    sizes = np.bincount(codes[codes >= 0])
    if len(sizes) < fewest or sizes.max() > largest * len(codes):
        return 0
    # Shuffled first, so that the order of the file makes no pairs.
    rows = np.random.default_rng(0).permutation(np.flatnonzero(codes >= 0))
    rows = rows[np.argsort(codes[rows], kind="stable")]
    first, second, is_same = labels[rows[:-1]], labels[rows[1:]], np.diff(codes[rows]) == 0
    # A few frauds that meet by chance make a large correlation.
    if 4 * is_same.sum() < len(codes) or (first & second)[is_same].sum() < 10:
        return 0
    excess, variance = _correlation(first[is_same], second[is_same]), 1 / is_same.sum()
    if pd.api.types.is_numeric_dtype(column):
        excess -= max(_correlation(first[~is_same], second[~is_same]), 0)
        variance += 1 / (~is_same).sum()
    return excess if excess > _STANDARD_ERRORS * np.sqrt(variance) else 0


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else 0
