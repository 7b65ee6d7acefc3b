"""A year's rows as arrays, and what they say of each person's circumstances."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

SPENDING, INCOME, TRANSFER_OUT, TRANSFER_IN = range(4)
PLANTED = -1  # the position of a row that is in no evidence
DAYS = 100_000  # more than any two days lie apart, so that `number * DAYS + day` sorts by both
_LEAST_MEANS = 100.0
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
        if roles not in self._by_roles:
            self._by_roles[roles] = self.categories.having(*roles)[self.rows.category]
        return self._by_roles[roles]

    def total(self, which: np.ndarray) -> np.ndarray:
        return np.bincount(self.rows.person[which], self.rows.dollars[which], len(self))

    def count(self, which: np.ndarray) -> np.ndarray:
        return np.bincount(self.rows.person[which], minlength=len(self))

    def by_month(self, which: np.ndarray) -> np.ndarray:
        """Each person's rows in each month of the year."""
        cells = self.rows.person[which] * 12 + self.rows.month[which]
        return np.bincount(cells, minlength=12 * len(self)).reshape(-1, 12)

    @cached_property
    def _by_roles(self) -> dict[tuple[str, ...], np.ndarray]:
        return {}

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
    def days_since_twin(self) -> np.ndarray:
        """For each row, since the last payment of the same amount in its category."""
        rows, gap = self.rows, np.full(len(self.rows), np.inf)
        row = np.flatnonzero(self.spent & ~rows.amended & ~rows.ordered)
        stream = rows.person[row] * len(self.categories.names) + rows.category[row]
        order = np.argsort(stream << 32 | rows.cents[row] % 2**32, kind="stable")
        row, stream = row[order], stream[order]
        is_twin = (np.diff(stream) == 0) & (np.diff(rows.cents[row]) == 0)
        gap[row[1:][is_twin]] = np.diff(rows.day[row])[is_twin]
        return gap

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
