import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from fraud_assets.models.outliers import Outlierness
from fraud_assets.quality.correlation import correlation
from fraud_assets.quality.drift import drift
from fraud_assets.quality.uniformity import likely_amounts, uniformity


@pytest.fixture
def random():
    return np.random.default_rng(0)


def verdicts(result):
    return {finding.subject: finding.passed for finding in result[1]}


def test_evenly_spread_amounts_fail_and_others_pass(random):
    even = random.uniform(50, 5000, 2000)
    amounts = {
        "even": even,
        "even but for a few": np.r_[even, 1e7, 3e8, np.nan],
        "long-tailed": random.lognormal(4, 2, 2000),
        "bell-shaped": random.normal(100, 10, 2000),
        "too few": even[:50],
        "none": [],
    }
    assert [name for name, passed in verdicts(uniformity(amounts)).items() if not passed] == list(amounts)[:2]


def test_quantiles_and_digits_lie_on_the_law_that_made_them(random):
    table, findings = uniformity({"wide": random.lognormal(5, 3, 50_000), "narrow": random.uniform(100, 900, 50_000)})
    for subject, reference in (("wide", "lognormal"), ("wide", "benford"), ("narrow", "uniform")):
        points = table.filter(subject=subject, reference=reference)
        assert points.height >= 9
        assert points["observed"].to_numpy() == pytest.approx(points["expected"].to_numpy(), rel=0.1)
    assert "follow Benford" in findings[0].detail
    assert "does not apply" in findings[1].detail


def test_amounts_are_chosen_by_name_or_else_by_their_cents(random):
    values = random.lognormal(4, 1, 500)
    frame = pd.DataFrame({"score": random.random(500), "Betrag": values.round(2), "age": values.round()}, dtype="f4")
    assert likely_amounts(frame) == ["Betrag"]
    assert likely_amounts(frame.assign(TxnAmt=values, amount_ratio=values)) == ["TxnAmt"]


def independent(random, rows=1000):
    numbers = {f"x{number}": random.normal(size=rows) for number in range(8)}
    return pd.DataFrame(numbers).assign(kind=pd.Categorical(random.zipf(2, rows).astype(str)), constant=1.0)


def test_independent_columns_are_called_so_despite_many_tests(random):
    results = [verdicts(correlation(independent(random), random.integers(0, 2, 1000))) for _ in range(30)]
    assert sum(result["features"] for result in results) <= 1
    assert sum(result["label"] for result in results) <= 1


def test_related_columns_come_first_with_spearmans_rho(random):
    frame = independent(random)
    frame["x1"] = np.exp(frame["x0"] + random.normal(size=1000))
    labels = (random.random(800) < np.where(frame["kind"][:800] == "1", 0.4, 0.1)).astype(int)
    table, findings = correlation(frame, labels)
    assert all(finding.passed for finding in findings)
    assert table.filter(second="label")["first"][0] == "kind"
    rho = table.filter(first="x0", second="x1")["correlation"].item()
    assert rho == pytest.approx(spearmanr(frame["x0"], frame["x1"]).statistic, abs=1e-5)


@pytest.mark.parametrize("rows", [0, 1, 30])
def test_a_tiny_table_is_not_called_generated(random, rows):
    assert verdicts(correlation(independent(random, rows), np.zeros(0, int))) == {"features": True}


def test_drift_names_what_shifted_and_nothing_else(random):
    before, after = independent(random), independent(random, 300)
    assert verdicts(drift(before, after)) == {"features": True}
    moved = after.assign(x0=after["x0"] + 1, x1=np.nan, kind=pd.Categorical(["new"] * 300))
    assert set(verdicts(drift(before, moved))) == {"features", "x0", "x1", "kind"}


def skewed(random, rows):
    size = random.normal(size=rows)
    return pd.DataFrame(
        {
            **{f"size{number}": np.exp(size + 0.2 * random.normal(size=rows)) for number in range(8)},
            "amount": random.lognormal(4, 1.5, rows),
            "age": random.normal(50, 10, rows),
            "retries": random.poisson(0.3, rows).astype(float),
            "kind": pd.Categorical(random.zipf(2, rows).astype(str)),
            "empty": np.nan,
            "constant": 1.0,
        }
    )


@pytest.mark.parametrize("rows", [40, 3000])
@pytest.mark.parametrize(
    ("column", "factor"), [("amount", 20), ("size3", 20), ("age", 5), ("age", -5), ("retries", 20)]
)
def test_a_gross_value_comes_first_for_its_own_column(random, rows, column, factor):
    frame = skewed(random, rows)
    frame.loc[7, column] = factor * frame[column].max()
    model = Outlierness().fit(frame)
    assert model.score(frame).argmax() == 7
    assert model.effects(frame).loc[7].idxmax() == column


def test_a_group_of_outliers_does_not_hide_itself(random):
    frame = skewed(random, 2000)
    frame.loc[:39, "age"] += 150
    top = np.argsort(-Outlierness().fit(frame).score(frame))[:50]
    assert (top < 40).sum() == 40
