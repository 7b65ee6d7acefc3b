"""The vehicle candidates. Calendar columns reach `selected` only as far as a later year bears them out."""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier

from fraud_assets.models.autoencoder import Autoencoder
from fraud_assets.models.candidates import STANDARD_CANDIDATES, Candidate
from fraud_assets.models.dataset import Dataset
from fraud_assets.models.estimators import Boosted, Classifier, Estimator, Isolation
from fraud_assets.models.trials import SEED, Trial, forward_trials

YEAR = "accident_year"
CALENDAR = tuple(
    f"{event}_{part}"
    for event in ("accident", "claim")
    for part in ("month_sin", "month_cos", "weekday_sin", "weekday_cos", "week")
)
_SHAPE, _EPOCHS, _HONEST_ROWS = (32, 8, 32), 15, 2_500


def yearly_trials(data: Dataset) -> list[Trial]:
    return forward_trials(data, periods=data.labelled[YEAR].to_numpy())


class DeepTrees(Boosted):
    def __init__(self, calendar: bool, rounds: int = 120) -> None:
        super().__init__(rounds, stop_early=False, balance=0, max_depth=5, eta=7.2 / rounds, colsample_bytree=0.7)
        self.unread = [] if calendar else list(CALENDAR)

    def fit(self, features: pd.DataFrame, labels: np.ndarray, shared: dict | None = None) -> Self:
        return super().fit(features.drop(columns=self.unread, errors="ignore"), labels, shared)


class AutoencoderWithForest:
    """The mean of the two scores, each standardised on honest training claims."""

    def fit(self, features: pd.DataFrame, labels: np.ndarray) -> Self:
        honest, zeros = features[labels == 0], labels[labels == 0]
        self.members: list[Estimator] = [_autoencoder().fit(honest, zeros), Isolation(50).fit(honest, zeros)]
        scores = self._scores(honest)
        self.mean, self.spread = scores.mean(axis=0), scores.std(axis=0) + 1e-9
        return self

    def score(self, features: pd.DataFrame) -> np.ndarray:
        return np.asarray(((self._scores(features) - self.mean) / self.spread).mean(axis=1))

    def _scores(self, features: pd.DataFrame) -> np.ndarray:
        return np.column_stack([member.score(features) for member in self.members])


def _autoencoder() -> Estimator:
    return Autoencoder(_SHAPE, _EPOCHS)


def _forest(trees: int = 60) -> Estimator:
    return Classifier(ExtraTreesClassifier(trees, min_samples_leaf=8, max_features=0.3, random_state=SEED))


_WITHOUT_CALENDAR = (
    *STANDARD_CANDIDATES,
    Candidate("extra_trees", "Extremely randomised trees.", _forest, ({"trees": 40},), most_negatives=5_000),
    Candidate(
        "autoencoder",
        "An autoencoder trained on honest claims; a claim that it reproduces badly is suspect.",
        _autoencoder,
        most_negatives=_HONEST_ROWS,
    ),
    Candidate(
        "autoencoder_with_isolation_forest",
        "The autoencoder, blended in equal parts with an Isolation Forest.",
        AutoencoderWithForest,
        selectable=False,
        most_negatives=_HONEST_ROWS,
    ),
)
SEASONAL_TREES = Candidate(
    "seasonal_trees",
    "Deep boosted trees, with months, weeks and weekdays only if those improve them on later claims.",
    DeepTrees,
    ({"calendar": False, "rounds": 60}, {"calendar": True, "rounds": 60}),
)
_PERIOD_TREES = Candidate(
    "period_trees",
    "Deep boosted trees that also read the year: they learn which past months held fraud. Only reported.",
    DeepTrees,
    ({"calendar": True, "rounds": 60},),
    selectable=False,
    reads_context=True,
)
CANDIDATES = (*(replace(each, without=CALENDAR) for each in _WITHOUT_CALENDAR), SEASONAL_TREES, _PERIOD_TREES)
