"""How often `signal` is claimed on synthetic own tables: of pure noise, and with one weak real feature."""

from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import ndtri
from scipy.stats import binomtest

from benchmarks.product import Figure, own_table
from harness.product import stage

_WEAK_AUC = 0.65


def figures(public: Path, scratch: Path) -> list[Figure]:
    noise, weak = Counter[str](), Counter[str]()
    for seed in range(100):
        random = np.random.default_rng(seed)
        table = _table(random, random.integers(100, 500), random.uniform(0.1, 0.4), 0.5)
        noise[_verdict(table, scratch / f"noise{seed}")] += 1
    for seed in range(100, 110):
        weak[_verdict(_table(np.random.default_rng(seed), 1_000, 0.1, _WEAK_AUC), scratch / f"weak{seed}")] += 1
    return [
        _count("100 small noise tables (synthetic): signal claimed", "at most 5", noise, "signal"),
        _count("The same: too few labels to tell", "", noise, "too_few_labels"),
        _count(f"10 tables of 100 frauds, one feature of ROC AUC {_WEAK_AUC} (synthetic): found", "", weak, "signal"),
    ]


def _table(random: np.random.Generator, rows: int, rate: float, auc: float) -> pl.DataFrame:
    label = (random.permutation(rows) < rate * rows).astype(int)
    numbers = {f"x{number}": random.normal(size=rows) for number in range(random.integers(3, 12))}
    numbers["x0"] += np.sqrt(2) * ndtri(auc) * label
    others = {"amount": random.lognormal(4, 1, rows).round(2), "kind": random.choice(list("abcde"), rows)}
    return pl.DataFrame({"id": np.arange(rows), **numbers, **others, "fraud": label})


def _verdict(table: pl.DataFrame, scratch: Path) -> str:
    return stage(own_table(table, "id", "fraud", scratch, upto="audit_signal"), "audit_signal")["verdict"].item()


def _count(case: str, published: str, verdicts: Counter[str], verdict: str) -> Figure:
    low, high = binomtest(verdicts[verdict], verdicts.total()).proportion_ci()
    return case, published, verdicts[verdict], round(low * verdicts.total()), round(high * verdicts.total())
