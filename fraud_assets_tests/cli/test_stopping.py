"""Ctrl+C and SIGTERM leave no process and no running run behind. The UI's and the workers' tests stop those."""

import signal
import subprocess
import sys

import dagster as dg
import pytest

from fraud_assets.core.home import Home
from fraud_assets.defs.instance import open_instance
from fraud_assets_tests.defs import cluster
from fraud_assets_tests.marks import needs_posix
from harness.product import ROOT

pytestmark = [pytest.mark.slow, needs_posix]

SLEEPERS = """
import subprocess, sys
from fraud_assets.core.processes import side_by_side, handle_stop_signals
handle_stop_signals()
import polars
side_by_side(subprocess.call, [["sleep", "600"], ["sleep", "600"], ["touch", sys.argv[1]]], 2)
"""
# As on a busy machine, where a process has time to act between one signal and the next.
SLOW_SIGNALS = """
import psutil, time
terminate = psutil.Process.terminate
psutil.Process.terminate = lambda process: (time.sleep(0.2), terminate(process))
"""
# Each worker has a new child by the time that it is signalled.
RESTLESS = """
from fraud_assets.core.processes import side_by_side, handle_stop_signals
handle_stop_signals()
work = "import subprocess, time\\nfor _ in range(200): subprocess.Popen(['sleep', '600']); time.sleep(0.1)"
side_by_side(exec, [work] * 2, 2)
"""
STUCK_RUN = """
import pathlib, sys, time
from fraud_assets.core.processes import handle_stop_signals
handle_stop_signals()  # before the libraries, as in the command
from fraud_assets.defs.jobs import run_domain
from fraud_assets.tables.engine import Engine
from fraud_assets_tests.defs.toy import toy_engine
Engine.years_to_build = lambda *_: (print("working", flush=True), time.sleep(600))
run_domain(toy_engine(pathlib.Path(sys.argv[1])))
"""


def sleeping(process):
    return [each.name() for each in cluster.alive(process)].count("sleep")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_children_end_and_queued_work_never_starts(number, tmp_path):
    command = [sys.executable, "-c", SLOW_SIGNALS + SLEEPERS, tmp_path / "started"]
    with cluster.running(command, cwd=ROOT, stderr=subprocess.PIPE) as process:
        cluster.wait_for(lambda: sleeping(process) == 2)
        cluster.stop(process, number)
        assert process.stderr.read() == b""
    assert not (tmp_path / "started").exists()


def test_children_born_during_the_stop_end_too():
    with cluster.running([sys.executable, "-c", SLOW_SIGNALS + RESTLESS], cwd=ROOT) as process:
        cluster.wait_for(lambda: sleeping(process) >= 2)
        cluster.stop(process, signal.SIGTERM)


def test_a_second_signal_does_not_start_the_stop_again():
    script = """
import os, signal
from fraud_assets.core.processes import before_stopping, handle_stop_signals
signal.signal(signal.SIGHUP, signal.SIG_DFL)
handle_stop_signals()
with before_stopping(lambda: (os.write(1, b"once"), signal.raise_signal(signal.SIGHUP))):
    signal.raise_signal(signal.SIGTERM)
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True)
    assert (result.stdout, result.returncode) == (b"once", 143)


def test_a_stopped_run_is_recorded_as_cancelled(tmp_path):
    with cluster.running([sys.executable, "-c", STUCK_RUN, tmp_path], cwd=ROOT, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"working\n"
        cluster.stop(process, signal.SIGINT)
    with open_instance(Home(tmp_path / "home")) as instance:
        assert [run.status for run in instance.get_runs()] == [dg.DagsterRunStatus.CANCELED]
