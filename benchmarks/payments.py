"""Payments: the public file, which is noise, and the same rows with synthetic labels from planted interactions."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from benchmarks.product import Figure, evaluated
from fraud_assets.domains.payments import SCORING
from fraud_assets.models.dataset import load_dataset
from fraud_assets.models.metrics import Curve
from harness.product import build, engine_for, query, stage
from harness.study import fitted

_FRAUD_SHARE, _NEW_ROWS, _RESAMPLES, _SEED = 0.065, 30_000, 200, 2_027
# Each gives the log-odds of fraud, but for a constant.
PLANTS: dict[str, Callable[[pd.DataFrame], pd.Series]] = {
    "product": lambda p: p.transaction_amount * p.login_attempts_last_24h / 100_000,
    "product with no main effect": lambda p: (p.account_age_days / 1000 - 1) * (p.login_attempts_last_24h - 5) * 0.7,
    "two thresholds": lambda p: 2.8 * ((p.transaction_amount > 33_000) & (p.previous_failed_attempts >= 3)),
    "three thresholds": lambda p: (
        3.5 * ((p.ip_risk_score > 0.55) & (p.avg_transaction_amount < 11_000) & (p.transaction_hour >= 12))
    ),
    "ratio": lambda p: 1.1 * np.log(p.transaction_amount / p.avg_transaction_amount),
    "ratio past a threshold": lambda p: 2.5 * (p.ip_risk_score / p.login_attempts_last_24h > 0.2),
    "category by number": lambda p: (
        np.where(p.transaction_type == "Transfer", 1, -1) * (p.transaction_amount - 25_000) / 14_000
    ),
    "two categories": lambda p: 2.5 * (p.device_location.isin(["Delhi", "Mumbai"]) & (p.device_type == "Android")),
}


def figures(public: Path, scratch: Path) -> list[Figure]:
    engine = build(engine_for("payments", public, scratch))
    failed = query(scratch, "payments", "SELECT DISTINCT check_name FROM findings WHERE NOT passed ORDER BY 1")
    case, features = "Payments, public file", stage(engine, "features")
    with duckdb.connect() as connection:
        connection.register("features", features)
        connection.register("training_labels", stage(engine, "training_labels"))
        data = load_dataset(connection, "features")
    random = np.random.default_rng(_SEED)
    # The file's columns are independent, so drawing each alone gives more rows of its kind.
    new = pd.DataFrame({name: c.array.take(random.integers(0, len(c), _NEW_ROWS)) for name, c in data.features.items()})
    planted = []
    for name, plant in PLANTS.items():
        odds = np.r_[plant(data.features), plant(new)].astype(float)
        chances = expit(odds + brentq(lambda shift, odds=odds: expit(odds + shift).mean() - _FRAUD_SHARE, -50, 50))
        labels, known = (random.random(len(chances)) < chances).astype(np.int8), len(data.labels)
        holdout = replace(SCORING, trials=lambda data: [t for t in SCORING.trials(data) if t.protocol == "holdout"])
        scores = fitted(holdout, replace(data, labels=labels[:known]), compared=False).blends[0].score(new)
        best, share = _share_of_best(labels[known:], scores, chances[known:])
        planted.append((f"Payments, planted {name} (synthetic): share of the best ROC AUC", f"best {best:.3f}", *share))
    return [
        (f"{case}: failed checks", "a model at chance", ", ".join(name for (name,) in failed), None, None),
        (f"{case}: rows in `ranked`", "", stage(engine, "ranked").height, None, None),
        (f"{case}: ROC AUC", "0.5", *evaluated(engine, "cross_validation", "roc_auc")),
        (
            f"{case}, SMOTE-ENN on the 70/30 holdout: balanced accuracy",
            "0.51",
            *evaluated(engine, "holdout", "balanced_accuracy", "smote_enn_logistic"),
        ),
        *planted,
    ]


def _share_of_best(labels: np.ndarray, scores: np.ndarray, chances: np.ndarray) -> tuple[float, list[float]]:
    """The ROC AUC of the true chances, and the model's share of it with a paired bootstrap interval."""

    def share(rows: np.ndarray) -> float:
        return Curve.of(labels[rows], scores[rows]).roc_auc() / Curve.of(labels[rows], chances[rows]).roc_auc()

    resamples = np.random.default_rng(_SEED).integers(0, len(labels), (_RESAMPLES, len(labels)))
    interval = np.quantile([share(rows) for rows in resamples], [0.025, 0.975])
    return Curve.of(labels, chances).roc_auc(), [share(np.arange(len(labels))), *interval.tolist()]
