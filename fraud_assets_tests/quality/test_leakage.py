import numpy as np
import pandas as pd
import polars as pl
import pytest

from fraud_assets.models.dataset import Dataset
from fraud_assets.models.screening import screen
from fraud_assets.models.spec import Scoring
from fraud_assets.quality.leakage import find_leaks
from fraud_assets_tests.marks import needs_public_data
from harness.product import PUBLIC

ROWS = 4000
RANDOM = np.random.default_rng(0)
LABELS = (RANDOM.random(ROWS) < 0.08).astype(np.int8)
NUMBER, NOISE, CHANCE = RANDOM.permutation(ROWS) + 1, RANDOM.normal(size=ROWS), RANDOM.random(ROWS)

LEAKS = {
    "shuffled counter": NUMBER,
    "rescaled": 0.37 * NUMBER - 12,
    "on a log scale": np.log(NUMBER),
    "jittered": NUMBER + CHANCE,
    "thinned": RANDOM.permutation(2 * ROWS)[:ROWS],
    "long": 2024_000_000 + NUMBER,
    "as text": [f"P-{number}" for number in NUMBER],
    "clock": RANDOM.exponential(size=ROWS).cumsum(),
    "CustomerID": RANDOM.integers(0, 300, ROWS),
    "copy": LABELS,
    "flipped": LABELS ^ (CHANCE < 0.05),
    "opposite": 1 - (LABELS ^ (CHANCE < 0.02)),
    "blurred": LABELS + 0.45 * NOISE,
    "blurred and rescaled": 40 - 7 * (LABELS + 0.2 * NOISE),
    "outcome": np.where(LABELS ^ (CHANCE < 0.01), "denied", RANDOM.choice(["paid", "part paid"], ROWS)),
    "status": np.where(LABELS & (CHANCE < 0.5), 3, RANDOM.choice([1, 2, 4, 5], ROWS)),
    "recovered": np.where(LABELS & (CHANCE < 0.4), np.exp(NOISE), np.nan),
    "refunded": np.where(LABELS & (CHANCE < 0.4), np.exp(NOISE), 0),
    "amount paid": np.where(LABELS & (CHANCE < 0.4), 0, np.exp(NOISE)),
    "settled after": np.where(LABELS, np.nan, NOISE),
}
HONEST = {
    "strong": np.exp(NOISE + 2.2 * LABELS),  # ROC AUC 0.94
    "strong count": RANDOM.poisson(np.exp(0.7 * NOISE + 2 * LABELS)),
    "risky channel": np.where(LABELS, 0.85, 0.15) > CHANCE,
    "rarely fraud": np.where(~LABELS.astype(bool) & (CHANCE < 0.4), "liability", "other"),
    "amount": np.sort(RANDOM.uniform(1, 9000, ROWS)).round(2),
    "sorted measure": np.sort(np.exp(NOISE)),
    "just under a limit": np.where(LABELS & (CHANCE < 0.3), 9900 + 99 * CHANCE, RANDOM.uniform(0, 20_000, ROWS)),
    "payment amount": np.where(LABELS & (CHANCE < 0.4), 9999, RANDOM.uniform(0, 20_000, ROWS)),
    "whole numbers": RANDOM.integers(0, 100_000, ROWS),
    "number_of_visits": RANDOM.integers(0, 200, ROWS),
    "spend_rank": NUMBER,
    "merchant": RANDOM.integers(0, 1000, ROWS).astype(str),
    "empty": np.full(ROWS, np.nan),
    "constant": np.ones(ROWS),
}


def frame(columns):
    return pd.DataFrame(columns).apply(lambda c: c.astype("f4" if pd.api.types.is_numeric_dtype(c) else "category"))


@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_is_named(name):
    assert list(find_leaks(frame({name: LEAKS[name], "noise": NOISE}), LABELS)) == [name]


@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_is_named_forward_in_time_too(name):
    assert list(find_leaks(frame({name: LEAKS[name], "noise": NOISE}), LABELS, time=np.arange(ROWS))) == [name]


