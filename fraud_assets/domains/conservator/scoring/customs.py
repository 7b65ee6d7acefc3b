"""How everybody pays: which amounts recur, which days are busy, and what each category costs."""

import numpy as np

from fraud_assets.domains.conservator.scoring.ledger import DAYS, Ledger
from fraud_assets.models.tally import Tally


def with_amount(person: np.ndarray, cents: np.ndarray) -> np.ndarray:
    return person << 36 | cents % 2**36


def mean_by(keys: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    count = np.bincount(keys, minlength=size)
    return (np.bincount(keys, values, size) / np.where(count, count, np.nan)).astype(np.float32)


class Customs:
    def __init__(self, ledger: Ledger) -> None:
        rows, width = ledger.rows.take(ledger.open_to_question), len(ledger.categories.names)
        self.amounts, self.own_amounts = Tally(rows.cents), Tally(with_amount(rows.person, rows.cents))
        self.endings = np.bincount(rows.cents % 100, minlength=100) / max(len(rows), 1)
        self.weekdays = np.bincount(rows.day % 7, minlength=7) / max(len(rows), 1)
        self.days, self.own_days = Tally(rows.day), Tally(rows.person * DAYS + rows.day)
        # The rest is by category.
        months = np.bincount(rows.category * 12 + rows.month, minlength=12 * width).reshape(-1, 12) + 5
        self.seasons = months / months.sum(1, keepdims=True)
        size, is_used = np.log(rows.cents), ledger.payments > 0
        self.size = mean_by(rows.category, size, width)
        self.spread = np.sqrt(mean_by(rows.category, (size - self.size[rows.category]) ** 2, width)) + 0.1
        self.often_large = mean_by(rows.category, rows.dollars > 0.05 * ledger.means[rows.person], width)
        self.users = is_used.mean(0)
        residences = ledger.care_share < 0.5, ledger.care_share >= 0.5
        self.users_by_residence = np.array([is_used[own].sum(0) / (own.sum() + 1) for own in residences])
        self.per_user = np.maximum(ledger.payments.sum(0), 1) / np.maximum(is_used.sum(0), 1)
