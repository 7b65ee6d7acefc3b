from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fraud_assets.models.candidates import FOCUSED_TREES, LOGISTIC_REGRESSION, XGBOOST
from fraud_assets.models.dataset import Dataset
from fraud_assets.models.signal import judge_signal
from fraud_assets.models.spec import Scoring
from fraud_assets.models.trials import forward_trials, random_trials
from fraud_assets.quality.copies import copies_findings, find_originals
from harness.study import fitted, ranking

pytestmark = pytest.mark.slow

QUICK = (replace(LOGISTIC_REGRESSION, grid=({"strength": 0.1},)),)


def dataset(rows, positives, shift, seed=0, time=None):
    random = np.random.default_rng(seed)
    labels = (random.permutation(rows) < positives).astype(np.int8)
    features = pd.DataFrame(random.normal(size=(rows, 3)), columns=list("abc"))
    features["a"] += shift * labels
    return Dataset(pl.Series(range(rows)).cast(pl.String), features.astype("f4"), labels, time)


def judge(data, trials=random_trials, candidates=QUICK):
    return judge_signal(fitted(Scoring("case", candidates=candidates, trials=trials), data))


def test_noise_is_called_noise_and_a_weak_signal_is_found():
    assert {judge(dataset(300, 60, 0, seed)).verdict for seed in range(6)} == {"noise"}
    assert judge(dataset(1000, 150, 0.5)).verdict == "signal"


def test_a_model_of_decisions_must_beat_chance_and_outlierness_and_never_proves_noise():
    def verdict(data):
        return judge_signal(fitted(Scoring("case", candidates=QUICK), data), decided=data)

    assert verdict(dataset(400, 80, 1)).verdict == "signal"
    assert verdict(dataset(400, 80, 0)).verdict == "too_few_labels"
    either_way = dataset(1200, 40, 0)
    either_way.features.loc[either_way.labels == 1, "a"] += np.tile(np.float32([9, 9, 9, -9]), 10)
    assert "does not beat ranking by how unusual" in verdict(either_way).detail


def test_no_signal_names_what_went_unused():
    noise = dataset(300, 60, 0)
    data = replace(noise, features=noise.features.assign(religion=noise.features["a"]))
    signal = judge_signal(fitted(Scoring("case", candidates=QUICK), data), ["remarks"])
    assert signal.verdict == "noise" and "unused, and other findings say why: remarks, religion." in signal.detail


def test_a_few_plain_frauds_among_many_hidden_ones_are_a_signal():
    data = dataset(1000, 100, 0)
    data.features.loc[np.flatnonzero(data.labels)[:15], "a"] += 8
    assert judge(data, candidates=(FOCUSED_TREES,)).verdict == "signal"


def test_a_tiny_last_period_is_not_taken_for_noise():
    data = dataset(400, 80, 0.9, time=np.repeat([0, 1], [388, 12]))
    signal = judge(data, forward_trials)
    assert signal.verdict == "signal"
    assert "last period alone has too few labels" in signal.detail


def test_reviewed_rows_play_no_part_when_all_periods_are_the_test():
    decided = replace(dataset(460, 90, 0.9, time=np.repeat([0, 1, 2], [388, 12, 60])), reviewed=60)
    assert "on 400 rows" in judge(decided, forward_trials).detail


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


def test_frauds_copied_under_new_ids_are_no_signal_and_share_their_originals_score():
    noise = dataset(600, 90, 0)
    rows = np.r_[np.arange(600), np.flatnonzero(noise.labels), np.flatnonzero(noise.labels)]
    copied = replace(noise.only(rows), ids=pl.Series(range(len(rows))).cast(pl.String))
    spec = Scoring("case", candidates=(XGBOOST,))
    assert judge_signal(fitted(replace(spec, merges_copies=False), copied)).verdict == "signal"
    study = fitted(spec, copied)
    assert judge_signal(study) == judge_signal(fitted(spec, noise))
    assert judge_signal(study).verdict == "noise"
    scores = ranking(study, copied).sort(pl.col("entity_id").cast(int))["score"].to_numpy()
    assert np.array_equal(scores, scores[rows])
    (finding,) = copies_findings(study.plan.originals, copied.labels)
    assert not finding.passed and finding.detail.startswith("180 labelled rows, 180 of them positive")


def test_rows_that_agree_by_chance_or_at_other_times_are_no_copies():
    random, rows = np.random.default_rng(0), np.arange(1000)
    coarse = pd.DataFrame(random.integers(0, 6, (1000, 4)))
    of_one_shop = pd.DataFrame(random.normal(size=(30, 6))).take(rows % 30)
    twice = pd.DataFrame(random.normal(size=(500, 3))).take(rows % 500)
    labels = np.zeros(1000, np.int8)
    assert np.array_equal(find_originals(twice, labels), rows % 500)
    for features, time in ((coarse, None), (of_one_shop, None), (twice, rows)):
        assert np.array_equal(find_originals(features, labels, time), rows)


def test_reviewed_rows_teach_the_model_of_new_work_and_test_none():
    """They come from the top of a ranking, and among them it looks like chance."""
    everyone = dataset(1500, 300, 1.2, time=np.repeat([0, 1, 2], 500))
    top = 1000 + np.sort(np.argsort(-everyone.features["a"].to_numpy()[1000:])[:80])
    labelled = np.r_[np.arange(1000), top]
    shuffled = everyone.only(np.r_[labelled, np.setdiff1d(np.arange(1500), labelled)])
    decided = replace(shuffled, labels=shuffled.labels[:1080], time=shuffled.time[:1080], reviewed=80)
    spec = Scoring("case", candidates=QUICK, trials=forward_trials)
    before, after = fitted(spec, decided.testable), fitted(spec, decided)
    assert judge_signal(after) == judge_signal(before)
    both = ranking(before, decided.testable).join(ranking(after, decided), on="entity_id")
    unmoved = both.filter(pl.col("score") == pl.col("score_right"))["entity_id"].cast(int)
    assert both.height == 1500 and sorted(unmoved) == labelled.tolist()


def test_copies_are_found_in_a_narrow_table_but_orders_of_one_product_are_none():
    random, rows = np.random.default_rng(0), np.arange(1000)
    narrow = pd.DataFrame({"amount": random.normal(size=500), "channel": rows[:500] % 2}).take(rows % 500)
    assert np.array_equal(find_originals(narrow, (rows % 10 == 0).astype(np.int8)), rows % 500)
    product = random.integers(0, 200, 1000)
    labels = ((product < 10) & (random.random(1000) < 0.5)).astype(np.int8)
    assert np.array_equal(find_originals(pd.DataFrame(random.normal(size=(200, 4))).take(product), labels), rows)