def test_runs_of_fraud_by_one_user_and_an_early_attack_are_no_leaks():
    time, random = np.arange(ROWS), np.random.default_rng(3)
    user = time // 100 + random.integers(0, 2, ROWS)
    by_user = (user % 5 == 0).astype(np.int8)
    is_bot = time < 400
    attacked = (is_bot | (random.random(ROWS) < 0.06)).astype(np.int8)
    for features, labels in (
        (frame({"user": user.astype(str)}), by_user),
        (frame({"since_sign_up": np.where(is_bot, 1, np.exp(NOISE + 9))}), attacked),
    ):
        assert list(find_leaks(features, labels)) == list(features)
        assert find_leaks(features, labels, time=time) == {}


def test_a_column_of_many_users_whose_fraud_repeats_is_no_leak():
    assert find_leaks(frame({"user": (NUMBER % 400).astype(str)}), (NUMBER % 400 < 40).astype(np.int8)) == {}


def test_a_closing_code_of_many_levels_is_a_leak_forward_in_time():
    code = np.where(LABELS, NUMBER % 40, 100 + NUMBER % 100).astype(str)
    assert list(find_leaks(frame({"code": code}), LABELS, time=np.arange(ROWS))) == ["code"]


def test_honest_columns_stay():
    assert find_leaks(frame(HONEST), LABELS) == {}


def test_small_noise_tables_hold_no_leak():
    random = np.random.default_rng(1)
    for rows in random.integers(30, 200, 40):
        columns = {
            "a": random.normal(size=rows),
            "b": random.integers(0, 2, rows),
            "c": random.zipf(2, rows).astype(str),
        }
        assert find_leaks(frame(columns), (random.permutation(rows) < 12).astype(np.int8)) == {}


def test_the_order_of_the_file_is_found_when_ids_do_not_follow_it():
    features = frame({"entered": LEAKS["clock"][NUMBER - 1]})
    assert find_leaks(features, LABELS) == {}
    assert list(find_leaks(features, LABELS, NUMBER)) == ["entered"]


def test_frauds_filed_in_batches_betray_an_irregular_number():
    batches = np.repeat(np.random.default_rng(2).random(ROWS // 5) < 0.1, 5).astype(np.int8)
    assert list(find_leaks(frame({"entered": LEAKS["clock"][NUMBER - 1]}), batches[NUMBER - 1])) == ["entered"]


def test_new_work_changes_no_verdict():
    labelled = frame({"row": NUMBER, "copy": LABELS, "noise": NOISE})
    both = pd.concat([labelled, labelled.assign(row=np.float32(1))], ignore_index=True)
    found = [
        screen(Scoring("case"), Dataset(pl.Series([]), features, LABELS).training_set).leaks
        for features in (labelled, both)
    ]
    assert found[0] == found[1]
    assert list(found[0]) == ["row", "copy"]


@needs_public_data
@pytest.mark.parametrize(
    ("file", "label", "identifier"),
    [
        ("expected/medicare_provider_features.csv", "PotentialFraud", "Provider"),
        ("vehicle/fraud_oracle.csv", "FraudFound_P", "PolicyNumber"),
    ],
)
def test_public_files_lose_their_identifier_alone(file, label, identifier):
    rows = pd.read_csv(PUBLIC / file).sample(frac=1, random_state=0)
    labels = rows.pop(label).to_numpy()
    features = frame(rows.rename(columns={identifier: "x"}))
    assert list(find_leaks(features, labels)) == ["x"]


def test_a_file_sorted_by_an_hour_keeps_it_but_not_a_batch_number():
    hour = np.random.default_rng(1).integers(0, 24, ROWS)
    filed = np.lexsort((NUMBER, hour)).argsort()
    columns = {"hour": hour, "tray": filed // 70, "batch": hour}
    assert list(find_leaks(frame(columns), LABELS, filed)) == ["tray", "batch"]
