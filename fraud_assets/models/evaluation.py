"""The `evaluation`, `backtest` and `curves` tables."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import polars as pl

from fraud_assets.models.metrics import Curve, Estimate, ranking_estimates, threshold_estimates
from fraud_assets.models.study import SELECTED, Scored, Study
from fraud_assets.quality.samples import has_both_classes

EVALUATION = dict.fromkeys(("model", "protocol", "metric"), pl.String()) | dict.fromkeys(
    ("value", "low", "high"), pl.Float64()
)
CURVES = dict.fromkeys(("model", "protocol"), pl.String()) | dict.fromkeys(
    ("reviewed", "recall", "precision", "false_positive_rate"), pl.Float64()
)
_BACKTEST = dict.fromkeys(("block", "training_rows", "test_rows", "positives"), pl.Int64()) | dict.fromkeys(
    ("roc_auc", "average_precision", "precision_at_budget", "recall_at_budget"), pl.Float64()
)
_CURVE_POINTS = 200


def evaluation(study: Study, budget: float) -> pl.DataFrame:
    tables = [protocol_evaluation(study, protocol, budget) for protocol in study.plan.protocols]
    return pl.concat([pl.DataFrame(schema=EVALUATION), *tables])


def protocol_evaluation(study: Study, protocol: str, budget: float, without: np.ndarray | None = None) -> pl.DataFrame:
    rows = [
        (name, protocol, metric, *estimate)
        for name in (SELECTED, "chance", *(each for each in study.fits if each != SELECTED))
        for metric, estimate in estimates(study, name, protocol, budget, without).items()
    ]
    return pl.DataFrame(rows, schema=EVALUATION, orient="row")


def evaluation_rows(model: str, protocol: str, measured: Mapping[str, Estimate]) -> pl.DataFrame:
    rows = [(model, protocol, metric, *estimate) for metric, estimate in measured.items()]
    return pl.DataFrame(rows, schema=EVALUATION, orient="row")


def estimates(
    study: Study, name: str, protocol: str, budget: float, without: np.ndarray | None = None
) -> dict[str, Estimate]:
    """Plain threshold metrics are at the threshold for best F2. Others carry their threshold's name.

    `without` marks labelled rows to leave out of the test.
    """
    results = study.in_protocol(SELECTED if name == "chance" else name, protocol)
    if without is not None:
        results = [result.among(~without) for result in results]
    labels = study.labels_of(results)
    if name == "chance":
        return _chance(labels, budget)
    thresholds: dict[str, Callable[[Curve], float]] = {
        "": partial(Curve.threshold_for_f, beta=2),
        "_at_best_f1": partial(Curve.threshold_for_f, beta=1),
    }
    for recall in study.spec.recall_targets:
        thresholds[f"_at_recall_{recall:g}"] = partial(Curve.threshold_for_recall, recall=recall)
    measured = ranking_estimates(study.curve(results), budget, study.plan.design_effect)
    if protocol == "forward":
        measured = _across_periods(measured, [own for _, own in _by_period(study, results, budget)])
    for suffix, choose in thresholds.items():
        flagged = np.concatenate([result.scores >= choose(result.validation) for result in results])
        for metric, estimate in threshold_estimates(labels, flagged, study.plan.design_effect).items():
            if not suffix or metric in ("precision", "recall", "f1"):
                measured[metric + suffix] = estimate
    return measured


def _by_period(study: Study, results: list[Scored], budget: float) -> list[tuple[Scored, dict[str, float]]]:
    measurable = [result for result in results if has_both_classes(study.labels_of([result]), 1)]
    return [(result, study.curve([result]).metrics(budget)) for result in measurable]


def _across_periods(pooled: dict[str, Estimate], periods: list[dict[str, float]]) -> dict[str, Estimate]:
    """The next period may differ as past ones did, so their spread is added to the bootstrap's."""
    if len(periods) < 2:
        return pooled
    widened = {}
    for metric, (value, low, high) in pooled.items():
        spread = 1.96 * np.std([period[metric] for period in periods], ddof=1)
        below, above = np.hypot([value - low, high - value], spread).tolist()
        widened[metric] = value, max(value - below, 0), min(value + above, 1)
    return widened


def backtest(study: Study, budget: float) -> pl.DataFrame:
    results = study.in_protocol(SELECTED, "forward") if "forward" in study.plan.protocols else []
    rows = [
        (number, len(each.trial.train), len(each.scores), int(study.labels_of([each]).sum()), *own.values())
        for number, (each, own) in enumerate(_by_period(study, results, budget), start=1)
    ]
    return pl.DataFrame(rows, _BACKTEST, orient="row")


def _chance(labels: np.ndarray, budget: float) -> dict[str, Estimate]:
    """What a random order is expected to give. Its best F2 comes from flagging every row."""
    tied = ranking_estimates(Curve.of(labels, np.zeros(len(labels))), budget)
    positives, negatives = int(labels.sum()), int((labels == 0).sum())
    margin = 1.96 * np.sqrt((positives + negatives + 1) / (12 * positives * negatives))
    auc = {"roc_auc": (0.5, max(0.5 - margin, 0), min(0.5 + margin, 1))}
    return tied | auc | threshold_estimates(labels, np.ones(len(labels), bool))


def curves(study: Study) -> pl.DataFrame:
    frames = [
        curve_points(study.curve(study.in_protocol(name, protocol))).select(
            pl.lit(name).alias("model"), pl.lit(protocol).alias("protocol"), pl.all()
        )
        for protocol in study.plan.protocols
        for name in study.fits
    ]
    return pl.concat([pl.DataFrame(schema=CURVES), *frames])


def curve_points(curve: Curve) -> pl.DataFrame:
    rows = (curve.positives + curve.negatives).cumsum()
    steps = np.unique(np.linspace(0, len(rows) - 1, _CURVE_POINTS).round().astype(int))
    columns = (rows / rows[-1], curve.recall, curve.precision, curve.false_positive_rate)
    return pl.DataFrame(dict(zip(list(CURVES)[2:], (column[steps] for column in columns), strict=True)))
