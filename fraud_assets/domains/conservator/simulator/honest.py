"""Varied people with honest conservators, and the innocent rarities of their lives."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

SOCIAL_SECURITY, PENSION, VETERANS, INTEREST, INHERITANCE, TRANSFER_FROM = range(101, 107)
INCOME_NAMES = {
    SOCIAL_SECURITY: "Social Security/SSI",
    PENSION: "Pension",
    VETERANS: "VA Benefits",
    INTEREST: "Investment - Interest",
    INHERITANCE: "Inheritance",
    TRANSFER_FROM: "Transfer From",
}
CARE, FEE, MISCELLANEOUS, PERSONAL, TRANSFER_TO = 185, 193, 213, 214, 228
NEVER = 999

# Category: the share of people who have it at home and in care, its share of income, and its payments a year.
_BILLS = {
    239: (0.55, 0.01, 0.30, 12),
    238: (0.15, 0.01, 0.25, 12),
    232: (0.70, 0.04, 0.05, 12),
    233: (0.70, 0.25, 0.03, 12),
    234: (0.30, 0.02, 0.015, 4),
    231: (0.25, 0.01, 0.01, 6),
    206: (0.55, 0.55, 0.06, 12),
    205: (0.30, 0.03, 0.02, 2),
    204: (0.25, 0.01, 0.03, 2),
    226: (0.25, 0.03, 0.05, 2),
    183: (0.30, 0.30, 0.003, 12),
    184: (0.50, 0.50, 0.006, 1),
    224: (0.20, 0.20, 0.04, 1),
}
_HABITS = {
    197: (0.85, 0.06, 0.10, 15),
    196: (0.45, 0.20, 0.025, 8),
    PERSONAL: (0.75, 0.85, 0.04, 10),
    MISCELLANEOUS: (0.55, 0.45, 0.025, 7),
    240: (0.65, 0.60, 0.02, 7),
    210: (0.50, 0.40, 0.02, 3),
    209: (0.25, 0.15, 0.015, 1.5),
    187: (0.50, 0.45, 0.015, 3),
    180: (0.25, 0.01, 0.03, 10),
    181: (0.20, 0.01, 0.025, 2),
    202: (0.30, 0.02, 0.04, 2),
    203: (0.45, 0.05, 0.025, 5),
    189: (0.30, 0.20, 0.012, 4),
    200: (0.12, 0.08, 0.012, 3),
    217: (0.10, 0.01, 0.02, 5),
    221: (0.20, 0.30, 0.015, 5),
    220: (0.12, 0.01, 0.03, 7),
    222: (0.20, 0.12, 0.005, 2),
    229: (0.25, 0.15, 0.012, 5),
    230: (0.06, 0.02, 0.03, 2),
    199: (0.25, 0.20, 0.008, 2),
    186: (0.15, 0.10, 0.008, 3),
    216: (0.15, 0.08, 0.02, 1.2),
    191: (0.30, 0.30, 0.025, 1.3),
    192: (0.40, 0.40, 0.003, 1),
}
# Category: the chance in a year, the usual share of income, and the chance that a court ordered it.
_RARITIES = {210: (0.05, 0.25, 0), 212: (0.02, 0.1, 0), 202: (0.03, 0.15, 0.5), 216: (0.02, 0.2, 0.9)}
_RARITIES |= {199: (0.01, 0.2, 1), 191: (0.02, 0.12, 0.7), 198: (0.015, 0.3, 0.2), 230: (0.01, 0.08, 0.5)}


@dataclass(frozen=True)
class Lives:
    """One entry a person and year. Days count from 0 on 1 January."""

    person: np.ndarray
    year: np.ndarray
    first: np.ndarray
    last: np.ndarray
    income: np.ndarray
    moved: np.ndarray  # into care
    detail: np.ndarray  # how finely the conservator itemises
    dies: np.ndarray

    def lasting(self, values: np.ndarray) -> np.ndarray:
        """Draws, one an entry, of which each person keeps their first."""
        return values[np.searchsorted(self.person, self.person)]


def draw_people(rng: np.random.Generator, people: int, years: int) -> Lives:
    start = np.where(rng.random(people) < 0.68, 0, rng.uniform(0, years * 365 - 60, people)).astype(int)
    end = start + 60 + rng.exponential(8.5 * 365, people).astype(int)
    move = np.where(rng.random(people) < 0.24, 0, start + rng.exponential(45 * 365, people).astype(int))
    person, year = np.nonzero(
        (start[:, None] < 365 * np.arange(1, years + 1) - 20) & (end[:, None] > 365 * np.arange(years) + 20)
    )
    first, last, moved = (days[person] - 365 * year for days in (start, end, move))
    income = np.clip(rng.lognormal(np.log(21_000), 0.6, people), 7_000, 250_000)[person] * 1.02**year
    detail = rng.lognormal(0, 0.55, people)[person] * rng.lognormal(0, 0.12, len(person))
    moved = np.where(moved > 364, NEVER, moved.clip(0))
    return Lives(person, year, first.clip(0), last.clip(max=364), income, moved, detail, last < 365)


def frame(case: object, day: object, dollars: object, category: object, ordered: object = False) -> pl.DataFrame:
    columns = np.broadcast_arrays(*map(np.atleast_1d, (case, day, dollars, category, ordered)))  # type: ignore[arg-type]
    schema = {"case": pl.UInt32, "day": pl.Int64, "dollars": pl.Float64, "category": pl.Int64, "ordered": pl.Boolean}
    return pl.DataFrame(dict(zip(schema, columns, strict=True))).cast(schema)  # type: ignore[arg-type]


def honest_rows(rng: np.random.Generator, lives: Lives) -> pl.DataFrame:
    return pl.concat([*_income(rng, lives), *_bills(rng, lives), *_habits(rng, lives), *_rarities(rng, lives)])


def _regular(
    rng: np.random.Generator, lives: Lives, category: int, yearly: np.ndarray, times: int, wobble: float
) -> pl.DataFrame:
    """A few are a day or two late, or never entered."""
    case = np.repeat(np.flatnonzero(yearly), times)
    offset = lives.lasting(rng.uniform(0.05, 0.8, len(yearly)))[case]
    day = ((np.arange(len(case)) % times + offset) * 365 / times + rng.integers(3, size=len(case))).astype(int)
    kept = (day >= lives.first[case]) & (day <= lives.last[case]) & (rng.random(len(case)) > 0.004)
    return frame(case, day, yearly[case] / times * rng.lognormal(0, wobble, len(case)), category).filter(kept)


def _income(rng: np.random.Generator, lives: Lives) -> Iterator[pl.DataFrame]:
    size = len(lives.person)
    pension = lives.lasting((rng.random(size) < np.clip(lives.income / 45_000, 0, 0.9)) * rng.uniform(0.2, 0.6, size))
    veterans = lives.lasting((rng.random(size) < 0.1) * rng.uniform(0.1, 0.3, size))
    for category, share in ((SOCIAL_SECURITY, 1 - pension - veterans), (PENSION, pension), (VETERANS, veterans)):
        yield _regular(rng, lives, category, share * lives.income, 12, 0)
    yield _regular(rng, lives, INTEREST, lives.lasting(rng.random(size) < 0.3) * 0.01 * lives.income, 4, 0.3)
    heirs = np.flatnonzero(rng.random(size) < 0.015)
    yield frame(heirs, _any_day(rng, lives, heirs), rng.lognormal(10, 0.8, len(heirs)), INHERITANCE)
    moves = np.repeat(np.arange(size), rng.poisson(3, size) * lives.lasting(rng.random(size) < 0.25))
    day, dollars = _any_day(rng, lives, moves), np.ceil(lives.income[moves] * rng.lognormal(-3, 0.7, len(moves)) / 100)
    yield frame(moves, day, 100 * dollars, TRANSFER_TO)
    arrived = frame(moves, day + rng.integers(3, size=len(moves)), 100 * dollars, TRANSFER_FROM)
    yield arrived.filter(rng.random(len(moves)) > 0.02)


def _by_residence(lives: Lives, rows: pl.DataFrame, at_home: np.ndarray, in_care: np.ndarray) -> pl.DataFrame:
    case = rows["case"].to_numpy()
    return rows.filter(np.where(rows["day"].to_numpy() >= lives.moved[case], in_care[case], at_home[case]))


def _bills(rng: np.random.Generator, lives: Lives) -> Iterator[pl.DataFrame]:
    size = len(lives.person)
    housing = lives.lasting(rng.random(size))
    for category, (at_home, in_care, share, times) in _BILLS.items():
        luck = {239: housing, 238: 1 - housing}.get(category, lives.lasting(rng.random(size)))
        yearly = share * _scale(lives) * lives.lasting(rng.lognormal(0, 0.3, size)) * rng.lognormal(0, 0.05, size)
        rows = _regular(rng, lives, category, yearly * (luck < at_home), times, 0.25 * (category in (232, 234)))
        yield _by_residence(lives, rows, luck < at_home, luck < in_care)
    care = lives.income * lives.lasting(rng.uniform(0.6, 0.95, size)) * (lives.moved < NEVER)
    yield _by_residence(lives, _regular(rng, lives, CARE, care, 12, 0.02), care < 0, care > 0)
    schedule = lives.lasting(rng.choice([0, 1, 4, 12], size, p=[0.4, 0.15, 0.2, 0.25]))
    fees = 0.04 * _scale(lives) * lives.lasting(rng.lognormal(0, 0.45, size)) * rng.lognormal(0, 0.2, size)
    for times in (1, 4, 12):
        yield _regular(rng, lives, FEE, fees * (schedule == times), times, 0.2)
    allowance = lives.lasting((rng.random(size) < 0.15) * np.ceil(lives.income * rng.uniform(0.02, 0.07, size) / 120))
    yield _regular(rng, lives, PERSONAL, 120 * allowance, 12, 0)


def _habits(rng: np.random.Generator, lives: Lives) -> Iterator[pl.DataFrame]:
    size, years = len(lives.person), (lives.last - lives.first + 1) / 365
    lifestyle = lives.lasting(rng.lognormal(0, 0.25, size)) * rng.lognormal(0, 0.1, size)
    rounds = lives.lasting(rng.beta(0.5, 4, size))
    for category, (at_home, in_care, share, times) in _HABITS.items():
        luck = np.where(rng.random(size) < 0.06, rng.random(size), lives.lasting(rng.random(size)))
        taste = lifestyle * lives.lasting(rng.lognormal(-0.12, 0.5, size)) * rng.lognormal(0, 0.2, size)
        pace = np.maximum(times * lives.detail * np.sqrt(taste), 1)
        case = np.repeat(np.arange(size), rng.poisson(pace * years * (luck < max(at_home, in_care))))
        dollars = (share * _scale(lives) * taste / pace)[case] * rng.lognormal(-0.18, 0.6, len(case))
        dollars = np.where(rng.random(len(case)) < rounds[case], np.ceil(dollars / 10) * 10, dollars)
        # A conservator who itemises little files odds and ends under one heading.
        is_lumped = (rng.random(len(case)) < 0.6 - lives.detail[case]) & (times >= 3)
        rows = frame(case, _any_day(rng, lives, case), dollars, np.where(is_lumped, MISCELLANEOUS, category))
        rows = _by_residence(lives, rows, luck < at_home, luck < in_care)
        yield rows
        yield rows.filter(rng.random(rows.height) < 0.003)


def _rarities(rng: np.random.Generator, lives: Lives) -> Iterator[pl.DataFrame]:
    for category, (chance, share, ordered) in _RARITIES.items():
        case = np.flatnonzero((rng.random(len(lives.person)) < chance) & ((category != 202) | (lives.moved > 0)))
        dollars = share * lives.income[case] * rng.lognormal(0, 0.5, len(case))
        yield frame(case, _any_day(rng, lives, case), dollars, category, rng.random(len(case)) < ordered)
    dead = np.flatnonzero(lives.dies & (rng.random(len(lives.dies)) < 0.7))
    yield frame(dead, lives.last[dead] + rng.integers(5, 60, len(dead)), rng.lognormal(8.8, 0.3, len(dead)), 198)


def _scale(lives: Lives) -> np.ndarray:
    """Spending grows more slowly than income."""
    return 21_000 * (lives.income / 21_000) ** 0.8


def _any_day(rng: np.random.Generator, lives: Lives, case: np.ndarray) -> np.ndarray:
    return rng.integers(lives.first[case], lives.last[case] + 1)
