import json
import threading
import time
from datetime import date
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import dagster as dg
import pytest

from fraud_assets import api
from fraud_assets.cli import main
from fraud_assets.defs.failures import WEBHOOK_VARIABLE, alert, causes
from fraud_assets.defs.instance import LOST
from fraud_assets.defs.wiring import build_definitions
from fraud_assets.domains.insiders import sample
from fraud_assets_tests.defs.toy import ROWS, flat_engine, run_job, toy_engine
from harness.product import build, engine_for


@pytest.mark.parametrize(("rows", "runs"), [(None, 0), (ROWS, 1)])
def test_the_schedule_refreshes_every_stale_year_of_a_domain_with_extracts(tmp_path, rows, runs):
    defs = build_definitions([toy_engine(tmp_path, rows)])
    schedule = defs.resolve_schedule_def("toy_schedule")
    tick = schedule.evaluate_tick(dg.build_schedule_context(repository_def=defs.get_repository_def()))
    assert (schedule.job_name, len(tick.run_requests)) == ("toy_refresh", runs)


@pytest.mark.slow
@pytest.mark.usefixtures("toy_sensors")
def test_the_sensor_runs_only_unpublished_files_and_tries_them_again_each_hour(tmp_path, instance, monkeypatch):
    def requests(hours=0):
        monkeypatch.setattr("fraud_assets.defs.automation.time", SimpleNamespace(time=lambda: hours * 3601))
        defs = build_definitions([engine])
        context = dg.build_sensor_context(instance, cursors[-1], sensor_name="toy_files", definitions=defs)
        tick = defs.resolve_sensor_def("toy_files").evaluate_tick(context)
        cursors.append(tick.cursor)
        return len(tick.run_requests)

    engine, cursors = build(flat_engine(tmp_path)), [None]
    assert requests() == 0
    engine = flat_engine(tmp_path, [*ROWS, "c,2022-06-06,500"])
    assert [requests(), requests(), requests(hours=1)] == [1, 0, 1]
    run = instance.add_run(dg.DagsterRun("toy", tags={"dagster/sensor_name": "toy_files"}))
    assert requests(hours=2) == 0
    instance.report_run_canceled(run)
    assert run_job(engine, instance).success
    assert requests(hours=2) == 0
    engine = flat_engine(tmp_path)
    assert requests(hours=2) == 1


@pytest.mark.slow
def test_the_sensors_go_by_settings_that_changed_after_the_ui_started(tmp_path, instance):
    (tmp_path / "insiders").mkdir()
    sample.write(tmp_path / "insiders", 1)
    defs = api.definitions("insiders", data=tmp_path, home=tmp_path / "home")
    (tmp_path / "fraud-assets.toml").write_text("review_budget = 0.1")
    build(engine_for("insiders", tmp_path, tmp_path / "home"))
    instance.report_runless_asset_event(dg.AssetMaterialization(["insiders", "warehouse"]))
    context = dg.build_sensor_context(instance, sensor_name="insiders_files", definitions=defs)
    assert defs.resolve_sensor_def("insiders_files").evaluate_tick(context).run_requests == []
    tick = defs.resolve_sensor_def("stale_rankings").evaluate_tick(dg.build_sensor_context(instance, definitions=defs))
    assert [event.passed for event in tick.asset_events if hasattr(event, "passed")] == [True, True]
    (tmp_path / "fraud-assets.toml").write_text("review_budget =")
    sample.write(tmp_path / "insiders", 2)
    tick = defs.resolve_sensor_def("stale_rankings").evaluate_tick(dg.build_sensor_context(instance, definitions=defs))
    assert [event.passed for event in tick.asset_events if hasattr(event, "passed")] == [True, False]


