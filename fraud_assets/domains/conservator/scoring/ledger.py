"""A year's rows as arrays, and what they say of each person's circumstances."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

SPENDING, INCOME, TRANSFER_OUT, TRANSFER_IN = range(4)
PLANTED = -1  # the position of a row that is in no evidence
_FLOWS = {"spending": SPENDING, "income": INCOME, "transfer_out": TRANSFER_OUT, "transfer_in": TRANSFER_IN}
_READ = (
    "entity_id",
    "day",
    "amount",
    "category",
    "category_group",
    "role",
    "flow",
    "court_ordered",
    "lives_in_care",
    "amended",
)
_MOST_CATEGORIES, _RARE = 200, "rarely used categories"
_SHORTEST_YEAR, _LEAST_MEANS = 30 / 365, 100.0
_FEWEST_ROWS, _FEWEST_DAYS, _ROWS_THAT_SUFFICE = 6, 45, 24


@dataclass(frozen=True)
class Rows:
    person: np.ndarray
    day: np.ndarray  # since 1970
    cents: np.ndarray
    category: np.ndarray
    flow: np.ndarray
    ordered: np.ndarray  # by a court
    amended: np.ndarray
    position: np.ndarray  # in the evidence

    def __len__(self) -> int:
        return len(self.person)

    def take(self, which: np.ndarray | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[which] for field in _FIELDS))

    @classmethod
    def concat(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in _FIELDS))

    @cached_property
    def dollars(self) -> np.ndarray:
        return self.cents / 100

    @cached_property
    def month(self) -> np.ndarray:
        """0 for January."""
        calendar = np.arange(self.day.min(initial=0), self.day.max(initial=0) + 1)
        return (calendar.astype("datetime64[D]").astype("datetime64[M]").astype(int) % 12)[self.day - calendar[0]]


_FIELDS = fields(Rows)


@dataclass(frozen=True)
class Categories:
    names: np.ndarray
    roles: np.ndarray
    groups: np.ndarray  # each one's place in `group_names`
    group_names: np.ndarray

    def having(self, *roles: str) -> np.ndarray:
        return np.isin(self.roles, roles)


@dataclass(frozen=True)
class Ledger:
    """People are numbered from 0; `rows` are in order of person and day."""

    rows: Rows
    categories: Categories
    years: np.ndarray  # each person's time on record
    said_in_care: np.ndarray  # the share of their rows that say so
    earlier_income: np.ndarray  # a year

    def __len__(self) -> int:
        return len(self.years)

    def has_role(self, *roles: str) -> np.ndarray:
        return self.categories.having(*roles)[self.rows.category]

    def total(self, which: np.ndarray) -> np.ndarray:
        return np.bincount(self.rows.person[which], self.rows.dollars[which], len(self))

    def count(self, which: np.ndarray) -> np.ndarray:
        return np.bincount(self.rows.person[which], minlength=len(self))

    def by_month(self, which: np.ndarray) -> np.ndarray:
        """Each person's rows in each month of the year."""
        cells = self.rows.person[which] * 12 + self.rows.month[which]
        return np.bincount(cells, minlength=12 * len(self)).reshape(-1, 12)

    @cached_property
    def spent(self) -> np.ndarray:
        return self.rows.flow == SPENDING

    @cached_property
    def open_to_question(self) -> np.ndarray:
        return self.spent & ~self.rows.ordered & ~self.has_role("necessity", "care_bill")

    @cached_property
    def discretionary(self) -> np.ndarray:
        return self.open_to_question & ~self.has_role("bill", "home_bill", "fee")

    @cached_property
    def active_months(self) -> np.ndarray:
        """Funerals and final fees are paid after income and bills have rightly stopped, so they show no life."""
        return self.by_month((self.rows.flow <= INCOME) & ~self.has_role("necessity", "fee", "other_income")) > 0

    @cached_property
    def income(self) -> np.ndarray:
        """A year. A windfall is not income to live on: only a stream's third largest payment counts in full."""
        rows = self.rows.take(self.rows.flow == INCOME)
        stream = rows.person * len(self.categories.names) + rows.category
        order = np.lexsort((-rows.cents, stream))
        _, first, member, size = np.unique(stream[order], return_index=True, return_inverse=True, return_counts=True)
        dollars = rows.dollars[order]
        ceiling = 3 * dollars[first + np.minimum(size - 1, 2)] * (size >= 3)
        is_regular = self.categories.having("regular_income")[rows.category[order]] & (size < 3)[member]
        counted = np.where(is_regular, dollars, np.minimum(dollars, ceiling[member]))
        return np.bincount(rows.person[order], counted, len(self)) / self.years

    @cached_property
    def living_costs(self) -> np.ndarray:
        return self.total(self.spent & ~self.rows.ordered & ~self.has_role("necessity")) / self.years

    @cached_property
    def has_income(self) -> np.ndarray:
        return np.maximum(self.income, self.earlier_income) > 0.1 * self.living_costs

    @cached_property
    def means(self) -> np.ndarray:
        """A year's income, which a diversion must not lower; without recorded income, a year's spending."""
        income = np.maximum(self.income, 0.9 * self.earlier_income)
        return np.maximum(np.where(self.has_income, income, self.living_costs), _LEAST_MEANS)

    @cached_property
    def care_months(self) -> np.ndarray:
        """From the first care bill on, even if the bills then stop; all year where the rows say so."""
        billed = self.by_month(self.spent & self.has_role("care_bill")) > 0
        return (
            np.maximum.accumulate(billed, axis=1) & (billed.sum(1) >= 2)[:, None] | (self.said_in_care > 0.9)[:, None]
        )

    @cached_property
    def care_share(self) -> np.ndarray:
        months = (self.care_months & self.active_months).sum(1) / np.maximum(self.active_months.sum(1), 1)
        return np.maximum(months, self.said_in_care)

    @cached_property
    def payments(self) -> np.ndarray:
        """By person and category."""
        width = len(self.categories.names)
        cells = self.rows.person[self.spent] * width + self.rows.category[self.spent]
        return np.bincount(cells, minlength=len(self) * width).reshape(len(self), width)

    @cached_property
    def detail(self) -> np.ndarray:
        """How finely the conservator itemises. The busiest category is left out, as a skim would be that one."""
        return np.log((self.payments.sum(1) - self.payments.max(1, initial=0)) / self.years + 4)

    @cached_property
    def variety(self) -> np.ndarray:
        return np.log((self.payments > 0).sum(1) + 1)

    @cached_property
    def has_enough(self) -> np.ndarray:
        rows = self.count(self.rows.flow != TRANSFER_IN)
        return (rows >= _FEWEST_ROWS) & (self.years * 365 >= _FEWEST_DAYS) | (rows >= _ROWS_THAT_SUFFICE)

    @cached_property
    def is_a_precedent(self) -> np.ndarray:
        return self.has_enough & (self.years >= 0.2)


