"""A worker's leases, against a real Redis. Its steps only sleep."""

import json
import shutil
import subprocess
import time

import pytest

from fraud_assets.defs import worker
from fraud_assets_tests.defs import cluster
from harness.smoke import is_listening

pytestmark = pytest.mark.skipif(not shutil.which("redis-server"), reason="needs Redis")


def sleep(*_):
    time.sleep(600)


def held(by):
    return [lease.name.rpartition(":")[2] for lease in by.steps]


@pytest.fixture
def workers(tmp_path, monkeypatch):
    """One in the middle of the first of two steps, and another that has yet to look."""
    monkeypatch.setattr(worker, "_run_step", sleep)
    port = cluster.free_port()
    server = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with cluster.running(server, cwd=tmp_path, stdout=subprocess.DEVNULL):
        cluster.wait_for(lambda: is_listening(port))
        busy, other = (worker.Worker(f"redis://127.0.0.1:{port}", ["queue"], 1, 60) for _ in range(2))
        busy.redis.lpush("queue", *(json.dumps({"headers": {"id": name}}) for name in ("first", "second")))
        busy.look()
        busy.processes = 0
        yield busy, other
        busy.let_go(busy.steps)
        other.let_go(other.steps)


def test_each_step_goes_to_one_worker_oldest_first(workers):
    busy, other = workers
    other.processes = 2
    other.look()
    assert (held(busy), held(other)) == (["first"], ["second"])


def test_a_stopped_worker_hands_its_step_on_at_once(workers):
    stopped, other = workers
    (process,) = stopped.steps.values()
    stopped.let_go(stopped.steps)
    other.look()
    assert held(other) == ["first"]
    cluster.wait_for(lambda: not process.is_alive(), 10)


def test_a_step_whose_process_dies_is_handed_on_at_once(workers):
    failed, other = workers
    (process,) = failed.steps.values()
    process.kill()
    process.join()
    failed.look()
    other.look()
    assert held(other) == ["first"]


def test_a_lapsed_lease_ends_its_own_step_alone_and_leaves_the_next_lease_be(workers):
    late, other = workers
    ((lease, process),) = late.steps.items()
    late.processes = 2
    late.look()
    late.redis.pexpire(lease.name, 0)
    other.look()
    late.look()
    other.look()
    assert (held(late), held(other)) == (["second"], ["first"])
    cluster.wait_for(lambda: not process.is_alive(), 10)
