"""Yearly partitions, run through Dagster."""

import shutil
from dataclasses import replace
from datetime import date

import dagster as dg
import pytest

from fraud_assets.core.errors import UserError
from fraud_assets.defs.extracts import year_partitions
from fraud_assets.defs.failures import causes
from fraud_assets.defs.instance import open_instance
from fraud_assets.defs.jobs import run_domain, skip_if_unchanged
from fraud_assets.defs.wiring import build_definitions
from fraud_assets.tables.deliveries import remove_years
from fraud_assets_tests.defs.toy import ROWS, YEARS, latest, run_job, scores, toy_engine
from harness.product import build, query

AMENDED = [*ROWS, "b,2021-06-06,100"]


def periods(root):
    return query(root / "home", "toy", "FROM periods ORDER BY period")


def stale_findings(root):
    return [text for (text,) in query(root / "home", "toy", "SELECT detail FROM findings WHERE check_name = 'stale'")]


def test_a_year_alone_loads_the_earlier_years_that_it_needs(tmp_path, instance):
    assert run_job(toy_engine(tmp_path), instance, 2021).success
    assert scores(tmp_path) == [(2021, "a", 40), (2021, "b", 20)]
    assert instance.get_materialized_partitions(dg.AssetKey(["toy", "totals"])) == {"2020", "2021"}


@pytest.mark.slow
def test_the_order_of_years_changes_nothing(tmp_path, instance):
    build(toy_engine(tmp_path / "together"), years=YEARS)
    for year in reversed(YEARS):
        run_job(toy_engine(tmp_path / "apart"), instance, year)
    assert len(scores(tmp_path / "apart")) == 6
    assert scores(tmp_path / "apart") == scores(tmp_path / "together")
    assert stale_findings(tmp_path / "apart") == []


@pytest.mark.slow
def test_each_year_of_a_command_has_its_own_row_count_version_and_checks(tmp_path):
    run_domain(engine := toy_engine(tmp_path))
    with open_instance(engine.place.home) as instance:
        events = [latest(instance, "raw_spending", year) for year in YEARS]
        observed = instance.fetch_observations(dg.AssetKey(["toy", "extract_spending"]), 9).records
        (read,) = instance.fetch_materializations(dg.AssetKey(["toy", "raw_spending"]), 1, ascending=True).records
        checks = instance.event_log_storage.get_asset_check_execution_history(
            dg.AssetCheckKey(dg.AssetKey(["toy", "totals"]), "ranges"), 9
        )
    assert [event.metadata["dagster/row_count"].value for event in events] == [2, 1, 1]
    assert len({event.tags["dagster/data_version"] for event in events}) == 3
    assert sorted(check.evaluation.partition for check in checks) == ["2020", "2021", "2022"]
    assert sorted(each.asset_observation.partition for each in observed) == ["2020", "2021", "2022"]
    assert all(each.storage_id < read.storage_id for each in observed)
    assert skip_if_unchanged(engine)


def test_years_before_the_first_rows_are_not_offered(tmp_path):
    partitions = build_definitions([toy_engine(tmp_path)]).resolve_job_def("toy").partitions_def
    assert partitions.get_partition_keys() == [str(year) for year in range(2020, date.today().year + 1)]


@pytest.mark.slow
def test_a_year_that_has_lost_its_rows_is_no_longer_offered(tmp_path):
    engine = build(toy_engine(tmp_path, ["c,2018-01-01,1", ROWS[-1]]), years=[2018, 2022])
    assert year_partitions(engine).get_first_partition_key() == "2018"
    remove_years(engine.domain, engine.place, [2018])
    (engine.place.cache("years") / ".DS_Store").touch()
    run_domain(engine)
    assert year_partitions(engine).get_first_partition_key() == "2022"


@pytest.mark.slow
def test_an_empty_year_changes_no_result_schema_or_check(tmp_path, instance):
    run_job(engine := toy_engine(tmp_path), instance, 2020)
    before = scores(tmp_path)
    run = run_job(engine, instance, date.today().year)
    empty, real = (latest(instance, "ranked", year).metadata for year in (date.today().year, 2020))
    assert (empty["dagster/row_count"].value, empty["dagster/column_schema"]) == (0, real["dagster/column_schema"])
    assert {check.asset_key.path[-1] for check in run.get_asset_check_evaluations()} == {"warehouse"}
    assert run.success and scores(tmp_path) == before


def test_a_backfills_empty_year_leaves_publishing_to_the_others(tmp_path, instance):
    run = run_job(engine := toy_engine(tmp_path), instance, date.today().year, tags={"dagster/backfill": "one"})
    assert run.success and not engine.place.home.warehouse("toy").exists()


@pytest.mark.slow
def test_an_amended_year_is_replaced_alone_and_stales_later_ones(tmp_path, instance):
    build(toy_engine(tmp_path), years=YEARS)
    run = run_job(toy_engine(tmp_path, AMENDED), instance, 2021)
    assert scores(tmp_path)[3::2] == [(2021, "b", 120), (2022, "b", 25)]
    assert periods(tmp_path) == [(2020, False), (2021, False), (2022, True)]
    assert stale_findings(tmp_path) == ["2022 was built from rows that have been amended since. Run 2022 again."]
    (check,) = [each for each in run.get_asset_check_evaluations() if each.check_name == "up_to_date"]
    assert not check.passed and check.description.startswith("2022 was built")


