"""What Dagster builds, skips, refuses and shows."""

import json
import time
from dataclasses import replace
from types import SimpleNamespace

import dagster as dg
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from dagster_duckdb import DuckDBResource

from fraud_assets.core.errors import UserError
from fraud_assets.defs.failures import causes
from fraud_assets.defs.status import why_stale
from fraud_assets.defs.wiring import build_definitions, with_users_file
from fraud_assets.domains.engines import with_suites
from fraud_assets.tables.table import Output, Table
from fraud_assets_tests.defs.toy import ROWS, YEARS, flat_engine, latest, run_job, scores, toy_engine
from harness.product import build, query


def rebuilt(run):
    events = [event.materialization for event in run.get_asset_materialization_events()]
    return sorted(each.asset_key.path[-1] for each in events if getattr(each.metadata.get("rebuilt"), "value", False))


def cause(run):
    assert not run.success
    return causes(run.get_step_failure_events())


def test_only_what_changed_is_built_again_unless_a_run_forces_it(tmp_path, instance):
    assert rebuilt(run_job(flat_engine(tmp_path), instance)) == ["ranked", "raw_people", "raw_spending", "totals"]
    assert rebuilt(run_job(flat_engine(tmp_path, stale_after_days=9), instance)) == []
    assert rebuilt(run_job(flat_engine(tmp_path, order="DESC, entity_id DESC"), instance)) == ["ranked"]
    assert len(rebuilt(run_job(flat_engine(tmp_path), instance, tags={"fraud_assets/force": "true"}))) == 4


def test_a_table_that_fails_a_blocking_check_feeds_nothing(tmp_path, instance):
    build(toy_engine(tmp_path), years=YEARS)
    before, engine = scores(tmp_path), toy_engine(tmp_path, [*ROWS, "a,2022-01-01,5000"])
    run = run_job(engine, instance, 2022)
    assert "totals failed a blocking check" in cause(run)
    assert [check.check_name for check in run.get_asset_check_evaluations() if not check.passed] == ["ranges"]
    again = run_job(engine, instance, 2022, only=["ranked", "warehouse"], tags={"fraud_assets/force": "true"})
    assert (
        cause(again)
        == "ranked reads totals_to_date, which is older than its inputs. Materialize its upstream assets too."
    )
    assert scores(tmp_path) == before


def test_a_table_without_a_declared_column_fails_its_schema_check_and_passes_no_other(tmp_path, instance):
    engine, output = flat_engine(tmp_path), Output(pl.DataFrame({"n": [1]}))
    table = Table("short", "Short.", lambda _: output, key=("name",), columns={"name": "Who."})
    engine = replace(engine, domain=replace(engine.domain, declared=[*engine.domain.declared, table]))
    run = run_job(engine, instance, only=["short"])
    assert "short failed a blocking check" in cause(run)
    assert [(check.check_name, check.passed) for check in run.get_asset_check_evaluations()] == [("schema", False)]


def test_an_asset_whose_parent_was_never_built_says_so(tmp_path, instance):
    assert "totals, which is not built yet" in cause(run_job(flat_engine(tmp_path), instance, only=["ranked"]))


def test_a_broken_file_fails_its_own_raw_table_alone(tmp_path, instance):
    run = run_job(flat_engine(tmp_path, ["a,2020-01-05,see receipt"]), instance)
    assert [event.step_key for event in run.get_step_failure_events()] == ["toy__raw_spending"]
    assert rebuilt(run) == ["raw_people"]


def test_a_run_from_failure_does_not_publish_rows_that_were_corrected_meanwhile(tmp_path, instance):
    engine = flat_engine(tmp_path)
    (people := engine.place.folder / "people.csv").unlink()
    assert "holds people" in cause(run_job(engine, instance))
    engine = flat_engine(tmp_path, [*ROWS, "a,2022-01-01,7"])
    assert people.exists()
    run = run_job(engine, instance, only=["raw_people", "totals", "ranked", "warehouse"])
    assert "raw_spending was built from extracts that have changed since" in cause(run)
    assert not engine.place.home.warehouse("toy").exists()
    assert run_job(engine, instance).success
    assert scores(tmp_path)[0] == (None, "a", 47)


