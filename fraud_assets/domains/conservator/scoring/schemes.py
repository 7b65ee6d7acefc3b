"""The schemes that are rehearsed. Each gives a victim's rows with the scheme in them, or None if it finds no room."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fraud_assets.domains.conservator.scoring.ledger import INCOME, PLANTED, SPENDING, TRANSFER_OUT, Rows
from fraud_assets.domains.conservator.scoring.victims import Victim


def _skim(victim: Victim) -> Rows | None:
    cash = victim.pick(victim.market.popularity("cash"), victim.some(1, 4))
    categories = cash if len(cash) and victim.rng.random() < 0.5 else victim.everyday(1)
    return victim.spend(categories, victim.between(10, 120))


def _spread(victim: Victim) -> Rows | None:
    anywhere = victim.pick(np.sqrt(victim.market.users), victim.some(6, 25))
    categories = anywhere if victim.rng.random() < 0.4 else victim.everyday(victim.some(3, 20))
    return victim.spend(categories, victim.between(15, 120))


def _round_amounts(victim: Victim) -> Rows | None:
    step = (500, 1000, 2000, 2500, 5000, 10000)[victim.rng.integers(6)]
    payments = min(victim.between(5, 50), victim.budget / step / 1.5)
    return victim.spend(victim.everyday(victim.some(1, 6)), payments, step) if payments >= 3 else None


def _large_purchases(victim: Victim) -> Rows | None:
    goods = victim.pick(victim.market.popularity("purchase"))
    categories = goods if len(goods) and victim.rng.random() < 0.7 else victim.everyday(2)
    return victim.spend(categories, victim.between(1, 4))


def _gifts(victim: Victim) -> Rows | None:
    step = 1 if victim.rng.random() < 0.5 else 2500
    return victim.spend(victim.pick(victim.market.popularity("gift"), 2), victim.between(1, 24), step)


def _fees(victim: Victim) -> Rows | None:
    fees = victim.market.popularity("fee")
    padded = victim.inflate(victim.during(fees[victim.rows.category] > 0)) if victim.rng.random() < 0.5 else None
    return padded or victim.spend(victim.pick(fees), victim.between(2, 16))


def _padding(victim: Victim) -> Rows | None:
    rows = victim.during(victim.discretionary & np.isin(victim.rows.category, victim.everyday(6)))
    return victim.inflate(rows) if len(rows) >= 8 and victim.rng.random() < 0.5 else None


def _residence(victim: Victim) -> Rows | None:
    if not victim.in_care:
        return None
    categories = victim.pick(victim.market.popularity("home", "home_bill"), victim.some(1, 7))
    return victim.spend(categories, victim.between(8, 60))


def _double_billing(victim: Victim) -> Rows | None:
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


def _lost_transfers(victim: Victim) -> Rows | None:
    step = 1 if victim.rng.random() < 0.5 else 5000
    return victim.spend(victim.pick(victim.market.popularity("transfer")), victim.between(1, 12), step, TRANSFER_OUT)


def _missing_income(victim: Victim) -> Rows | None:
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


def _stopped_bills(victim: Victim) -> Rows | None:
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


def _without(victim: Victim, candidates: np.ndarray) -> tuple[Rows, float]:
    gone = candidates[: np.searchsorted(np.cumsum(victim.rows.cents[candidates]), victim.budget) + 1]
    return victim.rows.take(np.delete(np.arange(len(victim.rows)), gone)), victim.rows.cents[gone].sum()


# Skims are the commonest and the hardest to see, so they are rehearsed most. So are those that often find no room.
SCHEMES: tuple[Callable[[Victim], Rows | None], ...] = (
    *(_skim, _spread) * 3,
    *(_residence, _round_amounts, _double_billing) * 2,
    *(_large_purchases, _fees, _stopped_bills) * 2,
    *(_gifts, _padding, _lost_transfers, _missing_income),
)
