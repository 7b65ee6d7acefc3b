"""Plants schemes in copies of the year's own ledgers, so that the ranking can learn what would stand out in them.

Everything about a scheme is drawn at random and widely. The copies are never stored or shown.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fraud_assets.domains.conservator.scoring.ledger import (
    INCOME,
    PLANTED,
    SPENDING,
    TRANSFER_OUT,
    Ledger,
    Rows,
    copies_of,
)

_SHARE_OF_INCOME, _SHARE_OF_SPENDING = (0.07, 0.32), (0.12, 0.6)
_ROWS_OF_A_FULL_LEDGER = 30


class _Market:
    """The payments of everyone, from which a scheme may borrow plausible amounts and days."""

    def __init__(self, ledger: Ledger) -> None:
        rows, self.categories = ledger.rows.take(ledger.discretionary), ledger.categories
        self.cents = rows.cents[np.argsort(rows.category, kind="stable")]
        self.sizes = np.bincount(rows.category, minlength=len(self.categories.names))
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.users = (ledger.payments > 0).sum(0) * (self.sizes > 0)
        self.days = np.sort(ledger.rows.day[ledger.spent])
        self._by_role = {role: self.categories.having(role) * (self.sizes + 1.0) for role in set(self.categories.roles)}

    def popularity(self, *roles: str) -> np.ndarray:
        return sum((self._by_role.get(role, 0) for role in roles), np.zeros(len(self.sizes)))


@dataclass(frozen=True)
class _Victim:
    rows: Rows
    discretionary: np.ndarray
    in_care: bool
    budget: float  # cents
    first: int  # day of the scheme
    last: int
    market: _Market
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


def _skim(victim: _Victim) -> Rows | None:
    cash = victim.pick(victim.market.popularity("cash"), victim.some(1, 4))
    categories = cash if len(cash) and victim.rng.random() < 0.5 else victim.everyday(1)
    return victim.spend(categories, victim.between(10, 120))


def _spread(victim: _Victim) -> Rows | None:
    anywhere = victim.pick(np.sqrt(victim.market.users), victim.some(6, 25))
    categories = anywhere if victim.rng.random() < 0.4 else victim.everyday(victim.some(3, 20))
    return victim.spend(categories, victim.between(15, 120))


def _round_amounts(victim: _Victim) -> Rows | None:
    step = (500, 1000, 2000, 2500, 5000, 10000)[victim.rng.integers(6)]
    payments = min(victim.between(5, 50), victim.budget / step / 1.5)
    return victim.spend(victim.everyday(victim.some(1, 6)), payments, step) if payments >= 3 else None


def _large_purchases(victim: _Victim) -> Rows | None:
    goods = victim.pick(victim.market.popularity("purchase"))
    categories = goods if len(goods) and victim.rng.random() < 0.7 else victim.everyday(2)
    return victim.spend(categories, victim.between(1, 4))


def _gifts(victim: _Victim) -> Rows | None:
    step = 1 if victim.rng.random() < 0.5 else 2500
    return victim.spend(victim.pick(victim.market.popularity("gift"), 2), victim.between(1, 24), step)


def _fees(victim: _Victim) -> Rows | None:
    fees = victim.market.popularity("fee")
    padded = victim.inflate(victim.during(fees[victim.rows.category] > 0)) if victim.rng.random() < 0.5 else None
    return padded or victim.spend(victim.pick(fees), victim.between(2, 16))


def _padding(victim: _Victim) -> Rows | None:
    rows = victim.during(victim.discretionary & np.isin(victim.rows.category, victim.everyday(6)))
    return victim.inflate(rows) if len(rows) >= 8 and victim.rng.random() < 0.5 else None


def _residence(victim: _Victim) -> Rows | None:
    if not victim.in_care:
        return None
    categories = victim.pick(victim.market.popularity("home", "home_bill"), victim.some(1, 7))
    return victim.spend(categories, victim.between(8, 60))


def _double_billing(victim: _Victim) -> Rows | None:
    rng, rows = victim.rng, victim.rows
    chosen = rng.permutation(
        victim.during((rows.flow == SPENDING) & ~rows.ordered & (rows.cents < 1.2 * victim.budget))
    )
    if rng.random() < 0.4:
        chosen = chosen[np.argsort(-rows.cents[chosen], kind="stable")]
    twins = rows.take(chosen[: np.searchsorted(np.cumsum(rows.cents[chosen]), victim.budget) + 1])
    if twins.cents.sum() < victim.budget / 2:
        return None
    later = np.minimum(twins.day + rng.integers((1, 4, 8, 15)[rng.integers(4)], size=len(twins)), victim.last)
    return Rows.concat([rows, replace(twins, day=later, position=np.full(len(twins), PLANTED))])


def _lost_transfers(victim: _Victim) -> Rows | None:
    step = 1 if victim.rng.random() < 0.5 else 5000
    return victim.spend(victim.pick(victim.market.popularity("transfer")), victim.between(1, 12), step, TRANSFER_OUT)


def _missing_income(victim: _Victim) -> Rows | None:
    rows = victim.rows
    income = (rows.flow == INCOME) & (victim.market.popularity("other_income")[rows.category] == 0)
    stream = victim.pick(np.bincount(rows.category[income], minlength=1))
    deposits = np.flatnonzero(income & np.isin(rows.category, stream))
    if len(deposits) < 4 or rows.cents[deposits].sum() < victim.budget / 2:
        return None
    way = victim.rng.random()
    if way < 0.2:
        cents, cut = rows.cents.copy(), deposits[len(deposits) // 3 :]
        cents[cut] = cents[cut] * max(1 - victim.budget / cents[cut].sum(), 0.1)
        return replace(rows, cents=cents)
    return _without(victim, deposits[::-1] if way < 0.65 else victim.rng.permutation(deposits))[0]


def _stopped_bills(victim: _Victim) -> Rows | None:
    rows = victim.rows
    is_bill = victim.market.popularity("care_bill", "home_bill", "bill")[rows.category] > 0
    stream = victim.pick(np.bincount(rows.category[is_bill], rows.cents[is_bill], 1), 1 if victim.in_care else 3)
    bills = np.flatnonzero(np.isin(rows.category, stream))
    if len(bills) < 6:
        return None
    kept, freed = _without(victim, bills[:2:-1])
    unpaid = replace(victim, rows=kept, budget=freed, first=int(rows.day[bills[-1]] - victim.between(60, 180)))
    unpaid = replace(unpaid, first=min(max(unpaid.first, rows.day[0]), victim.last))
    cash = victim.pick(victim.market.popularity("cash"), 2)
    categories = cash if len(cash) and victim.rng.random() < 0.5 else victim.everyday(3)
    return unpaid.spend(categories, victim.between(4, 40))


def _without(victim: _Victim, candidates: np.ndarray) -> tuple[Rows, float]:
    gone = candidates[: np.searchsorted(np.cumsum(victim.rows.cents[candidates]), victim.budget) + 1]
    return victim.rows.take(np.delete(np.arange(len(victim.rows)), gone)), victim.rows.cents[gone].sum()


# Skims are the commonest and the hardest to see, so they are rehearsed most. So are those that often find no room.
_SCHEMES: tuple[Callable[[_Victim], Rows | None], ...] = (
    *(_skim, _spread) * 3,
    *(_residence, _round_amounts, _double_billing) * 2,
    *(_large_purchases, _fees, _stopped_bills) * 2,
    *(_gifts, _padding, _lost_transfers, _missing_income),
)


def plant(ledger: Ledger, attempts: int, rng: np.random.Generator) -> tuple[Ledger, np.ndarray, np.ndarray]:
    """Copies with one scheme each, whose they are, and its kind, from 1. A scheme that finds no room is left out."""
    market, bounds = _Market(ledger), np.searchsorted(ledger.rows.person, np.arange(len(ledger) + 1))
    weights = ledger.has_enough * np.minimum(np.diff(bounds) / _ROWS_OF_A_FULL_LEDGER, 1) ** 2
    copies = [ledger.rows.take(slice(0))]
    origins: list[int] = []
    kinds: list[int] = []
    for attempt, person in enumerate(rng.choice(len(ledger), attempts, p=weights / weights.sum())):
        own = slice(bounds[person], bounds[person + 1])
        rows = ledger.rows.take(own)
        first, last = int(rows.day[0]), int(rows.day[-1])
        first += int((last - first) * rng.uniform(0, 0.7) * (rng.random() < 0.5))
        last -= int((last - first) * rng.uniform(0, 0.6) * (rng.random() < 0.2))
        share = rng.uniform(*(_SHARE_OF_INCOME if ledger.has_income[person] else _SHARE_OF_SPENDING))
        budget = 100 * share * ledger.means[person] * ledger.years[person]
        in_care = ledger.care_share[person] >= 0.5
        victim = _Victim(rows, ledger.discretionary[own], in_care, budget, first, last, market, rng)
        scheme = _SCHEMES[attempt % len(_SCHEMES)]
        if changed := scheme(victim):
            copies.append(replace(changed, person=np.full(len(changed), len(origins))))
            origins.append(person)
            kinds.append(1 + _SCHEMES.index(scheme))
    origin = np.array(origins, int)
    return copies_of(ledger, origin, Rows.concat(copies)), origin, np.array(kinds, int)
