import shutil
import sqlite3
from datetime import date

import dagster as dg
import duckdb
import polars as pl
import pytest
from pandas.testing import assert_frame_equal as assert_pandas_equal
from polars.testing import assert_frame_equal

from benchmarks import duckdb_peer, pandas_peer, polars_peer
from fraud_assets.core.errors import UserError
from fraud_assets.core.home import Home
from fraud_assets.defs.instance import open_instance
from fraud_assets.domains import load_domains
from fraud_assets.domains.medicare import SOURCES, sample
from fraud_assets.domains.medicare.wording import WORDING
from fraud_assets_tests.marks import needs_public_data
from harness.product import PUBLIC, build, engine_for, query, run_sql, stage


@needs_public_data
@pytest.mark.slow
def test_the_40_features_of_inpatient_only_providers_equal_the_published_ones(tmp_path):
    engine = build(engine_for("medicare", PUBLIC, tmp_path), "provider_totals")
    expected = pl.read_csv(PUBLIC / "expected" / "medicare_provider_features.csv").filter(op_claims=0)
    expected = expected.rename({"Provider": "entity_id"}).drop("PotentialFraud")
    ours = stage(engine, "provider_totals").join(expected, on="entity_id", how="semi")
    assert expected.shape == (398, 41)
    as_floats = pl.exclude("entity_id").cast(float)
    assert_frame_equal(ours.with_columns(as_floats), expected.with_columns(as_floats), rel_tol=1e-9)


def test_repeats_overlaps_and_prices(tmp_path):
    def claim(number, provider, patient, start, end, paid):
        return {
            "claim_id": number, "provider_id": provider, "patient_id": patient, "reimbursed": paid,
            "start_date": date(2009, 1, start), "end_date": date(2009, 1, end), "stay_days": end - start,
            "is_inpatient": True, "is_peer": provider == "peer", "diagnosis_group": "1", "main_diagnosis": "x",
            "death_date": date(2020, 1, 1),
        }  # fmt: skip

    claims = [claim(n, "peer", str(n), 1, 2, 100) for n in range(5)]
    claims += [claim(5, "new", "a", 1, 4, 300), claim(6, "new", "a", 3, 4, 300)]
    table = load_domains(tmp_path, ["medicare"])["medicare"].tables["provider_billing"]
    columns = ["pct_repeated_claims", "pct_overlapping_claims", "price_against_peers", "avg_billed_per_day"]
    assert run_sql(table, comparable_claims=pl.DataFrame(claims))[columns].rows() == [(1, 0.5, 3, 200), (0, 0, 1, 100)]


@pytest.mark.slow
def test_claims_of_a_kind_that_labelled_providers_lack_change_no_model_input(demo, tmp_path):
    data = shutil.copytree(demo("medicare") / "demo-data", tmp_path / "data") / "medicare"
    visits, new = pl.read_csv(data / "outpatient.csv", infer_schema=False), pl.read_csv(data / "new_providers.csv")
    visits.join(new, on="Provider").write_csv(data / "outpatient.csv")
    engine = build(engine_for("medicare", data.parent, tmp_path / "home"), "model_inputs")
    with_visits = stage(engine, "model_inputs")
    assert not engine.store.get("comparable_claims", None).findings[-1].passed
    (data / "outpatient.csv").unlink()
    assert_frame_equal(stage(build(engine, "model_inputs"), "model_inputs"), with_visits)


@pytest.fixture
def extracts(tmp_path):
    folder = tmp_path / "data" / "medicare"
    folder.mkdir(parents=True)
    sample.write(folder, 0)
    return folder


def built(extracts, table):
    return stage(build(engine_for("medicare", extracts.parent, extracts.parents[1] / "home"), table), table)


def rewrite(path, change):
    change(pl.read_csv(path, infer_schema=False)).write_csv(path)


@pytest.mark.slow
def test_the_40_features_equal_those_of_the_benchmarks_peers(extracts, tmp_path):
    ours = built(extracts, "provider_totals").to_pandas().set_index("entity_id").astype(float)
    for theirs in (
        pandas_peer.features_bare(extracts),
        pandas_peer.features_checked(extracts, SOURCES, tmp_path),
        polars_peer.features_bare(extracts).to_pandas().set_index("Provider"),
        duckdb_peer.features_bare(extracts).df().set_index("entity_id"),
    ):
        assert_pandas_equal(theirs.astype(float), ours, check_like=True, check_names=False)


