"""Describes each payment beside the rest of its ledger, the year before, and how everybody pays."""

import numpy as np

from fraud_assets.domains.conservator.scoring.ledger import Ledger, Rows
from fraud_assets.domains.conservator.scoring.peers import Circumstances
from fraud_assets.domains.conservator.scoring.slices import days_since_twin, is_weekend
from fraud_assets.scoring.tally import Tally

_BANDS = 64  # of size; each is about twice the one below


def _with_amount(person: np.ndarray, cents: np.ndarray) -> np.ndarray:
    return person << 36 | cents % 2**36


def _mean(by: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    count = np.bincount(by, minlength=size)
    return (np.bincount(by, values, size) / np.where(count, count, np.nan)).astype(np.float32)


def _largest(by: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    largest = np.full(size, np.nan)
    np.fmax.at(largest, by, values)
    return largest


def _alike(keys: np.ndarray) -> np.ndarray:
    """For each row, how many have its key. The keys are small numbers."""
    return np.bincount(keys)[keys]


def _band(rows: Rows) -> np.ndarray:
    return (1.5 * np.log(rows.cents)).astype(int)


class Customs:
    """How everybody pays: which amounts recur, which days are busy, and what each category costs."""

    def __init__(self, ledger: Ledger) -> None:
        rows, self._width = ledger.rows.take(ledger.open_to_question), len(ledger.categories.names)
        self._amounts, self._own_amounts = Tally(rows.cents), Tally(_with_amount(rows.person, rows.cents))
        self._endings = np.bincount(rows.cents % 100, minlength=100) / max(len(rows), 1)
        self._weekdays = np.bincount(rows.day % 7, minlength=7) / max(len(rows), 1)
        self._days, self._own_days = Tally(rows.day), Tally(rows.person * 100_000 + rows.day)
        months = np.bincount(rows.category * 12 + rows.month, minlength=12 * self._width).reshape(-1, 12) + 5
        self._seasons = months / months.sum(1, keepdims=True)
        size = np.log(rows.cents)
        self._size = _mean(rows.category, size, self._width)
        self._spread = np.sqrt(_mean(rows.category, (size - self._size[rows.category]) ** 2, self._width)) + 0.1
        self._often_large = _mean(rows.category, rows.dollars > 0.05 * ledger.means[rows.person], self._width)
        self._users = (ledger.payments > 0).mean(0)
        residences = ledger.care_share < 0.5, ledger.care_share >= 0.5
        self._users_by_residence = np.array([(ledger.payments[own] > 0).sum(0) / (own.sum() + 1) for own in residences])
        self._per_user = ledger.payments.sum(0) / np.maximum((ledger.payments > 0).sum(0), 1)

    def _in_like_homes(self, ledger: Ledger) -> np.ndarray:
        """By person and category: the share of people who live as they do and use it."""
        return self._users_by_residence[(ledger.care_share >= 0.5).astype(int)]

    def _timing(self, rows: Rows, origin: np.ndarray, cell: np.ndarray) -> list[np.ndarray]:
        """How busy the payment's day and month are, for others and in this ledger."""
        return [
            self._days[rows.day] - self._own_days[origin * 100_000 + rows.day],
            self._seasons[rows.category, rows.month],
            _alike(rows.person * 12 + rows.month) / _alike(rows.person),
            _alike(rows.person * 7 + rows.day % 7) / _alike(rows.person),
            Tally(key := cell * 100_000 + rows.day)[key],
        ]

    def traits(self, people: Circumstances) -> np.ndarray:
        """Of each payment, then of its category in this ledger, then of the ledger; each beside the year before."""
        now, past, width = people.now, people.past, self._width
        rows, earlier = now.rows.take(now.open_to_question), past.rows.take(past.open_to_question)
        person, category, origin = rows.person, rows.category, people.origin[rows.person]
        cell, past_cell, cell_before = (
            person * width + category,
            earlier.person * width + earlier.category,
            origin * width + category,
        )
        known = np.where(people.has_past, 1 / past.years[people.origin], np.nan)[person]
        years, means = now.years[person], now.means[person]

        def in_cell(values: np.ndarray) -> np.ndarray:
            return _mean(cell, values, len(now) * width)[cell]

        def in_ledger(values: np.ndarray) -> np.ndarray:
            return _mean(person, values, len(now))[person]

        size, own_amount = np.log(rows.cents), _with_amount(origin, rows.cents)
        others = np.log1p(self._amounts[rows.cents] - self._own_amounts[own_amount])
        oddness = (size - self._size[category]) / self._spread[category]
        count, count_before = now.payments[person, category] / years, past.payments[origin, category] * known
        size_before = _mean(past_cell, np.log(earlier.cents), len(past) * width)[cell_before]
        share = np.bincount(cell, rows.dollars)[cell] / means / years
        share_before = np.bincount(past_cell, earlier.dollars, len(past) * width)[cell_before] * known / means
        gap, day = days_since_twin(now)[now.open_to_question], person * 100_000 + rows.day
        columns = [
            size,
            rows.dollars / means,
            oddness,
            size - size_before,
            size - in_cell(size),
            size - in_ledger(size),
        ]
        columns += [
            others,
            self._endings[rows.cents % 100],
            self._weekdays[rows.day % 7],
            gap.clip(max=99),
            Tally(day)[day],
        ]
        columns += [Tally(_with_amount(earlier.person, earlier.cents))[own_amount] * known]
        columns += [
            self._users[category],
            self._per_user[category],
            count / self._per_user[category],
            count,
            count_before,
        ]
        columns += [(count + 2) / (count_before + 2), share, share - share_before, in_cell((size - in_cell(size)) ** 2)]
        columns += [in_cell(oddness), in_cell(others), in_ledger(others), in_ledger(count_before == 0) + 0 * known]
        columns += [self._often_large[category], in_ledger(size - size_before > 0.5) + 0 * known]
        columns += [now.variety[person], in_ledger(self._users[category]), self._in_like_homes(now)[person, category]]
        marks = (
            (is_weekend(rows), is_weekend(earlier)),
            (rows.cents % 500 == 0, earlier.cents % 500 == 0),
            (gap <= 5, days_since_twin(past)[past.open_to_question] <= 5),
        )
        for marked, marked_before in marks:
            columns += [in_cell(marked), in_ledger(marked), _mean(earlier.person, marked_before, len(past))[origin]]
        volume = np.bincount(person)[person] / years
        columns += [volume, volume / (np.bincount(earlier.person, minlength=len(past))[origin] * known + 1)]
        columns += [now.total(now.discretionary)[person] / means / years, now.care_share[person]]
        columns += [
            (now.total(now.discretionary)[person] / years + 1) / (past.total(past.discretionary)[origin] * known + 1)
        ]
        columns += self._timing(rows, origin, cell)
        part, band = rows.dollars / np.bincount(person, rows.dollars)[person], _band(rows)
        like_size, like_size_in_cell = _alike(person * _BANDS + band), Tally(key := cell * _BANDS + band)[key]
        bands_before = np.bincount(earlier.person * _BANDS + _band(earlier), minlength=len(past) * _BANDS)
        columns += [
            part,
            rows.dollars / _largest(earlier.person, earlier.dollars, len(past))[origin],
            rows.dollars / _largest(past_cell, earlier.dollars, len(past) * width)[cell_before],
            like_size / _alike(person),
            like_size * part,
            (like_size / years + 1) / (bands_before[origin * _BANDS + band] * known + 1),
            like_size_in_cell / _alike(cell),
            like_size_in_cell * part,
        ]
        return np.stack(columns, dtype=np.float32, casting="unsafe").T
