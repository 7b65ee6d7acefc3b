"""Learns, from copies with planted schemes, how the signals add up to each kind of scheme in this court's data.

A court has few people, and many weak signs must be summed. Logistic regression does that better than trees.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax
from sklearn.linear_model import LogisticRegression

from fraud_assets.domains.conservator.scoring.folds import folds
from fraud_assets.domains.conservator.scoring.peers import Circumstances
from fraud_assets.domains.conservator.scoring.signals import Readings

_LOWEST, _HIGHEST = -1, 5  # standard deviations; the floor keeps thrift from counting as evidence
_FREEDOM = 0.1


@dataclass(frozen=True)
class Lesson:
    odds: np.ndarray  # each real person's log-odds of a scheme
    weights: np.ndarray  # by person and signal: its part in them
    rehearsed: np.ndarray  # each copy's log-odds


def _matrix(people: Circumstances, readings: Readings) -> np.ndarray:
    """Each signal's strength and measures, then the circumstances."""
    now, past, origin = people.now, people.past, people.origin
    columns = [values for reading in readings.values() for values in (reading.strength, *reading.measures.values())]
    columns += [now.years, now.care_share, now.care_share - past.care_share[origin], now.detail, np.log(now.means)]
    columns += [np.where(people.has_past, past.years[origin], 0), now.payments.sum(1)]
    columns += [
        now.variety,
        now.variety - now.detail / 3,
        np.where(people.has_past, now.variety - past.variety[origin], np.nan),
    ]
    return np.arcsinh(np.column_stack(columns))


class Rehearsal:
    """Nobody is scored by a regression that was fitted to their ledger, or to a copy of it."""

    def __init__(self, real: Circumstances, readings: Readings, copies: Circumstances, planted: Readings) -> None:
        own, copied = _matrix(real, readings), _matrix(copies, planted)
        known = np.ma.masked_invalid(np.vstack([own[real.now.has_enough], copied]))
        centre, unit = known.mean(0).filled(0), known.std(0).filled(0) + 1e-3

        def terms(matrix: np.ndarray) -> np.ndarray:
            """Each column twice, so that its slope may change where it is high."""
            standard = np.nan_to_num((matrix - centre) / unit).clip(_LOWEST, _HIGHEST)
            return np.hstack([standard, np.maximum(standard - 1, 0)]).astype(np.float32)

        self._real, self._planted, self._origin = terms(own), terms(copied), copies.origin
        widths = [1 + len(reading.measures) for reading in readings.values()]
        signal_of = np.repeat(np.eye(len(widths) + 1), [*widths, own.shape[1] - sum(widths)], axis=0)
        self._signal_of = np.tile(signal_of[:, :-1], (2, 1))

    def learn(self, is_honest: np.ndarray, schemes: np.ndarray, fold_count: int) -> Lesson:
        """`schemes` numbers each copy's kind from 1. Each kind gets its own weighing, and their odds are added."""
        real, planted, fold = self._real, self._planted, folds(len(self._real), fold_count)
        lesson = Lesson(np.zeros(len(real)), np.zeros((len(real), self._signal_of.shape[1])), np.zeros(len(planted)))
        for number in range(fold_count):
            own, own_copies = fold == number, fold[self._origin] == number
            honest = real[is_honest & ~own]
            slopes, intercepts = _fit(honest, planted[~own_copies], schemes[~own_copies])
            odds = real[own] @ slopes.T + intercepts
            lesson.odds[own] = logsumexp(odds, axis=1)
            lesson.weights[own] = (softmax(odds, axis=1) @ slopes * (real[own] - honest.mean(0))) @ self._signal_of
            lesson.rehearsed[own_copies] = np.logaddexp.reduce(planted[own_copies] @ slopes.T + intercepts, axis=1)
        return lesson


def _fit(honest: np.ndarray, planted: np.ndarray, schemes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each scheme's slopes and intercept against honesty, were honest and planted ledgers equally common."""
    labels = np.concatenate([np.zeros(len(honest), int), schemes])
    model = LogisticRegression(C=_FREEDOM, tol=2e-3, max_iter=500)
    model.fit(np.vstack([honest, planted]), labels, np.where(labels, len(honest) / len(planted), 1))
    if len(model.classes_) == 2:
        return model.coef_, model.intercept_
    return model.coef_[1:] - model.coef_[0], model.intercept_[1:] - model.intercept_[0]
