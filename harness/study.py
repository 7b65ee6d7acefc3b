"""The scoring path on a dataset in memory, without tables."""

import numpy as np

from fraud_assets.models.blend import blend_trials
from fraud_assets.models.fitting import model_version
from fraud_assets.models.plan import all_candidates, make_plan
from fraud_assets.models.ranking import Batch, Scorer, labelled_batches, rank_rows
from fraud_assets.models.reasons import Peers
from fraud_assets.models.study import SELECTED, Study
from fraud_assets.models.training import train


def fitted(spec, data):
    plan = make_plan(spec, data.training_set)
    taking_part = [each for each in all_candidates(spec) if each.name in plan.columns and plan.trials]
    fits = {each.name: train(each, data.training_set, plan.trials, plan.columns[each.name]) for each in taking_part}
    members = {each.name: fits[each.name] for each in taking_part if each.selectable}
    return Study(spec, plan, {SELECTED: blend_trials(members, plan.trials, plan.labels), **fits})


def ranking(study, data, budget=0.05):
    version, peers = model_version(study.plan, study.fits[SELECTED]), Peers.of(data.labelled)
    new_work = Batch.of(Scorer(version, study.blends[-1], peers), data, np.arange(len(data.labels), len(data.ids)))
    return rank_rows(study.spec, data, [*labelled_batches(study, version, peers), new_work], lambda rows: budget * rows)
