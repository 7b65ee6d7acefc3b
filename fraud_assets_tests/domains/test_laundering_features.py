import random
from datetime import datetime, timedelta

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from fraud_assets.domains.laundering import Options
from fraud_assets.domains.laundering.graph import graph_features, searches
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


def features(rows, options=OPTIONS, start=START):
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
    with duckdb.connect() as connection:
        return graph_features(connection.from_arrow(given.sort("at").to_arrow()), options).sort("entity_id")


def filled(values, names):
    return {name: -1.0 if values[name] is None else float(values[name]) for name in names}


@pytest.mark.parametrize(("seed", "followed", "hub_transfers"), [(0, 8, 14), (1, 2, 14), (2, 3, 100)])
@pytest.mark.slow
def test_features_equal_the_brute_force_reference(monkeypatch, seed, followed, hub_transfers):
    monkeypatch.setattr(searches, "FOLLOWED", followed)
    rows, options = transfers(seed), Options(window_days=2, hub_transfers=hub_transfers)
    order = dict(duckdb.sql("SELECT range::TEXT, hash(range::TEXT) FROM range(30)").fetchall())
    found = features(rows, options)
    names = [name for name in found.columns if name not in COPIED]
    assert set(found.columns) - {"entity_id"} == set(wording(options))
    assert [name for name in names if found[name].drop_nulls().n_unique() < 2] == []
    for row, ours in zip(sorted(rows), found.select(names).rows(named=True), strict=True):
        expected = Reference(row, rows, options, followed, order).features()
        assert filled(ours, names) == pytest.approx(filled(expected, names), rel=1e-5, abs=1e-6), row


def test_later_transfers_the_order_of_rows_and_the_date_change_nothing():
    rows = transfers(3)
    whole = features(rows)
    cut = 3 * DAY + 600
    early = [row for row in rows if row.minute < cut] + [row for row in rows if row.minute == cut][:1]
    alone = features(early)
    assert_frame_equal(alone, whole.join(alone, on="entity_id", how="semi"), check_exact=True)
    shuffled = random.Random(0).sample(rows, len(rows))
    moved = features(shuffled, start=datetime(1969, 12, 29, 7, 13))
    assert_frame_equal(moved, whole, check_exact=True)


def test_no_search_enters_a_hub_but_its_fan_is_counted():
    rows = [Transfer(f"t:{n:05}", n // 20, "hub", f"a{n}", 100, "ACH") for n in range(10_000)]
    rows += [Transfer(f"u:{n:05}", 600, f"a{n}", f"b{n}", 100, "ACH") for n in range(10_000)]
    found = features(rows)
    assert found["sender_fan_out"].max() == 9_980
    assert found["sender_out_one_offs"].max() == found["sender_payers_out"].max() == 0
    assert found["chain_hops"].sum() == 10_000


def test_a_payroll_within_one_minute_does_not_meet_itself():
    found = features([Transfer(f"t:{n:05}", 0, "payer", f"a{n}", 9, "ACH") for n in range(20_000)])
    assert found["sender_sent"].max() == found["sender_out_one_offs"].max() == 0


@pytest.mark.parametrize("receiver", ["a", "b"])
def test_a_lone_transfer_has_no_history(receiver):
    found = features([Transfer("t", 0, "a", receiver, 9, "ACH")])
    assert found.select("pair_transfers", "chain_hops", "return_minutes").rows() == [(0, 0, None)]
