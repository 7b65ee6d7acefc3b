"""A home that took its transfers day by day holds what a new home makes of the same files."""

import random
from datetime import timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from fraud_assets.domains.laundering import parts
from fraud_assets.domains.laundering.simulator import LABEL, START, simulate, write_transfers
from fraud_assets.tables.deliveries import accept_deliveries
from harness.product import build, engine_for, stage

pytestmark = pytest.mark.slow

DAY = (pl.col("Timestamp") - START).dt.total_days()


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(parts, "PART_ROWS", 150)
    monkeypatch.setattr(parts, "BATCH_ROWS", 700)


def delivered(root, upto="features", **files):
    (root / "data" / "laundering").mkdir(parents=True, exist_ok=True)
    (root / "data" / "fraud-assets.toml").write_text("[laundering]\nwindow_days = 2\nhub_transfers = 20")
    for name, rows in files.items():
        write_transfers(rows, root / "data" / "laundering" / f"{name}.csv")
    engine = build(engine_for("laundering", root / "data", root / "home"), upto)
    accept_deliveries(engine.place)
    return engine


def computed(engine):
    return [engine.store.get(name, None).metadata["rows_computed"] for name in ("evidence", "features")]


@pytest.mark.parametrize("seed", range(2))
def test_new_late_amended_and_labelled_rows_give_what_a_full_rebuild_gives(tmp_path, monkeypatch, seed):
    draw, transfers = random.Random(seed), simulate(1_500, seed, days=12, laundering_share=0.05)
    transfers = pl.concat([transfers, transfers.sample(9, seed=seed)]).sort("Timestamp")  # identical twins
    is_late = transfers.hash_rows(seed) % 40 == 0
    late, prompt = transfers.filter(is_late), transfers.filter(~is_late)
    files = {"a": prompt.filter(DAY < 5), "b": prompt.filter(DAY.is_between(5, 8))}
    delivered(tmp_path / "daily", **files)

    def changed(name, column, value):
        place = pl.int_range(pl.len()) == draw.randrange(5, files[name].height - 5)
        return files[name].with_columns(pl.when(place).then(value).otherwise(column).alias(column))

    steps = [
        lambda: ("c", prompt.filter(DAY > 8)),
        lambda: ("late", late),
        lambda: ("a", changed("a", "Amount Paid", pl.col("Amount Paid") + 1)),
        lambda: ("b", changed("b", "Timestamp", pl.lit(START + timedelta(days=6, seconds=60 * draw.randrange(999))))),
        lambda: ("b", changed("b", LABEL, 1 - pl.col(LABEL))),
    ]
    for step in draw.sample(steps, len(steps)):
        name, files[name] = step()
        daily = delivered(tmp_path / "daily", **{name: files[name]})
    monkeypatch.setattr(parts, "PART_ROWS", 10**6)
    rebuilt = delivered(tmp_path / "rebuilt", **files)
    for table in ("evidence", "features"):
        assert_frame_equal(stage(daily, table), stage(rebuilt, table), check_exact=True)


def test_only_the_days_that_see_a_change_are_computed(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "PART_ROWS", 1)
    transfers = simulate(600, 0, days=9)
    counts = transfers.select(DAY).to_series().unique_counts().to_list()
    delivered(tmp_path, a=transfers.filter(DAY < 8))
    assert computed(delivered(tmp_path, b=transfers.filter(DAY == 8))) == [counts[8], counts[8]]
    late = transfers.filter(DAY == 2).head(1).with_columns(pl.col("To Account") + "0")
    engine = delivered(tmp_path, late=late)
    assert computed(engine) == [counts[2] + 1, sum(counts[2:5]) + 1]
    features = stage(engine, "features")
    engine = delivered(tmp_path, b=transfers.filter(DAY == 8).with_columns(pl.lit(1).alias(LABEL)))
    assert computed(engine) == [counts[8], 0] and stage(engine, "features").equals(features)


def test_new_work_is_scored_without_a_fit_and_ranked_as_a_full_rebuild_ranks_it(tmp_path):
    transfers = simulate(3_000, 2, days=12, laundering_share=0.08)
    new = transfers.filter(DAY >= 10).drop(LABEL)
    is_late = new.hash_rows(0) % 20 == 0
    files = {"known": transfers.filter(DAY < 10), "new": new.filter(~is_late)}
    build(engine := delivered(tmp_path / "daily", "ranked", **files), "model_autoencoder")
    fitted = [engine.store.get(name, None).built_at for name in ("model_selected", "model_autoencoder")]
    amount = pl.col("Amount Paid") + (pl.int_range(pl.len()) == 50)
    files |= {"late": new.filter(is_late), "new": files["new"].with_columns(amount)}
    build(engine := delivered(tmp_path / "daily", "ranked", **files), "model_autoencoder")
    assert [engine.store.get(name, None).built_at for name in ("model_selected", "model_autoencoder")] == fitted
    ranked = stage(engine, "ranked")
    assert ranked["model_version"].str.starts_with("unlabelled").sum() == 0
    assert_frame_equal(ranked, stage(delivered(tmp_path / "rebuilt", "ranked", **files), "ranked"), check_exact=True)
