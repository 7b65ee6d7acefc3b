"""A candidate for categories with many levels, such as products or places, which it reads by their share of fraud."""

from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logit
from sklearn.ensemble import ExtraTreesClassifier

from fraud_assets.models.blend import Blend
from fraud_assets.models.candidates import Candidate
from fraud_assets.models.encoding import is_category
from fraud_assets.models.trials import SEED
from fraud_assets.models.wording import Departure

_TREES, _FOLDS, _PRIOR_ROWS, _QUANTILES, _MANY_LEVELS, _LEAST = 50, 5, 5, 512, 30, 2e-3


class Forest:
    """Extremely randomised trees. A training row's shares come from the other folds, so none holds its own label."""

    def fit(self, features: pd.DataFrame, labels: np.ndarray) -> Self:
        self.rate, self.tallies, self.quantiles = float(labels.mean()), {}, {}
        for name, column in features.items():
            if is_category(column):
                self.tallies[name] = _tally(column, labels)
            else:
                known = np.sort(column.to_numpy())[: column.count()]
                self.quantiles[name] = np.quantile(known, np.linspace(0, 1, _QUANTILES)) if len(known) else known
        matrix, folds = self._matrix(features), np.random.default_rng(SEED).permutation(len(labels)) % _FOLDS
        for name in self.tallies:
            cells, size = (
                _FOLDS * (features[name].array.codes.astype(int) + 1) + folds,
                _FOLDS * (len(features[name].cat.categories) + 1),
            )
            by_fold = (np.bincount(cells, each, size).reshape(-1, _FOLDS) for each in (None, labels))
            rows, frauds = ((each.sum(axis=1, keepdims=True) - each).ravel()[cells] for each in by_fold)
            matrix[:, features.columns.get_loc(name)] = (frauds + _PRIOR_ROWS * self.rate) / (rows + _PRIOR_ROWS)
        self.model = ExtraTreesClassifier(_TREES, min_samples_leaf=4, max_features=0.3, random_state=SEED)
        self.model.fit(matrix, labels)
        return self

    def _shares(self, column: pd.Series, tally: pd.DataFrame) -> np.ndarray:
        shares = (tally["frauds"].to_numpy() + _PRIOR_ROWS * self.rate) / (tally["rows"].to_numpy() + _PRIOR_ROWS)
        places = tally.index.get_indexer(pd.Index([*column.array.categories, ""], dtype=object))
        return np.asarray(np.r_[shares, self.rate][places][column.array.codes])

    def _matrix(self, features: pd.DataFrame) -> np.ndarray:
        """Numbers as ranks, since the trees draw their cuts evenly between the least and the largest."""
        matrix = np.empty(features.shape, np.float32, order="F")
        for place, (name, column) in enumerate(features.items()):
            if name in self.tallies:
                matrix[:, place] = self._shares(column, self.tallies[name])
            else:
                values = column.to_numpy()
                matrix[:, place] = np.where(
                    np.isnan(values), -_QUANTILES / 10, self.quantiles[name].searchsorted(values)
                )
        return matrix

    def score(self, features: pd.DataFrame) -> np.ndarray:
        return np.asarray(logit(self.model.predict_proba(self._matrix(features))[:, 1].clip(_LEAST, 1 - _LEAST)))

    def effects(self, features: pd.DataFrame) -> pd.DataFrame:
        """What each split on a row's paths adds, scaled to log-odds."""
        matrix, parts = self._matrix(features), np.zeros(features.shape)
        for estimator in self.model.estimators_:
            tree = estimator.tree_
            inner, share = np.flatnonzero(tree.children_left >= 0), tree.value[:, 0, 1]
            parents, children = np.r_[inner, inner], np.r_[tree.children_left[inner], tree.children_right[inner]]
            steps = (share[children] - share[parents], (children, tree.feature[parents]))
            parts += (
                estimator.decision_path(matrix) @ sparse.csr_array(steps, (tree.node_count, matrix.shape[1]))
            ).toarray()
        middle = (self.rate + parts.sum(axis=1) / _TREES / 2).clip(_LEAST, 1 - _LEAST)
        return pd.DataFrame(parts / _TREES / (middle * (1 - middle))[:, None], columns=features.columns)


def _tally(column: pd.Series, labels: np.ndarray) -> pd.DataFrame:
    """By level. An empty cell is the level ""."""
    codes, levels = column.cat.codes.to_numpy().astype(int) + 1, ["", *column.cat.categories]
    counts = {"rows": np.bincount(codes, minlength=len(levels)), "frauds": np.bincount(codes, labels, len(levels))}
    tally = pd.DataFrame(counts, pd.Index(levels, dtype=object))[counts["rows"] > 0]
    return tally if tally.index.is_unique else tally.groupby(level=0).sum()


FOREST = Candidate(
    "forest",
    "Extremely randomised trees, which read each category by its share of fraud in the training rows.",
    Forest,
    most_rows=60_000,
    most_negatives=20_000,
)


def level_reasons(blend: Blend, rows: pd.DataFrame) -> list[Departure]:
    """Among many levels, a level's record says more than its name."""
    if FOREST.name not in blend.members:
        return []
    model = blend.members[FOREST.name]
    assert isinstance(model.estimator, Forest)
    tallies = {name: tally for name, tally in model.estimator.tallies.items() if len(tally) > _MANY_LEVELS}
    if not tallies:
        return []
    lifts, reasons = model.estimator.effects(rows[model.columns]) * blend.weights[FOREST.name], []
    for name, tally in tallies.items():
        records = tally.reindex(rows[name].astype(object), fill_value=0).itertuples()
        for row, (lift, (level, count, frauds)) in enumerate(zip(lifts[name], records, strict=True)):
            if lift > 0 and frauds:
                told = f"is “{level}”, which had fraud in {frauds:,.0f} of {count:,} cases that the model learned from"
                reasons.append((row, name, lift, f"{str(name).replace('_', ' ')} {told}"))
    return reasons