def test_materializing_the_warehouse_alone_clears_no_freshness_alarm(tmp_path, instance, monkeypatch):
    run_job(engine := flat_engine(tmp_path, stale_after_days=2), instance)
    monkeypatch.setattr("fraud_assets.defs.status.time", SimpleNamespace(time=lambda: time.time() + 3 * 86_400))
    run = run_job(engine, instance, only=["warehouse"])
    assert run.get_asset_materialization_events() == []
    assert {each.check_name: each.passed for each in run.get_asset_check_evaluations()}["fresh"] is False


def test_tables_that_are_built_but_not_published_are_not_up_to_date(tmp_path):
    build(flat_engine(tmp_path))
    engine = build(flat_engine(tmp_path, [*ROWS, "a,2022-01-01,7"]), "ranked")
    assert why_stale(engine) == "The latest tables or settings are not published. Run the job toy."
    assert why_stale(build(engine)) == ""


def test_a_forced_run_replaces_a_damaged_stage(tmp_path, instance):
    engine = build(flat_engine(tmp_path))
    for name in engine.domain.tables:
        engine.store.path(*engine.stages(name)).write_bytes(b"")
    engine.place.home.warehouse("toy").unlink()
    assert run_job(engine, instance, tags={"fraud_assets/force": "true"}).success
    assert scores(tmp_path) == [(None, "a", 40), (None, "b", 25)]


def test_an_asset_shows_its_query_and_each_columns_raw_origins(tmp_path, instance):
    run_job(engine := flat_engine(tmp_path), instance)
    specs = {spec.key.path[-1]: spec for spec in build_definitions([engine]).resolve_all_asset_specs()}
    assert "sum(amount) AS spent" in specs["totals"].description
    assert specs["raw_people"].metadata["file"].name == "raw.py"
    columns = latest(instance, "ranked").metadata["dagster/column_schema"].schema.columns
    assert {column.name: column.description for column in columns}["score"] == "From raw_spending (amount)."


@pytest.mark.slow
def test_old_runs_are_pruned_by_a_setting_but_not_the_last_of_each_table_and_year(tmp_path, instance):
    runs = [run_job(toy_engine(tmp_path), instance, year).run_id for year in (2020, 2021, 2021)]
    runs.append(run_job(toy_engine(tmp_path), instance, 2021, only=["totals"]).run_id)
    assert len(instance.get_runs()) == 4
    last = run_job(toy_engine(tmp_path, keep_history_days=1e-9), instance, 2022).run_id
    assert {run.run_id for run in instance.get_runs()} == {runs[0], runs[2], runs[3], last}


def run_users(engine, instance, asset, year=None):
    defs = dg.Definitions.merge(build_definitions([engine]), dg.Definitions([asset]))
    job = defs.resolve_implicit_global_asset_job_def()
    return job.execute_in_process(None, instance, year, asset_selection=[asset.key]).asset_value(asset.key)


@pytest.mark.parametrize("kind", [pl.DataFrame, pd.DataFrame, pa.Table, duckdb.DuckDBPyRelation])
@pytest.mark.slow
def test_a_users_asset_takes_a_table_as_annotated_for_one_year_or_all(tmp_path, instance, kind):
    def rows(table: kind):
        assert isinstance(table, kind)
        return duckdb.from_arrow(pa.table(table)).select("period, spent::INT").order("ALL").fetchall()

    engine, ins = build(toy_engine(tmp_path), "totals", YEARS), {"table": dg.AssetIn(["toy", "totals"])}
    assert run_users(engine, instance, dg.asset(ins=ins)(rows)) == [(2020, 10), (2020, 20), (2021, 30), (2022, 5)]
    yearly = dg.asset(ins=ins, partitions_def=build_definitions([engine]).resolve_job_def("toy").partitions_def)(rows)
    assert run_users(engine, instance, yearly, "2021") == [(2021, 30)]
    assert run_users(engine, instance, yearly, "2023") == []


