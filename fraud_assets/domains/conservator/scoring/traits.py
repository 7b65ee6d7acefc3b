"""Describes each payment beside the rest of its ledger, the year before, and how everybody pays."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from fraud_assets.domains.conservator.scoring.customs import Customs, mean_by, with_amount
from fraud_assets.domains.conservator.scoring.ledger import DAYS, Rows
from fraud_assets.domains.conservator.scoring.peers import Circumstances
from fraud_assets.domains.conservator.scoring.slices import is_weekend
from fraud_assets.models.tally import Tally

_TRAITS = 57
_BANDS = 64  # of size; each is about twice the one below


def traits(customs: Customs, people: Circumstances, rows: Rows) -> np.ndarray:
    """By payment and trait. `rows` are those open to question. Traits are made one by one, to spare memory."""
    payments, matrix = _Payments(customs, people, rows), np.empty((_TRAITS, len(rows)), np.float32)
    columns = chain(payments.own(), payments.categories(), payments.ledgers(), payments.timing(), payments.sizes())
    for place, values in zip(matrix, columns, strict=True):
        place[:] = values
    return matrix.T


class _Payments:
    """A cell is one category of one person."""

    def __init__(self, customs: Customs, people: Circumstances, rows: Rows) -> None:
        now, past, self.width = people.now, people.past, len(people.now.categories.names)
        self.customs, self.now, self.past, self.rows = customs, now, past, rows
        self.earlier, self.origin = past.rows.take(past.open_to_question), people.origin[rows.person]
        self.cell, self.cell_before = (person * self.width + rows.category for person in (rows.person, self.origin))
        self.earlier_cell = self.earlier.person * self.width + self.earlier.category
        # Turns an earlier total into one a year; not a number for a person without a past.
        self.yearly_before = np.where(people.has_past, 1 / past.years[people.origin], np.nan)[rows.person]
        self.years, self.means = now.years[rows.person], now.means[rows.person]
        self.size, self.amount = np.log(rows.cents), with_amount(self.origin, rows.cents)
        earlier_sizes = mean_by(self.earlier_cell, np.log(self.earlier.cents), len(past) * self.width)
        self.growth = self.size - earlier_sizes[self.cell_before]
        self.others = np.log1p(customs.amounts[rows.cents] - customs.own_amounts[self.amount])
        self.oddness = (self.size - customs.size[rows.category]) / customs.spread[rows.category]
        self.gap = now.days_since_twin[now.open_to_question]

    def own(self) -> Iterator[np.ndarray]:
        rows, earlier, customs, size = self.rows, self.earlier, self.customs, self.size
        yield from (size, rows.dollars / self.means, self.oddness, self.growth)
        yield from (size - self._in_cell(size), size - self._in_ledger(size), self.others)
        yield from (customs.endings[rows.cents % 100], customs.weekdays[rows.day % 7], self.gap.clip(max=99))
        yield _alike_sparse(rows.person * DAYS + rows.day)
        yield Tally(with_amount(earlier.person, earlier.cents))[self.amount] * self.yearly_before

    def categories(self) -> Iterator[np.ndarray]:
        rows, customs, category, before = self.rows, self.customs, self.rows.category, self.yearly_before
        count = self.now.payments[rows.person, category] / self.years
        count_before = self.past.payments[self.origin, category] * before
        yield from (customs.users[category], customs.per_user[category], count / customs.per_user[category])
        yield from (count, count_before, (count + 2) / (count_before + 2))
        share = np.bincount(self.cell, rows.dollars)[self.cell] / self.means / self.years
        spent_before = np.bincount(self.earlier_cell, self.earlier.dollars, len(self.past) * self.width)
        yield from (share, share - spent_before[self.cell_before] * before / self.means)
        yield self._in_cell((self.size - self._in_cell(self.size)) ** 2)
        yield from (self._in_cell(self.oddness), self._in_cell(self.others), self._in_ledger(self.others))
        yield from (self._in_ledger(count_before == 0) + 0 * before, customs.often_large[category])
        yield self._in_ledger(self.growth > 0.5) + 0 * before
        yield from (self.now.variety[rows.person], self._in_ledger(customs.users[category]))
        yield customs.users_by_residence[(self.now.care_share >= 0.5).astype(int)[rows.person], category]

    def ledgers(self) -> Iterator[np.ndarray]:
        now, past, rows, earlier, origin = self.now, self.past, self.rows, self.earlier, self.origin
        for marked, marked_before in (
            (is_weekend(rows), is_weekend(earlier)),
            (rows.cents % 500 == 0, earlier.cents % 500 == 0),
            (self.gap <= 5, past.days_since_twin[past.open_to_question] <= 5),
        ):
            yield from (self._in_cell(marked), self._in_ledger(marked))
            yield mean_by(earlier.person, marked_before, len(past))[origin]
        volume, spent = _alike(rows.person) / self.years, now.total(now.discretionary)[rows.person]
        yield volume
        yield volume / (np.bincount(earlier.person, minlength=len(past))[origin] * self.yearly_before + 1)
        yield from (spent / self.means / self.years, now.care_share[rows.person])
        yield (spent / self.years + 1) / (past.total(past.discretionary)[origin] * self.yearly_before + 1)

    def timing(self) -> Iterator[np.ndarray]:
        """How busy the payment's day and month are, for others and in this ledger."""
        rows, customs = self.rows, self.customs
        yield customs.days[rows.day] - customs.own_days[self.origin * DAYS + rows.day]
        yield customs.seasons[rows.category, rows.month]
        yield _alike(rows.person * 12 + rows.month) / _alike(rows.person)
        yield _alike(rows.person * 7 + rows.day % 7) / _alike(rows.person)
        yield _alike_sparse(self.cell * DAYS + rows.day)

    def sizes(self) -> Iterator[np.ndarray]:
        rows, earlier, people, band = self.rows, self.earlier, len(self.past), _band(self.rows)
        part = rows.dollars / np.bincount(rows.person, rows.dollars)[rows.person]
        yield part
        yield rows.dollars / _largest(earlier.person, earlier.dollars, people)[self.origin]
        yield rows.dollars / _largest(self.earlier_cell, earlier.dollars, people * self.width)[self.cell_before]
        like_size = _alike(rows.person * _BANDS + band)
        bands_before = np.bincount(earlier.person * _BANDS + _band(earlier), minlength=people * _BANDS)
        yield from (like_size / _alike(rows.person), like_size * part)
        yield (like_size / self.years + 1) / (bands_before[self.origin * _BANDS + band] * self.yearly_before + 1)
        like_size = _alike_sparse(self.cell * _BANDS + band)
        yield from (like_size / _alike(self.cell), like_size * part)

    def _in_cell(self, values: np.ndarray) -> np.ndarray:
        return mean_by(self.cell, values, len(self.now) * self.width)[self.cell]

    def _in_ledger(self, values: np.ndarray) -> np.ndarray:
        return mean_by(self.rows.person, values, len(self.now))[self.rows.person]


def _largest(keys: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    largest = np.full(size, np.nan)
    np.fmax.at(largest, keys, values)
    return largest


def _alike(keys: np.ndarray) -> np.ndarray:
    """For each row, how many have its key. The keys are small numbers."""
    return np.bincount(keys)[keys]


def _alike_sparse(keys: np.ndarray) -> np.ndarray:
    return Tally(keys)[keys]


def _band(rows: Rows) -> np.ndarray:
    return (1.5 * np.log(rows.cents)).astype(int)
