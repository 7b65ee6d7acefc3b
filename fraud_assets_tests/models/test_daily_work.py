"""Versions, approval, `score`, rules and past queues, on a small stream of payments."""

import shutil

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from fraud_assets import api
from fraud_assets.cli import main
from fraud_assets.core.errors import UserError
from fraud_assets.core.home import Home
from fraud_assets.domains import custom
from fraud_assets.models import registry, training
from fraud_assets.models.candidates import LOGISTIC_REGRESSION, XGBOOST
from fraud_assets.models.registry import Registry, approve, versions
from fraud_assets.models.rules import rule_tables
from fraud_assets.models.stored import load_version
from harness.product import build, engine_for, stage

pytestmark = pytest.mark.slow

SETTINGS = '[custom.pay]\nid = "id"\nlabel = "fraud"\ntime = "at"\namount = "amount"\n'
RANDOM = np.random.default_rng(0)
RISK = RANDOM.normal(size=1500).round(3)
PAYMENTS = pl.DataFrame(
    {
        "id": [f"p{number}" for number in range(1500)],
        "at": np.datetime64("2024-03-01T00:00", "us") + np.arange(1500) * np.timedelta64(30, "m"),
        "customer": [f"c{number}" for number in RANDOM.integers(0, 80, 1500)],
        "amount": RANDOM.lognormal(4, 1, 1500).round(2),
        "risk": RISK,
        "channel": RANDOM.choice(["web", "shop"], 1500),
        "x7": RANDOM.choice(["Muslim", "Christian", "Hindu"], 1500),
        "fraud": (2 * RISK + RANDOM.logistic(size=1500) > 2.5).astype(int),
    }
)
FIRST, SECOND, THIRD = PAYMENTS[:1000], PAYMENTS[1000:1300], PAYMENTS[1300:]


@pytest.fixture(scope="module", autouse=True)
def quick_candidates():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(custom, "STANDARD_CANDIDATES", (LOGISTIC_REGRESSION,))
        patch.setattr(custom, "RATIO_MODELS", XGBOOST)
        yield


def run(root, more_settings="", **files):
    (root / "data" / "pay").mkdir(parents=True, exist_ok=True)
    (root / "data" / "fraud-assets.toml").write_text(SETTINGS + more_settings)
    for name, rows in files.items():
        rows.write_csv(root / "data" / "pay" / f"{name}.csv")
    return build(engine_for("pay", root / "data", root / "home"))


def new_work(engine):
    return stage(engine, "ranked").filter(pl.col("label").is_null())


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    root = tmp_path_factory.mktemp("daily")
    run(root, first=FIRST, second=SECOND.drop("fraud"))
    return root


@pytest.fixture
def root(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "copy")


def test_score_needs_only_the_home_and_equals_a_run_which_refits_nothing(root, monkeypatch, capsys):
    monkeypatch.setattr(training, "run_fits", None)
    THIRD.drop("fraud").write_csv(file := root / "second.csv")  # a daily file keeps its name
    (root / "data").rename(root / "away")
    assert main(["score", "pay", str(file), "--output", str(root / "out.csv"), "--home", str(root / "home")]) == 0
    scores = api.score("pay", file, home=root / "home")
    assert_frame_equal(
        pl.read_csv(root / "out.csv", schema_overrides={"model_version": pl.String}),
        scores.with_columns(pl.col("reasons").list.join(" | ")),
    )
    assert set(scores["entity_id"]) == set(THIRD["id"]) and scores["reasons"].list.len().min() > 0
    (root / "away").rename(root / "data")
    ranked = stage(run(root, third=THIRD.drop("fraud")), "ranked").join(scores, "entity_id", "semi")
    assert_frame_equal(ranked.select(scores.columns).drop("reasons"), scores.drop("reasons"), abs_tol=1e-6)
    assert ranked["reasons"][0].to_list() == scores["reasons"][0].to_list()


