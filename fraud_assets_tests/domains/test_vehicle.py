import shutil
from dataclasses import replace

import duckdb
import numpy as np
import polars as pl
import pytest

from fraud_assets.domains.vehicle import SCORING, sample
from fraud_assets.domains.vehicle.models import CALENDAR, SEASONAL_TREES, YEAR
from fraud_assets.models.dataset import load_dataset
from fraud_assets_tests.marks import needs_public_data
from harness.product import PUBLIC, build, engine_for, query, run_sql, stage
from harness.study import fitted

pytestmark = pytest.mark.slow


def built(root, write):
    folder = root / "data" / "vehicle"
    folder.mkdir(parents=True, exist_ok=True)
    write(folder)
    engine = engine_for("vehicle", root / "data", root / "home")
    return build(build(engine, "features"), "labels")


def dataset(engine):
    with duckdb.connect() as connection:
        connection.register("features", stage(engine, "features"))
        connection.register("training_labels", stage(engine, "labels").with_columns(only_trains=False))
        return load_dataset(connection, "features", {note.feature: note for note in SCORING.fixed_notes})


def test_features_of_claims_worked_by_hand(tmp_path):
    def write(folder):
        sample.write(tmp_path, 0, claims_a_year=4)
        pl.read_csv(tmp_path / "claims_2021.csv", infer_schema=False).with_columns(
            Month=pl.Series(["Dec", "March", "Mar", "Mar"]),
            WeekOfMonth=pl.Series([5, 2, 3, 1]),
            DayOfWeek=pl.Series(["Wednesday", "Sat", "Monday", "Monday"]),
            MonthClaimed=pl.Series(["Jan", "Mar", "Mar", "0"]),
            WeekOfMonthClaimed=pl.Series([1, 2, 1, 1]),
            DayOfWeekClaimed=pl.Series(["Tuesday", "Monday", "Monday", "0"]),
            Age=pl.Series([21, 40, 0, 60]),
            AgeOfVehicle=pl.Series(["3 years", "new", "7 years", "more than 7"]),
            AgeOfPolicyHolder=pl.lit("26 to 30"),
            VehiclePrice=pl.Series(["more than 69,000", "20,000 to 29,000", "less than 20000", "60000 to 69000"]),
            PastNumberOfClaims=pl.Series(["none", "1", "2 to 4", "more than 4"]),
            RepNumber=pl.Series([1, 1, 1, 2]),
            Fault=pl.lit("Policy Holder"),
            BasePolicy=pl.lit("Collision"),
        ).write_csv(folder / "claims.csv")

    expected = {
        "days_accident_to_claim": [6, 2, -14, None],
        "claim_before_accident": [0, 0, 1, None],
        "driver_minus_vehicle_age": [18, 40, None, 51.25],
        "holder_minus_driver_age": [7, -12, None, -32],
        "vehicle_price": [86_250, 24_500, 15_000, 64_500],
        "past_claims": [0, 1, 3, 5],
        "young_driver": [1, 0, None, 0],
        "new_vehicle": [0, 1, 0, 0],
        "high_value": [1, 0, 0, 1],
        "weekend_accident": [0, 1, 0, 0],
        "accident_month_sin": [0, 1, 1, 1],
    }
    features = stage(built(tmp_path, write), "features")
    assert features.select(list(expected)).to_dict(as_series=False) == expected
    assert set(features.columns) - {*SCORING.wording, *(n.feature for n in SCORING.fixed_notes)} == {"entity_id", YEAR}


def test_counts_are_of_the_month_before(tmp_path):
    def write(folder):
        sample.write(tmp_path, 0, claims_a_year=6)
        pl.read_csv(tmp_path / "claims_2021.csv", infer_schema=False).with_columns(
            Month=pl.Series(["Jan", "Feb", "Feb", "Feb", "Mar", "Mar"]),
            RepNumber=pl.Series([1, 1, 1, 2, 1, 2]),
            Fault=pl.lit("Policy Holder"),
            BasePolicy=pl.lit("Collision"),
        ).write_csv(folder / "claims.csv")

    features = stage(built(tmp_path, write), "features")
    assert features["claims_per_representative"].to_list() == [1, 1, 1, 1, 1.3333, 0.6667]
    assert features["similar_claims_surge"].to_list() == [1, 1, 1, 1, 1.5, 1.5]


