"""A candidate for tables whose features nobody has engineered: it finds its own ratios."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.neural_network import MLPClassifier

from fraud_assets.models.candidates import FEW_LABELS, Candidate
from fraud_assets.models.encoding import rank_correlations
from fraud_assets.models.estimators import Classifier, Focused
from fraud_assets.models.trials import SEED

_MOST_RATIOS, _ALIKE = 30, 0.6


class RatioModels:
    """Of two columns that rise together, such as claims and dollars, the news is in their ratio.

    Boosted trees pick the useful columns and ratios; a forest and a small network then read those too.
    """

    def __init__(self, rounds: int = 150, scouted: int = 60) -> None:
        self.trees = Focused(15, scouted, max_depth=3, rounds=rounds, eta=6 / rounds, min_child_weight=2)

    def fit(self, features: pd.DataFrame, labels: np.ndarray) -> Self:
        numbers = rank_correlations(features)
        alike = np.triu(numbers.to_numpy(), 1)
        closest = np.argsort(-alike, axis=None, kind="stable")[: min(_MOST_RATIOS, (alike > _ALIKE).sum())]
        self.pairs = [tuple(numbers.columns[list(divmod(place, len(alike)))]) for place in closest]
        widened = self._widened(features)
        self.trees.fit(widened, labels)
        self.useful = [*self.trees.encoder.numbers, *self.trees.encoder.levels]
        self.pairs = [(a, b) for a, b in self.pairs if f"\0{a}\0{b}" in self.useful]
        models = (
            ExtraTreesClassifier(50, min_samples_leaf=3, max_features=0.5, random_state=SEED),
            MLPClassifier((24,), alpha=3, solver="lbfgs", max_iter=80, random_state=SEED),
        )
        self.others = [Classifier(model).fit(widened[self.useful], labels) for model in models]
        return self

    @property
    def used(self) -> list[str]:
        return list(dict.fromkeys(column for name in self.useful for column in name.split("\0") if column))

    def score(self, features: pd.DataFrame) -> np.ndarray:
        useful = self._widened(features)[self.useful]
        return np.asarray(np.mean([self.trees.score(useful), *(model.score(useful) for model in self.others)], axis=0))

    def _widened(self, features: pd.DataFrame) -> pd.DataFrame:
        """Each ratio is written as a share of the pair's sum, which stays finite. No user's column starts with NUL."""
        values = {name: features[name].to_numpy() for pair in self.pairs for name in pair}
        shares = {f"\0{a}\0{b}": values[a] / (np.abs(values[a]) + np.abs(values[b]) + 1e-9) for a, b in self.pairs}
        return pd.concat([features, pd.DataFrame(shares, features.index)], axis=1)


RATIO_MODELS = Candidate(
    "ratio_models",
    "Trees, a forest and a small network on the 15 most useful features and ratios of related features.",
    RatioModels,
    ({"rounds": 75, "scouted": 25},),
    most_rows=FEW_LABELS,
    most_negatives=6_000,
)
