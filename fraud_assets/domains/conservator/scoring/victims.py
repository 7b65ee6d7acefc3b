"""A ledger that a scheme is planted in, and the ways of taking money from it."""

from dataclasses import dataclass, replace

import numpy as np

from fraud_assets.domains.conservator.scoring.ledger import PLANTED, SPENDING, Ledger, Rows


class Market:
    """The payments of everyone, from which a scheme may borrow plausible amounts and days."""

    def __init__(self, ledger: Ledger) -> None:
        rows, self.categories = ledger.rows.take(ledger.discretionary), ledger.categories
        self.cents = rows.cents[np.argsort(rows.category, kind="stable")]
        self.sizes = np.bincount(rows.category, minlength=len(self.categories.names))
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.users = (ledger.payments > 0).sum(0) * (self.sizes > 0)
        self.days = np.sort(ledger.rows.day[ledger.spent])
        # The categories include last year's. A scheme may use only this year's, as no other has a norm to meet.
        weights = (self.sizes + 1.0) * (np.bincount(ledger.rows.category, minlength=len(self.sizes)) > 0)
        self._by_role = {role: self.categories.having(role) * weights for role in set(self.categories.roles)}

    def popularity(self, *roles: str) -> np.ndarray:
        return sum((self._by_role.get(role, 0) for role in roles), np.zeros(len(self.sizes)))


@dataclass(frozen=True)
class Victim:
    rows: Rows
    discretionary: np.ndarray
    in_care: bool
    budget: float  # cents
    first: int  # day of the scheme
    last: int
    market: Market
    rng: np.random.Generator

    def during(self, which: np.ndarray) -> np.ndarray:
        return np.flatnonzero(which & (self.rows.day >= self.first) & (self.rows.day <= self.last))

    def pick(self, weights: np.ndarray, size: int = 1) -> np.ndarray:
        """Categories, by weight; none where nothing has any."""
        reach = np.cumsum(weights)
        return np.searchsorted(reach, self.rng.random(size if reach[-1] else 0) * reach[-1])

    def everyday(self, size: int) -> np.ndarray:
        """Categories that the person uses, that most people use, or that few do."""
        own = np.bincount(self.rows.category[self.discretionary], minlength=len(self.market.sizes))
        choices = own, own > 0, self.market.users, self.market.sizes, self.market.users * (own == 0)
        return self.pick(choices[self.rng.integers(len(choices))], size)

    def some(self, low: int, below: int) -> int:
        return int(self.rng.integers(low, below))

    def between(self, low: float, high: float) -> float:
        return low * (high / low) ** self.rng.random()

    def spend(self, categories: np.ndarray, payments: float, step: int = 1, flow: int = SPENDING) -> Rows | None:
        """The budget, in about so many payments, each a multiple of `step` cents."""
        if not len(categories):
            return None
        rng, market, size = self.rng, self.market, max(round(payments), 1)
        category = categories[rng.integers(len(categories), size=size)]
        cents = rng.lognormal(0, rng.uniform(0.1, 0.7), size)
        cents *= self.budget / cents.sum()
        if size > 5 and step == 1 and market.sizes[categories].all() and rng.random() < 0.35:
            category = categories[rng.integers(len(categories), size=200)]
            cents = market.cents[market.starts[category] + (rng.random(200) * market.sizes[category]).astype(int)]
            cents = np.minimum(cents, self.budget / 3)
            size = min(int(np.searchsorted(np.cumsum(cents), self.budget)) + 1, 200)
        rounded = np.maximum(np.round(cents[:size] / step), 1).astype(np.int64) * step
        busy_days = market.days[slice(*np.searchsorted(market.days, [self.first, self.last + 1]))]
        days = busy_days if len(busy_days) and rng.random() < 0.5 else np.arange(self.first, self.last + 1)
        zeros = np.zeros(size, np.int64)
        day = days[rng.integers(len(days), size=size)]
        added = Rows(zeros, day, rounded, category[:size], zeros + flow, zeros > 0, zeros > 0, zeros + PLANTED)
        return Rows.concat([self.rows, added])

    def inflate(self, rows: np.ndarray) -> Rows | None:
        if not len(rows):
            return None
        cents, position = self.rows.cents.copy(), self.rows.position.copy()
        position[rows] = PLANTED
        cents[rows] = cents[rows] * (1 + self.budget / cents[rows].sum())
        return replace(self.rows, cents=cents, position=position)
