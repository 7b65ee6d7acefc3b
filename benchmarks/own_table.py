"""Public files as a user's own table, with no code for them."""

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.product import Figure, evaluated, own_table
from benchmarks.vehicle import LABEL, public_claims
from harness.product import stage


def figures(public: Path, scratch: Path) -> list[Figure]:
    return [*_providers(public, scratch / "providers"), *_leaky_claims(public, scratch / "claims")]


def _providers(public: Path, scratch: Path) -> list[Figure]:
    rows = pl.read_csv(public / "expected" / "medicare_provider_features.csv", infer_schema=False)
    engine = own_table(rows, "Provider", "PotentialFraud", scratch, "evaluation")
    return [
        ("Medicare features as an own table, 80/20: ROC AUC", "0.9703", *evaluated(engine, "holdout", "roc_auc")),
        ("The same: F2", "0.805", *evaluated(engine, "holdout", "f2")),
        (
            "The same, cross-validated: average precision",
            "0.708",
            *evaluated(engine, "cross_validation", "average_precision"),
        ),
    ]


def _leaky_claims(public: Path, scratch: Path) -> list[Figure]:
    claims, random = public_claims(public), np.random.default_rng(0)
    rows = claims.with_columns(
        claim=pl.Series([f"C{number:06}" for number in random.permutation(claims.height)]),
        referred=pl.Series((claims[LABEL].to_numpy() ^ (random.random(claims.height) < 0.02)).astype(int)),
    )
    engine = own_table(rows, "claim", LABEL, scratch)
    named = sorted(stage(engine, "audit_leakage")["feature"])
    used = set(named) & set(stage(engine, "importance")["feature"])
    return [
        (
            "Vehicle as an own table, plus the leak `referred`: named and left out",
            "both",
            ", ".join(f"`{name}`" for name in named if name not in used),
            None,
            None,
        ),
        ("The same, cross-validated: ROC AUC", "a false 0.96", *evaluated(engine, "cross_validation", "roc_auc")),
    ]
