"""A delivery refits models only when the boundary moves, scores only what changed, and gives what a new home gives."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from fraud_assets.core.home import Home
from fraud_assets.core.settings import ModelOptions
from fraud_assets.models import boundary
from fraud_assets.models.boundary import learned_until
from fraud_assets.models.candidates import LOGISTIC_REGRESSION, XGBOOST
from fraud_assets.models.registry import Registry, approve
from fraud_assets.models.spec import Scoring
from fraud_assets.models.tables import scoring_tables
from fraud_assets.models.trials import rolling_trials
from fraud_assets.tables.domain import Casework, Domain
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.table import Output, Place, Table
from harness.product import build, stage

SPEC = Scoring("order", candidates=(LOGISTIC_REGRESSION, XGBOOST), trials=rolling_trials)
A_DAY, DELAY = 60, 3
FRAMES = {}  # not bound to the tables, whose code versions must stay the same


@pytest.fixture(autouse=True)
def small_tables_wait_too(monkeypatch):
    monkeypatch.setattr(boundary, "_QUICK_TO_FIT", 500)


def orders(seed):
    """Every sixth is fraud, so both classes reach a step on day 14 and the next on day 17."""
    random, numbers = np.random.default_rng(seed), np.arange(20 * A_DAY)
    fraud = numbers % 6 == 0
    return pl.DataFrame(
        {
            "entity_id": [f"o{number}" for number in random.permutation(numbers)],
            "time": numbers // A_DAY,
            "label": fraud.astype(np.int8),
            "risk": random.normal(size=len(numbers)) + 1.5 * fraud,
            "size": random.lognormal(0.5 * fraud),
            "kind": random.choice(["web", "shop", "phone"], len(numbers)),
        }
    )


def until(day, rows):
    return rows.filter(pl.col("time") <= day).with_columns(pl.when(pl.col("time") <= day - DELAY).then("label"))


def run(home, rows, **settings):
    frames = {"features": rows.drop("time", "label"), "labels": rows.select("entity_id", "label", "time")}
    version, options = str(rows.hash_rows().sum()), ModelOptions(**settings)
    tables = [
        Table(name, name, lambda _, name=name: Output(FRAMES[name]), outside=lambda _: version) for name in frames
    ]
    FRAMES.update(frames)
    casework = Casework("order", "features")
    domain = Domain("orders", "Orders", options, (), [*tables, *scoring_tables(SPEC, options, casework)], casework)
    return build(build(Engine(domain, Place("orders", home, Home(home))), "ranked"), "audit_drift")


def work(engine):
    return engine.store.get("model_selected", None).built_at, engine.store.get("ranked", None).metadata


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_day_by_day_equals_a_new_home_and_refits_only_when_the_boundary_moves(tmp_path, seed):
    rows, random = orders(seed), np.random.default_rng(seed)
    fitted_at, _ = work(run(tmp_path / "used", until(17, rows)))
    for day in (18, 19, 20):
        recent = rows.filter(pl.col("time").is_between(15, day - 1))["entity_id"]
        amended, removed, blank = random.choice(recent, 3, replace=False).tolist()
        rows = rows.filter(pl.col("entity_id") != removed).sample(fraction=1, shuffle=True, seed=day)
        rows = rows.with_columns(
            risk=pl.when(entity_id=amended).then(4.0).when(entity_id=blank).then(None).otherwise("risk")
        )

        used, new = (run(tmp_path / home, until(day, rows)) for home in ("used", f"new-{day}"))

        for table in ("ranked", "model_selected", "audit_drift"):
            assert_frame_equal(stage(used, table), stage(new, table), check_exact=True)
        built_at, done = work(used)
        assert (built_at != fitted_at) == (day == 20)
        if day < 20:
            assert done["cases scored"] == A_DAY + 2
            assert 0 < done["cases explained"] < work(new)[1]["cases explained"] / 3


@pytest.mark.slow
def test_a_label_that_waits_moves_no_score_even_if_the_approved_version_saw_it(tmp_path):
    rows, waits = until(19, orders(0)), pl.col("time") == 16
    home = run(tmp_path, rows, refit_growth=0).place.home
    approve(home, "orders", saw_all := Registry(home, "orders").latest, "Ann")
    before = stage(run(tmp_path, rows), "ranked")
    flipped = rows.with_columns(label=pl.when(waits & (pl.col("label") == 1)).then(0).otherwise("label"))
    after = stage(run(tmp_path, flipped), "ranked")
    assert after.drop("label").equals(before.drop("label")) and not after.equals(before)
    assert before.select(((pl.col("model_version") == saw_all) == pl.col("label").is_null()).all()).item()


def test_the_boundary_is_the_latest_step_of_either_class_or_the_end_of_the_last_month():
    labels = pl.Series(np.arange(1000) % 5 == 0, dtype=pl.Int8)  # the 173rd fraud is row 860, the 743rd honest 928
    hours = pl.Series([datetime(2024, 3, 1) + timedelta(minutes=30 * number) for number in range(1000)])
    assert learned_until(pl.Series(range(1000)), labels, 0.2) == 928
    assert learned_until(hours, labels, 0.2) == hours[928]
    days = pl.Series([date(2024, 1, 1) + timedelta(number // 30) for number in range(1000)])
    assert learned_until(days, labels, 3) == date(2024, 1, 31)
    assert learned_until(days, labels, 0) is None
    assert learned_until(days[:500], labels[:500], 0.2) is None
    assert learned_until(days, labels * (np.arange(1000) < 400), 0.2) is None


@pytest.mark.parametrize("seed", range(5))
def test_at_most_a_sixth_of_either_class_waits_however_they_are_spread(seed):
    random, times = np.random.default_rng(seed), pl.Series(range(5000))
    labels = pl.Series(random.random(5000) < np.repeat(random.permutation([1, 0.3, 0, 0, 0]), 1000), dtype=pl.Int8)
    waits = times > learned_until(times, labels, 0.2)
    assert all(waits.filter(labels == label).mean() < 0.17 for label in (0, 1))