@pytest.mark.usefixtures("toy_sensors")
def test_a_ranking_goes_stale_once_and_is_fresh_after_the_next_run(tmp_path, monkeypatch):
    defs, cursor, told = build_definitions([toy_engine(tmp_path, stale_after_days=2)]), None, []
    with dg.DagsterInstance.ephemeral() as instance:
        for days, has_run in [(0, False), (0, True), (1.9, False), (2.1, False), (3, False), (0, True)]:
            if has_run:
                instance.report_runless_asset_event(dg.AssetMaterialization(["toy", "warehouse"]))
            clock = SimpleNamespace(time=lambda days=days: time.time() + days * 86_400)
            monkeypatch.setattr("fraud_assets.defs.status.time", clock)
            context = dg.build_sensor_context(instance, cursor, definitions=defs)
            tick = defs.resolve_sensor_def("stale_rankings").evaluate_tick(context)
            cursor = tick.cursor
            told.append([event.passed for event in tick.asset_events if getattr(event, "check_name", "") == "fresh"])
    assert told == [[], [True], [], [False], [], [True]]


@pytest.fixture
def posts(monkeypatch):
    received = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(500 if received[-1]["job"] == "unwelcome" else 204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv(WEBHOOK_VARIABLE, f"http://127.0.0.1:{server.server_port}/secret-token")
        yield received
        server.shutdown()


@pytest.mark.slow
def test_a_failed_run_calls_the_webhook_once(tmp_path, posts):
    (tmp_path / "vehicle").mkdir()
    (tmp_path / "vehicle" / "claims.csv").touch()
    assert main(["run", "--data", str(tmp_path), "--home", str(tmp_path / "home")]) == 1
    assert [(post["job"], post["cause"].split(". ")[0]) for post in posts] == [("vehicle", "claims.csv is empty")]


def test_a_run_that_cannot_start_calls_the_webhook_too(tmp_path, posts):
    assert main(["run", "--data", str(tmp_path / "unmounted"), "--home", str(tmp_path / "home")]) == 1
    assert ["is no folder" in post["cause"] for post in posts] == [True]


def test_the_sensor_posts_the_cause_of_a_failed_run_and_no_cell(tmp_path, posts):
    defs = build_definitions([toy_engine(tmp_path, ["Ann Example,2020-01-05,see receipt"])])
    with dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance:
        run = defs.resolve_job_def("toy").execute_in_process(
            None, instance, str(date.today().year), raise_on_error=False
        )
        context = dg.build_run_status_sensor_context("hook", run.get_run_failure_event(), instance, run.dagster_run)
        defs.resolve_sensor_def("failure_webhook")(context.for_run_failure())
    ((job, cause),) = [(post["job"], post["cause"]) for post in posts]
    assert (job, "amount" in cause, "Ann" in cause, "receipt" in cause) == ("toy", True, False, False)


def test_a_run_that_was_lost_with_the_ui_calls_the_webhook(tmp_path, instance, posts):
    run = instance.add_run(dg.DagsterRun("toy"))
    context = dg.build_run_status_sensor_context("hook", instance.report_run_failed(run, LOST), instance, run)
    build_definitions([toy_engine(tmp_path)]).resolve_sensor_def("failure_webhook")(context.for_run_failure())
    assert [post["job"] for post in posts] == ["toy"]


def test_a_failing_webhook_keeps_its_url_out_of_the_log(posts, monkeypatch):
    warnings = []
    monkeypatch.setattr("fraud_assets.defs.failures.log.warning", lambda *words: warnings.append(words))
    alert("unwelcome", "cause")
    assert len(warnings) == 1
    assert "secret-token" not in str(warnings)


def test_a_full_disk_that_dagster_itself_meets_is_named(tmp_path, instance, monkeypatch):
    def fail(*_):
        raise RuntimeError("database or disk is full")

    monkeypatch.setattr("fraud_assets.defs.resources.StageIOManager.handle_output", fail)
    run = run_job(flat_engine(tmp_path), instance, only=["raw_people"])
    assert "stopped on a full disk" in causes(run.get_step_failure_events())
