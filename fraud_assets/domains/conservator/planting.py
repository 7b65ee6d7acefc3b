"""Plants schemes in copies of the year's own ledgers, so that the model can learn what would stand out in them.

Everything about a scheme is drawn at random and widely. The copies are never stored or shown.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

# A ledger is an array of these. `kind` numbers the category, role and flow; a planted row has no `original`.
_ROW = np.dtype([("day", "i4"), ("cents", "i8"), ("kind", "i4"), ("is_ordered", "?"), ("original", "i8")])
_KIND, _PLANTED = ["category", "role", "flow"], -1
_EVERYDAY, _BILLS = ("ordinary", "cash", "home", "gift", "purchase"), ("care_bill", "home_bill", "bill")
_SHARE_OF_INCOME, _SHARE_OF_SPENDING, _ROWS_OF_A_FULL_LEDGER = (0.07, 0.32), (0.12, 0.6), 30
_ROUND_STEPS, _MOST_CENTS, _MOST_ADDED = (500, 1000, 2000, 2500, 5000, 10000), 10**12, 300


class Market:
    """Everybody's payments, from which a scheme borrows plausible categories, amounts and days."""

    def __init__(self, rows: np.ndarray, ward: np.ndarray, kinds: pl.DataFrame) -> None:
        self._roles, self._flows = kinds["role"].to_numpy(), kinds["flow"].to_numpy()
        self._weights: dict[tuple, np.ndarray] = {}
        self.sizes = np.bincount(rows["kind"], minlength=kinds.height)
        # Each payment as one number that sorts by kind and then by cents, for all sums and for the round ones.
        keys = np.sort(rows["kind"].astype(np.int64) * _MOST_CENTS + rows["cents"].clip(max=_MOST_CENTS - 1))
        self._keys = {step: keys[keys % step == 0] for step in (1, *_ROUND_STEPS)}
        pairs = np.unique(ward.astype(np.int64) * kinds.height + rows["kind"])
        self.users = np.bincount(pairs % kinds.height, minlength=kinds.height) * (self.of(*_EVERYDAY) > 0)
        self.days = np.sort(rows["day"][self._flows[rows["kind"]] == "spending"])

    def of(self, *roles: str, flow: str = "spending") -> np.ndarray:
        """Each kind's rows, if it has one of the roles."""
        if (roles, flow) not in self._weights:
            self._weights[roles, flow] = self.sizes * (np.isin(self._roles, roles) & (self._flows == flow))
        return self._weights[roles, flow]

    def borrow(
        self, kinds: np.ndarray, low: float, high: float, step: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The kinds and cents of real payments, of these kinds and from `low` to `high` cents, in random order."""
        keys, bounds = self._keys[step], np.array([[low], [high]]).clip(max=_MOST_CENTS - 1).astype(np.int64)
        first, last = np.searchsorted(keys, kinds * _MOST_CENTS + bounds)
        stocked = np.flatnonzero(last > first)
        kind = stocked[(rng.random(_MOST_ADDED if len(stocked) else 0) * len(stocked)).astype(int)]
        return np.divmod(keys[first[kind] + (rng.random(len(kind)) * (last - first)[kind]).astype(int)], _MOST_CENTS)


@dataclass(frozen=True)
class Victim:
    rows: np.ndarray
    in_care: bool
    budget: float  # cents
    first: int  # day of the scheme
    last: int
    is_careful: bool  # borrows real sums and days, where a careless thief makes them up
    market: Market
    rng: np.random.Generator

    def having(self, weights: np.ndarray) -> np.ndarray:
        """The places of the rows of these kinds."""
        return np.flatnonzero((weights[self.rows["kind"]] > 0) & ~self.rows["is_ordered"])

    def during(self, places: np.ndarray) -> np.ndarray:
        return places[(self.rows["day"][places] >= self.first) & (self.rows["day"][places] <= self.last)]

    def pick(self, weights: np.ndarray, size: int = 1) -> np.ndarray:
        """Kinds, by weight; none where nothing has any."""
        reach = np.cumsum(weights)
        return np.searchsorted(reach, self.rng.random(size if reach[-1] else 0) * reach[-1])

    def own(self, weights: np.ndarray) -> np.ndarray:
        return np.bincount(self.rows["kind"][self.having(weights)], minlength=len(weights))

    def everyday(self, size: int) -> np.ndarray:
        """Kinds that the person uses, that most people use, or that the person does not use."""
        users, own = self.market.users, self.own(self.market.users)
        choices = own, own > 0, users, self.market.of(*_EVERYDAY), users * (own == 0)
        return self.pick(choices[self.rng.integers(len(choices))], size)

    def between(self, low: float, high: float) -> float:
        return low * (high / low) ** self.rng.random()

    def spend(self, kinds: np.ndarray, payments: float, step: int = 1) -> np.ndarray | None:
        """The budget, in about so many payments, each a multiple of `step` cents."""
        if not len(kinds):
            return None
        rng, market, size = self.rng, self.market, max(round(payments), 1)
        each, cents = self.budget / size, np.zeros(0)
        if self.is_careful:
            kind, cents = market.borrow(kinds, each / 2 * (size <= 5), each * (2 if size <= 5 else 3), step, rng)
            size = int(np.searchsorted(np.cumsum(cents) - cents / 2, self.budget))
        if cents[:size].sum() < self.budget / 2:
            size = max(round(payments), 1)
            kind, cents = kinds[rng.integers(len(kinds), size=size)], rng.lognormal(0, rng.uniform(0.1, 0.7), size)
            cents *= self.budget / cents.sum()
        busy_days = market.days[slice(*np.searchsorted(market.days, np.array([self.first, self.last + 1], "i4")))]
        days = busy_days if len(busy_days) and self.is_careful else np.arange(self.first, self.last + 1)
        added = np.zeros(size, _ROW)
        added["day"], added["kind"], added["original"] = days[rng.integers(len(days), size=size)], kind[:size], _PLANTED
        added["cents"] = np.maximum(np.round(cents[:size] / step), 1) * step
        return np.concatenate([self.rows, added])

    def inflate(self, places: np.ndarray) -> np.ndarray:
        rows = self.rows.copy()
        rows["cents"][places] = rows["cents"][places] * (1 + self.budget / rows["cents"][places].sum())
        return rows

    def up_to_budget(self, places: np.ndarray) -> np.ndarray:
        return places[: np.searchsorted(np.cumsum(self.rows["cents"][places]), self.budget) + 1]


def _skim(victim: Victim) -> np.ndarray | None:
    cash = victim.pick(victim.market.of("cash"), int(victim.rng.integers(1, 4)))
    kinds = cash if len(cash) and victim.rng.random() < 0.5 else victim.everyday(1)
    return victim.spend(kinds, victim.between(6, 120))


def _spread(victim: Victim) -> np.ndarray | None:
    anywhere = victim.pick(np.sqrt(victim.market.users), int(victim.rng.integers(6, 25)))
    kinds = anywhere if victim.rng.random() < 0.5 else victim.everyday(int(victim.rng.integers(3, 20)))
    return victim.spend(kinds, victim.between(15, 120))


def _small_sums(victim: Victim) -> np.ndarray | None:
    """Real sums that are too small to be asked about, in the categories that the person uses anyway."""
    own = victim.own(victim.market.users)
    kinds = victim.pick(own**2) if victim.rng.random() < 0.5 else victim.pick(victim.market.sizes * (own > 0), 20)
    return replace(victim, is_careful=True).spend(kinds, victim.between(30, 200))


def _new_habit(victim: Victim) -> np.ndarray | None:
    users, first = victim.market.users, victim.first + (victim.last - victim.first) * victim.rng.uniform(0, 0.5)
    kinds = victim.pick(np.sqrt(users) * (victim.own(users) == 0))
    return replace(victim, first=int(first)).spend(kinds, victim.between(6, 60))


def _round_amounts(victim: Victim) -> np.ndarray | None:
    step = int(victim.rng.choice(_ROUND_STEPS))
    payments = min(victim.between(5, 50), victim.budget / step / 1.5)
    return victim.spend(victim.everyday(int(victim.between(1, 20))), payments, step) if payments >= 3 else None


def _residence(victim: Victim) -> np.ndarray | None:
    kinds = victim.pick(np.sqrt(victim.market.of("home", "home_bill")), int(victim.rng.integers(1, 9)))
    return victim.spend(kinds, victim.between(8, 60)) if victim.in_care else None


def _large_purchases(victim: Victim) -> np.ndarray | None:
    goods = victim.pick(victim.market.of("purchase"))
    return victim.spend(goods if len(goods) and victim.rng.random() < 0.6 else victim.everyday(2), victim.between(1, 4))


def _gifts(victim: Victim) -> np.ndarray | None:
    step = int(victim.rng.choice([1, 2500]))
    return victim.spend(victim.pick(victim.market.of("gift"), 2), victim.between(1, 24), step)


def _fees(victim: Victim) -> np.ndarray | None:
    fees = victim.during(victim.having(victim.market.of("fee")))
    if len(fees) and victim.rng.random() < 0.5:
        return victim.inflate(fees)
    return victim.spend(victim.pick(victim.market.of("fee")), victim.between(2, 16))


def _double_billing(victim: Victim) -> np.ndarray | None:
    rng, rows = victim.rng, victim.rows
    places = rng.permutation(victim.during(victim.having(victim.market.of(*_EVERYDAY, *_BILLS, "fee", "necessity"))))
    places = places[rows["cents"][places] < 1.2 * victim.budget]
    if rng.random() < 0.4:
        places = places[np.argsort(-rows["cents"][places], kind="stable")]
    twins = rows[victim.up_to_budget(places)]
    twins["day"] = np.minimum(twins["day"] + rng.integers(rng.choice([1, 4, 8, 15]), size=len(twins)), victim.last)
    return np.concatenate([rows, twins]) if twins["cents"].sum() >= victim.budget / 2 else None


def _false_necessities(victim: Victim) -> np.ndarray | None:
    kinds = victim.pick(victim.market.of("necessity"), int(victim.rng.integers(1, 4)))
    return victim.spend(kinds, victim.between(6, 40))


def _marked_up_bills(victim: Victim) -> np.ndarray | None:
    stream = victim.pick(victim.own(victim.market.of(*_BILLS)))
    bills = victim.during(np.flatnonzero(np.isin(victim.rows["kind"], stream)))
    return victim.inflate(bills) if len(bills) >= 3 else None


def _lost_transfers(victim: Victim) -> np.ndarray | None:
    kinds = victim.pick(victim.market.of("transfer", flow="transfer_out"))
    return victim.spend(kinds, victim.between(1, 12), int(victim.rng.choice([1, 5000])))


def _missing_income(victim: Victim) -> np.ndarray | None:
    stream = victim.pick(victim.own(victim.market.of("regular_income", flow="income")))
    deposits = np.flatnonzero(np.isin(victim.rows["kind"], stream))
    if len(deposits) < 4 or victim.rows["cents"][deposits].sum() < victim.budget / 2:
        return None
    way = victim.rng.random()
    if way < 0.2:
        cut = deposits[len(deposits) // 3 :]
        return replace(victim, budget=-min(victim.budget, 0.9 * victim.rows["cents"][cut].sum())).inflate(cut)
    return np.delete(
        victim.rows, victim.up_to_budget(deposits[::-1] if way < 0.7 else victim.rng.permutation(deposits))
    )


def _stopped_bills(victim: Victim) -> np.ndarray | None:
    rows, bills = victim.rows, victim.having(victim.market.of(*_BILLS))
    stream = victim.pick(np.bincount(rows["kind"][bills], rows["cents"][bills], 1), 1 if victim.in_care else 3)
    bills = np.flatnonzero(np.isin(rows["kind"], stream))
    if len(bills) < 6:
        return None
    unpaid = victim.up_to_budget(bills[:2:-1])
    first = min(int(rows["day"][unpaid[-1]]), victim.last)
    freed = replace(victim, rows=np.delete(rows, unpaid), budget=rows["cents"][unpaid].sum(), first=first)
    cash = victim.pick(victim.market.of("cash"), 2)
    return freed.spend(cash if len(cash) and victim.rng.random() < 0.5 else victim.everyday(3), victim.between(4, 40))


Scheme = Callable[[Victim], np.ndarray | None]

# A scheme stands more than once if it is hard to see, or often finds no room.
FAMILIES: dict[str, tuple[Scheme, ...]] = {
    "skimming": (*[_spread] * 3, *[_skim, _small_sums, _round_amounts, _new_habit] * 2),
    "self-dealing": (*[_large_purchases] * 3, _fees, _fees, _gifts),
    "false bills": (_double_billing, _double_billing, _residence, _residence, _false_necessities, _marked_up_bills),
    "diversion": (_lost_transfers, _missing_income, _stopped_bills),
}


def plant(payments: pl.DataFrame, people: pl.DataFrame, attempts: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The copies (entity_id, history_id, family, scheme) and their payments. A scheme may find no room."""
    rng = np.random.default_rng(0)
    kinds = payments.select(_KIND).unique().sort(_KIND).with_row_index("kind")
    payments = (
        payments.join(kinds, on=_KIND)
        .join(people.select("entity_id").with_row_index("ward"), on="entity_id")
        .sort("ward", "entry")
        .with_row_index("original")
    )
    rows, ward = np.zeros(payments.height, _ROW), payments["ward"].to_numpy()
    for name in _ROW.names or ():
        rows[name] = payments[name].to_physical().to_numpy()
    market, bounds = Market(rows, ward, kinds), np.searchsorted(ward, np.arange(people.height + 1))
    schemes = [(family, scheme) for family, members in FAMILIES.items() for scheme in members]
    chances = np.minimum(np.diff(bounds) / _ROWS_OF_A_FULL_LEDGER, 1) ** 2
    described = people.select("entity_id", "has_income", pl.col("means") * pl.col("years"), "care_share").rows()
    copies: list[tuple[str, ...]] = []
    ledgers = [rows[:0]]
    for attempt, person in enumerate(rng.choice(people.height, attempts, p=chances / chances.sum())):
        (entity_id, has_income, means, care), own = described[person], rows[bounds[person] : bounds[person + 1]]
        first, last = int(own["day"][0]), int(own["day"][-1])
        first += int((last - first) * rng.uniform(0, 0.7) * (rng.random() < 0.5))
        last -= int((last - first) * rng.uniform(0, 0.6) * (rng.random() < 0.2))
        budget = 100 * means * rng.uniform(*(_SHARE_OF_INCOME if has_income else _SHARE_OF_SPENDING))
        family, scheme = schemes[attempt % len(schemes)]
        is_careful = rng.random() < 0.45
        if (changed := scheme(Victim(own, care >= 0.5, budget, first, last, is_careful, market, rng))) is not None:
            copies.append((f"{len(copies):05}", entity_id, family, scheme.__name__.strip("_")))
            ledgers.append(changed)
    listed = pl.DataFrame(
        copies, dict.fromkeys(["entity_id", "history_id", "family", "scheme"], pl.String), orient="row"
    )
    return listed, _as_payments(ledgers, listed["entity_id"], payments, kinds)


def _as_payments(
    ledgers: list[np.ndarray], ids: pl.Series, payments: pl.DataFrame, kinds: pl.DataFrame
) -> pl.DataFrame:
    rows = np.concatenate(ledgers)
    original = pl.Series(rows["original"]).replace(_PLANTED, None)
    return pl.DataFrame(
        {
            "entry": np.arange(len(rows)),
            "entity_id": ids.gather(np.repeat(np.arange(len(ids)), [len(each) for each in ledgers[1:]])),
            "day": pl.Series(np.ascontiguousarray(rows["day"])).cast(pl.Date),
            "cents": np.maximum(rows["cents"], 1),
            "is_ordered": np.ascontiguousarray(rows["is_ordered"]),
            **{name: kinds[name].gather(np.ascontiguousarray(rows["kind"])) for name in _KIND},
            **{name: payments[name].gather(original) for name in ("amended", "lives_in_care", "payee_id", "period")},
        }
    ).with_columns(pl.col("amended").fill_null(False), source=pl.lit(""), line=pl.lit(0, pl.Int64))
