from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fraud_assets.features.notes import Note
from fraud_assets.models.candidates import LOGISTIC_REGRESSION, XGBOOST
from fraud_assets.models.dataset import Dataset
from fraud_assets.models.evaluation import backtest, estimates
from fraud_assets.models.in_use import known_to
from fraud_assets.models.plan import make_plan
from fraud_assets.models.signal import judge_signal
from fraud_assets.models.spec import Scoring
from fraud_assets.models.trials import rolling_trials
from harness.study import fitted

pytestmark = pytest.mark.slow

TREES = Scoring("case", candidates=(replace(XGBOOST, grid=({"max_depth": 5},)),))
ROLLING = Scoring("case", candidates=(replace(LOGISTIC_REGRESSION, grid=({"strength": 1},)),), trials=rolling_trials)


def dataset(columns, labels, **others):
    ids = pl.Series(range(len(labels))).cast(pl.String)
    return Dataset(ids, pd.DataFrame(columns, dtype="f4"), np.asarray(labels, np.int8), **others)


def customers(seed, effect):
    """200 customers of ten rows. Each has traits of their own, and is fraud in all rows or in none."""
    random = np.random.default_rng(seed)
    owner, traits = random.permutation(2000) // 10, random.normal(size=(200, 3))
    labels = effect * traits[:, 0] + random.logistic(size=200) > 0
    return dataset(
        {"amount": random.normal(size=2000), **dict(zip("abc", traits[owner].T, strict=True))}, labels[owner]
    )


@pytest.mark.parametrize("seed", range(3))
def test_fraud_that_is_a_coin_toss_per_customer_is_no_signal(seed):
    study = fitted(TREES, customers(seed, 0))
    _, low, high = estimates(study, "selected", "cross_validation", 0.05)["roc_auc"]
    assert judge_signal(study).verdict == "noise"
    assert low < 0.55 and high - low > 0.12


def test_a_real_pattern_among_customers_is_still_found_and_no_customer_is_split():
    data = customers(0, 2)
    study, owner = fitted(TREES, data), data.features["a"].to_numpy()
    assert judge_signal(study).verdict == "signal"
    splits = [split for trial in study.plan.trials for split in ((trial.train, trial.test), *trial.inner)]
    assert not any(np.isin(owner[test], owner[train]).any() for train, test in splits)


def test_versions_are_not_compared_on_customers_that_the_approved_one_knows():
    data = customers(0, 2)
    owner = data.features["a"].to_numpy()
    known = known_to(data.ids[:100], make_plan(TREES, data), data)
    assert known.tolist() == np.isin(owner, owner[:100]).tolist() and 100 < known.sum() < 2000


def test_a_strong_measure_whose_values_repeat_is_no_entity():
    random = np.random.default_rng(0)
    count = random.integers(0, 200, 3000)
    assert dataset({"count": count}, count + 20 * random.logistic(size=3000) > 150).entities is None


def stream(strength, delay=0):
    random, time = np.random.default_rng(0), np.arange(3000) // 30 + 1
    labels = random.random(3000) < 0.1
    columns = {"x": random.normal(size=3000) + strength(time) * labels, "past_fraud": random.normal(size=3000)}
    notes = {"past_fraud": Note("past_fraud", uses_labels=True, is_past=True)}
    return dataset(columns, labels, time=time, known=time + delay, notes=notes)


def test_a_backtest_learns_only_from_labels_that_were_known_and_every_row_is_ranked_once():
    data = stream(lambda _: 1.5, delay=12)
    study = fitted(ROLLING, data)
    trials = study.plan.trials
    forward = [trial for trial in trials if trial.protocol == "forward"]
    assert [data.time[trial.test].min() - data.time[trial.train].max() for trial in forward] == [12] * 3
    assert sorted(np.concatenate([trial.test for trial in trials if trial.ranks])) == list(range(3000))
    # The first rows are ranked by a model of later ones, whose history holds their labels.
    assert ["past_fraud" in blend.columns for blend in study.blends] == [False, *[True] * (len(trials) - 1)]


def test_intervals_cover_the_change_between_periods():
    def measured(strength):
        study = fitted(ROLLING, stream(strength))
        _, low, high = estimates(study, "selected", "forward", 0.05)["average_precision"]
        return low, high, backtest(study, 0.05)["average_precision"]

    low, high, periods = measured(lambda time: np.where(time > 80, 0.8, 2.2))
    steady_low, steady_high, _ = measured(lambda _: 1.7)
    assert len(periods) == 3 and low < periods.min() and periods.max() < high
    assert high - low > 2 * (steady_high - steady_low)
