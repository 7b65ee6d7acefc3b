"""The `ranked` table: every row scored by a model that never saw its label, the top ones with reasons."""

import numpy as np
import polars as pl
from scipy.special import expit

from fraud_assets.core.versions import code_version
from fraud_assets.models.blend import Blend
from fraud_assets.models.outliers import Outlierness
from fraud_assets.models.reasons import REASONS, echoes, effects, sentences, typical_row, without_echoes
from fraud_assets.models.study import SELECTED, Study
from fraud_assets.models.threads import one_thread
from fraud_assets.models.training import Model

RANKED = {
    "entity_id": "The case's id.",
    "period": "The year, in a yearly domain.",
    "rank": "1 is looked at first, within the period.",
    "score": "Higher is more suspicious.",
    "reasons": "Sentences that say why, for rows near the top.",
    "label": "1 for known fraud, 0 for known honest, null for new work.",
    "model_version": "Changes whenever the code or the training rows do.",
    "is_scored": "False where no model could judge the row, which is not the same as low risk.",
}
# Twice the budget is explained, so that cases which replace decided ones have reasons too.
_EXPLAINED_BUDGETS, _FEWEST_EXPLAINED = 2, 20
_EXPLAINED_AT_ONCE = 50_000


@one_thread()
def rank_rows(study: Study, budget: float, with_labels: bool) -> pl.DataFrame:
    """Rows that no model may score are left out."""
    data, features = study.data, study.data.features
    known = len(data.labels)
    scorers = _supervised(study) if with_labels else _unsupervised(study)
    scores, scorer = np.full(len(features), np.nan), np.full(len(features), -1)
    for number, (_, rows, values) in enumerate(scorers):
        scores[rows], scorer[rows] = values, number
    if with_labels:
        copied = study.originals
        scores[: len(copied)], scorer[: len(copied)] = scores[copied], scorer[copied]
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scorer >= 0)]
    # The budget is a share of all rows, however few of them could be scored.
    explained = np.union1d(
        _top(order, budget * len(features)), _top(order[order >= known], budget * (len(features) - known))
    )
    peers = data.labelled if with_labels else features
    typical, alike = typical_row(peers), echoes(peers)
    reasons = [pl.DataFrame(schema=REASONS | {"row": pl.Int64()})]
    for number, (model, _, _) in enumerate(scorers):
        its_rows = explained[scorer[explained] == number]
        for start in range(0, len(its_rows), _EXPLAINED_AT_ONCE):
            rows = its_rows[start : start + _EXPLAINED_AT_ONCE]
            own = features.take(rows)
            lifts = without_echoes(effects(model, own, typical).filter(study.allowed), alike)
            departures = study.spec.departures(model, own) if with_labels and study.spec.departures else []
            told = sentences(lifts, own, typical, study.spec.wording, study.spec.noun, departures)
            reasons.append(told.with_columns(row=rows))
    ranked = pl.DataFrame({"row": order, "entity_id": data.ids.gather(order), "score": scores[order]})
    version = study.version if with_labels else f"unlabelled-{code_version()[:12]}"
    return ranked.join(pl.concat(reasons), on="row", how="left", maintain_order="left").select(
        "entity_id", "score", pl.col(*REASONS).fill_null([]), model_version=pl.lit(version)
    )


def _top(order: np.ndarray, reviewed: float) -> np.ndarray:
    return order[: max(int(np.ceil(_EXPLAINED_BUDGETS * reviewed)), _FEWEST_EXPLAINED)]


def _supervised(study: Study) -> list[tuple[Blend, np.ndarray, np.ndarray]]:
    new_work = np.arange(len(study.data.labels), len(study.data.features))
    scorers = []
    for number, (trial, blend) in enumerate(zip(study.trials, study.blends, strict=True)):
        if trial.ranks:
            scorers.append((blend, trial.test, expit(study.scored(SELECTED, number).scores)))
        elif trial.protocol == "final":
            scorers.append((blend, new_work, expit(blend.score(study.data.features, new_work))))
    return scorers


def _unsupervised(study: Study) -> list[tuple[Blend, np.ndarray, np.ndarray]]:
    features = study.data.features
    model = Model(Outlierness().fit(features[study.allowed]), study.allowed)
    alone = Blend({"outlierness": model}, {"outlierness": 1.0}, {"outlierness": 1.0}, 0.0)
    return [(alone, np.arange(len(features)), alone.score(features))]
