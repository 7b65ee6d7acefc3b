"""Ranking and threshold metrics, with bootstrap intervals that stay quick at millions of rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

_RESAMPLES, _SEED, _RESAMPLED_STEPS = 400, 42, 150

Estimate = tuple[float, float, float]  # value, and the ends of its 95% interval


@dataclass(frozen=True)
class Curve:
    """Rows from the highest score down, in steps: one for each tie, or each run that holds no positive."""

    positives: np.ndarray
    negatives: np.ndarray
    thresholds: np.ndarray  # the lowest score in each step

    @classmethod
    def of(cls, labels: np.ndarray, scores: np.ndarray) -> "Curve":
        every, positive = np.sort(-scores), np.sort(-scores[labels == 1])
        ties = [np.searchsorted(every, positive, side) for side in ("left", "right")]
        edges = np.unique(np.concatenate([[0, len(every)], *ties], dtype=int))
        positives = np.diff(np.searchsorted(ties[0], edges)).astype(float)
        return cls(positives, np.diff(edges) - positives, -every[edges[1:] - 1])

    def reversed(self) -> "Curve":
        """From the lowest score up. It has no thresholds."""
        return Curve(self.positives[::-1], self.negatives[::-1], self.thresholds[:0])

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
        return float(_roc_auc(self.positives, self.negatives))

    def average_precision(self) -> float:
        return float(_average_precision(self.positives, self.negatives))

    def merit(self) -> float:
        """For choosing: average precision is the goal, and ROC AUC steadies it where positives are few."""
        return self.average_precision() + self.roc_auc()

    def found_within(self, budget: float) -> float:
        """Positives in that share of the rows; a tie at the edge counts in proportion."""
        return float(_found_within(self.positives, self.negatives, budget))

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
        return {name: float(value) for name, value in _ranking_metrics(self.positives, self.negatives, budget).items()}


def ranking_estimates(curve: Curve, budget: float, design_effect: float = 1) -> dict[str, Estimate]:
    # Steps are joined, more of them further down, where they matter less. Only the spread is taken from those.
    starts = np.unique(np.geomspace(1, len(curve.positives), _RESAMPLED_STEPS).astype(int)) - 1
    joined = [np.add.reduceat(counts, starts) for counts in (curve.positives, curve.negatives)]
    values, centres = curve.metrics(budget), _ranking_metrics(joined[0], joined[1], budget)
    draws = _resample(*joined, design_effect=design_effect)
    measured = _ranking_metrics(draws[:, 0], draws[:, 1], budget)
    estimates = _intervals(values, np.column_stack([measured[m] - centres[m] + values[m] for m in values]).clip(0, 1))
    value, low, high = estimates["precision_at_budget"]
    # Resampling cannot doubt a top whose rows all agree, so that takes the exact bound.
    bound = 0.025 ** (1 / (budget * (curve.positives + curve.negatives).sum()))
    if np.isclose(value, 1):
        low = min(low, bound)
    elif value == 0:
        high = max(high, 1 - bound)
    return estimates | {"precision_at_budget": (value, float(low), float(high))}


def _ranking_metrics(positives: np.ndarray, negatives: np.ndarray, budget: float) -> dict[str, np.ndarray]:
    """Of one curve's steps, or of a row of them for each resample."""
    found = _found_within(positives, negatives, budget)
    return {
        "roc_auc": _roc_auc(positives, negatives),
        "average_precision": _average_precision(positives, negatives),
        "precision_at_budget": _ratio(found, budget * (positives + negatives).sum(-1)),
        "recall_at_budget": _ratio(found, positives.sum(-1)),
    }


def _roc_auc(positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    beaten, pairs = positives.cumsum(-1) - positives / 2, positives.sum(-1) * negatives.sum(-1)
    return (beaten * negatives).sum(-1) / np.where(pairs, pairs, np.nan)


def _average_precision(positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    precision = _ratio(positives.cumsum(-1), (positives + negatives).cumsum(-1))
    return _ratio((precision * positives).sum(-1), positives.sum(-1))


def _found_within(positives: np.ndarray, negatives: np.ndarray, budget: float) -> np.ndarray:
    rows = positives + negatives
    room = budget * rows.sum(-1, keepdims=True) - (rows.cumsum(-1) - rows)
    return np.asarray((positives * _ratio(room, rows).clip(0, 1)).sum(-1))


def threshold_estimates(labels: np.ndarray, flagged: np.ndarray, design_effect: float = 1) -> dict[str, Estimate]:
    counts = np.bincount(2 * labels + flagged, minlength=4).astype(float)
    draws = confusion_metrics(_resample(*counts, design_effect=design_effect).T)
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


def _resample(*counts: np.ndarray, design_effect: float) -> np.ndarray:
    """Poisson resampling of counts equals resampling the rows behind them, here `design_effect` rows at a time."""
    means = np.array(counts) / design_effect
    return np.random.default_rng(_SEED).poisson(means, (_RESAMPLES, *means.shape)) * float(design_effect)


def _intervals(values: Mapping[str, float], draws: np.ndarray) -> dict[str, Estimate]:
    lows, highs = (np.nanquantile if np.isnan(draws).any() else np.quantile)(draws, [0.025, 0.975], axis=0)
    return {
        name: (float(value), float(min(low, value)), float(max(high, value)))
        for (name, value), low, high in zip(values.items(), lows, highs, strict=True)
    }


def _ratio(top: np.ndarray | float, bottom: np.ndarray | float) -> np.ndarray:
    return np.asarray(top / np.where(bottom == 0, 1, bottom))


def _f_score(precision: np.ndarray, recall: np.ndarray, beta: float) -> np.ndarray:
    return _ratio((1 + beta**2) * precision * recall, beta**2 * precision + recall)
