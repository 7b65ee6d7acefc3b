"""Payments that don't belong: by amount, day and category, they look more like planted ones than like real ones.

This finds a skim that is too thin to raise any one total.
"""

import numpy as np
from scipy.special import expit

from fraud_assets.domains.conservator.scoring.ledger import PLANTED, Ledger, Rows
from fraud_assets.domains.conservator.scoring.peers import Circumstances
from fraud_assets.domains.conservator.scoring.signals import Reading, material
from fraud_assets.domains.conservator.scoring.slices import days_since_twin, is_weekend
from fraud_assets.domains.conservator.scoring.trees import folds, tell_apart

_FOLDS, _TREES, _MOST_ROWS = 2, 70, 30_000
_BOOSTING = {"max_depth": 5, "eta": 0.2, "min_child_weight": 20, "colsample_bytree": 0.6}
_PRIOR = -2.0  # log-odds: even in an exploited ledger, most payments are honest


def strangers(real: Circumstances, copies: Circumstances, is_honest: np.ndarray) -> tuple[Reading, Reading]:
    """For the real people and for the copies, each judged by trees that never saw that person."""
    customs, rng = _Customs(real.now), np.random.default_rng(0)
    own, planted = (people.now.rows.take(people.now.open_to_question) for people in (real, copies))
    own_traits, planted_traits = customs.traits(real), customs.traits(copies)
    fold = folds(len(real.now), _FOLDS)
    own_fold, planted_fold = fold[own.person], fold[copies.origin[planted.person]]
    own_odds, planted_odds = np.zeros(len(own)), np.zeros(len(planted))
    for number in range(_FOLDS):
        honest = _sample(own, (own_fold != number) & is_honest[own.person], rng)
        added = _sample(planted, (planted_fold != number) & (planted.position == PLANTED), rng)
        # With the honest rows of the copies, the trees must learn which payments are wrong, not only which ledgers.
        beside = _sample(planted, (planted_fold != number) & (planted.position != PLANTED), rng)[::5]
        if len(honest) and len(added):
            innocent = np.vstack([own_traits[honest], planted_traits[beside]])
            trees = tell_apart(innocent, planted_traits[added], _TREES, **_BOOSTING)
            for odds, traits, held in ((own_odds, own_traits, own_fold), (planted_odds, planted_traits, planted_fold)):
                odds[held == number] = trees.inplace_predict(traits[held == number], predict_type="margin")
    return _reading(real.now, own_odds), _reading(copies.now, planted_odds)


def _sample(rows: Rows, which: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A long ledger must not drown out the short ones."""
    chosen = np.flatnonzero(which)
    chance = np.minimum(20 / np.bincount(rows.person[chosen])[rows.person[chosen]], 1)
    return chosen[rng.random(len(chosen)) < chance * min(_MOST_ROWS / max(chance.sum(), 1), 1)]


def _reading(ledger: Ledger, odds: np.ndarray) -> Reading:
    rows, people = np.flatnonzero(ledger.open_to_question), len(ledger)
    person, dollars, chance = ledger.rows.person[rows], ledger.rows.dollars[rows], expit(odds + _PRIOR)
    doubted, share = np.bincount(person, chance, people), np.bincount(person, chance * dollars, people)
    share = share / (ledger.means * ledger.years)
    highest = np.full(people, -5.0)
    np.maximum.at(highest, person, odds)
    evidence = np.bincount(person, np.log1p(0.25 * np.expm1(odds)), people)
    measures = {"share": share, "payments": doubted, "highest": highest, "evidence": evidence}
    is_shown = odds > np.clip(highest - 1.5, 0, 1.5)[person]
    questioned = np.bincount(person[is_shown], (chance * dollars)[is_shown], people)
    strength = np.clip(highest, 0, 4) * np.minimum(material(share), 1)
    return Reading(
        strength, measures, np.full(people, "payments", object), questioned, np.zeros(people), rows[is_shown]
    )


class _Tally:
    """How often each key occurs."""

    def __init__(self, keys: np.ndarray) -> None:
        self._keys, self._counts = np.unique(np.append(keys, np.iinfo(np.int64).max), return_counts=True)

    def __getitem__(self, keys: np.ndarray) -> np.ndarray:
        place = np.searchsorted(self._keys, keys)
        return self._counts[place] * (self._keys[place] == keys)


def _with_amount(person: np.ndarray, cents: np.ndarray) -> np.ndarray:
    return person << 36 | cents % 2**36


def _mean(by: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    count = np.bincount(by, minlength=size)
    return (np.bincount(by, values, size) / np.where(count, count, np.nan)).astype(np.float32)


class _Customs:
    """How everybody pays: which amounts recur, which days are busy, and what each category costs."""

    def __init__(self, ledger: Ledger) -> None:
        rows, self._width = ledger.rows.take(ledger.open_to_question), len(ledger.categories.names)
        self._amounts, self._own_amounts = _Tally(rows.cents), _Tally(_with_amount(rows.person, rows.cents))
        self._endings = np.bincount(rows.cents % 100, minlength=100) / max(len(rows), 1)
        self._weekdays = np.bincount(rows.day % 7, minlength=7) / max(len(rows), 1)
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
            _Tally(day)[day],
        ]
        columns += [_Tally(_with_amount(earlier.person, earlier.cents))[own_amount] * known]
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
        return np.stack(columns, dtype=np.float32, casting="unsafe").T
