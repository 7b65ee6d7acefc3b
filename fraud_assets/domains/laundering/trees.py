"""XGBoost for one positive in a thousand: it spends its time on the legitimate rows that look guilty."""

from typing import Self

import numpy as np
import pandas as pd
import xgboost
from scipy.special import expit

from fraud_assets.models.candidates import Candidate
from fraud_assets.models.encoding import Encoder
from fraud_assets.models.trials import SEED

_COMMON = {"objective": "binary:logistic", "tree_method": "hist", "nthread": 1, "seed": SEED}
_SCOUT = _COMMON | {"eta": 0.3, "max_depth": 5, "max_bin": 64}
_TREES = _COMMON | {
    "eta": 0.05,
    "max_depth": 4,
    "min_child_weight": 0.3,
    "reg_lambda": 5,
    "subsample": 0.8,
    "colsample_bynode": 0.2,
    "max_bin": 256,
}
_SCOUT_ROUNDS, _ROUNDS = 25, 500
_EASY_ROWS, _ALWAYS_KEPT_FROM = 10_000, 0.005


class RareEventTrees:
    """A small model scouts for hard negatives. The easy ones are sampled, and weighted to stand for the rest."""

    def fit(self, features: pd.DataFrame, labels: np.ndarray) -> Self:
        self.encoder = Encoder().fit(features)
        matrix, luck = self.encoder.transform(features), np.random.default_rng(SEED).random(len(labels))

        def train(settings: dict, rounds: int, chance: np.ndarray) -> xgboost.Booster:
            chance = np.where(labels == 1, 1, chance.clip(max=1))
            kept = luck < chance
            rows = xgboost.DMatrix(matrix[kept], labels[kept], weight=1 / chance[kept], nthread=1)
            return xgboost.train(settings, rows, rounds)

        floor = np.full(len(labels), _EASY_ROWS / len(labels))
        suspicion = expit(train(_SCOUT, _SCOUT_ROUNDS, 4 * floor).inplace_predict(matrix, predict_type="margin"))
        self.booster = train(_TREES, _ROUNDS, np.maximum(floor, suspicion / _ALWAYS_KEPT_FROM))
        return self

    def score(self, features: pd.DataFrame) -> np.ndarray:
        return np.asarray(self.booster.inplace_predict(self.encoder.transform(features), predict_type="margin"))

    def effects(self, features: pd.DataFrame) -> pd.DataFrame:
        """What each split on a row's path adds, which costs about as much as scoring it."""
        rows = xgboost.DMatrix(self.encoder.transform(features))
        parts = self.booster.predict(rows, pred_contribs=True, approx_contribs=True)[:, :-1]
        lifts, is_absent = self.encoder.by_feature(parts, features.columns), features.isna()
        # An absent value makes no sentence. Where it only says that the pair is new, the count says so instead.
        if "pair_transfers" in lifts:
            lifts["pair_transfers"] += (lifts * is_absent.to_numpy()).filter(regex="^pair_").sum(axis=1)
        return lifts * ~is_absent.to_numpy()


XGBOOST = Candidate("xgboost", "Gradient-boosted trees on the graph features.", RareEventTrees, most_negatives=600_000)