@pytest.mark.slow
def test_all_that_features_read_about_a_claim_or_its_patient_is_in_the_evidence(extracts):
    given = {name: built(extracts, name).head(500) for name in ("claims", "patients")}
    given["claims"] = given["claims"].with_columns(
        patient_id=given["patients"]["patient_id"].sample(500, with_replacement=True, seed=0)
    )
    evidence = engine_for("medicare", extracts.parent, extracts.parents[1] / "home").domain.tables["evidence"]
    before = run_sql(evidence, **given)
    unseen = {
        name
        for table, rows in given.items()
        for name in rows.columns
        if run_sql(evidence, **given | {table: rows.with_columns(pl.lit(None, rows[name].dtype).alias(name))}).equals(
            before
        )
    }
    assert unseen == {"other_physician"}  # which no feature reads


@pytest.mark.slow
def test_a_view_feeds_nothing_from_rows_that_its_checks_never_saw(extracts):
    engine = build(engine_for("medicare", extracts.parent, extracts.parents[1] / "home"), "provider_totals")
    before = stage(engine, "provider_totals")
    rewrite(extracts / "inpatient.csv", lambda stays: stays.head(100))
    engine.materialize("raw_inpatient_claims")
    with pytest.raises(UserError, match="claims, which is older than its inputs"):
        engine.materialize("evidence")
    assert_frame_equal(stage(engine, "provider_totals"), before)
    assert stage(build(engine, "provider_totals"), "provider_totals")["ip_claims"].sum() == 100


@pytest.mark.slow
def test_published_views_work_under_any_name_and_keep_their_settings(demo, extracts):
    with duckdb.connect() as analyst:
        analyst.execute(f"ATTACH '{Home(demo('medicare')).warehouse('medicare')}' AS health (READ_ONLY)")
        assert analyst.sql("SELECT count(patient_age) FROM health.comparable_claims").fetchall() == [(12_000,)]
    usual = built(extracts, "patient_claims")["patient_age"]
    (extracts.parent / "fraud-assets.toml").write_text("[medicare]\nage_on = 2029-12-31")
    assert built(extracts, "patient_claims")["patient_age"].mean() == pytest.approx(usual.mean() + 20, abs=0.1)


@pytest.mark.slow
def test_one_file_of_both_kinds_of_claim_with_padded_codes_gives_the_same_claims(extracts):
    apart = built(extracts, "claims").drop("source", "line")
    visits = pl.read_csv(extracts / "outpatient.csv", infer_schema=False)
    padded = pl.col("DiagnosisGroupCode").str.zfill(5)
    rewrite(extracts / "inpatient.csv", lambda stays: pl.concat([stays, visits], how="diagonal").with_columns(padded))
    with pytest.raises(UserError, match="in an outpatient file too"):
        built(extracts, "claims")
    (extracts / "outpatient.csv").unlink()
    assert_frame_equal(built(extracts, "claims").drop("source", "line"), apart, check_row_order=False)


@pytest.mark.slow
def test_providers_that_two_kinds_of_claim_spell_apart_are_one_or_fail_a_check(extracts):
    rewrite(extracts / "inpatient.csv", lambda stays: stays.with_columns(pl.col("Provider").str.to_lowercase()))
    assert built(extracts, "features").height == 400
    (extracts.parent / "fraud-assets.toml").write_text("[medicare]\nexact_ids = true")
    engine = build(engine_for("medicare", extracts.parent, extracts.parents[1] / "exact"), "features")
    failed = [finding.subject for finding in engine.store.get("features", None).findings if not finding.passed]
    assert failed == ["features.entity_id"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda stays: stays.rename({"AdmissionDt": "In", "DischargeDt": "Out"}), "lacks the columns AdmissionDt"),
        (lambda stays: stays.select("Provider", Paid="InscClaimAmtReimbursed"), "only known column is Provider"),
        (lambda stays: stays.select("ClaimID", "BeneID", "Provider", "ClaimStartDt"), "lacks the columns ClaimEndDt"),
    ],
)
@pytest.mark.slow
def test_claims_under_other_names_are_not_taken_for_another_extract(extracts, change, cause):
    rewrite(extracts / "inpatient.csv", change)
    with pytest.raises(UserError, match=cause):
        built(extracts, "comparable_claims")


