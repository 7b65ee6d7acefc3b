"""A worker's leases, against a real Redis. Its steps only sleep."""

import shutil
import subprocess
import time

import pytest

from fraud_assets.defs import worker
from fraud_assets.defs.leases import Leases
from fraud_assets_tests.defs import cluster
from harness.smoke import is_listening

pytestmark = pytest.mark.skipif(not shutil.which("redis-server"), reason="needs Redis")


def sleep(*_):
    time.sleep(600)


@pytest.fixture
def leases(tmp_path):
    port = cluster.free_port()
    server = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with cluster.running(server, cwd=tmp_path, stdout=subprocess.DEVNULL):
        cluster.wait_for(lambda: is_listening(port))
        leases = Leases(f"redis://127.0.0.1:{port}", 60)
        leases.redis.lpush("queue", "first", "second")
        yield leases


@pytest.fixture
def busy(leases, monkeypatch):
    """A worker in the middle of the first step."""
    monkeypatch.setattr(worker, "_run_step", sleep)
    busy = worker.Worker(leases, ["queue"], 1)
    busy.look()
    (step,) = busy.steps.values()
    busy.processes = 0
    yield busy, step.process
    step.process.kill()


def test_a_lost_lease_cannot_touch_its_steps_next_one(leases):
    lost = leases.take(["queue"]).lease
    leases.redis.pexpire(lost, 0)
    lease, message, losses = leases.take(["queue"])
    assert (message, losses) == (b"first", 1) and not leases.renew(lost)
    leases.give_back(lost)
    leases.finish(lost)
    assert leases.renew(lease)
    leases.finish(lease)
    assert leases.take(["queue"]).message == b"second" and leases.take(["queue"]) is None


def test_a_stopped_worker_hands_its_step_on_at_once(leases, busy):
    stopped, process = busy
    stopped.stop()
    assert leases.take(["queue"]).message == b"first"
    cluster.wait_for(lambda: not process.is_alive(), 10)


def test_a_step_whose_process_dies_is_handed_on_at_once(leases, busy):
    failed, process = busy
    process.kill()
    process.join()
    failed.look()
    assert leases.take(["queue"]).message == b"first"


def test_a_step_is_stopped_when_its_lease_is_gone(leases, busy):
    late, process = busy
    leases.redis.pexpire(*late.steps, 0)
    late.look()
    cluster.wait_for(lambda: not process.is_alive(), 10)
