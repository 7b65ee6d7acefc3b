import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from fraud_assets.domains.payments import SCORING
from fraud_assets.domains.payments.interactions import Interactions
from fraud_assets.domains.payments.sample import payments
from fraud_assets.domains.payments.transformers import AMOUNT, AVERAGE, HABITS, USER, AmountZScore, Rarity, Ratios
from harness.product import query

CANDIDATES = pytest.mark.parametrize("candidate", SCORING.candidates, ids=lambda candidate: candidate.name)


def rows_and_labels(count, seed=0):
    rows = payments(seed, count).drop(columns="transaction_id")
    labels = rows.pop("fraud_label").to_numpy()
    return rows.astype({name: "category" if name in (USER, *HABITS) else np.float32 for name in rows}), labels


@pytest.fixture
def history_and_new():
    """With users of no, one and many payments, a level that history lacks, and empty cells."""
    rows = payments(1, 90)
    rows.loc[[0, 70], USER], rows.loc[[1, 71], USER], rows.loc[72, USER] = None, "once", "new"
    rows.loc[[2, 73], "device_type"], rows.loc[74, "device_type"] = None, "Watch"
    return rows[:60], rows[60:]


def test_z_score_follows_its_formula(history_and_new):
    history, new = history_and_new
    median, expected = history[AVERAGE].median(), []
    for _, row in new.iterrows():
        own = history[AMOUNT][history[USER] == row[USER]]
        group = history[AMOUNT][(history[AVERAGE] > median) == (row[AVERAGE] > median)].std()
        weight = len(own) / (len(own) + 3)
        spread = weight * own.std() + (1 - weight) * group if len(own) > 1 else group
        expected.append((row[AMOUNT] - row[AVERAGE]) / spread)
    found = AmountZScore(groups=2, k=3).fit(history).transform(new)["amount_z_score"]
    assert found.tolist() == pytest.approx(expected, rel=1e-5)


def test_rarity_is_the_users_own_or_else_everyones(history_and_new):
    history, new = history_and_new
    found = Rarity(alpha=0.5).fit(history).transform(new)
    for name in HABITS:
        for index, row in new.iterrows():
            own = history[name][history[USER] == row[USER]].dropna()
            seen = own if len(own) else history[name].dropna()
            rarity = 1 - ((seen == row[name]).sum() + 0.5) / (len(seen) + 0.5 * history[name].nunique())
            expected = np.nan if pd.isna(row[name]) else rarity
            assert found.loc[index, f"{name}_rarity"] == pytest.approx(expected, nan_ok=True, rel=1e-5)


@pytest.mark.parametrize("transformer", [AmountZScore(groups=1), Rarity()], ids=["z-score", "rarity"])
def test_a_training_row_is_judged_as_if_it_were_new(transformer, history_and_new):
    history, _ = history_and_new
    alone = [transformer.fit(history.drop(index)).transform(history.loc[[index]]) for index in range(12)]
    pd.testing.assert_frame_equal(transformer.fit_transform(history)[:12], pd.concat(alone), rtol=1e-4)


def test_ratios_smooth_each_denominator():
    row = {AMOUNT: 600, AVERAGE: 196, "account_age_days": 9, "ip_risk_score": 0.5}
    row |= {"login_attempts_last_24h": 6, "previous_failed_attempts": 2}
    found = Ratios(age=1, logins=2, failures=3, average=4).fit_transform(pd.DataFrame([row])).drop(columns=list(row))
    assert found.iloc[0].to_dict() == pytest.approx(
        {
            "login_aggression": 0.6,
            "failed_login_aggression": 0.2,
            "takeover_score": 0.65,
            "failure_rate": 0.25,
            "cost_per_failure": 120,
            "ip_age_pressure": 0.05,
            "amount_to_average": 3,
        }
    )


@CANDIDATES
@pytest.mark.slow
def test_a_score_depends_on_neither_the_batch_nor_the_spelling_of_the_user(candidate):
    rows, labels = rows_and_labels(600)
    renamed = rows.assign(**{USER: pd.Categorical([user[::-1] for user in rows[USER]])})
    model, other = (candidate.make(**candidate.grid[0]).fit(each[:500], labels[:500]) for each in (rows, renamed))
    together = model.score(rows[500:])
    assert np.ptp(together) > 0.5
    assert [model.score(rows[i : i + 1])[0] for i in range(500, 505)] == pytest.approx(together[:5], abs=1e-5)
    assert other.score(renamed[500:]) == pytest.approx(together, abs=1e-5)


@CANDIDATES
def test_few_rows_with_barred_and_empty_columns_still_get_scores(candidate):
    rows, _ = rows_and_labels(40)
    rows = rows.drop(columns=["ip_risk_score", "device_type"]).assign(**{AVERAGE: np.float32("nan")})
    rows.loc[::3, [USER, "account_age_days", "payment_mode"]] = np.nan
    model = candidate.make(**candidate.grid[0]).fit(rows[:12], np.arange(12) % 2)
    assert np.isfinite(model.score(rows[12:])).all()


@pytest.mark.parametrize(
    "plant",
    [
        lambda rows: 16 * (rows.a - 0.5) * (rows.b - 0.5),
        lambda rows: 4 * ((rows.a > 0.5) & (rows.b < 0.4) & (rows.c > 0.3)) - 1,
        lambda rows: 3 * (rows.a / rows.b > 2) - 1,
        lambda rows: 5 * np.where(rows.kind == "x", 1, -1) * (rows.c - 0.5),
    ],
    ids=["product", "thresholds", "ratio", "category by number"],
)
@pytest.mark.slow
def test_the_search_finds_a_planted_interaction(plant):
    random = np.random.default_rng(5)
    rows = pd.DataFrame(random.random((9_000, 8), np.float32), columns=list("abcdefgh"))
    rows["kind"] = pd.Categorical(random.choice(list("xyz"), len(rows)))
    odds = np.asarray(plant(rows)) - 2.5
    labels = (random.logistic(size=len(rows)) < odds).astype(int)
    scores = Interactions(("a", "b", "c")).fit(rows[:3_000], labels[:3_000]).score(rows[3_000:])
    assert roc_auc_score(labels[3_000:], scores) > 0.96 * roc_auc_score(labels[3_000:], odds[3_000:])


@pytest.mark.slow
def test_the_demo_ranks_fraud_first_with_reasons_about_the_users_habits(demo):
    home = demo("payments")
    assert query(home, "payments", "SELECT count(*), count(label) FROM ranked") == [(1_200, 1_000)]
    assert query(home, "payments", "SELECT avg(label) FROM ranked WHERE rank <= 60")[0][0] > 0.5
    reasons = "\n".join(text for (text,) in query(home, "payments", "SELECT unnest(reasons) FROM ranked"))
    assert "times the user's average" in reasons and "in this user's history" in reasons
    assert not query(home, "payments", "FROM ranked WHERE 'user_id' IN reason_features")
    held_out = "SELECT sum(value) FROM evaluation WHERE model = ? AND protocol = 'holdout' AND metric LIKE '%tives'"
    assert query(home, "payments", held_out, "smote_enn_logistic") == [(300,)]
