import random
from datetime import datetime, timedelta

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from fraud_assets.domains.laundering import Options, graph
from fraud_assets.domains.laundering.wording import wording
from fraud_assets_tests.domains.laundering_reference import Reference, Transfer

START, DAY = datetime(2024, 2, 27), 1440
OPTIONS = Options(window_days=2, hub_transfers=14)
COPIED = {"entity_id", "payment_format", "payment_currency", "changes_currency", "same_bank"}


def transfers(seed, count=450, days=6):
    """On a coarse clock, so that many share a minute or lie exactly a window apart. Account 0 is often a hub."""
    draw = random.Random(seed)

    def account():
        return "0" if draw.random() < 0.04 else str(draw.randrange(30))

    def minute():
        return 120 * draw.randrange(12 * days) + draw.choice([0, 0, 1])

    amounts = [0, 90, 100, 110, 2_000, 2_300, 10**9]
    return [
        Transfer(f"t:{number}", minute(), account(), account(), draw.choice(amounts), draw.choice(["ACH", "ACH", None]))
        for number in range(count)
    ]


def features(rows, cache, options=OPTIONS, start=START):
    """With the days that had to be computed."""
    given = pl.DataFrame(
        {
            "entity_id": [row.id for row in rows],
            "at": [start + timedelta(minutes=row.minute, seconds=len(row.id + row.sender) * 7) for row in rows],
            "from_account": [row.sender for row in rows],
            "to_account": [row.receiver for row in rows],
            "amount_usd": pl.Series([row.dollars for row in rows]).cast(pl.Decimal(18, 2)),
            "payment_format": [row.format for row in rows],
        }
    ).with_columns(*(pl.lit("x").alias(name) for name in ("currency", "from_bank", "to_bank")), changes_currency=False)
    cache.mkdir(exist_ok=True)
    with duckdb.connect() as connection:
        connection.from_arrow(given.to_arrow()).to_table("evidence")
        days, computed = graph.daily_features(connection, options, cache)
    return pl.read_parquet([day.file for day in days]).sort("entity_id"), [
        (d.day - start.date()).days for d in computed
    ]


def filled(values, names):
    return {name: -1.0 if values[name] is None else float(values[name]) for name in names}


@pytest.mark.parametrize(("seed", "followed", "hub_transfers"), [(0, 8, 14), (1, 2, 14), (2, 3, 100)])
@pytest.mark.slow
def test_features_equal_the_brute_force_reference(tmp_path, monkeypatch, seed, followed, hub_transfers):
    monkeypatch.setattr(graph, "FOLLOWED", followed)
    rows, options = transfers(seed), Options(window_days=2, hub_transfers=hub_transfers)
    order = dict(duckdb.sql("SELECT range::TEXT, hash(range::TEXT) FROM range(30)").fetchall())
    found, _ = features(rows, tmp_path, options)
    names = [name for name in found.columns if name not in COPIED]
    assert set(found.columns) - {"entity_id"} == set(wording(options))
    assert [name for name in names if found[name].drop_nulls().n_unique() < 2] == []
    for row, ours in zip(sorted(rows), found.select(names).rows(named=True), strict=True):
        expected = Reference(row, rows, options, followed, order).features()
        assert filled(ours, names) == pytest.approx(filled(expected, names), rel=1e-5, abs=1e-6), row


def test_later_transfers_the_order_of_rows_and_the_date_change_nothing(tmp_path):
    rows = transfers(3)
    whole, _ = features(rows, tmp_path / "whole")
    cut = 3 * DAY + 600
    early = [row for row in rows if row.minute < cut] + [row for row in rows if row.minute == cut][:1]
    alone, _ = features(early, tmp_path / "early")
    assert_frame_equal(alone, whole.join(alone, on="entity_id", how="semi"), check_exact=True)
    shuffled = random.Random(0).sample(rows, len(rows))
    moved, _ = features(shuffled, tmp_path / "moved", start=datetime(1969, 12, 29, 7, 13))
    assert_frame_equal(moved, whole, check_exact=True)


def test_a_new_or_amended_day_computes_only_the_days_that_see_it(tmp_path):
    rows = transfers(4)
    features([row for row in rows if row.minute < 5 * DAY], tmp_path / "kept")
    assert features(rows, tmp_path / "kept")[1] == [5]
    amended = [*rows, Transfer("late:1", DAY + 5, "1", "2", 100, "ACH")]
    kept, computed = features(amended, tmp_path / "kept")
    assert computed == [1, 2, 3]
    assert_frame_equal(kept, features(amended, tmp_path / "fresh")[0], check_exact=True)
    assert len(list((tmp_path / "kept").iterdir())) == 6


def test_no_search_enters_a_hub_but_its_fan_is_counted(tmp_path):
    rows = [Transfer(f"t:{n:05}", n // 20, "hub", f"a{n}", 100, "ACH") for n in range(10_000)]
    rows += [Transfer(f"u:{n:05}", 600, f"a{n}", f"b{n}", 100, "ACH") for n in range(10_000)]
    found, _ = features(rows, tmp_path)
    assert found["sender_fan_out"].max() == 9_980
    assert found["sender_out_one_offs"].max() == found["sender_payers_out"].max() == 0
    assert found["chain_hops"].sum() == 10_000


def test_a_payroll_within_one_minute_leaves_no_one_offs_to_search_at_its_payer(monkeypatch):
    monkeypatch.setattr(graph, "_STEPS", graph._STEPS[: graph._STEPS.index("one_offs") + 1])
    with duckdb.connect() as connection:
        connection.execute(
            """CREATE TABLE evidence AS
               SELECT n AS entity_id, TIMESTAMP '2024-02-27' AS "at", 'payer' AS from_account, 'a' || n AS to_account,
                   9 AS amount_usd, 'ACH' AS payment_format, 'x' AS currency, false AS changes_currency,
                   1 AS from_bank, 1 AS to_bank
               FROM range(50) AS payroll (n)"""
        )
        graph.compute_graph(connection, OPTIONS, START.date(), START.date())
        assert connection.sql("SELECT is_outgoing, count(*) FROM one_offs GROUP BY ALL").fetchall() == [(False, 50)]
