"""The one model: a ward's odds are the sum of the odds of each thing that could be wrong.

Each signal gives odds by how grave it is, how material, and how rare in this court. None of that is learned, so it
also finds schemes that nobody thought of. With enough wards, a logistic regression adds the odds of each scheme that
was planted in copies of their ledgers, which sums weak signs that no one signal shows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression

from fraud_assets.domains.conservator.signals import SIGNALS, SPENDING
from fraud_assets.models.threads import run_fits

Trial = tuple[np.ndarray, np.ndarray]  # the real wards that are held out, and the copies that may teach

FOLDS = 5
_RARE = 0.005  # a finding that this share of wards has too gives half the odds
_NEARLY = 0.8  # of its degree, for another ward's finding to count as one like it
_PLAIN_STRENGTH = 4.5  # standard deviations that count as a plainly material finding
_PRIOR, _FREEDOM, _SUSPECT_SHARE = 0.04, 0.2, 0.04
_MOST_ODDS = 10  # that what is learned can give: no more than a plain contradiction does
_LOWEST, _HIGHEST = -3, 5  # standard deviations
_NOT_INPUTS = ("questioned", "usual", "degree", "odds")


def with_odds(found: pl.DataFrame, real: pl.DataFrame, wards: int) -> pl.DataFrame:
    """Adds each finding's `odds`. A caseload counts once among the `real` findings, so its victims excuse nobody."""
    ranked = (
        real.group_by("signal", "caseload")
        .agg(pl.col("degree").max())
        .select("signal", "degree", as_large=pl.col("degree").rank("max", descending=True).over("signal"))
        .unique()
        .sort("degree")
    )
    others = pl.col("as_large").fill_null(0).cast(pl.Float64).sub(pl.col("is_real")).clip(0)
    gravity = pl.col("signal").replace_strict({name: signal.odds for name, signal in SIGNALS.items()}, default=0.0)
    degree = pl.col("degree")
    materiality = pl.when(degree < 1).then(degree**3).otherwise(degree.clip(upper_bound=9).sqrt())
    return (
        found.with_columns(nearly=_NEARLY * degree)
        .sort("nearly")
        .join_asof(
            ranked.rename({"degree": "nearly"}), on="nearly", by="signal", strategy="forward", check_sortedness=False
        )
        .with_columns(odds=gravity * materiality * _RARE / (_RARE + others / max(wards, 1 / _RARE)))
        .drop("as_large", "nearly")
        .sort("entity_id", "signal")
    )


def with_degree_and_strength(found: pl.DataFrame) -> pl.DataFrame:
    """Spending is measured in standard deviations and a record by its degree. Each gets the other too."""
    degree = pl.col("degree") if "degree" in found.columns else pl.lit(None, pl.Float64)
    return found.with_columns(
        degree=pl.coalesce(degree, (pl.col("strength") / _PLAIN_STRENGTH) ** 2),
        strength=pl.coalesce("strength", (_PLAIN_STRENGTH * degree.sqrt()).round(4)),
    )


def inputs(people: pl.DataFrame, found: pl.DataFrame) -> pl.DataFrame:
    """One row a person: each figure of each spending signal, and their circumstances."""
    figures = [name for name, kind in found.schema.items() if kind.is_numeric() and name not in _NOT_INPUTS]
    rows = people.select(
        "entity_id",
        "years",
        "care_share",
        "spendings",
        past_years=pl.col("past_years").fill_null(0),
        **{name: pl.col("traits").list.get(place) for name, place in (("wealth", 1), ("detail", 3), ("variety", 4))},
    ).with_columns(
        variety_for_detail=pl.col("variety") - pl.col("detail") / 3,
        more_variety=pl.col("variety") - people["past_traits"].list.get(4),
    )
    found = found.join(people.select("entity_id").with_row_index("person"), on="entity_id")
    signal = found["signal"].replace_strict(list(SPENDING), range(len(SPENDING)), return_dtype=pl.Int64)
    wide = np.zeros((people.height, len(SPENDING), len(figures)), np.float32)
    wide[found["person"].to_numpy(), signal.to_numpy()] = found.select(pl.col(figures).cast(pl.Float32)).to_numpy()
    names = [f"{name}.{figure}" for name in SPENDING for figure in figures]
    return (
        rows.drop("entity_id").cast(pl.Float32).hstack(pl.DataFrame(wide.reshape(-1, len(names)), names, orient="row"))
    )


