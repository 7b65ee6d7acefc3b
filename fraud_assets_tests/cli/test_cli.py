import shutil
import socket
import time

import dagster as dg
import pytest

from fraud_assets.cli import main
from fraud_assets.core.home import Home
from fraud_assets.defs.failures import describe
from fraud_assets.defs.instance import open_instance


@pytest.fixture
def run(capsys):
    def call(*arguments):
        status = main(list(map(str, arguments)))
        return status, "".join(capsys.readouterr())

    return call


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("review_budgett = 0.1", "review_budgett: no such setting"),
        ("[medicare]\nreview_budget = 5", "medicare.review_budget"),
        ("[medicar]\nreview_budget = 0.1", "medicar"),
        ("review_budget = ", "not valid TOML"),
        ("", "has no extract"),
    ],
)
def test_a_fault_in_the_set_up_is_named(run, tmp_path, settings, cause):
    (tmp_path / "fraud-assets.toml").write_text(settings)
    status, output = run("run", "--data", tmp_path, "--home", tmp_path / "home")
    assert status == 1
    assert cause in output


@pytest.mark.slow
def test_an_unchanged_run_is_skipped_and_a_bad_file_loses_nothing(run, demo, tmp_path):
    home = shutil.copytree(demo("medicare"), tmp_path / "home")
    data, warehouse = home / "demo-data", home / "warehouse" / "medicare.duckdb"
    before, started = warehouse.read_bytes(), time.time()
    status, output = run("run", "--data", data, "--home", home)
    assert (status, "medicare: unchanged" in output) == (0, True)
    with open_instance(Home(home)) as instance:
        confirmed = instance.get_latest_materialization_event(dg.AssetKey(["medicare", "warehouse"]))
    assert confirmed.timestamp > started  # which is what the UI's freshness goes by
    assert "dagster/data_version" in confirmed.asset_materialization.tags
    claims = data / "medicare" / "inpatient.csv"
    claims.write_text(claims.read_text().replace("DischargeDt", "Left"))
    status, output = run("run", "--data", data, "--home", home)
    assert status == 1
    assert "inpatient.csv lacks the column DischargeDt" in output.splitlines()[-1]
    assert "Traceback" not in output
    assert warehouse.read_bytes() == before


@pytest.mark.slow
def test_the_ui_names_a_bad_schedule_and_a_port_in_use(run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        arguments = ["ui", "--data", tmp_path, "--home", tmp_path / "home", "--port", server.getsockname()[1]]
        assert "Give another --port" in run(*arguments)[1]
        (tmp_path / "fraud-assets.toml").write_text('schedule = "every day"')
        assert "schedule must be a cron expression" in run(*arguments)[1]


def test_the_demo_never_overwrites_real_results(run, tmp_path):
    (tmp_path / "warehouse").mkdir()
    (tmp_path / "warehouse" / "medicare.duckdb").write_text("real")
    status, output = run("demo", "--home", tmp_path)
    assert (status, "holds real results" in output) == (1, True)


def test_an_unexpected_error_keeps_its_text_out_of_the_message(tmp_path):
    message = describe(ValueError("cannot convert BENE11001"), Home(tmp_path), "step")
    assert "BENE11001" not in message
    assert "BENE11001" in (tmp_path / "logs" / "errors.log").read_text()
