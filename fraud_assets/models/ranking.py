"""Models as scorers, and the order of the rows that they score."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import polars as pl
from scipy.special import expit

from fraud_assets.features.notes import Note
from fraud_assets.models.blend import Blend
from fraud_assets.models.outliers import Outlierness
from fraud_assets.models.reasons import Peers, explain
from fraud_assets.models.spec import Scoring
from fraud_assets.models.study import Study
from fraud_assets.models.threads import one_thread
from fraud_assets.models.training import Model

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

    def explain(self, features: pd.DataFrame, spec: Scoring, notes: Mapping[str, Note]) -> pl.DataFrame:
        return explain(self.blend, features, self.peers, spec, notes, self.uses_labels)


def trial_scores(study: Study) -> tuple[np.ndarray, np.ndarray]:
    """Each training row's score, or NaN, and the trial that gave it unseen. A copy goes with its original."""
    originals = study.plan.first_copies
    scores, trials = np.full(len(originals), np.nan), np.zeros(len(originals), np.int32)
    for number, (trial, fit) in enumerate(zip(study.plan.trials, study.selected, strict=True)):
        if trial.ranks:
            scores[trial.test], trials[trial.test] = expit(fit.test_scores), number
    return scores[originals], trials[originals]


def in_order(cases: pl.DataFrame, reviewed: float, reviewed_of_new: float) -> pl.DataFrame:
    """By `score` times `worth`. `needs_reasons` marks the top of all, and the top of those where `is_new`."""
    score, is_new = pl.col("score"), pl.col("is_new")
    top, top_of_new = (max(np.ceil(_EXPLAINED_BUDGETS * n), _FEWEST_EXPLAINED) for n in (reviewed, reviewed_of_new))
    ordered = cases.sort(-score * pl.col("worth"), -score, pl.col("entity_id").str.len_bytes(), "entity_id")
    return ordered.with_row_index("place").with_columns(
        needs_reasons=(pl.col("place") < top) | (is_new & (is_new.cum_sum() <= top_of_new))
    )