@dataclass(frozen=True)
class Training:
    """Real wards beside copies with planted schemes. Nobody is scored by a regression that saw their ledger."""

    real: np.ndarray
    planted: np.ndarray
    origin: np.ndarray  # each copy's real ward
    schemes: np.ndarray

    @classmethod
    def of(cls, real: pl.DataFrame, planted: pl.DataFrame, origin: np.ndarray, schemes: np.ndarray) -> "Training":
        both = np.vstack([real.to_numpy(), planted.to_numpy()])
        both = np.where(np.isfinite(both), both, 0)
        both = np.arcsinh(both[:, both.min(0) < both.max(0)], dtype=float)
        standard = ((both - both.mean(0)) / both.std(0)).clip(_LOWEST, _HIGHEST)
        # Each input twice, so that its slope may change where it is high.
        terms = np.hstack([standard, np.maximum(standard - 1, 0)]).astype(np.float32)
        return cls(terms[: real.height], terms[real.height :], origin, schemes)

    def odds(self, suspicion: np.ndarray, fold_count: int = FOLDS) -> np.ndarray:
        """Of the real wards, learned from all copies and from the wards that look honest."""
        fold, everything = folds(len(self.real), fold_count), np.ones(len(self.planted), bool)
        parts = [fold == number for number in range(fold_count)]
        odds = np.zeros(len(self.real))
        for own, (real, _) in zip(parts, self.judge(suspicion, [(own, everything) for own in parts]), strict=True):
            odds[own] = real[own]
        return odds

    def judge(self, suspicion: np.ndarray, trials: Sequence[Trial]) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each trial, the odds of all wards and all copies. Only those of the wards held out mean anything."""
        is_honest = suspicion <= np.quantile(suspicion, 1 - _SUSPECT_SHARE)
        results = [(np.zeros(len(self.real)), np.zeros(len(self.planted))) for _ in trials]

        def run(held_out: np.ndarray, taught: np.ndarray, result: tuple[np.ndarray, np.ndarray]) -> None:
            if (lessons := taught & ~held_out[self.origin]).any():
                slopes, intercepts = _fit(
                    self.real[is_honest & ~held_out], self.planted[lessons], self.schemes[lessons]
                )
                for odds, terms in zip(result, (self.real, self.planted), strict=True):
                    total = _PRIOR * np.exp((terms @ slopes.T + intercepts).astype(float).clip(max=30)).sum(1)
                    odds[:] = total / (1 + total / _MOST_ODDS)

        fits = [partial(run, *trial, result) for trial, result in zip(trials, results, strict=True)]
        run_fits(fits, (len(self.real) + len(self.planted)) * len(np.unique(self.schemes)))
        return results


def folds(people: int, count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(people) % count


def _fit(honest: np.ndarray, planted: np.ndarray, schemes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each scheme's slopes and intercept against honesty, were honest and planted ledgers equally common."""
    labels = np.concatenate([np.zeros(len(honest), int), 1 + schemes])
    model = LogisticRegression(C=_FREEDOM, tol=2e-3, max_iter=500)
    model.fit(np.vstack([honest, planted]), labels, np.where(labels, len(honest) / len(planted), 1))
    if len(model.classes_) == 2:
        return model.coef_, model.intercept_
    return model.coef_[1:] - model.coef_[0], model.intercept_[1:] - model.intercept_[0]
