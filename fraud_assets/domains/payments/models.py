"""The payment candidates. Each fits its own transformers, on the rows that it trains on."""

from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from imblearn.combine import SMOTEENN
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ParameterSampler

from fraud_assets.domains.payments.interactions import Interactions
from fraud_assets.domains.payments.transformers import AMOUNT, AVERAGE, HABITS, USER, AmountZScore, Rarity, Ratios
from fraud_assets.models.candidates import Candidate
from fraud_assets.models.estimators import Boosted, Classifier, Estimator
from fraud_assets.models.trials import SEED

_COUNTS = ("account_age_days", "previous_failed_attempts", "login_attempts_last_24h", "transaction_hour")
_NUMBERS = (AMOUNT, AVERAGE, "ip_risk_score", *_COUNTS)
_READ = (USER, *_NUMBERS, *HABITS)
_SEARCHED = {
    "groups": (3, 5, 10),
    "k": (1, 5, 20),
    "alpha": (0.1, 1, 5),
    "age": (1, 30, 365),
    "logins": (0.5, 1, 5),
    "failures": (0.5, 1, 5),
    "average": (1, 100, 1000),
    "fraud_weight": (0.25, 0.5, 1, 2),
}
_DRAWS = 4
# Sampling comes after the transformers, so that no user's history is thinned.
_WHOLE_HISTORY = 10**9


class WithHistory:
    """An estimator behind the transformers. It never sees the user's id."""

    def __init__(self, estimator: Estimator, most_of_a_class: int, *transformers: Any) -> None:
        self.estimator, self.most_of_a_class = estimator, most_of_a_class
        self.transformers = make_pipeline(*transformers or (AmountZScore(), Rarity(), Ratios()))

    def fit(self, features: pd.DataFrame, labels: np.ndarray) -> Self:
        added = self.transformers.fit_transform(_complete(features))
        self.columns = added.columns[added.notna().any()].drop(USER, errors="ignore").tolist()
        sizes = dict(enumerate(np.bincount(labels).clip(max=self.most_of_a_class).tolist()))
        sampler = RandomUnderSampler(sampling_strategy=sizes, random_state=SEED)
        rows, sampled = sampler.fit_resample(np.arange(len(labels))[:, None], labels)
        self.estimator.fit(added[self.columns].take(rows[:, 0]), sampled)
        return self

    @property
    def rarity(self) -> Rarity:
        return self.transformers["rarity"]

    def score(self, features: pd.DataFrame) -> np.ndarray:
        return self.estimator.score(self.transformers.transform(_complete(features))[self.columns])


def _complete(features: pd.DataFrame) -> pd.DataFrame:
    """A column that an audit barred is empty here, and so is all that would be made from it."""
    barred = [name for name in _READ if name not in features]
    return features.assign(**dict.fromkeys(barred, np.nan)) if barred else features


class _SmoteEnn(SMOTEENN):
    def _fit_resample(self, matrix: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """On few rows the cleaning can remove a whole class; then nothing is resampled."""
        self.smote = SMOTE(k_neighbors=min(5, int(np.bincount(labels).min()) - 1), random_state=SEED)
        rows, kept = super()._fit_resample(matrix, labels)
        return (rows, kept) if len(np.unique(kept)) == 2 else (matrix, labels)


def _smote_enn(groups: int, k: float, alpha: float, fraud_weight: float, **smoothing: float) -> Estimator:
    logistic = LogisticRegression(C=0.1, class_weight={0: 1, 1: fraud_weight}, tol=1e-3, max_iter=300)
    model = Classifier(make_pipeline(_SmoteEnn(), logistic))
    return WithHistory(model, 1_500, AmountZScore(groups, k), Rarity(alpha), Ratios(**smoothing))


def _logistic() -> Estimator:
    return WithHistory(Classifier(LogisticRegression(C=0.03, tol=1e-3, max_iter=300)), 100_000)


def _boosted(**settings: Any) -> Estimator:
    return WithHistory(Boosted(**settings), 100_000)


def _interactions() -> Estimator:
    return WithHistory(Interactions(_NUMBERS), 10_000)


_candidate = partial(Candidate, reads_context=True, most_negatives=_WHOLE_HISTORY)

CANDIDATES = (
    _candidate(
        "smote_enn_logistic",
        "Scaling, one-hot encoding, SMOTE-ENN and logistic regression, tuned by a randomized search. Only reported.",
        _smote_enn,
        tuple(ParameterSampler(_SEARCHED, _DRAWS, random_state=SEED)),
        selectable=False,
    ),
    _candidate("logistic_regression", "Logistic regression on the same columns, with no resampling.", _logistic),
    _candidate(
        "xgboost", "Gradient-boosted trees on the columns and their ratios.", _boosted, ({"max_depth": 3, "eta": 0.12},)
    ),
    _candidate("interactions", "Logistic regression on the interactions that a search finds.", _interactions),
)
