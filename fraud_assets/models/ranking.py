"""Puts rows in order. Each is scored by a model that never saw its label, and the top ones get reasons."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import polars as pl
from scipy.special import expit

from fraud_assets.models.blend import Blend
from fraud_assets.models.dataset import Dataset
from fraud_assets.models.outliers import Outlierness
from fraud_assets.models.reasons import REASONS, Peers, explain
from fraud_assets.models.spec import Scoring
from fraud_assets.models.study import SELECTED, Study
from fraud_assets.models.threads import one_thread
from fraud_assets.models.training import Model

SCORED = {"entity_id": pl.String(), "score": pl.Float64(), **REASONS, "model_version": pl.String()}
# Twice the budget is explained, so that cases which replace decided ones have reasons too.
_EXPLAINED_BUDGETS, _FEWEST_EXPLAINED = 2, 20


@dataclass(frozen=True)
class Scorer:
    """A fitted model, with all that it needs to score and explain rows."""

    version: str
    blend: Blend
    peers: Peers
    uses_labels: bool = True
    # The importance of each feature that no labelled row lacks.
    relies_on: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of_outliers(cls, rows: pd.DataFrame) -> "Scorer":
        name, model = "outlierness", Model(Outlierness().fit(rows), list(rows.columns))
        return cls("unlabelled", Blend({name: model}, {name: 1.0}, {name: 1.0}, 0.0), Peers.of(rows), False)

    def can_judge(self, features: pd.DataFrame) -> np.ndarray:
        """False for a row that lacks most of what the model relies on."""
        lacking = (share * features[name].isna().to_numpy() for name, share in self.relies_on.items())
        return np.asarray(sum(lacking, np.zeros(len(features))) <= 0.5)

    @one_thread()
    def score(self, features: pd.DataFrame, rows: np.ndarray | None = None) -> np.ndarray:
        scores = self.blend.score(features, rows)
        return np.asarray(expit(scores) if self.uses_labels else scores)


@dataclass(frozen=True)
class Batch:
    """The rows of a dataset that one model scored."""

    scorer: Scorer
    rows: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, scorer: Scorer, data: Dataset, rows: np.ndarray) -> "Batch":
        return cls(scorer, rows, scorer.score(data.features, rows))


def labelled_batches(study: Study, version: str, peers: Peers) -> list[Batch]:
    """Each labelled row by the trial that tested it. A copy goes with its original."""
    plan, batches = study.plan, []
    originals = plan.first_copies
    for trial, fit in zip(plan.trials, study.fits[SELECTED], strict=True):
        if trial.ranks:
            scores = np.full(len(originals), np.nan)
            scores[trial.test] = expit(fit.test_scores)
            rows = np.flatnonzero(~np.isnan(scores[originals]))
            batches.append(Batch(Scorer(version, fit.model, peers), rows, scores[originals[rows]]))
    return batches


def rank_rows(
    spec: Scoring,
    data: Dataset,
    batches: Sequence[Batch],
    reviewed: Callable[[int], float],
    worth: np.ndarray | None = None,
) -> pl.DataFrame:
    """The rows of the batches, by score times `worth`. `reviewed` says how many of so many rows will be looked at."""
    count, known = len(data.features), len(data.labels)
    scores, batch_of = np.full(count, np.nan), np.full(count, -1)
    for number, batch in enumerate(batches):
        scores[batch.rows], batch_of[batch.rows] = batch.scores, number
    order = np.lexsort((-scores, -scores if worth is None else -scores * worth))[: np.count_nonzero(batch_of >= 0)]
    # The budget is a share of all rows, however few of them could be scored.
    explained = np.union1d(_top(order, reviewed(count)), _top(order[order >= known], reviewed(count - known)))
    reasons = [pl.DataFrame(schema=REASONS | {"row": pl.Int64()})]
    for number, batch in enumerate(batches):
        if len(rows := explained[batch_of[explained] == number]):
            scorer = batch.scorer
            told = explain(scorer.blend, data.features.take(rows), scorer.peers, spec, data.notes, scorer.uses_labels)
            reasons.append(told.with_columns(row=rows))
    versions = pl.Series([batch.scorer.version for batch in batches], dtype=pl.String).gather(batch_of[order])
    ranked = pl.DataFrame({"row": order, "entity_id": data.ids.gather(order), "score": scores[order]})
    return ranked.join(pl.concat(reasons), on="row", how="left", maintain_order="left").select(
        "entity_id", "score", pl.col(*REASONS).fill_null([]), model_version=versions
    )


def _top(order: np.ndarray, reviewed: float) -> np.ndarray:
    return order[: max(int(np.ceil(_EXPLAINED_BUDGETS * reviewed)), _FEWEST_EXPLAINED)]
