"""Features that were brought up to date equal those of a build from nothing."""

from importlib import import_module
from unittest.mock import Mock

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from fraud_assets.features import update
from fraud_assets.features.history import add_history
from fraud_assets.features.peers import add_peers
from fraud_assets.features.query import Query
from fraud_assets_tests.features.test_history import plan_of, stream
from harness.product import build, engine_for, stage

SETTINGS = """[custom.cards]
id = "id"
label = "fraud"
time = "at"
amount = "amount"
entities = ["user", "card"]
label_delay = "3 days"
"""


def deliveries(rows, random):
    """A new day; late rows and labels; amended cells and times; and a row that is taken back."""
    at, times = pl.col("at"), rows["at"].sort()

    def some(first):
        return pl.col("entity_id").is_in(random.choice(rows.filter(at >= times[first])["entity_id"], 4).tolist())

    is_late, unlabelled = some(60), pl.when(~some(40)).then("fraud").alias("fraud")
    yield rows.filter(at < times[130], ~is_late).with_columns(unlabelled)
    yield rows.filter(~is_late).with_columns(unlabelled)
    yield rows.filter(~is_late)
    yield rows
    rows = rows.with_columns(
        amount=pl.when(some(90)).then(500).otherwise("amount"),
        card=pl.when(some(90)).then(pl.lit("u")).otherwise("card"),
        at=pl.when(some(70)).then(at + (times[9] - times[0])).otherwise(at),
    )
    yield rows
    yield rows.filter(~some(80))


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "delay", "pairs_a_row"), [(0, "0 days", 999), (1, "3 days", 0), (2, "2.5", 999)])
def test_an_update_equals_a_build_from_nothing(monkeypatch, seed, delay, pairs_a_row):
    monkeypatch.setattr(update, "_PAIRS_A_ROW", pairs_a_row)
    rows, kind = stream(seed), "timestamp" if "days" in delay else "number"
    if kind == "number":
        rows = rows.with_columns(pl.col("at").dt.epoch("s") / 86_400)
    plan, query, previous = plan_of(rows, delay, kind), Query("rows", rows.columns), update.Previous("old", "made")
    add_history(query, plan)
    add_peers(query, plan)
    with duckdb.connect() as connection:
        for number, delivered in enumerate(deliveries(rows, np.random.default_rng(seed))):
            connection.register("delivered", delivered)
            connection.execute("CREATE OR REPLACE TABLE rows AS FROM delivered")
            made = connection.sql(query.sql).pl().sort("entity_id")
            if number:
                start = update.first_change(connection, query, plan, previous)
                assert len(connection.sql(f"FROM rows WHERE {plan.clock.ticks} < {start}")) >= 30, "these are kept"
                updated = connection.sql(update.updated_sql(connection, query, plan.clock.ticks, start, previous))
                assert_frame_equal(updated.pl().sort("entity_id"), made, check_exact=True)
            connection.register("new", made)
            connection.execute("CREATE OR REPLACE TABLE old AS FROM rows; CREATE OR REPLACE TABLE made AS FROM new")


@pytest.mark.slow
def test_one_more_file_is_all_that_is_read_and_changed_children_reach_old_rows(tmp_path, monkeypatch):
    def features(home):
        return stage(build(engine_for("cards", data, tmp_path / home), "features"), "features")

    def spy(module, name):
        module = import_module(f"fraud_assets.domains.custom.{module}")
        monkeypatch.setattr(module, name, calls := Mock(wraps=getattr(module, name)))
        return calls

    rows, data = stream(0).rename({"entity_id": "id"}).sort("at"), tmp_path / "data"
    rows = rows.with_columns(fraud=pl.when(pl.int_range(pl.len()) < 130).then("fraud"))
    for folder in ("cards", "sql/cards"):
        (data / folder).mkdir(parents=True)
    (data / "fraud-assets.toml").write_text(SETTINGS, "utf-8")
    own = "SELECT entity_id, count(*) OVER () AS every FROM joined_rows"
    (data / "sql" / "cards" / "own_features.sql").write_text(own, "utf-8")
    items = pl.concat([rows.select("id", pieces=pl.int_range(pl.len()) % 7 + n) for n in range(3)])
    rows[:140].write_csv(data / "cards" / "first.csv")
    items[:300].write_csv(data / "cards" / "items.csv")
    features("daily")
    rows[140:].write_csv(data / "cards" / "second.csv")
    items.write_csv(data / "cards" / "items.csv")
    parsed, typed, updated = spy("grids", "members"), spy("typed", "extract_rows"), spy("feature_tables", "updated_sql")
    daily = features("daily")
    assert [call.args[1] for call in parsed.call_args_list] == ["items.csv", "second.csv"]
    assert "first.csv" not in [call.args[0].name for call in typed.call_args_list]
    assert updated.call_count == 1
    assert daily.select("every", "items_count").unique().rows() == [(150, 3)]
    assert_frame_equal(daily, features("once"), check_exact=True)
