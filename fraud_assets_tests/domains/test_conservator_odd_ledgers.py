"""Odd but valid ledgers run to the end."""

from datetime import date, timedelta

import numpy as np
import pytest

from fraud_assets.domains.conservator.categories import minnesota
from fraud_assets_tests.domains.test_conservator_reading import FOUR, engine_with
from harness.product import build, stage

pytestmark = pytest.mark.slow

CATEGORIES = [*sorted(minnesota()), "", "Something else"]


def everyday(rng, people, year):
    return [
        f"p{person},{date(year, 1, 1) + timedelta(int(rng.integers(365)))},{rng.lognormal(3, 1):.2f},{category}"
        for person in range(people)
        for category in rng.choice(["196", "197", "187", "214"], 30)
    ]


def oddities(rng, year):
    """Lone rows of any category and size, refunds, and a day's worth of one payment."""
    amounts = (0, 0.01, -25, 25, 99_999_999.99)
    lone = [
        f"{rng.choice(['p1', 'p2', f'odd{n}'])},{year}-{rng.choice(['01-01', '06-15', '12-31'])},"
        f"{rng.choice(amounts)},{rng.choice(CATEGORIES)}"
        for n in range(rng.integers(1, 25))
    ]
    return lone + [f"burst,{year}-03-03,5,{rng.choice(CATEGORIES)}"] * rng.choice([0, 40])


def ranked(root, rows, years):
    engine = build(engine_with(root, ledger=[FOUR, *rows]), "ranked", years)
    return [stage(engine, "ranked", year) for year in years]


def test_a_fee_category_that_nobody_uses_the_next_year(tmp_path):
    rng = np.random.default_rng(0)
    rows = [*everyday(rng, 110, 2020), "p0,2020-05-05,25,194", *everyday(rng, 110, 2021)]
    assert ranked(tmp_path, rows, [2021])[0].height == 110


@pytest.mark.parametrize("seed", range(3))
def test_everybody_in_an_odd_ledger_gets_a_rank_and_a_finite_score(tmp_path, seed):
    rng = np.random.default_rng(seed)
    years = [2020, 2021 + seed % 2]
    by_year = [everyday(rng, rng.choice([0, 3, 110]), year) + oddities(rng, year) for year in years]
    for rows, queue in zip(by_year, ranked(tmp_path, by_year[0] + by_year[1], years), strict=True):
        assert set(queue["entity_id"]) == {row.split(",")[0] for row in rows}
        assert queue["rank"].to_list() == list(range(1, queue.height + 1))
        assert queue["score"].is_between(0, 1).all()
