"""Ctrl+C and SIGTERM leave no process and no running run behind. The UI's and the workers' tests stop those."""

import signal
import subprocess
import sys

import dagster as dg
import pytest

from fraud_assets.assets.instance import open_instance
from fraud_assets.home import Home
from fraud_assets_tests import cluster
from fraud_assets_tests.support import ROOT

SLEEPERS = """
import subprocess, sys
from fraud_assets.processes import side_by_side, take_charge
take_charge()
side_by_side(subprocess.call, [["sleep", "600"]] * 3, 2)
"""
STUCK_RUN = """
import pathlib, sys, time
from fraud_assets.assets.runs import run_domain
from fraud_assets.pipeline.engine import Engine
from fraud_assets.processes import take_charge
from fraud_assets_tests.toy import toy_engine
take_charge()
Engine.materialize = lambda *_: (print("working", flush=True), time.sleep(600))
run_domain(toy_engine(pathlib.Path(sys.argv[1])))
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_children_end_and_queued_work_never_starts(number):
    with cluster.running([sys.executable, "-c", SLEEPERS], cwd=ROOT, stderr=subprocess.PIPE) as process:
        cluster.wait_for(lambda: [each.name() for each in cluster.alive(process)].count("sleep") == 2)
        cluster.stop(process, number)
        assert process.stderr.read() == b""


def test_a_stopped_run_is_recorded_as_cancelled(tmp_path):
    with cluster.running([sys.executable, "-c", STUCK_RUN, tmp_path], cwd=ROOT, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"working\n"
        cluster.stop(process, signal.SIGINT)
    with open_instance(Home(tmp_path / "home")) as instance:
        assert [run.status for run in instance.get_runs()] == [dg.DagsterRunStatus.CANCELED]
