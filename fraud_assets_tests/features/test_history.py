import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from fraud_assets.core.errors import UserError
from fraud_assets.features.clock import DAY, Clock
from fraud_assets.features.entities import find_entities
from fraud_assets.features.history import add_history
from fraud_assets.features.notes import Note
from fraud_assets.features.peers import add_peers
from fraud_assets.features.plan import make_plan
from fraud_assets.features.query import Query

TYPES = {"user": "code", "card": "code", "amount": "number"}


def stream(seed, count=150):
    """With shared moments, gaps of exactly a window, and empty cells."""
    random = np.random.default_rng(seed)

    def gappy(values):
        return pl.Series(values).scatter(random.choice(count, 10, replace=False), None)

    return pl.DataFrame(
        {
            "entity_id": [f"{seed}-{n}" for n in range(count)],
            "at": pl.Series(random.integers(0, 120, count) * DAY // 2 * 10**6).cast(pl.Datetime("us")),
            "user": gappy(random.choice([*"abcde"], count)),
            "card": gappy(random.choice([*"uvwxyz"], count)),
            "amount": gappy(random.lognormal(3, 1, count).round(2)),
            "fraud": gappy((random.random(count) < 0.3).astype(int)),
        }
    )


def plan_of(rows, delay, kind="timestamp"):
    clock = Clock.of("at", kind, delay, rows["at"]) if kind else None
    return make_plan(rows, TYPES, "payment", clock, "fraud", "amount", ["user", "card"])


def features(rows, plan):
    query = Query("rows", rows.columns)
    add_history(query, plan)
    add_peers(query, plan)
    with duckdb.connect() as connection:
        connection.register("rows", rows)
        return connection.sql(query.sql).pl().sort("entity_id"), {note.feature: note for note in query.notes}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.slow
def test_no_later_row_and_no_label_that_was_not_known_changes_a_feature(seed):
    rows, days = stream(seed), (0, 3, 7)[seed % 3]
    plan, now = plan_of(rows, f"{days} days"), rows["at"].sort()[100]
    at, delay = pl.col("at"), pl.duration(days=days)
    is_unknown = (at > now - delay) | (at == now)
    altered = pl.concat(
        [
            rows.filter(at <= now).with_columns(fraud=pl.when(is_unknown).then(1 - pl.col("fraud")).otherwise("fraud")),
            stream(seed + 100).filter(at >= now),
        ]
    ).sample(fraction=1, shuffle=True, seed=seed)
    past = pl.col("entity_id").is_in(rows.filter(at <= now)["entity_id"].implode())
    before, after = (features(each, plan)[0].filter(past) for each in (rows, altered))
    assert_frame_equal(before, after, check_exact=True)
    flipped = features(rows.with_columns(fraud=1 - pl.col("fraud")), plan)
    changed = {name for name in before.columns if not before[name].equals(flipped[0].filter(past)[name])}
    assert {"user_fraud_share_7d", "card_since_last_fraud"} <= changed
    assert all(flipped[1][name].uses_labels for name in changed)


@pytest.mark.parametrize("seed", range(2))
def test_history_equals_a_plain_loop(seed):
    rows = stream(seed).sort("entity_id")
    made, every = features(rows, plan_of(rows, "3 days"))[0].to_dicts(), rows.to_dicts()
    for row, got in zip(every, made, strict=True):
        if row["user"] is None:
            assert got["user_count_7d"] is got["user_frauds_7d"] is None
            continue
        own = [((row["at"] - each["at"]).total_seconds(), each) for each in every if each["user"] == row["user"]]
        earlier = [(age, each) for age, each in own if age > 0]
        week = [each for age, each in earlier if age <= 7 * DAY]
        known = [each["fraud"] for age, each in own if 3 * DAY <= age <= 10 * DAY and each["fraud"] is not None]
        amounts = [each["amount"] for _, each in earlier if each["amount"]]
        expected = {
            "user_count_7d": len(week),
            "user_amount_sum_7d": sum(each["amount"] or 0 for each in week),
            "user_since_last": min((age for age, _ in earlier), default=None),
            "user_distinct_card_7d": len({each["card"] for age, each in earlier if age <= 7 * DAY} - {None}),
            "user_share_with_card": np.mean([each["card"] == row["card"] for _, each in earlier])
            if earlier and row["card"]
            else None,
            "user_frauds_7d": sum(known),
            "user_fraud_share_7d": np.mean(known) if known else None,
            "amount_by_user_ratio": row["amount"] / np.median(amounts) if amounts and row["amount"] else None,
        }
        assert {name: got[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["timestamp", None])
def test_without_a_delay_no_feature_uses_a_label(kind):
    rows = stream(0)
    plan = plan_of(rows, None, kind)
    assert_frame_equal(features(rows, plan)[0], features(rows.drop("fraud"), plan)[0])


def test_without_a_time_peers_are_all_rows():
    rows = stream(0).sort("entity_id")
    ratio = pl.when(pl.col("user").is_not_null()).then(pl.col("amount") / pl.col("amount").median().over("user"))
    got = features(rows, plan_of(rows, None, None))[0]["amount_by_user_ratio"]
    assert got.to_list() == pytest.approx(rows.select(ratio).to_series().to_list())


@pytest.mark.parametrize(
    ("kind", "times", "delay", "column", "expected"),
    [
        ("number", [1.0, 2.0, 12.0, 500.0], "10", "user_count_10", [0, 1, 1, 0]),
        ("number", [1.0, 2.0, 12.0, 500.0], "10", "user_frauds_10", [0, 0, 2, 0]),
        ("number", [2e13, 2e13, 2e13 + 1, 2e13 + 50], "1", "user_count_10", [0, 0, 2, 0]),
        ("category", ["2023-11", "2023-12", "2024-02", "2024-06"], "1 month", "user_count_3m", [0, 1, 2, 0]),
        ("code", ["2023Q4", "2024-Q1", "2024Q2", "2025Q3"], "1 month", "user_count_6m", [0, 1, 2, 0]),
    ],
)
def test_the_time_may_be_a_number_or_a_period(kind, times, delay, column, expected):
    rows = pl.DataFrame({"entity_id": [*"1234"], "at": times, "user": "a", "card": "u", "amount": 1.0, "fraud": 1})
    assert features(rows, plan_of(rows, delay, kind))[0][column].to_list() == expected


@pytest.mark.parametrize(("kind", "delay"), [("number", "7 days"), ("date", "7")])
def test_a_delay_must_be_in_the_times_unit(kind, delay):
    with pytest.raises(UserError, match="label_delay"):
        Clock.of("at", kind, delay)


def test_entities_repeat_and_are_named_so_or_have_many_values():
    n = np.arange(2000)
    columns = {
        "Prod": n % 300,
        "merchant": n % 15,
        "device_id": np.minimum(n, 1900),
        "CustomerNo": n % 401,
        "customer_name": n % 401,
        "session_id": n,
        "channel": n % 12,
        "zip_code": n % 500,
    }
    rows = pl.DataFrame(columns).cast(pl.String)
    assert find_entities(rows, dict.fromkeys(columns, "code")) == ["CustomerNo", "device_id", "merchant", "Prod"]


def test_a_reason_calls_no_row_honest_whose_outcome_is_unknown():
    rows = pl.DataFrame({"entity_id": [*"12"], "at": [1.0, 9.0], "user": "a", "card": "u", "amount": 1.0, "fraud": 0})
    made, notes = features(rows, plan_of(rows, "2", "number"))
    note = notes["user_last_was_fraud"]
    assert [note.reason(values, str) for values in made.select(note.cites).rows()] == [
        "No outcome of this user's earlier payments is known yet",
        "This user's latest payment with a known outcome was honest",
    ]


def test_a_reason_has_plurals_units_and_the_users_braces():
    note = Note("x", sentence="{{a}} {0:card}, {1:company}, {2:s}, {3:%}, {0:no|yes}", if_empty="Nothing")
    assert note.reason([1, 19, 10_800, 0.5], str) == "{a} 1 card, 19 companies, 3 hours, 50%, yes"
    assert note.reason([1, 19, float("nan"), 0.5], str) == "Nothing"
