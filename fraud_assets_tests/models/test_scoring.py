from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, fbeta_score, roc_auc_score
from threadpoolctl import threadpool_info, threadpool_limits

from fraud_assets.models.candidates import (
    FOCUSED_TREES,
    ISOLATION_FOREST,
    LOGISTIC_REGRESSION,
    STANDARD_CANDIDATES,
)
from fraud_assets.models.dataset import Dataset
from fraud_assets.models.estimators import Boosted, CategoryTrees, Isolation
from fraud_assets.models.evaluation import evaluation
from fraud_assets.models.importance import importance
from fraud_assets.models.metrics import Curve, ranking_estimates, threshold_estimates
from fraud_assets.models.signal import judge_signal
from fraud_assets.models.spec import Scoring
from fraud_assets.models.threads import one_thread, run_fits
from fraud_assets.models.training import train
from fraud_assets.models.trials import Trial, random_trials
from fraud_assets.models.wording import Wording
from harness.study import fitted, ranking

pytestmark = pytest.mark.slow

SPEC = Scoring("case", candidates=(LOGISTIC_REGRESSION, FOCUSED_TREES))


def dataset(labelled=400, new=60):
    """`cause` and the kind "odd" raise the odds; `Sex` gives the label away."""
    random, rows = np.random.default_rng(0), labelled + 100
    cause, kind = random.normal(size=rows), random.choice(["plain", "usual", "odd"], rows, p=[0.5, 0.4, 0.1])
    labels = (2 * cause + 2 * (kind == "odd") + random.logistic(size=rows) > 2.5).astype(np.int8)
    numbers = {"cause": cause, "noise": random.normal(size=rows), "Sex": labels}
    features = pd.DataFrame(numbers, dtype=np.float32).assign(kind=pd.Categorical(kind)).head(labelled + new)
    return Dataset(pl.Series([str(n) for n in range(len(features))]), features, labels[:labelled])


DATA = dataset()


@pytest.fixture(scope="module")
def study():
    return fitted(SPEC, DATA)


@pytest.mark.parametrize("seed", range(10))
def test_metrics_equal_scikit_learns_with_ties(seed):
    random = np.random.default_rng(seed)
    labels = (random.random(300) < 0.2).astype(np.int8)
    scores = (random.normal(size=300) + labels).round(seed % 3)
    curve = Curve.of(labels, scores)
    assert curve.roc_auc() == pytest.approx(roc_auc_score(labels, scores))
    assert curve.average_precision() == pytest.approx(average_precision_score(labels, scores))
    threshold = curve.threshold_for_f(2)
    achieved = fbeta_score(labels, scores >= threshold, beta=2)
    best = max(fbeta_score(labels, scores >= cut, beta=2) for cut in np.unique(scores[labels == 1]))
    assert threshold_estimates(labels, scores >= threshold)["f2"][0] == pytest.approx(achieved)
    assert achieved > 0.9 * best


def test_intervals_match_a_plain_bootstrap_of_rows():
    random = np.random.default_rng(1)
    labels = (random.random(600) < 0.2).astype(np.int8)
    scores = random.normal(size=600) + labels
    plain = [Curve.of(labels[rows], scores[rows]).roc_auc() for rows in random.integers(0, 600, (500, 600))]
    _, low, high = ranking_estimates(Curve.of(labels, scores), 0.05)["roc_auc"]
    assert [low, high] == pytest.approx(np.quantile(plain, [0.025, 0.975]), abs=0.012)


def test_a_trial_refuses_to_train_on_its_test_rows():
    rows = np.arange(10)
    with pytest.raises(ValueError, match="test rows"):
        Trial("holdout", rows[:6], rows[6:], [(rows[:4], rows[4:8])])


def test_a_rows_own_label_never_moves_its_score(study):
    trials = random_trials(DATA)
    flipped = DATA.labels.copy()
    flipped[trials[0].test] ^= 1
    changed = replace(DATA, labels=flipped)
    other = fitted(replace(SPEC, trials=lambda _: trials), changed)
    both = ranking(study, DATA).join(ranking(other, changed), on="entity_id")
    same = both.filter(pl.col("score") == pl.col("score_right"))["entity_id"].cast(int)
    assert sorted(same) == trials[0].test.tolist()


def test_selected_stands_beside_its_baselines_and_uses_no_protected_column(study):
    figures = evaluation(study, 0.05).filter(protocol="cross_validation", metric="roc_auc")
    auc = dict(figures.select("model", "value").rows())
    assert auc["chance"] == 0.5 < auc["best_single_feature"] < auc["selected"] < 0.97
    assert all("Sex" not in blend.columns for blend in study.blends)


def test_shuffled_labels_fall_to_chance(study):
    shuffled = replace(DATA, labels=np.random.default_rng(0).permutation(DATA.labels))
    assert judge_signal(study).verdict == "signal"
    assert judge_signal(fitted(SPEC, shuffled)).verdict == "noise"


def test_reasons_name_what_lifts_the_score(study):
    top = ranking(study, DATA).head(23)
    assert set(top["reason_features"].list.first()) <= {"cause", "kind"}
    assert top["reasons"].list.len().is_between(1, 3).all()
    odd = [
        reasons
        for row, reasons in top.select("entity_id", "reasons").rows()
        if DATA.features["kind"][int(row)] == "odd"
    ]
    assert odd
    assert all("kind is “odd”; the typical case has “plain”" in reasons for reasons in odd)


