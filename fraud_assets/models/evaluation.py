"""The `evaluation` and `curves` tables."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import polars as pl

from fraud_assets.models.metrics import Curve, Estimate, ranking_estimates, threshold_estimates
from fraud_assets.models.study import SELECTED, Study

EVALUATION = dict.fromkeys(("model", "protocol", "metric"), pl.String()) | dict.fromkeys(
    ("value", "low", "high"), pl.Float64()
)
CURVES = dict.fromkeys(("model", "protocol"), pl.String()) | dict.fromkeys(
    ("reviewed", "recall", "precision", "false_positive_rate"), pl.Float64()
)
_CURVE_POINTS = 200


def evaluation(study: Study, budget: float) -> pl.DataFrame:
    tables = [protocol_evaluation(study, protocol, budget) for protocol in study.protocols]
    return pl.concat([pl.DataFrame(schema=EVALUATION), *tables])


def protocol_evaluation(study: Study, protocol: str, budget: float, without: np.ndarray | None = None) -> pl.DataFrame:
    return pl.concat(
        evaluation_rows(name, protocol, estimates(study, name, protocol, budget, without))
        for name in (SELECTED, "chance", *study.candidates)
    )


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
    measured = ranking_estimates(study.curve(results), budget)
    for suffix, choose in thresholds.items():
        flagged = np.concatenate([result.scores >= choose(result.validation) for result in results])
        for metric, estimate in threshold_estimates(labels, flagged).items():
            if not suffix or metric in ("precision", "recall", "f1"):
                measured[metric + suffix] = estimate
    return measured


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
        for protocol in study.protocols
        for name in (SELECTED, *study.candidates)
    ]
    return pl.concat([pl.DataFrame(schema=CURVES), *frames])


def curve_points(curve: Curve) -> pl.DataFrame:
    rows = (curve.positives + curve.negatives).cumsum()
    steps = np.unique(np.linspace(0, len(rows) - 1, _CURVE_POINTS).round().astype(int))
    columns = (rows / rows[-1], curve.recall, curve.precision, curve.false_positive_rate)
    return pl.DataFrame(dict(zip(list(CURVES)[2:], (column[steps] for column in columns), strict=True)))