def test_a_row_that_the_model_learned_from_keeps_the_score_of_one_that_did_not(trained, tmp_path):
    # Rows that arrive late change the history of the labelled ones. p0 itself is amended.
    late = FIRST[:200].with_columns(id="late" + pl.col("id"), amount=pl.col("amount") + 1, fraud=None)
    amended = FIRST.with_columns(risk=pl.when(id="p0").then(9.0).otherwise("risk"))
    pl.concat([amended, late], how="vertical_relaxed").write_csv(file := tmp_path / "first.csv")
    scores = api.score("pay", file, home=trained / "home")
    ranked = stage(engine_for("pay", trained / "data", trained / "home"), "ranked").drop_nulls("label")
    both = ranked.join(scores, "entity_id")
    assert both.height == 1000
    assert both.filter(pl.col("score") != pl.col("score_right"))["entity_id"].to_list() == ["p0"]


def test_a_version_that_reads_an_attribute_scores_nothing_once_that_is_no_longer_admitted(root):
    run(root, 'admit_protected = ["religion"]')
    stored = Registry(Home(root / "home"), "pay")
    approve(stored.home, "pay", stored.latest, "Ann")
    with pytest.raises(UserError, match="tells religion"):
        run(root)
    THIRD.drop("fraud").write_csv(file := root / "third.csv")
    with pytest.raises(UserError, match="tells religion"):
        api.score("pay", file, home=root / "home")


def test_a_feature_of_your_own_sql_is_left_out_with_the_attribute_that_it_reads(root):
    (folder := root / "data" / "sql" / "pay").mkdir(parents=True)
    (folder / "own_features.sql").write_text(
        """WITH named AS (SELECT *, X7 = 'Hindu' AS flag FROM joined_rows)
           SELECT entity_id, flag::INT AS mute, risk * amount AS exposure FROM named"""
    )
    engine = build(engine_for("pay", root / "data", root / "home"), "trials")
    screening = pd.read_pickle(engine.store.path(engine.stages("trials")[-1], "model")).screening
    assert "exposure" in screening.allowed and "made from x7" in screening.barred["mute"]


def test_an_approved_version_keeps_scoring_and_later_labels_judge_it_and_its_queue(root, capsys):
    home, at_home = Home(root / "home"), ("--home", str(root / "home"))
    (first,) = versions(home, "pay")
    assert "x7 tells religion" in first.card and "1,000 labelled rows" in first.card
    queued = new_work(engine_for("pay", root / "data", home.root)).with_row_index()
    queued = queued.filter((pl.col("index") < 15) | (pl.col("rank") <= 65))["entity_id"]
    assert main(["approve", "pay", "nonesuch", *at_home]) == 1
    assert main(["approve", "pay", first.version, *at_home]) == 0

    engine = run(root, second=SECOND, third=THIRD.drop("fraud"))

    assert new_work(engine)["model_version"].unique().to_list() == [first.version]
    in_use = stage(engine, "model_in_use")
    assert in_use["role", "compared_rows"].rows() == [("approved", 300), ("challenger", 300)]
    assert in_use["average_precision"].min() > 0.4
    past = stage(engine, "past_queues")
    assert past["cases", "labelled"].rows() == [(300, 300), (200, 0)]
    assert past["queued"][0] == len(queued)
    assert past["hit_rate"][0] == SECOND.filter(pl.col("id").is_in(queued.implode()))["fraud"].mean()
    capsys.readouterr()
    assert main(["models", "pay", *at_home]) == 0
    listed = capsys.readouterr().out
    assert "approved" in listed.splitlines()[1] and "300 labelled rows that neither saw" in listed
    approve(home, "pay", challenger := in_use["model_version"][1], "Ann")
    assert new_work(run(root))["model_version"].unique().to_list() == [challenger]


def test_rows_that_lack_what_the_model_relies_on_are_ranked_apart_and_without_labels(root):
    blind = THIRD.drop("fraud").with_columns(
        risk=pl.when(pl.int_range(pl.len()) >= 50).then("risk"),
        amount=pl.when(id="p1307").then(1e7).otherwise("amount"),
    )
    lane = stage(run(root, third=blind), "ranked").filter(~pl.col("is_scored"))
    assert set(lane["entity_id"]) == set(blind["id"][:50])
    assert lane["lane", "lane_rank"].rows() == [("unfamiliar", number) for number in range(1, 51)]
    assert lane["entity_id"][0] == "p1307" and "amount" in lane["reasons"][0][0]


