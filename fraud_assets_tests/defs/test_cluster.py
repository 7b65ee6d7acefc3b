import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor, wait

import psutil
import pytest
from redis import Redis

from fraud_assets.defs.cluster import BROKER_VARIABLE, COMPUTE_QUEUE, POSTGRES_VARIABLE
from fraud_assets.tables import publish
from fraud_assets_tests.defs import cluster, network
from fraud_assets_tests.defs.toy import ROWS, flat_engine, scores, toy_engine
from harness.product import build, command, query

pytestmark = pytest.mark.slow
needs_servers = pytest.mark.skipif(not cluster.IS_INSTALLED, reason="needs PostgreSQL and Redis")
LEASE = 4
STARTS = """SELECT max(n) FROM (SELECT count(*) AS n FROM event_logs WHERE dagster_event_type = 'STEP_START'
            GROUP BY run_id, step_key) AS steps"""


def attempts(folder):
    """The processes that have begun on the toy's totals. The first of them hangs."""
    return [int(path.name) for path in folder.glob("attempts/*")]


def log(folder):
    return (folder / "log").read_text()


def ranking(folder):
    return query(folder / "results", "toy", "SELECT period, entity_id, score FROM ranked ORDER BY period, entity_id")


@needs_servers
def test_workers_give_one_machines_results_though_one_is_killed_mid_step(tmp_path):
    toy_engine(tmp_path, ROWS[:3])
    build(toy_engine(tmp_path / "alone", ROWS[:3]), years=[2020, 2021])
    with (
        cluster.servers() as (environment, ask),
        cluster.documented("run", tmp_path, environment) as run,
        cluster.documented("worker --processes", tmp_path, environment, "--lease", LEASE) as doomed,
    ):
        cluster.wait_for(lambda: attempts(tmp_path) or run.poll() is not None)
        os.killpg(doomed.pid, signal.SIGKILL)
        with cluster.documented("worker --publish", tmp_path, environment) as survivor:
            assert run.wait(300) == 0, log(tmp_path)
            cluster.stop(survivor, signal.SIGINT)
        assert ask(STARTS) == "2\n"
        stored = ask("SELECT event FROM event_logs UNION ALL SELECT run_body FROM runs")
    assert ranking(tmp_path) == scores(tmp_path / "alone")
    assert (tmp_path / "results" / "reports" / "toy" / "index.html").exists()
    assert cluster.PASSWORD not in stored + log(tmp_path)


@needs_servers
def test_a_worker_that_is_cut_off_mid_step_lets_go_of_it_whatever_the_clocks_say(tmp_path):
    """The first worker's clock is a day slow. The second's is a day fast, and it spawns as on Windows and macOS."""
    flat_engine(tmp_path)
    build(flat_engine(tmp_path / "alone"))
    with network.hosts(2) as (hub, near, far), cluster.servers(network.HUB_ADDRESS, hub.prefix) as (environment, ask):

        def start(words, host, *more, **variables):
            every = environment | {"TOY_FLAT": "1"} | variables
            return cluster.documented(words, tmp_path, every, *more, prefix=host.prefix)

        with (
            start("run", hub) as run,
            start("worker --processes", near, "--lease", LEASE, TOY_CLOCK="-86400") as cut_off,
        ):
            cluster.wait_for(lambda: attempts(tmp_path) or run.poll() is not None)
            (hanging,) = attempts(tmp_path)
            with start("worker --publish", far, TOY_CLOCK="86400", TOY_START="spawn") as other:
                cluster.wait_for(lambda: log(tmp_path).count("is ready") == 2 or other.poll() is not None)
                time.sleep(LEASE + 1)
                assert ask(STARTS) == "1\n" and psutil.pid_exists(hanging), "a long step keeps its lease"
                hub.ip("link set cable1 down")
                assert run.wait(300) == 0, log(tmp_path)
                cluster.stop(other, signal.SIGTERM)
            assert cut_off.poll() is None and "steps here were stopped" in log(tmp_path)
        assert ask(STARTS) == "2\n"
    assert ranking(tmp_path) == scores(tmp_path / "alone")


@needs_servers
def test_a_run_fails_and_says_why_when_redis_loses_its_step_or_the_step_its_workers(tmp_path):
    flat_engine(tmp_path)
    with cluster.servers() as (environment, _):
        environment["TOY_FLAT"], redis = "1", Redis.from_url(environment[BROKER_VARIABLE])
        with cluster.documented("run", tmp_path, environment) as run:
            cluster.wait_for(lambda: redis.llen(COMPUTE_QUEUE) == 2)  # both sources
            redis.flushall()
            assert run.wait(120) == 1 and "_spending was lost by Redis" in log(tmp_path), log(tmp_path)
        with (
            cluster.documented("run", tmp_path, environment) as run,
            cluster.documented("worker --publish", tmp_path, environment | {"TOY_DIES": "1"}),
        ):
            assert run.wait(120) == 1 and "totals lost its worker 3 times" in log(tmp_path), log(tmp_path)
            cluster.wait_for(lambda: not redis.llen(COMPUTE_QUEUE), 10)
        assert len(attempts(tmp_path)) == 3
    assert "Traceback" not in log(tmp_path)


def test_another_years_run_waits_while_its_stages_are_published(tmp_path, monkeypatch):
    engine = build(toy_engine(tmp_path), "ranked", [2020, 2021, 2022])
    copy, rivals = publish.copy_stages, []
    count = "SELECT count(*) FROM raw_spending"
    with ThreadPoolExecutor() as pool:

        def copy_beside_a_rival(*arguments):
            amended = toy_engine(tmp_path, [*ROWS, "c,2022-06-06,500"])
            rivals.append(pool.submit(build, amended, "ranked", [2022]))
            wait(rivals, timeout=2)
            copy(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(publish, "copy_stages", copy_beside_a_rival)
            publish.publish(engine)
        assert query(tmp_path / "home", "toy", count) == [(len(ROWS),)]
        publish.publish(rivals[0].result())
    assert query(tmp_path / "home", "toy", count) == [(len(ROWS) + 1,)]


@pytest.mark.parametrize("word", ["run", "worker"])
def test_a_server_that_is_down_is_named_without_its_password(tmp_path, word):
    (tmp_path / "insiders").mkdir()
    (tmp_path / "insiders" / "people.csv").write_text("name\nx\n")
    address = f":{cluster.PASSWORD}@127.0.0.1:{cluster.free_port()}"
    urls = {
        POSTGRES_VARIABLE: f"postgresql+psycopg2://me{address}/db",
        BROKER_VARIABLE: f"redis://{address.replace('@', '/x@')}",
    }
    result = command(word, "--data", tmp_path, "--home", tmp_path / "home", env=os.environ | urls)
    assert result.returncode == 1
    assert f"{POSTGRES_VARIABLE} cannot be used" in result.stderr
    assert cluster.PASSWORD not in result.stderr + result.stdout