def test_a_claim_is_described_alike_in_a_half_loaded_month_and_in_the_full_year(tmp_path):
    def cut_in_june(folder):
        claims = pl.read_csv(folder / "claims_2023.csv", infer_schema=False)
        is_loaded = pl.col("Month").is_in(["Jan", "Feb", "Mar", "Apr", "May"]) | (
            (pl.col("Month") == "Jun") & (pl.int_range(pl.len()) % 2 == 0)
        )
        claims.filter(is_loaded).write_csv(folder / "claims_2023.csv")

    full = stage(built(tmp_path / "full", lambda folder: sample.write(folder, 0, 200)), "features")
    half = stage(built(tmp_path / "half", lambda f: (sample.write(f, 0, 200), cut_in_june(f))), "features")
    assert 450 < half.height < 550
    assert half.equals(full.join(half, "entity_id", "semi", maintain_order="left"))


def test_every_field_of_a_claim_is_in_its_evidence(tmp_path):
    engine = built(tmp_path, lambda folder: sample.write(folder, 0, 50))
    claims, evidence = stage(engine, "raw_claims"), engine.domain.tables["evidence"]
    before = run_sql(evidence, raw_claims=claims)
    unseen = [
        name
        for name in claims.columns
        if run_sql(evidence, raw_claims=claims.with_columns(pl.col(name).reverse())).equals(before)
    ]
    assert unseen == ["FraudFound_P"]


def test_a_new_year_changes_nothing_that_models_learn_from(tmp_path):
    with_new_year = dataset(built(tmp_path, lambda folder: sample.write(folder, 0, 200)))
    without = dataset(built(tmp_path, lambda folder: (folder / "claims_2023.csv").unlink()))
    assert (len(with_new_year.ids), len(without.ids)) == (600, 400)
    assert with_new_year.training_set.digest == without.training_set.digest


@pytest.mark.parametrize("lasting", [False, True])
def test_the_calendar_is_used_only_if_a_later_year_bears_it_out(tmp_path, lasting):
    data = dataset(built(tmp_path, lambda folder: sample.write(folder, 0, 2000, lasting_season=lasting)))
    final_only = replace(SCORING, candidates=(SEASONAL_TREES,), trials=lambda data: SCORING.trials(data)[-1:])
    selected = fitted(final_only, data).blends[-1]
    reshuffled = data.features.assign(**{name: data.features[name].to_numpy()[::-1] for name in CALENDAR})
    assert np.array_equal(selected.score(data.features), selected.score(reshuffled)) != lasting


@needs_public_data
def test_both_public_spellings_load_alike(tmp_path):
    first, second = (
        built(tmp_path / str(number), lambda folder, file=file: shutil.copy(PUBLIC / file, folder))
        for number, file in enumerate(["vehicle/fraud_oracle.csv", "other_spellings/carclaims.csv"])
    )
    assert stage(first, "labels").select(pl.len(), pl.col("label").sum()).row(0) == (15_420, 923)
    assert all(stage(first, name).equals(stage(second, name)) for name in ("features", "labels"))


def test_the_demo_ranks_the_new_year_and_reports_every_audit(demo):
    home = demo("vehicle")
    assert query(home, "vehicle", "SELECT count(*), count(label) FROM ranked") == [(2100, 1400)]
    audits = ["correlation", "drift", "leakage", "signal", "uniformity"]
    passed = "SELECT check_name FROM findings WHERE check_name IN ? GROUP BY 1 HAVING bool_and(passed) ORDER BY 1"
    assert [name for (name,) in query(home, "vehicle", passed, audits)] == audits
    assert not query(
        home, "vehicle", "FROM importance WHERE regexp_matches(feature, 'driver_(age|minus)|holder|young')"
    )
    assert len(query(home, "vehicle", "FROM findings WHERE check_name = 'protected' AND detail LIKE '%left out%'")) == 5
    recall = "SELECT model FROM evaluation WHERE protocol = 'forward' AND metric = 'recall_at_recall_0.91'"
    assert {("selected",), ("autoencoder",), ("autoencoder_with_isolation_forest",)} <= set(
        query(home, "vehicle", recall)
    )


def test_copies_under_new_ids_change_no_count(tmp_path):
    def copy_frauds(folder):
        claims = pl.read_csv(folder / "claims_2021.csv", infer_schema=False).filter(FraudFound_P="1")
        claims.with_columns(PolicyNumber="copy " + pl.col("PolicyNumber")).write_csv(folder / "copies.csv")

    plain = stage(built(tmp_path, lambda folder: sample.write(folder, 0, 200)), "features")
    copied = stage(built(tmp_path, copy_frauds), "features")
    assert copied.height > plain.height
    assert copied.filter(~pl.col("entity_id").str.starts_with("copy")).equals(plain)
