import os
import signal
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import psutil
import pytest
import sqlalchemy as sa

from fraud_assets.defs.cluster import BROKER_VARIABLE, POSTGRES_VARIABLE
from fraud_assets.domains.conservator.simulator import simulate
from fraud_assets.tables import publish
from fraud_assets_tests.defs import cluster
from fraud_assets_tests.defs.toy import ROWS, toy_engine
from harness.product import build, command, engine_for, query

pytestmark = pytest.mark.slow


def holds_a_stage(worker):
    """Whether one of its processes is in the middle of building a table."""
    try:
        files = [Path(file.path) for child in psutil.Process(worker.pid).children() for file in child.open_files()]
    except psutil.Error:
        return False
    return any(file.suffix == ".lock" and file.parents[2].name == "stages" for file in files)


@pytest.mark.skipif(not cluster.IS_INSTALLED, reason="needs PostgreSQL and Redis")
def test_two_workers_give_one_machines_results_though_one_is_killed_mid_step(tmp_path):
    data, home, folder = tmp_path / "data", tmp_path / "results", tmp_path / "data" / "conservator"
    folder.mkdir(parents=True)
    simulation = simulate(1, 60, 2022, 2)
    simulation.transactions.write_csv(folder / "ledger.csv")
    simulation.categories.write_csv(folder / "categories.csv")
    alone = build(engine_for("conservator", data, tmp_path / "alone"), years=[2022, 2023])
    with (
        (tmp_path / "log").open("w") as log,
        cluster.servers() as environment,
        cluster.documented("run", tmp_path, environment, log) as run,
        cluster.documented("worker --publish", tmp_path, environment, log) as doomed,
    ):
        cluster.wait_for(lambda: holds_a_stage(doomed) or run.poll() is not None)
        os.killpg(doomed.pid, signal.SIGKILL)
        with (
            cluster.documented("worker --publish", tmp_path, environment, log) as first,
            cluster.documented("worker --processes", tmp_path, environment, log) as second,
        ):
            assert run.wait(600) == 0, (tmp_path / "log").read_text()
            cluster.stop(first, signal.SIGINT)
            cluster.stop(second, signal.SIGTERM)
        with sa.create_engine(environment[POSTGRES_VARIABLE], poolclass=sa.NullPool).connect() as storage:
            starts = storage.exec_driver_sql(
                "SELECT count(*) FROM event_logs WHERE dagster_event_type = 'STEP_START' GROUP BY run_id, step_key"
            )
            assert sorted(starts.scalars())[-2:] == [1, 2]
            stored = storage.exec_driver_sql("SELECT event FROM event_logs UNION ALL SELECT run_body FROM runs").all()
    for table in [*alone.domain.tables, "rejected", "findings"]:
        rows = f"FROM {table} ORDER BY ALL"
        assert repr(query(home, "conservator", rows)) == repr(query(tmp_path / "alone", "conservator", rows)), table
    assert (home / "reports" / "conservator" / "index.html").exists()
    assert cluster.PASSWORD not in str(stored) + (tmp_path / "log").read_text()


def test_another_years_run_waits_while_its_stages_are_published(tmp_path, monkeypatch):
    engine = build(toy_engine(tmp_path), "ranked", [2020, 2021, 2022])
    copy, rivals = publish._copy_stages, []
    count = "SELECT count(*) FROM raw_spending"
    with ThreadPoolExecutor() as pool:

        def copy_beside_a_rival(*arguments):
            amended = toy_engine(tmp_path, [*ROWS, "c,2022-06-06,500"])
            rivals.append(pool.submit(build, amended, "ranked", [2022]))
            wait(rivals, timeout=2)
            copy(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(publish, "_copy_stages", copy_beside_a_rival)
            publish.publish(engine)
        assert query(tmp_path / "home", "toy", count) == [(len(ROWS),)]
        publish.publish(rivals[0].result())
    assert query(tmp_path / "home", "toy", count) == [(len(ROWS) + 1,)]


def test_a_server_that_is_down_is_named_without_its_password(tmp_path):
    (tmp_path / "insiders").mkdir()
    (tmp_path / "insiders" / "people.csv").write_text("name\nx\n")
    address = f":{cluster.PASSWORD}@127.0.0.1:{cluster.free_port()}"
    urls = {POSTGRES_VARIABLE: f"postgresql+psycopg2://me{address}/db", BROKER_VARIABLE: f"redis://{address}"}
    result = command("run", "--data", tmp_path, "--home", tmp_path / "home", env=os.environ | urls)
    assert result.returncode == 1
    assert f"{POSTGRES_VARIABLE} cannot be used" in result.stderr
    assert cluster.PASSWORD not in result.stderr + result.stdout
