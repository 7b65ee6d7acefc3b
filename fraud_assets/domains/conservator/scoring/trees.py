"""Boosted trees that tell planted from real, set up the same way wherever the ranking uses them."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import xgboost

_BINS = 40
# One thread, so that the result is the same on every machine.
_BOOSTING = {"objective": "binary:logistic", "subsample": 0.8, "max_bin": _BINS, "base_score": 0.5, "nthread": 1}


def tell_apart(real: np.ndarray, planted: np.ndarray, trees: int, **settings: Any) -> "xgboost.Booster":
    """Its margin is the log-odds of a planted row, were both kinds equally common."""
    import xgboost

    labels = np.repeat([0, 1], [len(real), len(planted)])
    rows = xgboost.QuantileDMatrix(np.vstack([real, planted]), labels, max_bin=_BINS, nthread=1)
    return xgboost.train(_BOOSTING | settings | {"scale_pos_weight": len(real) / max(len(planted), 1)}, rows, trees)


def folds(people: int, count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(people) % count
