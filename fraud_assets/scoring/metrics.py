"""Ranking and threshold metrics, with bootstrap intervals that stay quick at millions of rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

_RESAMPLES, _SEED = 400, 42

Estimate = tuple[float, float, float]  # value, and the ends of its 95% interval


@dataclass(frozen=True)
class Curve:
    """Rows from the highest score down, in steps: one for each tie, or each run that holds no positive."""

    positives: np.ndarray
    negatives: np.ndarray
    thresholds: np.ndarray  # the lowest score in each step

    @classmethod
    def of(cls, labels: np.ndarray, scores: np.ndarray) -> "Curve":
        values, inverse = np.unique(-scores, return_inverse=True)
        positives, rows = np.bincount(inverse, labels), np.bincount(inverse)
        starts = np.flatnonzero((positives > 0) | np.r_[True, positives[:-1] > 0])
        ends = np.r_[starts[1:], len(values)] - 1
        return cls(np.add.reduceat(positives, starts), np.add.reduceat(rows - positives, starts), -values[ends])

    @property
    def recall(self) -> np.ndarray:
        return _ratio(self.positives.cumsum(), self.positives.sum())

    @property
    def precision(self) -> np.ndarray:
        return _ratio(self.positives.cumsum(), (self.positives + self.negatives).cumsum())

    @property
    def false_positive_rate(self) -> np.ndarray:
        return _ratio(self.negatives.cumsum(), self.negatives.sum())

    def roc_auc(self) -> float:
        beaten = self.positives.cumsum() - self.positives / 2
        pairs = self.positives.sum() * self.negatives.sum()
        return float((beaten * self.negatives).sum() / pairs) if pairs else float("nan")

    def average_precision(self) -> float:
        return float(_ratio((self.precision * self.positives).sum(), self.positives.sum()))

    def merit(self) -> float:
        """For choosing: average precision is the goal, and ROC AUC steadies it where positives are few."""
        return self.average_precision() + self.roc_auc()

    def found_within(self, budget: float) -> float:
        """Positives in that share of the rows; a tie at the edge counts in proportion."""
        rows = np.r_[0, (self.positives + self.negatives).cumsum()]
        return float(np.interp(budget * rows[-1], rows, np.r_[0, self.positives.cumsum()]))

    def threshold_for_f(self, beta: float) -> float:
        """The middle of the cuts that could be best. With few positives, the very best one is mostly luck."""
        ends, positives = (self.positives + self.negatives).cumsum(), self.positives.sum()
        rows = np.arange(1, ends[-1] + 1)
        found = np.interp(rows, np.r_[0, ends], np.r_[0, self.positives.cumsum()])
        scores = (1 + beta**2) * found / (beta**2 * positives + rows)
        middle = np.average(np.log(rows), weights=np.exp((scores - scores.max()) * positives) / rows)
        return self._threshold(int(np.argmin(np.abs(np.log(ends) - middle))))

    def threshold_for_recall(self, recall: float) -> float:
        return self._threshold(int(np.argmax(self.recall >= recall)))

    def threshold_nearest_corner(self) -> float:
        return self._threshold(int(np.argmin(np.hypot(self.false_positive_rate, 1 - self.recall))))

    def _threshold(self, step: int) -> float:
        return float(self.thresholds[step])

    def metrics(self, budget: float) -> dict[str, float]:
        found, positives = self.found_within(budget), self.positives.sum()
        return {
            "roc_auc": self.roc_auc(),
            "average_precision": self.average_precision(),
            "precision_at_budget": float(_ratio(found, budget * (positives + self.negatives.sum()))),
            "recall_at_budget": float(_ratio(found, positives)),
        }


def ranking_estimates(curve: Curve, budget: float) -> dict[str, Estimate]:
    draws = [
        Curve(each[0], each[1], curve.thresholds).metrics(budget)
        for each in _resample(curve.positives, curve.negatives)
    ]
    return _intervals(curve.metrics(budget), np.array([list(draw.values()) for draw in draws]))


def threshold_estimates(labels: np.ndarray, flagged: np.ndarray) -> dict[str, Estimate]:
    counts = np.bincount(2 * labels + flagged, minlength=4).astype(float)
    draws = confusion_metrics(_resample(*counts).T)
    return _intervals(confusion_metrics(counts), np.column_stack(list(draws.values())))


def confusion_metrics(counts: np.ndarray) -> dict[str, Any]:
    """Of four counts, or of four rows of them."""
    true_negatives, false_positives, false_negatives, true_positives = counts
    precision = _ratio(true_positives, true_positives + false_positives)
    recall = _ratio(true_positives, true_positives + false_negatives)
    metrics = {
        "precision": precision,
        "recall": recall,
        "f1": _f_score(precision, recall, 1),
        "f2": _f_score(precision, recall, 2),
        "balanced_accuracy": (recall + _ratio(true_negatives, true_negatives + false_positives)) / 2,
        "true_positives": true_positives,
        "false_positives": false_positives,
        "false_negatives": false_negatives,
        "true_negatives": true_negatives,
    }
    return {name: np.asarray(value, float).tolist() for name, value in metrics.items()}


def _resample(*counts: np.ndarray) -> np.ndarray:
    """Poisson resampling of counts equals resampling the rows behind them."""
    return np.random.default_rng(_SEED).poisson(counts, (_RESAMPLES, *np.shape(counts))).astype(float)


def _intervals(values: Mapping[str, float], draws: np.ndarray) -> dict[str, Estimate]:
    lows, highs = np.nanquantile(draws, [0.025, 0.975], axis=0)
    return {
        name: (float(value), float(min(low, value)), float(max(high, value)))
        for (name, value), low, high in zip(values.items(), lows, highs, strict=True)
    }


def _ratio(top: np.ndarray | float, bottom: np.ndarray | float) -> np.ndarray:
    return np.asarray(top / np.where(bottom == 0, 1, bottom))


def _f_score(precision: np.ndarray, recall: np.ndarray, beta: float) -> np.ndarray:
    return _ratio((1 + beta**2) * precision * recall, beta**2 * precision + recall)
