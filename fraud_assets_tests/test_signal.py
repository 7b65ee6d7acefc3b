from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl

from fraud_assets.scoring.candidates import FOCUSED_TREES, LOGISTIC_REGRESSION
from fraud_assets.scoring.dataset import Dataset
from fraud_assets.scoring.signal import judge_signal
from fraud_assets.scoring.spec import Scoring
from fraud_assets.scoring.study import Study
from fraud_assets.scoring.trials import forward_trials, random_trials

QUICK = (replace(LOGISTIC_REGRESSION, grid=({"strength": 0.1},)),)


def dataset(rows, positives, shift, seed=0, time=None):
    random = np.random.default_rng(seed)
    labels = (random.permutation(rows) < positives).astype(np.int8)
    features = pd.DataFrame(random.normal(size=(rows, 3)), columns=list("abc"))
    features["a"] += shift * labels
    return Dataset(pl.Series(range(rows)).cast(pl.String), features.astype("f4"), labels, time)


def judge(data, trials=random_trials, candidates=QUICK):
    return judge_signal(Study(Scoring("case", candidates=candidates, trials=trials), data))


def test_noise_is_called_noise_and_a_weak_signal_is_found():
    assert {judge(dataset(300, 60, 0, seed)).verdict for seed in range(6)} == {"noise"}
    assert judge(dataset(1000, 150, 0.5)).verdict == "signal"


def test_a_few_plain_frauds_among_many_hidden_ones_are_a_signal():
    data = dataset(1000, 100, 0)
    data.features.loc[np.flatnonzero(data.labels)[:15], "a"] += 8
    assert judge(data, candidates=(FOCUSED_TREES,)).verdict == "signal"


def test_a_tiny_last_period_is_not_taken_for_noise():
    data = dataset(400, 80, 0.9, time=np.repeat([0, 1], [388, 12]))
    signal = judge(data, forward_trials)
    assert signal.verdict == "signal"
    assert "last period alone has too few labels" in signal.detail


def test_a_pattern_that_has_ended_is_no_signal():
    time = np.repeat(range(5), 600)
    assert judge(dataset(3000, 600, 1.5 * (time < 4), time=time), forward_trials).verdict == "noise"


def test_forward_choices_are_validated_on_later_rows_and_a_thin_last_year_joins_the_one_before():
    years = np.repeat([1, 2, 3], [300, 300, 8])
    data = dataset(608, 120, 1, time=np.arange(608))
    trials = forward_trials(data, periods=years)
    assert trials[0].protocol == "forward"
    assert trials[0].test.tolist() == list(range(300, 608))
    assert all(fitted.max() < validated.min() for trial in trials for fitted, validated in trial.inner)