def test_a_version_whose_objects_no_longer_load_gives_the_same_scores_or_none(root):
    stored = Registry(Home(root / "home"), "pay")
    folder, spec = (
        stored.folder(stored.latest),
        engine_for("pay", root / "data", root / "home").domain.tables["ranked"].spec,
    )
    THIRD.drop("fraud").write_csv(file := root / "third.csv")
    before = api.score("pay", file, home=root / "home")
    (folder / "model.pickle").write_bytes(b"cmodule_of_another_release\nModel\n.")
    assert_frame_equal(api.score("pay", file, home=root / "home"), before)
    pl.read_parquet(folder / "labels.parquet").with_columns(pl.col("label").reverse()).write_parquet(
        folder / "labels.parquet"
    )
    with pytest.raises(UserError, match="cannot reproduce"):
        load_version(stored, stored.latest, spec)


def test_versions_that_were_approved_or_are_cited_are_never_deleted(tmp_path):
    stored, names = Registry(Home(tmp_path), "pay"), [f"v{number:02}" for number in range(16)]
    for name in names:
        record = {"format_version": 1, "version": name, "fitted_at": name}
        registry.write_json(stored.home.folder("models", "pay", "versions", name) / registry.RECORD, record)
    for name in ("v00", "v01"):
        approve(stored.home, "pay", name, "Ann")
    stored.set_latest("v02")
    stored.prune({"v04"})
    assert set(names) - set(stored.stored()) == {"v03", "v05"}


def test_rules_and_expected_loss_order_the_queue(root):
    rules = """order_by = "expected_loss"
    always_queue = { tiny = "amount < 4" }
    never_queue = { shop = "channel = 'shop'" }"""
    engine = run(root, rules)
    given = PAYMENTS[:1300].rename({"id": "entity_id"})
    ranked = stage(engine, "ranked").join(given, "entity_id", maintain_order="left")
    tiny, shop = pl.col("amount") < 4, pl.col("channel") == "shop"
    expected = pl.when(tiny).then(pl.lit("always")).when(shop).then(pl.lit("never"))
    assert ranked["queue_rule"].to_list() == ranked.select(expected).to_series().to_list()
    assert ranked["queue_rule"].rle().struct.field("value").to_list() == ["always", None, "never"]
    assert "“tiny”" in ranked["reasons"][0][0]
    middle = ranked.filter(pl.col("queue_rule").is_null())
    assert middle["expected_loss"].is_sorted(descending=True) and not middle["score"].is_sorted(descending=True)
    assert np.allclose(middle["expected_loss"], middle["score"] * middle["amount"])
    rates = stage(engine, "rules").filter(rule="shop").select("hits", "hit_rate").row(0)
    assert rates == (given.filter(shop).height, pytest.approx(FIRST.filter(shop)["fraud"].mean()))


def test_a_rule_cannot_reach_a_file_through_a_query_in_text(root):
    (file := root / "other.csv").write_text("hidden_name,b\n1,2\n")
    condition = f"json_serialize_plan('FROM read_csv(''{file.as_posix()}'')') LIKE '%hidden_name%'"
    (root / "data" / "fraud-assets.toml").write_text(f'{SETTINGS}always_queue = {{ odd = "{condition}" }}')
    engine = build(engine_for("pay", root / "data", root / "home"), "rule_hits")
    assert stage(engine, "rule_hits").is_empty()


@pytest.mark.parametrize("condition", ["1 IN (FROM 'other.csv')", "true; DROP TABLE features", "amount >", "SELECT 1"])
def test_a_rule_is_one_condition_on_the_case(condition):
    with pytest.raises(UserError, match="rule odd"):
        rule_tables(custom.Options(id="id", never_queue={"odd": condition}), "evidence")