@pytest.mark.slow
@pytest.mark.usefixtures("toy_sensors")
def test_stale_years_show_before_anything_runs_and_one_job_refreshes_them(tmp_path, instance):
    def tick():
        defs = build_definitions([toy_engine(tmp_path, None)])
        context = dg.build_sensor_context(instance, definitions=defs)
        events = defs.resolve_sensor_def("stale_rankings").evaluate_tick(context).asset_events
        versions = {each.partition: each.tags["dagster/data_version"] for each in events if hasattr(each, "tags")}
        return versions, next(each for each in events if getattr(each, "check_name", "") == "up_to_date")

    build(toy_engine(tmp_path), years=YEARS)
    run_job(toy_engine(tmp_path), instance, 2022)
    before, check = tick()
    assert check.passed
    engine = toy_engine(tmp_path, AMENDED)
    after, check = tick()
    assert [year for year in sorted(after) if after[year] != before[year]] == ["2021"]
    assert not check.passed and [str(year) in check.description for year in YEARS] == [False, True, True]
    assert build_definitions([engine]).resolve_job_def("toy_refresh").execute_in_process(instance=instance).success
    assert [run.tags.get("dagster/partition") for run in instance.get_runs(limit=3)] == [None, "2022", "2021"]
    assert tick()[1].passed and scores(tmp_path)[-1] == (2022, "b", 125)


@pytest.mark.slow
def test_a_year_whose_run_failed_is_run_again_though_its_fault_has_gone(tmp_path):
    run_domain(engine := toy_engine(tmp_path))
    (bad := engine.place.folder / "late.csv").write_text("person,day\na,2022-01-01\n")
    with pytest.raises(UserError, match=r"late\.csv"):
        run_domain(engine)
    bad.unlink()
    assert not skip_if_unchanged(engine)
    run_domain(engine)
    with open_instance(engine.place.home) as instance:
        ranked, years = dg.AssetKey(["toy", "ranked"]), list(map(str, YEARS))
        states = instance.get_status_by_partition(ranked, years, year_partitions(engine))
    assert [state.name for state in states.values()] == ["MATERIALIZED"] * 3
    assert skip_if_unchanged(engine)


@pytest.mark.slow
def test_a_removed_year_is_no_history_for_later_ones(tmp_path, instance):
    engine = build(toy_engine(tmp_path), years=YEARS)
    remove_years(engine.domain, engine.place, [2021])
    assert run_job(engine, instance, 2022).success
    assert scores(tmp_path) == [(2020, "a", 10), (2020, "b", 20), (2022, "a", 10), (2022, "b", 25)]
    assert periods(tmp_path) == [(2020, False), (2022, False)]


@pytest.mark.slow
def test_rows_that_failed_a_check_are_not_published_or_kept_by_another_years_run(tmp_path, instance):
    build(toy_engine(tmp_path), years=YEARS)
    engine = toy_engine(tmp_path, [*ROWS, "c,2022-06-06,50000"])
    assert not run_job(engine, instance, 2022).success
    assert run_job(engine, instance, 2020).success
    assert query(tmp_path / "home", "toy", "SELECT max(amount) FROM raw_spending") == [(30,)]
    assert periods(tmp_path) == [(2020, False), (2021, False), (2022, True)]
    assert run_job(toy_engine(tmp_path), instance, 2022).success


def test_an_unexpected_error_in_reading_keeps_its_text_out_of_the_history(tmp_path, instance, monkeypatch):
    def fail(*_):
        raise ValueError("Ann " + "Example")

    monkeypatch.setattr("fraud_assets.tables.engine.Engine.outside_versions", fail)
    job = build_definitions([toy_engine(tmp_path)]).resolve_job_def("toy_refresh")
    run = job.execute_in_process(instance=instance, raise_on_error=False)
    assert "unexpected ValueError" in causes(run.get_step_failure_events())
    assert "Ann Example" not in str([instance.all_logs(each.run_id) for each in instance.get_runs()])


@pytest.mark.slow
def test_published_years_survive_the_loss_of_the_stages(tmp_path, instance):
    def published():
        tables = ("raw_spending", "ranked", "inputs", "(FROM findings WHERE check_name <> 'stale')")
        return [query(tmp_path / "home", "toy", f"FROM {table} ORDER BY ALL") for table in tables]

    build(toy_engine(tmp_path), years=YEARS)
    before = published()
    shutil.rmtree(tmp_path / "home" / "stages")
    for budget in (0.05, 0.1):
        run_job(toy_engine(tmp_path, review_budget=budget), instance, 2021)
        assert published() == before
    assert periods(tmp_path) == [(2020, True), (2021, False), (2022, True)]
    assert len(stale_findings(tmp_path)) == 2


@pytest.mark.slow
def test_years_ranked_with_other_settings_are_stale(tmp_path, instance):
    build(toy_engine(tmp_path), years=YEARS)
    run_job(toy_engine(tmp_path, max_rejected_share=0.5), instance, 2021)
    assert stale_findings(tmp_path)[-1] == "2022 was built with other settings or by another release. Run 2022 again."


def test_years_before_a_raised_first_year_count_for_nothing(tmp_path):
    build(toy_engine(tmp_path / "raised"), years=YEARS)
    for name, rows in (("raised", ROWS), ("fresh", ROWS[2:])):
        engine = toy_engine(tmp_path / name, rows)
        build(replace(engine, domain=replace(engine.domain, first_year=2021)), years=[2021, 2022])
    assert scores(tmp_path / "raised") == scores(tmp_path / "fresh")


def test_impossible_dates_are_rejected_once(tmp_path):
    build(toy_engine(tmp_path, [*ROWS, "c,1900-01-01,1", "c,2999-01-01,1"], max_rejected_share=0.5), years=YEARS)
    assert query(tmp_path / "home", "toy", "SELECT line, reason FROM rejected ORDER BY line") == [
        (6, "day is before first_year = 2018"),
        (7, "day is in the future"),
    ]
