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
                since = query, plan.clock.ticks, start, previous
                updated = connection.sql(f"{update.kept_sql(*since)} UNION ALL ({update.due_sql(connection, *since)})")
                assert_frame_equal(updated.pl().sort("entity_id"), made, check_exact=True)
            connection.register("new", made)
            connection.execute("CREATE OR REPLACE TABLE old AS FROM rows; CREATE OR REPLACE TABLE made AS FROM new")


def features(root, home):
    engine = build(engine_for("cards", root / "data", root / home), "features")
    return stage(engine, "features").sort("entity_id"), len(engine.store.get("features", None).parts)


def spy(monkeypatch, module, name):
    module = import_module(f"fraud_assets.domains.custom.{module}")
    monkeypatch.setattr(module, name, calls := Mock(wraps=getattr(module, name)))
    return calls


@pytest.fixture
def delivered(tmp_path):
    """The folder, and rows of which the last are later than all others and than every label."""
    (folder := tmp_path / "data" / "cards").mkdir(parents=True)
    (folder.parent / "fraud-assets.toml").write_text(SETTINGS, "utf-8")
    rows, place = stream(0).rename({"entity_id": "id"}).sort("at"), pl.int_range(pl.len())
    rows = rows.with_columns(pl.col("at") + pl.duration(seconds=place), fraud=pl.when(place < 130).then("fraud"))
    rows[:140].write_csv(folder / "first.csv")
    return folder, rows


@pytest.mark.slow
def test_one_more_file_is_all_that_is_read_and_written_unless_it_is_late(tmp_path, monkeypatch, delivered):
    folder, rows = delivered
    features(tmp_path, "daily")
    parsed, typed = spy(monkeypatch, "grids", "members"), spy(monkeypatch, "typed", "extract_rows")
    rows[145:].write_csv(folder / "second.csv")
    daily, files = features(tmp_path, "daily")
    assert [call.args[1] for call in parsed.call_args_list] == ["second.csv"]
    assert [call.args[0].name for call in typed.call_args_list] == ["second.csv"]
    assert files == 2
    assert_frame_equal(daily, features(tmp_path, "once")[0], check_exact=True)
    rows[140:145].write_csv(folder / "third.csv")
    daily, files = features(tmp_path, "daily")
    assert files == 1
    assert_frame_equal(daily, features(tmp_path, "again")[0], check_exact=True)


@pytest.mark.slow
def test_changed_children_and_own_features_reach_old_rows(tmp_path, monkeypatch, delivered):
    folder, rows = delivered
    (queries := folder.parent / "sql" / "cards").mkdir(parents=True)
    (queries / "own_features.sql").write_text("SELECT entity_id, count(*) OVER () AS every FROM joined_rows", "utf-8")
    items = pl.concat([rows.select("id", pieces=pl.int_range(pl.len()) % 7 + n) for n in range(3)])
    items[:300].write_csv(folder / "items.csv")
    features(tmp_path, "daily")
    rows[140:].write_csv(folder / "second.csv")
    items.write_csv(folder / "items.csv")
    updates = spy(monkeypatch, "feature_tables", "due_sql")
    daily, _ = features(tmp_path, "daily")
    assert updates.call_count == 1
    assert daily.select("every", "items_count").unique().rows() == [(150, 3)]
    assert_frame_equal(daily, features(tmp_path, "once")[0], check_exact=True)
