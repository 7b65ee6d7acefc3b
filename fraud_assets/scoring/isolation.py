"""Isolation Forest, with the very scores of scikit-learn's.

That one spends most of a fit on cloning an estimator and making three random generators for each tree. A study
grows thousands of trees, so this one grows the same trees with one of each.
"""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.tree import ExtraTreeRegressor
from sklearn.utils.random import sample_without_replacement

from fraud_assets.scoring.encoding import Encoder
from fraud_assets.scoring.trials import SEED

_ROWS_A_TREE, _SEEDS = 256, np.iinfo(np.int32).max


class Isolation:
    """Never looks at the labels."""

    def __init__(self, trees: int = 200) -> None:
        self.count, self.encoder = trees, Encoder(scale=True)

    def fit(self, features: pd.DataFrame, labels: np.ndarray) -> Self:
        matrix, random = self.encoder.fit_transform(features), np.random.RandomState(SEED)
        size = min(_ROWS_A_TREE, len(matrix))
        grower = ExtraTreeRegressor(max_features=1, max_depth=int(np.ceil(np.log2(size))), random_state=random)
        further = _further_splits(np.arange(size + 1))
        self.trees, self.usual_depth = [], further[size]
        targets = np.random.default_rng(0).random(size)  # any will do, so long as no node ever looks pure
        for seed in random.randint(_SEEDS, size=self.count):
            random.seed(seed)
            sample_without_replacement(matrix.shape[1], matrix.shape[1], random_state=random)  # keeps the draws in step
            rows = np.sort(sample_without_replacement(len(matrix), size, random_state=random))
            random.seed(seed)
            random.seed(random.randint(_SEEDS))
            tree = grower.fit(matrix[rows], targets, check_input=False).tree_
            self.trees.append((tree, tree.compute_node_depths() + further[tree.n_node_samples] - 1.0))
        return self

    def score(self, features: pd.DataFrame) -> np.ndarray:
        matrix = np.ascontiguousarray(self.encoder.transform(features))
        depth = sum(depths[tree.apply(matrix)] for tree, depths in self.trees)
        return np.asarray(2 ** -(depth / (self.count * self.usual_depth)))


def _further_splits(rows: np.ndarray) -> np.ndarray:
    """How many it would take on average to isolate one of so many rows."""
    many = rows.clip(min=2)
    return np.where(rows > 2, 2.0 * (np.log(many - 1.0) + np.euler_gamma) - 2.0 * (many - 1.0) / many, rows == 2)