@dataclass(frozen=True)
class Year:
    ids: pl.Series
    now: Ledger
    past: Ledger  # the same people, earlier


def in_order(evidence: pl.DataFrame) -> pl.DataFrame:
    """By content first, so that no result depends on the order in which a file or a server gave the rows."""
    return evidence.sort(pl.all(), nulls_last=True)


def read_year(evidence: pl.DataFrame, time_on_record: pl.DataFrame, year: int, doubted: Sequence[str] = ()) -> Year:
    """A person's past is the year before; for the `doubted`, the year before that. Positions count one year's rows."""
    ids = time_on_record.filter(pl.col("last_day").dt.year() == year)["entity_id"].sort()
    people = ids.to_frame().with_row_index("person")
    precedent = year - 1 - pl.col("entity_id").is_in(list(doubted)).cast(pl.Int32)
    rows_year = pl.col("day").dt.year()
    rows = in_order(evidence.filter((rows_year == year) | (rows_year == precedent)))
    rows = rows.select(*_READ, position=pl.int_range(pl.len()).over(rows_year))
    rows, categories = _numbered_categories(rows.join(people, on="entity_id", maintain_order="left"))

    def ledger(of_year: pl.Expr, earlier_income: np.ndarray) -> Ledger:
        own = rows.filter(rows_year == of_year)
        facts = people.join(
            time_on_record.filter(pl.col("last_day").dt.year() == of_year), on="entity_id", how="left"
        ).join(own.group_by("person").agg(pl.col("lives_in_care").mean()), on="person", how="left")
        days, in_care = facts.sort("person").select("days_observed", "lives_in_care").fill_null(0).to_numpy().T
        return Ledger(_payments(own), categories, np.clip(days / 365, _SHORTEST_YEAR, 1), in_care, earlier_income)

    past = ledger(precedent, np.zeros(len(ids)))
    return Year(ids, ledger(pl.lit(year), np.where(past.has_enough & (past.years > 0.5), past.income, 0)), past)


def _numbered_categories(rows: pl.DataFrame) -> tuple[pl.DataFrame, Categories]:
    """Past a limit, the least used categories are pooled by role, which bounds time and memory."""
    kind = ["category", "role", "category_group"]
    used = rows.group_by(kind).len().sort("len", *kind, descending=[True, False, False, False])
    is_common = pl.int_range(pl.len()) < _MOST_CATEGORIES
    used = used.with_columns(
        name=pl.when(is_common).then("category").otherwise(pl.lit(_RARE)),
        group=pl.when(is_common).then("category_group").otherwise(pl.lit(_RARE)),
    )
    kept = used.select("name", "role", "group").unique(maintain_order=True).with_row_index("number")
    group_names, groups = np.unique(kept["group"].to_numpy(), return_inverse=True)
    numbers = used.join(kept, on=["name", "role", "group"]).select(*kind, "number")
    categories = Categories(kept["name"].to_numpy(), kept["role"].to_numpy(), groups, group_names)
    return rows.join(numbers, on=kind, maintain_order="left"), categories


def _payments(rows: pl.DataFrame) -> Rows:
    """A refund cancels a payment of the same amount. Other refunds, and adjustments, are no payments."""
    cents, twins = pl.col("cents"), ["person", "number", "flow", pl.col("cents").abs()]
    kept = (
        rows.filter(pl.col("flow") != "adjustment")
        .with_columns(cents=(pl.col("amount").cast(pl.Float64) * 100).round().cast(pl.Int64))
        .filter((cents > 0) & ((cents > 0).cum_sum(reverse=True) > (cents < 0).sum()).over(twins))
        .sort("person", "day", "position")
    )
    numbers = kept.select(
        "person", "day", "cents", "number", pl.col("flow").replace_strict(_FLOWS, return_dtype=pl.Int64), "position"
    ).cast(pl.Int64)
    person, day, amount, category, flow, position = (column.to_numpy() for column in numbers)
    return Rows(
        person, day, amount, category, flow, kept["court_ordered"].to_numpy(), kept["amended"].to_numpy(), position
    )


def copies_of(ledger: Ledger, people: np.ndarray, rows: Rows) -> Ledger:
    """A ledger whose person i has the circumstances of `people[i]`, and these rows."""
    return replace(
        ledger,
        rows=rows.take(np.argsort(rows.person * 100_000 + rows.day, kind="stable")),
        years=ledger.years[people],
        said_in_care=ledger.said_in_care[people],
        earlier_income=ledger.earlier_income[people],
    )
