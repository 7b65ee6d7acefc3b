"""scikit-learn transformers that add columns to a frame of payments.

The history is the rows given to `fit`, so a row's values never depend on its batch. `fit_transform` leaves
each row out of its own history: otherwise every training row would look familiar, and no new one would.
"""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from fraud_assets.models.encoding import is_category
from fraud_assets.models.tally import Tally

USER, AMOUNT, AVERAGE = "user_id", "transaction_amount", "avg_transaction_amount"
HABITS = ("device_location", "payment_mode", "device_type", "transaction_type")
_LEAST_SPREAD = 0.01


class _HistoryTransformer(TransformerMixin, BaseEstimator):
    def transform(self, payments: pd.DataFrame) -> pd.DataFrame:
        return _beside(payments, self._columns(payments, in_history=False))

    def fit_transform(self, payments: pd.DataFrame, labels: object = None) -> pd.DataFrame:
        return _beside(payments, self.fit(payments)._columns(payments, in_history=True))

    def _columns(self, payments: pd.DataFrame, in_history: bool) -> dict[str, np.ndarray]:
        raise NotImplementedError


class AmountZScore(_HistoryTransformer):
    """(amount - average amount) / s, where s blends the user's standard deviation with that of similar users."""

    def __init__(self, groups: int = 5, k: float = 5.0) -> None:
        self.groups, self.k = groups, k

    def fit(self, payments: pd.DataFrame, labels: object = None) -> Self:
        self.users_ = _Levels(payments[USER])
        averages = payments[AVERAGE].dropna().to_numpy(float)
        self.edges_ = np.quantile(averages, np.arange(1, self.groups) / self.groups) if len(averages) else averages
        moments = _moments(payments)
        self.by_user_ = _totals(self.users_.of(payments[USER]), moments, len(self.users_))
        self.by_group_ = _totals(self._group(payments), moments, self.groups)
        return self

    def _group(self, payments: pd.DataFrame) -> np.ndarray:
        return np.searchsorted(self.edges_, payments[AVERAGE].to_numpy(float))

    def _columns(self, payments: pd.DataFrame, in_history: bool) -> dict[str, np.ndarray]:
        itself = _moments(payments) * in_history
        users = self.users_.of(payments[USER])
        user = self.by_user_[users] - itself * (users >= 0)[:, None]
        everyone = _spread(self.by_group_.sum(axis=0) - itself, fallback=np.nan)
        group = _spread(self.by_group_[self._group(payments)] - itself, fallback=everyone)
        weight = user[:, 0] / (user[:, 0] + self.k)
        spread = weight * _spread(user, fallback=group) + (1 - weight) * group
        excess = payments[AMOUNT].to_numpy(float) - payments[AVERAGE].to_numpy(float)
        return {"amount_z_score": excess / spread.clip(min=_LEAST_SPREAD)}


class Rarity(_HistoryTransformer):
    """1 - (count + alpha) / (total + alpha * levels) of each habit: in the user's history, or else in everyone's."""

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def fit(self, payments: pd.DataFrame, labels: object = None) -> Self:
        self.users_ = _Levels(payments[USER])
        self.levels_ = {name: _Levels(payments[name]) for name in HABITS}
        users = self.users_.of(payments[USER])
        self.tallies_ = {}
        for name, known in self.levels_.items():
            levels = known.of(payments[name])
            self.tallies_[name] = [
                Tally(keys[(levels >= 0) & (keys >= 0)]) for keys in (users * len(known) + levels, users, levels)
            ]
        return self

    def counts(self, payments: pd.DataFrame, habit: str) -> pd.DataFrame:
        """How often each row's user has shown each level of a habit."""
        known, users = self.levels_[habit], self.users_.of(payments[USER])
        keys = users[:, None] * len(known) + np.arange(len(known))
        return pd.DataFrame(self.tallies_[habit][0][keys], columns=known.names)

    def _columns(self, payments: pd.DataFrame, in_history: bool) -> dict[str, np.ndarray]:
        users, columns = self.users_.of(payments[USER]), {}
        for name, known in self.levels_.items():
            levels = known.of(payments[name])
            by_both, by_user, by_level = self.tallies_[name]
            own_total = by_user[users] - in_history
            own_count = by_both[np.where(levels < 0, -1, users * len(known) + levels)] - in_history
            overall = by_level[levels] - in_history
            count = np.where(own_total > 0, own_count, overall)
            total = np.where(own_total > 0, own_total, by_level.total - in_history)
            kinds = len(known) - in_history * (overall == 0)
            rarity = 1 - (count + self.alpha) / (total.clip(min=0) + self.alpha * kinds.clip(min=1))
            columns[f"{name}_rarity"] = np.where(payments[name].isna(), np.nan, rarity)
        return columns


class Ratios(TransformerMixin, BaseEstimator):
    """Seven ratios. Each parameter is the smoothing that is added to one denominator."""

    def __init__(self, age: float = 1.0, logins: float = 1.0, failures: float = 1.0, average: float = 1.0) -> None:
        self.age, self.logins, self.failures, self.average = age, logins, failures, average

    def fit(self, payments: pd.DataFrame, labels: object = None) -> Self:
        self.n_features_in_ = payments.shape[1]
        return self

    def transform(self, payments: pd.DataFrame) -> pd.DataFrame:
        names = AMOUNT, AVERAGE, "account_age_days", "login_attempts_last_24h", "previous_failed_attempts"
        amount, average, age, logins, failures, risk = (payments[n].to_numpy(float) for n in (*names, "ip_risk_score"))
        age = age + self.age
        ratios = {
            "login_aggression": logins / age,
            "failed_login_aggression": failures / age,
            "takeover_score": (risk + logins) / age,
            "failure_rate": failures / (logins + self.logins),
            "cost_per_failure": amount / (failures + self.failures),
            "ip_age_pressure": risk / age,
            "amount_to_average": amount / (average + self.average),
        }
        return _beside(payments, ratios)


class _Levels:
    """Numbers the values that occur in a column. Any other value, and an empty cell, is -1."""

    def __init__(self, column: pd.Series) -> None:
        values = _categorical(column)
        self.names = values.categories[np.unique(values.codes[values.codes >= 0])]

    def __len__(self) -> int:
        return len(self.names)

    def of(self, column: pd.Series) -> np.ndarray:
        values = _categorical(column)
        return np.append(self.names.get_indexer(values.categories), -1)[values.codes]


def _categorical(column: pd.Series) -> pd.Categorical:
    return column.array if is_category(column) else pd.Categorical(column)


def _moments(payments: pd.DataFrame) -> np.ndarray:
    return np.vander(payments[AMOUNT].to_numpy(float), 3, increasing=True)


def _totals(keys: np.ndarray, moments: np.ndarray, size: int) -> np.ndarray:
    """With a last row of zeros, which the unknown key -1 finds."""
    return np.column_stack([np.bincount(keys[keys >= 0], each, size + 1) for each in moments[keys >= 0].T])


def _spread(moments: np.ndarray, fallback: np.ndarray | float) -> np.ndarray:
    count, total, squares = moments.T
    variance = (squares - total**2 / count.clip(min=1)) / (count - 1).clip(min=1)
    return np.where(count >= 2, np.sqrt(variance.clip(min=0)), fallback)


def _beside(payments: pd.DataFrame, columns: dict[str, np.ndarray]) -> pd.DataFrame:
    return pd.concat([payments, pd.DataFrame(columns, payments.index, dtype=np.float32)], axis=1)
