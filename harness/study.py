"""The scoring path on a dataset in memory, without tables."""

import numpy as np
import polars as pl

from fraud_assets.models.plan import all_candidates, make_plan
from fraud_assets.models.race import compare, select
from fraud_assets.models.ranking import Scorer, in_order, trial_scores
from fraud_assets.models.reasons import Peers
from fraud_assets.models.study import SELECTED, Study


def fitted(spec, data, compared=True):
    plan = make_plan(spec, data.training_set)
    selected = select(spec.candidates, data.training_set, plan)
    others = [each for each in all_candidates(spec) if compared and each.name in plan.columns and plan.trials]
    fits = {each.name: compare(each, data.training_set, plan, selected) for each in others}
    return Study(spec, plan, {SELECTED: dict(enumerate(selected)), **fits})


def ranking(study, data):
    """Every row, with reasons, in order."""
    peers, known = Peers.of(data.labelled), len(data.labels)
    scorers = [Scorer(study.version(), blend, peers) for blend in study.blends]
    scores, trials = trial_scores(study)
    scores = np.r_[scores, scorers[-1].score(data.features, np.arange(known, len(data.ids)))]
    trials = np.r_[trials, np.full(len(data.ids) - known, len(scorers) - 1)]
    parts = [
        scorers[number]
        .explain(data.features.take(rows), study.spec, data.notes)
        .with_columns(entity_id=data.ids.gather(rows), score=scores[rows], worth=1, is_new=rows >= known)
        for number in np.unique(trials)
        for rows in [np.flatnonzero(trials == number)]
    ]
    return in_order(pl.concat(parts).drop_nans("score"), 0, 0)
