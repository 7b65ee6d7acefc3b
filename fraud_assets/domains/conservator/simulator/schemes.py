"""The schemes that the simulator hides in about 4% of person-years, each worth 8 to 30% of the year's income."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from fraud_assets.domains.conservator.simulator import honest
from fraud_assets.domains.conservator.simulator.honest import Lives, frame

_PLANTED, _GOES_ON = 0.034, 0.25
_EVERYDAY = (196, 197, 187, 189, 203, 213, 214, 221, 229, 200, 180)


@dataclass(frozen=True)
class _Case:
    rng: np.random.Generator
    rows: pl.DataFrame
    dollars: float
    first: int
    last: int
    in_care: bool

    def plus(self, amounts: np.ndarray, categories: tuple[int, ...], since: int | None = None) -> pl.DataFrame:
        days = self.rng.integers(min(since or self.first, self.last), self.last + 1, len(amounts))
        added = frame(self.rows["case"][0], days, amounts, self.rng.choice(categories, len(amounts)))
        return pl.concat([self.rows, added])

    def in_parts(self, parts: float) -> np.ndarray:
        return self.dollars * self.rng.dirichlet(np.full(int(np.clip(parts, 1, 150)), 6))

    def latest_of(self, *categories: int) -> pl.Series:
        """The last rows of these categories, up to the scheme's worth."""
        own = self.rows["dollars"] * self.rows["category"].is_in(categories)
        return (own > 0) & (own.cum_sum(reverse=True) - own / 2 < self.dollars)


def _small_skims(case: _Case) -> pl.DataFrame | None:
    category = int(case.rng.choice([honest.MISCELLANEOUS, honest.PERSONAL, 196]))
    return case.plus(case.in_parts(case.dollars / case.rng.uniform(35, 95)), (category,))


def _spread_skims(case: _Case) -> pl.DataFrame | None:
    return case.plus(case.in_parts(case.dollars / case.rng.uniform(40, 120)), _EVERYDAY)


def _padded_fees(case: _Case) -> pl.DataFrame | None:
    is_fee = case.rows["category"] == honest.FEE
    if not is_fee.any():
        return case.plus(case.in_parts(6), (honest.FEE,))
    return case.rows.with_columns(pl.col("dollars") + is_fee * (case.dollars / int(is_fee.sum())))


def _wrong_residence(case: _Case) -> pl.DataFrame | None:
    return case.plus(case.in_parts(case.dollars / 110), (180, 181, 197, 202, 203, 232)) if case.in_care else None


def _gifts(case: _Case) -> pl.DataFrame | None:
    return case.plus(case.in_parts(case.rng.uniform(2, 12)), (199,))


def _large_purchase(case: _Case) -> pl.DataFrame | None:
    return case.plus(case.in_parts(case.rng.uniform(1, 3)), (216, 216, 230, 181))


def _missing_income(case: _Case) -> pl.DataFrame | None:
    has_pension = (case.rows["category"] == honest.PENSION).any()
    return case.rows.filter(~case.latest_of(honest.PENSION if has_pension else honest.SOCIAL_SECURITY))


def _stopped_bills(case: _Case) -> pl.DataFrame | None:
    unpaid = case.latest_of(honest.CARE, 238, 239)
    if not unpaid.any():
        return None
    since = case.rows.filter(unpaid)["day"][0]
    spent = case.plus(case.in_parts(case.dollars / 150), (189, 196, 213, 214), since)
    return pl.concat([case.rows.filter(~unpaid), spent[case.rows.height :]])


def _double_billing(case: _Case) -> pl.DataFrame | None:
    paid = case.rows.filter(~pl.col("category").is_in([*honest.INCOME_NAMES, honest.TRANSFER_TO]) & ~pl.col("ordered"))
    paid = paid.filter(pl.col("dollars") < case.dollars)
    twins = paid[case.rng.permutation(paid.height)].filter(pl.col("dollars").cum_sum() <= case.dollars * 1.1)
    if twins["dollars"].sum() < 0.8 * case.dollars:
        return None
    return pl.concat([case.rows, twins.with_columns(pl.col("day") + case.rng.integers(0, 6, twins.height))])


def _round_amounts(case: _Case) -> pl.DataFrame | None:
    amounts = case.rng.choice([50.0, 100, 100, 150, 200, 250, 300, 500], 200)
    return case.plus(amounts[np.cumsum(amounts) - amounts < case.dollars], (202, 203, 213, 214, 221))


def _lost_transfers(case: _Case) -> pl.DataFrame | None:
    return case.plus(np.ceil(case.in_parts(case.rng.uniform(2, 8)) / 100) * 100, (honest.TRANSFER_TO,))


def _new_habit(case: _Case) -> pl.DataFrame | None:
    unused = sorted({180, 189, 196, 200, 217, 230} - set(case.rows["category"]))
    if not unused:
        return None
    since = int(case.rng.integers(case.first, (case.first + 2 * case.last) // 3))
    return case.plus(case.in_parts(case.dollars / 120), (int(case.rng.choice(unused)),), since)


SCHEMES: dict[str, Callable[[_Case], pl.DataFrame | None]] = {
    "small skims": _small_skims,
    "spread skims": _spread_skims,
    "padded fees": _padded_fees,
    "wrong residence": _wrong_residence,
    "gifts": _gifts,
    "large purchase": _large_purchase,
    "missing income": _missing_income,
    "stopped bills": _stopped_bills,
    "double billing": _double_billing,
    "round amounts": _round_amounts,
    "lost transfers": _lost_transfers,
    "new habit": _new_habit,
}


def plant_schemes(rng: np.random.Generator, lives: Lives, rows: pl.DataFrame) -> tuple[pl.DataFrame, list[str | None]]:
    """A quarter of the schemes go on into the next year, where the person's own past no longer shows them up."""
    rows = rows.sort("case", "day", maintain_order=True)
    bounds = np.searchsorted(rows["case"].to_numpy(), np.arange(len(lives.person) + 1))
    schemes: list[str | None] = [None] * len(lives.person)
    changed = []
    for number in np.flatnonzero((lives.last - lives.first > 90) & (np.diff(bounds) > 0)):
        before = schemes[number - 1] if number and lives.person[number - 1] == lives.person[number] else None
        if rng.random() > (_GOES_ON if before else _PLANTED):
            continue
        first, last = int(lives.first[number]), int(lives.last[number])
        dollars = rng.uniform(0.08, 0.3) * lives.income[number] * (last - first + 1) / 365
        own = rows[int(bounds[number]) : int(bounds[number + 1])]
        case = _Case(rng, own, dollars, first, last, lives.moved[number] <= first)
        for name in [before] * bool(before) + list(rng.permutation(list(SCHEMES))):
            if (result := SCHEMES[str(name)](case)) is not None:
                schemes[number] = str(name)
                changed.append(result)
                break
    untouched = rows.filter(~pl.col("case").is_in([number for number, name in enumerate(schemes) if name]))
    return pl.concat([untouched, *changed]), schemes
