"""Signals from the run of the months: what should have come and didn't, and what began."""

import numpy as np
from scipy.special import xlogy

from fraud_assets.domains.conservator.scoring.ledger import INCOME, Ledger
from fraud_assets.domains.conservator.scoring.peers import Circumstances
from fraud_assets.domains.conservator.scoring.signals import Reading, material

_FIRST, _LAST = np.triu_indices(12)
_WINDOWS = ((np.arange(12)[:, None] >= _FIRST) & (np.arange(12)[:, None] <= _LAST)).astype(np.float32)
_FEWEST_IN_HABIT = 4


def _monthly(ledger: Ledger, rows: np.ndarray, stream: np.ndarray, streams: int) -> tuple[np.ndarray, np.ndarray]:
    """Dollars and payments, by stream and month."""
    cell = stream * 12 + ledger.rows.month[rows]
    dollars, count = (np.bincount(cell, w, 12 * streams).reshape(-1, 12) for w in (ledger.rows.dollars[rows], None))
    return dollars.astype(float), count


def _strongest(person: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Of each person's streams, the one with the highest value."""
    order = np.lexsort((-values, person))
    return order[np.unique(person[order], return_index=True)[1]]


def _per_person(ledger: Ledger, person: np.ndarray, values: np.ndarray) -> np.ndarray:
    result = np.zeros(len(ledger), values.dtype)
    result[person] = values
    return result


class Shortfall:
    """Monthly income, or monthly bills, that fall short of their own level in this year or the last."""

    def __init__(self, of_income: bool) -> None:
        self._of_income = of_income

    def read(self, people: Circumstances) -> Reading:
        now, past, width = people.now, people.past, len(people.now.categories.names)
        rows, past_rows = self._rows(now), self._rows(past)
        past_keys, past_stream = np.unique(_keys(past, past_rows), return_inverse=True)
        past_dollars = _monthly(past, past_rows, past_stream, len(past_keys))[0]
        carried = np.zeros((len(past), width))
        carried.ravel()[past_keys] = self._level(past, past_keys, past_dollars) * past_dollars[:, 10:].any(1)
        carried = carried[people.origin].ravel()
        keys = np.union1d(_keys(now, rows), np.flatnonzero(carried))
        person, stream = keys // width, np.searchsorted(keys, _keys(now, rows))
        dollars = _monthly(now, rows, stream, len(keys))[0]
        paid, level = dollars > 0, np.maximum(self._level(now, keys, dollars), carried[keys])
        has_begun = np.maximum.accumulate(paid, axis=1) | (carried[keys] > 0)[:, None]
        due = has_begun & (paid | _full_months(now)[person])
        if not self._of_income:
            due &= paid | ~(now.care_months[person] & now.categories.having("home_bill", "bill")[keys % width, None])
        expected = level * due.sum(1)
        short = np.where(level > 0, expected - dollars.sum(1), 0)
        short[short < (0.03 if self._of_income else 0.1) * expected] = 0
        # A stream that takes over from another, as a new home's bill or a renamed benefit, makes up for it.
        began_late = (_full_months(now)[person] & ~has_begun).any(1)
        is_new = (level > 0) & (carried[keys] == 0) & (began_late | people.has_past[person])
        made_up = np.bincount(person, dollars.sum(1) * (is_new & (short == 0)), len(now))
        questioned = np.maximum(np.bincount(person, short, len(now)) - made_up, 0)
        share = questioned / (now.means * now.years)
        worst = _strongest(person, short)
        months = _per_person(now, person[worst], (short / np.maximum(level, 1))[worst]) * (questioned > 0)
        subject = now.categories.names[_per_person(now, person[worst], keys[worst] % width)]
        usual = np.bincount(person, expected * (short > 0), len(now))
        strength = (np.clip(2 + months, 0, 5) if self._of_income else np.clip(months, 0, 4)) * material(share)
        measures = {"share": share, "months": months}
        return Reading(strength, measures, subject, questioned, usual, rows[short[stream] > 0])

    def _rows(self, ledger: Ledger) -> np.ndarray:
        if self._of_income:
            return np.flatnonzero((ledger.rows.flow == INCOME) & ~ledger.has_role("other_income"))
        return np.flatnonzero(ledger.spent & ledger.has_role("care_bill", "home_bill", "bill"))

    def _level(self, ledger: Ledger, keys: np.ndarray, dollars: np.ndarray) -> np.ndarray:
        """A month's usual dollars in a stream that is monthly and steady; else 0."""
        paid = dollars > 0
        months = paid.sum(1)
        span = 12 - paid.argmax(1) - paid[:, ::-1].argmax(1)
        descending = -np.sort(-dollars, axis=1)
        # Income that is cut in summer must not set its own level, so the upper quarter does.
        place = np.where(months >= 3, np.maximum(months // 4, 1), months - 1) if self._of_income else months // 2
        level = descending[np.arange(len(keys)), place]
        is_steady = (np.abs(dollars - level[:, None]) <= 0.05 * level[:, None]).sum(1) >= np.maximum(0.3 * months, 3)
        is_known = ledger.categories.having("regular_income", "care_bill")[keys % len(ledger.categories.names)]
        is_monthly = (months >= np.where(is_known, 2, 3)) & (months >= 0.55 * span)
        return level * (is_monthly & (is_steady | is_known | (not self._of_income)))


def _keys(ledger: Ledger, rows: np.ndarray) -> np.ndarray:
    return ledger.rows.person[rows] * len(ledger.categories.names) + ledger.rows.category[rows]


def _full_months(ledger: Ledger) -> np.ndarray:
    """A ledger's first and last months may be cut short, unless they are the year's and the record is whole."""
    active = ledger.active_months
    edges = np.repeat((ledger.years > 0.95)[:, None], 2, axis=1)
    padded = np.column_stack([edges[:, 0], active, edges[:, 1]])
    return active & padded[:, :-2] & padded[:, 2:]


class Onset:
    """A run of months with more payments than the person's other months, allowing for everybody's seasons."""

    def __init__(self, by_category: bool, real: Circumstances) -> None:
        self._by_category = by_category
        ledger = real.now
        rows = np.flatnonzero(ledger.discretionary)
        seen = _monthly(ledger, rows, self._kind(ledger)[rows], len(ledger.categories.names))[1]
        on_record = _months_on_record(ledger).sum(0) + 1e-9
        even = seen.sum(1, keepdims=True) * on_record / on_record.sum()
        self._seasons = (seen + 30) / (even + 30)

    def read(self, people: Circumstances) -> Reading:
        ledger, width = people.now, len(people.now.categories.names)
        key = ledger.rows.person * width + self._kind(ledger)
        busy = np.bincount(key[ledger.discretionary], minlength=len(ledger) * width) >= _FEWEST_IN_HABIT
        rows, keys = np.flatnonzero(ledger.discretionary & busy[key]), np.flatnonzero(busy)
        person, stream = keys // width, np.searchsorted(keys, key[rows])
        dollars, count = (values.astype(np.float32) for values in _monthly(ledger, rows, stream, len(keys)))
        time = (_months_on_record(ledger)[person] * self._seasons[keys % width]).astype(np.float32)
        part = np.clip(time @ _WINDOWS / time.sum(1, keepdims=True), 1e-4, 1 - 1e-4)
        inside, total = count @ _WINDOWS, count.sum(1, keepdims=True)
        deviance = xlogy(inside, inside / (total * part)) + xlogy(total - inside, (1 - inside / total) / (1 - part))
        # The best of many windows beats chance by about 2 in this measure.
        surprise = np.sqrt(2 * np.maximum(deviance * (inside > total * part) - 2, 0))
        window = np.arange(len(keys)), surprise.argmax(1)
        months, part, surprise = _WINDOWS.T[window[1]] > 0, part[window], surprise[window]
        usual = (dollars * ~months).sum(1) * part / (1 - part)
        questioned = np.maximum((dollars * months).sum(1) - usual, 0) * (surprise > 0)
        share = questioned / (ledger.means * ledger.years)[person]
        strength = np.minimum(0.7 * surprise, 5) * material(share)
        best = _strongest(person, strength)
        is_shown = np.isin(stream, best) & months[stream, ledger.rows.month[rows]]

        def own(values: np.ndarray) -> np.ndarray:
            return _per_person(ledger, person[best], values[best].astype(float))

        names = ledger.categories.names if self._by_category else np.array(["everyday spending"], object)
        measures = {"surprise": own(surprise), "share": own(share), "length": own(part)}
        subject = names[own(keys % width).astype(int)]
        return Reading(own(strength), measures, subject, own(questioned), own(usual), rows[is_shown])

    def _kind(self, ledger: Ledger) -> np.ndarray:
        return ledger.rows.category * self._by_category


def _months_on_record(ledger: Ledger) -> np.ndarray:
    has_rows = ledger.by_month(ledger.rows.flow >= 0) > 0
    return np.maximum.accumulate(has_rows, axis=1) & np.maximum.accumulate(has_rows[:, ::-1], axis=1)[:, ::-1]
