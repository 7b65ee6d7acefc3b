"""Boosted trees that tell planted from real, and the folds that keep a person from their own model."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import xgboost

_BINS = 40
# One thread, so that the result is the same on every machine.
_BOOSTING = {"objective": "binary:logistic", "subsample": 0.8, "max_bin": _BINS, "base_score": 0.5, "nthread": 1}


def tell_apart(
    real: np.ndarray, planted: np.ndarray, weights: np.ndarray, trees: int, **settings: Any
) -> "xgboost.Booster":
    """Its margin is the log-odds of a planted row, were both kinds equally common. `weights` are the planted's."""
    import xgboost

    labels = np.repeat([0, 1], [len(real), len(planted)])
    traits = np.vstack([real, planted])
    # Finding the bins' edges among all rows would take longer than growing the trees.
    edges = xgboost.QuantileDMatrix(traits[:: 1 + len(traits) // 4000], max_bin=_BINS, nthread=1)
    balanced = np.concatenate([np.ones(len(real)), weights * len(real) / weights.sum()])
    rows = xgboost.QuantileDMatrix(traits, labels, weight=balanced, max_bin=_BINS, nthread=1, ref=edges)
    return xgboost.train(_BOOSTING | settings, rows, trees)


def folds(people: int, count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(people) % count