@pytest.mark.slow
def test_a_label_under_another_name_is_pointed_out(extracts):
    def doubts():
        engine = build(engine_for("medicare", extracts.parent, extracts.parents[1] / "home"), "raw_providers")
        return [finding.detail for finding in engine.store.get("raw_providers", None).findings if not finding.passed]

    assert doubts() == []
    rewrite(extracts / "labels.csv", lambda labels: labels.rename({"PotentialFraud": "IsFraud"}))
    (doubt,) = doubts()
    assert "labels.csv lacks PotentialFraud" in doubt and "IsFraud" in doubt
    (extracts.parent / "fraud-assets.toml").write_text('[medicare.columns]\nPotentialFraud = "IsFraud"')
    assert doubts() == []


@pytest.mark.slow
def test_ages_follow_the_claims_year(extracts):
    before = built(extracts, "patient_claims").filter("is_inpatient", pl.col("end_date").dt.year() == 2009)
    later = pl.col("ClaimEndDt").str.replace("2009", "2025")
    rewrite(extracts / "inpatient.csv", lambda stays: stays.with_columns(later))
    both = before.join(built(extracts, "patient_claims"), on=["claim_id", "is_inpatient"])
    assert set(both["patient_age_right"] - both["patient_age"]) == {16}


@pytest.mark.slow
def test_the_demo_ranks_every_provider_and_explains_the_budget(demo):
    home = demo("medicare")
    assert query(home, "medicare", "SELECT count(*), count(label), max(rank) FROM ranked") == [(400, 320, 400)]
    assert query(home, "medicare", "SELECT min(len(reasons)) > 0, avg(label) > 0.5 FROM ranked WHERE rank <= 20") == [
        (True, True)
    ]
    checks = {name for (name,) in query(home, "medicare", "SELECT check_name FROM findings")}
    assert checks >= {"schema", "row_count", "keys", "ranges", "orphans", "reconciliation", "drift", "signal"}
    assert [name for name, *_ in query(home, "medicare", "DESCRIBE features") if name not in WORDING] == ["entity_id"]


@pytest.fixture
def metadata(demo):
    with open_instance(Home(demo("medicare"))) as instance:
        yield (
            lambda name: (
                instance.get_latest_materialization_event(
                    dg.AssetKey(["medicare", name])
                ).asset_materialization.metadata
            )
        )


@pytest.mark.slow
def test_the_ui_gets_counts_schemas_lineage_and_curves(metadata):
    totals = metadata("provider_totals")
    assert totals["dagster/row_count"].value == 400
    assert len(totals["dagster/column_schema"].value.columns) == 41
    lineage = totals["dagster/column_lineage"].value.deps_by_column
    assert [dep.column_name for dep in lineage["reimbursed_per_bene"]] == ["patient_id", "reimbursed"]
    stays = metadata("claims")["dagster/column_lineage"].value.deps_by_column["reimbursed"]
    assert {(dep.asset_key.path[1], dep.column_name) for dep in stays} == {
        ("raw_inpatient_claims", "InscClaimAmtReimbursed"),
        ("raw_outpatient_claims", "InscClaimAmtReimbursed"),
    }
    assert metadata("model_xgboost")["roc_auc"].value > 0.7
    assert "data:image/svg" in metadata("model_xgboost")["curves"].value


@pytest.mark.slow
def test_no_id_reaches_the_event_log(demo):
    logs = [sqlite3.connect(path).iterdump() for path in (demo("medicare") / "dagster").rglob("*.db")]
    text = "".join(line for log in logs for line in log)
    assert "provider_totals" in text
    assert not any(prefix in text for prefix in ("PRV5", "BENE1", "PHY1"))
