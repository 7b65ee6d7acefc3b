"""Models under one contract: `fit(features, labels)`, then `score(features)`, higher for more suspicious."""

from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
import xgboost
from scipy.special import logit
from sklearn.ensemble import IsolationForest
from sklearn.neural_network import MLPClassifier
from sklearn.utils.class_weight import compute_sample_weight

from fraud_assets.models.encoding import CodeEncoder, Encoder
from fraud_assets.models.trials import SEED, holdout_split

_STOPPING_SHARE, _SAMPLED_ROWS = 0.15, 10_000


class Estimator(Protocol):
    def fit(self, features: pd.DataFrame, labels: np.ndarray) -> Self: ...

    def score(self, features: pd.DataFrame) -> np.ndarray: ...


def _log_odds(model: Any, matrix: Any) -> np.ndarray:
    if hasattr(model, "decision_function"):
        return np.asarray(model.decision_function(matrix))
    return np.asarray(logit(model.predict_proba(matrix)[:, 1].astype(float).clip(2e-3, 1 - 2e-3)))


def _can_stop_early(labels: np.ndarray) -> bool:
    return bool(np.bincount(labels).min() * _STOPPING_SHARE >= 5)


class Classifier:
    """Any scikit-learn classifier, behind the encoder."""

    def __init__(self, model: Any, scale: bool = True) -> None:
        self.model, self.encoder = model, Encoder(scale)

    def fit(self, features: pd.DataFrame, labels: np.ndarray) -> Self:
        self.model.fit(self.encoder.fit_transform(features), labels)
        return self

    def score(self, features: pd.DataFrame) -> np.ndarray:
        return _log_odds(self.model, self.encoder.transform(features))


class Linear(Classifier):
    """A classifier with one coefficient for each column of the matrix."""

    def fit(self, features: pd.DataFrame, labels: np.ndarray) -> Self:
        matrix = self.encoder.fit_transform(features)
        self.model.fit(matrix, labels)
        self.usual = np.median(matrix[:: len(matrix) // _SAMPLED_ROWS + 1], axis=0)
        return self

    def effects(self, features: pd.DataFrame) -> pd.DataFrame:
        parts = (self.encoder.transform(features) - self.usual) * self.model.coef_[0]
        return self.encoder.by_feature(parts, features.columns)


class Network(Classifier):
    def __init__(self, shape: tuple[int, ...], penalty: float) -> None:
        model = MLPClassifier(shape, alpha=penalty, learning_rate_init=3e-3, max_iter=60, random_state=SEED)
        super().__init__(model.set_params(n_iter_no_change=4, validation_fraction=_STOPPING_SHARE))

    def fit(self, features: pd.DataFrame, labels: np.ndarray) -> Self:
        self.model.set_params(early_stopping=_can_stop_early(labels), batch_size=min(256, len(labels) // 4 + 1))
        weights = compute_sample_weight("balanced", labels).astype(np.float32)
        self.model.fit(self.encoder.fit_transform(features), labels, sample_weight=weights)
        return self


class Isolation:
    """Isolation Forest, which never looks at the labels."""

    def __init__(self, trees: int = 200) -> None:
        self.model, self.encoder = IsolationForest(n_estimators=trees, random_state=SEED), Encoder(scale=True)

    def fit(self, features: pd.DataFrame, labels: np.ndarray) -> Self:
        self.model.fit(self.encoder.fit_transform(features))
        return self

    def score(self, features: pd.DataFrame) -> np.ndarray:
        return np.asarray(-self.model.score_samples(self.encoder.transform(features)))


class Boosted:
    """XGBoost. Early stopping sets the number of rounds on a part of the training rows."""

    def __init__(self, rounds: int = 400, stop_early: bool = True, balance: float = 0.5, **settings: Any) -> None:
        self.rounds, self.stop_early, self.balance, self.encoder = rounds, stop_early, balance, Encoder()
        self.settings = {
            "objective": "binary:logistic",
            "tree_method": "hist",
            "max_bin": 64,
            "eta": 0.08,
            "subsample": 0.8,
            "colsample_bytree": 0.5,
            "nthread": 1,
            "seed": SEED,
        } | settings

    def fit(self, features: pd.DataFrame, labels: np.ndarray) -> Self:
        matrix = self.encoder.fit_transform(features)
        weight = ((labels == 0).sum() / labels.sum()) ** self.balance
        settings = self.settings | {"scale_pos_weight": weight}

        # Half of the bins follow the frauds. Bins of equal rows would lump their rare, extreme values with honest ones.
        some = np.r_[
            np.flatnonzero(labels == 1)[-_SAMPLED_ROWS:],
            np.flatnonzero(labels == 0)[:: len(labels) // _SAMPLED_ROWS + 1],
        ]
        if self.encoder.types:  # a level that is not among these rows would have no bin
            some = np.arange(len(labels))
        shared = {"max_bin": self.settings["max_bin"], "nthread": 1, "feature_types": self.encoder.types}
        bins = xgboost.QuantileDMatrix(matrix[some], weight=1 / np.bincount(labels[some])[labels[some]], **shared)

        def rows(which: np.ndarray | slice, like: xgboost.DMatrix = bins) -> xgboost.DMatrix:
            return xgboost.QuantileDMatrix(matrix[which], labels[which], ref=like, **shared)

        if self.stop_early and _can_stop_early(labels):
            train, watched = holdout_split(labels, _STOPPING_SHARE)
            fitted = rows(train)
            watch = rows(watched, fitted)
            watch.set_weight(np.where(labels[watched], weight, 1))
            booster = xgboost.train(
                settings, fitted, self.rounds, evals=[(watch, "")], early_stopping_rounds=20, verbose_eval=False
            )
            self.booster = booster[: booster.best_iteration + 1]
        else:
            rounds = min(self.rounds, 60) if self.stop_early else self.rounds
            self.booster = xgboost.train(settings, rows(slice(None)), rounds)
        return self

    def score(self, features: pd.DataFrame) -> np.ndarray:
        return np.asarray(self.booster.inplace_predict(self.encoder.transform(features), predict_type="margin"))

    def effects(self, features: pd.DataFrame) -> pd.DataFrame:
        """What each split on a row's path adds, which costs about as much as scoring it."""
        rows = xgboost.DMatrix(self.encoder.transform(features), feature_types=self.encoder.types, nthread=1)
        parts = self.booster.predict(rows, pred_contribs=True, approx_contribs=True)[:, :-1]
        return self.encoder.by_feature(parts, features.columns)


class CategoryTrees(Boosted):
    """Boosted trees that read every common level of a category, such as each of a thousand postcodes."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.encoder = CodeEncoder()


class Focused(Boosted):
    """Boosted trees on the few features that a quick first fit found useful, which few positives can support."""

    def __init__(self, features: int, **settings: Any) -> None:
        super().__init__(stop_early=False, balance=0, **settings)
        self.features = features

    def fit(self, features: pd.DataFrame, labels: np.ndarray) -> Self:
        scout = Boosted(60, stop_early=False, balance=0, max_depth=2, eta=0.1, min_child_weight=3).fit(features, labels)
        gains, origins = pd.Series(0.0, index=features.columns), scout.encoder.origins()
        for column, gain in scout.booster.get_score(importance_type="total_gain").items():
            gains[origins[int(column.removeprefix("f"))]] += gain
        return super().fit(features[gains.nlargest(self.features).index], labels)
