"""Models under one contract: `fit(features, labels)`, then `score(features)`, higher for more suspicious."""

from functools import cached_property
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

_STOPPING_SHARE, _SAMPLED_ROWS, _BINS = 0.15, 10_000, 64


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
        # In single precision, a row's score would depend a little on the rows that are scored with it.
        return _log_odds(self.model, self.encoder.transform(features).astype(float))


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


class Binned:
    """Training rows as XGBoost reads them. Binning costs about as much as a small fit, so candidates share it."""

    def __init__(self, features: pd.DataFrame, labels: np.ndarray, encoder: Encoder) -> None:
        self.encoder, self.matrix, self.labels = encoder, encoder.fit_transform(features), labels
        self._options = {"max_bin": _BINS, "nthread": 1, "feature_types": encoder.types}
        # Half of the bins follow the frauds. Bins of equal rows would lump their rare, extreme values with honest ones.
        some = np.r_[
            np.flatnonzero(labels == 1)[-_SAMPLED_ROWS:],
            np.flatnonzero(labels == 0)[:: len(labels) // _SAMPLED_ROWS + 1],
        ]
        if encoder.types:  # a level that is not among these rows would have no bin
            some = np.arange(len(labels))
        weights = 1 / np.bincount(labels[some])[labels[some]]
        self._bins = xgboost.QuantileDMatrix(self.matrix[some], weight=weights, **self._options)

    @cached_property
    def whole(self) -> xgboost.DMatrix:
        return self._rows(slice(None), self._bins)

    @cached_property
    def split(self) -> tuple[xgboost.DMatrix, xgboost.DMatrix]:
        """The rows to fit, and those that say when to stop."""
        train, watched = holdout_split(self.labels, _STOPPING_SHARE)
        fitted = self._rows(train, self._bins)
        return fitted, self._rows(watched, fitted)

    def _rows(self, which: np.ndarray | slice, like: xgboost.DMatrix) -> xgboost.DMatrix:
        return xgboost.QuantileDMatrix(self.matrix[which], self.labels[which], ref=like, **self._options)


class Boosted:
    """XGBoost. Early stopping sets the number of rounds on a part of the training rows."""

    def __init__(self, rounds: int = 400, stop_early: bool = True, balance: float = 0.5, **settings: Any) -> None:
        self.rounds, self.stop_early, self.balance, self.encoder = rounds, stop_early, balance, Encoder()
        self.settings: dict[str, Any] = {
            "objective": "binary:logistic",
            "tree_method": "hist",
            "max_bin": _BINS,
            "eta": 0.08,
            "subsample": 0.8,
            "colsample_bytree": 0.5,
            "nthread": 1,
            "seed": SEED,
        } | settings

    def fit(self, features: pd.DataFrame, labels: np.ndarray, shared: dict | None = None) -> Self:
        """`shared` keeps the binned rows for other fits on these very rows."""
        shared, key = {} if shared is None else shared, (type(self.encoder), *features.columns)
        if key not in shared:
            shared[key] = Binned(features, labels, self.encoder)
        rows, self.encoder = shared[key], shared[key].encoder
        weight = ((labels == 0).sum() / labels.sum()) ** self.balance
        settings: dict[str, Any] = self.settings | {"scale_pos_weight": weight}
        if self.stop_early and _can_stop_early(labels):
            fitted, watch = rows.split
            watch.set_weight(np.where(watch.get_label(), weight, 1))
            patience = round(1.6 / settings["eta"])
            booster = xgboost.train(
                settings, fitted, self.rounds, evals=[(watch, "")], early_stopping_rounds=patience, verbose_eval=False
            )
            self.booster = booster[: booster.best_iteration + 1]
        else:
            rounds = min(self.rounds, 60) if self.stop_early else self.rounds
            self.booster = xgboost.train(settings, rows.whole, rounds)
        return self

    def score(self, features: pd.DataFrame) -> np.ndarray:
        return np.asarray(self.booster.inplace_predict(self.encoder.transform(features), predict_type="margin"))

    @property
    def used(self) -> list[str]:
        origins = self.encoder.origins()
        return list(dict.fromkeys(origins[int(column.removeprefix("f"))] for column in self.booster.get_score()))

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

    def __init__(self, features: int, scouted: int = 60, **settings: Any) -> None:
        super().__init__(stop_early=False, balance=0, **settings)
        self.features, self.scouted = features, scouted

    def fit(self, features: pd.DataFrame, labels: np.ndarray, shared: dict | None = None) -> Self:
        scout = Boosted(self.scouted, False, 0, max_depth=2, eta=6 / self.scouted, min_child_weight=3)
        gains, origins = dict.fromkeys(features.columns, 0.0), scout.fit(features, labels, shared).encoder.origins()
        for column, gain in scout.booster.get_score(importance_type="total_gain").items():
            gains[origins[int(column.removeprefix("f"))]] += float(np.sum(gain))
        return super().fit(features[pd.Series(gains).nlargest(self.features).index], labels)