def test_importance_gives_a_feature_that_only_moves_scores_nothing(study):
    shares = importance(study, DATA)
    assert shares["cause"] > 0.7 and shares["noise"] < 0.03


def test_an_empty_value_and_a_low_one_are_explained():
    data = dataset()
    data.features.loc[np.flatnonzero(data.labels)[::3], "noise"] = np.nan
    data.features.loc[np.flatnonzero(data.labels == 0)[::30], "noise"] = np.nan
    spec = replace(SPEC, wording={"noise": Wording("Is about {} years older")})
    reasons = set(ranking(fitted(spec, data), data)["reasons"].explode().drop_nulls())
    assert "noise: no value is given" in reasons
    assert not [reason for reason in reasons if "about no value" in reason]
    surge = Wording("Ran at {}", if_lower="quiet months held more fraud")
    assert surge.sentence(0.5, 1.0, "claim") == "Ran at 0.5; the median claim has 1, and quiet months held more fraud"
    assert surge.sentence(2.0, 1.0, "claim") == "Ran at 2; the median claim has 1"


def test_a_reason_reads_plainly():
    sentence = Wording("Billed {}", "dollars", "billed {}").sentence(2_140_000.0, 20_300.0, "provider")
    assert sentence == "Billed $2.1M; the median provider billed $20k"
    assert Wording("Abroad: {}", "flag").sentence(1.0, 0.0, "payment") == "Abroad: yes, unlike the typical payment"
    days = Wording("Days: {}", names=[(11.5, "8 to 15"), (37.5, "more than 30")])
    assert days.sentence(11.5, 37.5, "claim") == "Days: “8 to 15”; the median claim has “more than 30”"


@pytest.mark.parametrize(
    ("column", "value", "phrase"),
    [
        ("amount", 9999.99, "amount is 9,999.99"),
        ("amount", 123_456_789.12, "amount is 123.5 million"),
        ("rate", 1234.5678, "rate is 1,235"),
        ("model_year", 1999, "model year is 1999"),
    ],
)
def test_a_number_is_spelt_no_more_and_no_less_exactly_than_it_is_known(column, value, phrase):
    assert Wording.plain(column).phrase(float(np.float32(value))) == phrase


def test_trees_see_rare_extreme_values():
    amount = np.random.default_rng(0).exponential(size=20_000).astype("f4")
    labels, features = (amount > np.quantile(amount, 0.997)).astype(np.int8), pd.DataFrame({"amount": amount})
    model = Boosted(max_depth=2).fit(features[:15_000], labels[:15_000])
    assert Curve.of(labels[15_000:], model.score(features[15_000:])).average_precision() > 0.9


def test_category_trees_read_hundreds_of_levels_whatever_others_new_rows_bring():
    code = np.random.default_rng(0).integers(0, 300, 6_000)
    labels, postcodes = (code % 7 == 0).astype(np.int8), np.char.add("p", code.astype(str))
    model = CategoryTrees(max_depth=6).fit(
        pd.DataFrame({"postcode": pd.Categorical(postcodes[:5_000])}), labels[:5_000]
    )
    new = pd.DataFrame({"postcode": pd.Categorical([*postcodes[5_000:], "a new one", None])})
    assert Curve.of(labels[5_000:], model.score(new)[:-2]).average_precision() > 0.95
    assert model.effects(new)["postcode"][:-2][labels[5_000:] == 1].mean() > 1


def test_a_top_of_one_row_is_no_certainty():
    value, low, _ = ranking_estimates(Curve.of(np.repeat([0, 1], 10), np.arange(20.0)), 0.05)["precision_at_budget"]
    assert (value, low) == pytest.approx((1, 0.025))


def test_the_isolation_forest_scores_the_odd_row_highest():
    features = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4)), columns=list("abcd"))
    features.loc[17] = 6
    assert Isolation(20).fit(features, None).score(features).argmax() == 17


def test_a_candidate_that_uses_no_label_is_not_sampled_by_them():
    data, candidate = dataset(), replace(ISOLATION_FOREST, most_negatives=100)
    trials = random_trials(data)[:1]
    fits = [
        train(candidate, replace(data, labels=each), trials, ["cause"])[0] for each in (data.labels, 1 - data.labels)
    ]
    assert np.array_equal(fits[0].test_scores, fits[1].test_scores)


@pytest.mark.parametrize("candidate", STANDARD_CANDIDATES, ids=lambda candidate: candidate.name)
def test_a_category_that_only_new_work_fills_gives_every_row_one_score(candidate):
    features = pd.DataFrame({"kind": pd.Categorical([None] * 40 + ["new"] * 5)})
    with one_thread():
        model = candidate.make(**candidate.grid[0]).fit(features.head(40), np.arange(40) % 2)
    assert np.ptp(model.score(features)) == 0


@pytest.mark.parametrize("rows", [10, 100_000], ids=["in turn", "side by side"])
def test_every_fit_has_one_thread(rows):
    seen = set()
    with threadpool_limits(2):
        run_fits([lambda: seen.update(pool["num_threads"] for pool in threadpool_info())] * 2, rows)
    assert seen == {1}