def test_a_users_asset_takes_a_fitted_model(tmp_path, instance):
    @dg.asset(ins={"model": dg.AssetIn(["toy", "fitted"])})
    def slope(model: object):
        return model["slope"]

    engine = flat_engine(tmp_path)
    fitted = Table("fitted", "A model.", lambda _: Output("SELECT 1 AS version", model={"slope": 3}))
    engine = replace(engine, domain=replace(engine.domain, declared=[*engine.domain.declared, fitted]))
    assert run_users(build(engine, "fitted"), instance, slope) == 3


def test_a_users_asset_reads_the_warehouse_through_the_duckdb_resource(tmp_path, instance):
    @dg.asset(deps=[dg.AssetKey(["toy", "warehouse"])])
    def cases(toy_duckdb: DuckDBResource):
        with toy_duckdb.get_connection() as warehouse:
            with pytest.raises(duckdb.Error, match="read-only"):
                warehouse.execute("DELETE FROM ranked")
            return len(warehouse.table("ranked"))

    assert run_users(build(flat_engine(tmp_path)), instance, cases) == 2


@pytest.mark.parametrize("ending", ["", "defs = dg.Definitions([mine])"])
def test_a_users_file_loads_beside_ours(tmp_path, monkeypatch, ending):
    monkeypatch.syspath_prepend(tmp_path)
    file = tmp_path / f"users_file_{len(ending)}.py"
    file.write_text(f"import dagster as dg\n@dg.asset\ndef mine(): ...\n{ending}")
    keys = with_users_file(build_definitions([flat_engine(tmp_path)]), file).resolve_all_asset_keys()
    assert {dg.AssetKey("mine"), dg.AssetKey(["toy", "ranked"])} <= set(keys)


def with_suite(root, file, *expectations):
    engine = flat_engine(root, [*ROWS, "Ann Example,2022-01-01,777"])
    (folder := root / "data" / "expectations" / "toy").mkdir(parents=True)
    (folder / file).write_text(json.dumps({"name": "mine", "expectations": expectations}))
    return replace(engine, domain=with_suites(engine.domain, root / "data"))


@pytest.mark.slow
@pytest.mark.parametrize("severity", ["warning", "critical"])
def test_a_users_suite_is_a_check_and_findings_and_quotes_no_cell(tmp_path, instance, severity):
    names = {"type": "expect_column_values_to_be_in_set", "kwargs": {"column": "entity_id", "value_set": ["a", "b"]}}
    most = {"type": "expect_column_max_to_be_between", "kwargs": {"column": "spent", "max_value": 100}}
    engine = with_suite(tmp_path, "totals.known.json", names | {"severity": severity}, most | {"severity": "info"})
    run = run_job(engine, instance)
    (check,) = [each for each in run.get_asset_check_evaluations() if not each.passed]
    assert (check.check_name, run.success) == ("expectations_known", severity == "warning")
    assert "1 of 3 rows are unexpected" in check.description
    logged = str([entry.dagster_event for entry in instance.all_logs(run.run_id)])
    assert "Ann Example" not in logged and "777.0" not in logged
    if run.success:
        failed = query(tmp_path / "home", "toy", "SELECT subject FROM findings WHERE NOT passed")
        assert failed == [("totals.entity_id",), ("totals.spent",)]


@pytest.mark.parametrize(
    ("file", "condition", "message"), [("total.json", None, "no table"), ("totals.json", "spent > 1", "as Python")]
)
def test_a_suite_for_no_table_or_with_python_in_it_is_refused(tmp_path, file, condition, message):
    arguments = {"column": "spent", "row_condition": condition, "condition_parser": "pandas"}
    with pytest.raises(UserError, match=message):
        with_suite(tmp_path, file, {"type": "expect_column_values_to_not_be_null", "kwargs": arguments})
