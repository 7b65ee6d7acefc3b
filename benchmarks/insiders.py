"""Insiders: `selected` without label-derived features, on our folds and on others, and the published model."""

from dataclasses import replace
from pathlib import Path

import duckdb
import numpy as np

from benchmarks.product import Figure, evaluated
from fraud_assets.domains.insiders import SCORING
from fraud_assets.models.dataset import Dataset, load_dataset
from fraud_assets.models.evaluation import estimates
from fraud_assets.models.study import SELECTED
from harness.product import build, engine_for, stage
from harness.study import fitted

_METRICS = {"roc_auc": "ROC AUC", "f1": "F1 at the threshold for F2", "f1_at_best_f1": "F1 at the threshold for F1"}
_OTHER_SEEDS = range(1_000, 1_020)


def figures(public: Path, scratch: Path) -> list[Figure]:
    engine = build(engine_for("insiders", public, scratch))
    with duckdb.connect(str(engine.place.home.warehouse("insiders")), read_only=True) as connection:
        data = load_dataset(connection, "features")
    others = [_on_other_folds(data, seed) for seed in _OTHER_SEEDS]
    reproduced = stage(engine, "published_model").filter(metric="f1").select("value", "low", "high").row(0)
    rows = [("Insiders, the published model, with label-derived features: F1", "0.369", *reproduced)]
    for metric, words in _METRICS.items():
        case, published = "Insiders, no label-derived feature", "" if metric == "roc_auc" else "0.369 with them"
        values = [measured[metric][0] for measured in others]
        rows += [
            (f"{case}: {words}", published, *evaluated(engine, "cross_validation", metric)),
            (
                f"The same, mean and range of {len(values)} other fold seeds",
                "",
                np.mean(values),
                min(values),
                max(values),
            ),
        ]
    return rows


def _on_other_folds(data: Dataset, seed: int) -> dict:
    """Folds follow the order of the rows, so another order gives other folds."""
    order = np.random.default_rng(seed).permutation(len(data.labels))
    shuffled = replace(data, ids=data.ids.gather(order), features=data.features.take(order), labels=data.labels[order])
    return estimates(fitted(SCORING, shuffled, compared=False), SELECTED, "cross_validation", 0.05)
