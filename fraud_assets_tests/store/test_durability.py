"""Kills, rivals and readers, with real processes."""

import subprocess
import sys

import duckdb
import pytest

from fraud_assets.tables.publish import is_published
from fraud_assets_tests.defs.toy import ROWS, YEARS, toy_engine
from fraud_assets_tests.marks import needs_posix
from harness.product import ROOT, build, query

pytestmark = pytest.mark.slow
AMENDED = [*ROWS, "c,2022-06-06,500"]
PRELUDE = """
import os, pathlib, sys
from harness.product import build
from fraud_assets_tests.defs.toy import toy_engine
engine = toy_engine(pathlib.Path(sys.argv[1]), None)
"""
KILL_AFTER = """
import importlib
module = importlib.import_module(sys.argv[2])
real = getattr(module, sys.argv[3])
setattr(module, sys.argv[3], lambda *given: (real(*given), os._exit(9)))
with engine.locked():
    build(engine, years=[2020, 2021, 2022])
"""


def start(script, *arguments, **options):
    return subprocess.Popen([sys.executable, "-c", script, *map(str, arguments)], cwd=ROOT, text=True, **options)


def leader(root):
    return query(root / "home", "toy", "SELECT entity_id FROM ranked WHERE period = 2022 AND rank = 1")[0][0]


@pytest.mark.parametrize("write", [("build", "_write_rows"), ("publish", "copy_stages")])
def test_a_kill_during_a_write_leaves_the_last_results_and_the_next_run_succeeds(tmp_path, write):
    path = build(toy_engine(tmp_path), years=YEARS).place.home.warehouse("toy")
    before, engine = path.read_bytes(), toy_engine(tmp_path, AMENDED)
    assert start(PRELUDE + KILL_AFTER, tmp_path, f"fraud_assets.tables.{write[0]}", write[1]).wait() == 9
    assert list((tmp_path / "home").rglob("*.draft"))
    assert path.read_bytes() == before
    with engine.locked():
        build(engine, years=YEARS)
    assert leader(tmp_path) == "c"
    assert not list((tmp_path / "home").rglob("*.draft"))


def test_two_runs_at_once_take_turns(tmp_path):
    engine = toy_engine(tmp_path)
    script = PRELUDE + "from fraud_assets.defs.jobs import run_domain\nrun_domain(engine)"
    rivals = [start(script, tmp_path) for _ in range(2)]
    assert [rival.wait() for rival in rivals] == [0, 0]
    assert is_published(engine)
    assert query(tmp_path / "home", "toy", "SELECT count(*) FROM raw_spending") == [(len(ROWS),)]


@needs_posix  # test_windows.py has these for Windows
@pytest.mark.parametrize("read_only", [True, False])
def test_an_analyst_with_the_file_open_blocks_nothing(tmp_path, read_only):
    path = build(toy_engine(tmp_path), years=YEARS).place.home.warehouse("toy")
    script = f"""
import duckdb, sys
connection = duckdb.connect(sys.argv[1], read_only={read_only})
if not {read_only}:
    connection.execute("DELETE FROM totals")
print("open", flush=True)
input()
print(connection.sql("SELECT count(*) FROM raw_spending").fetchall()[0][0], flush=True)
"""
    analyst = start(script, path, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert analyst.stdout.readline() == "open\n"
    build(toy_engine(tmp_path, AMENDED), years=YEARS)
    assert leader(tmp_path) == "c"
    assert analyst.communicate("\n")[0] == f"{len(ROWS)}\n"
    with duckdb.connect(path, read_only=True) as warehouse:
        assert warehouse.sql("SELECT count(*) FROM totals").fetchall() == [(5,)]


@needs_posix
def test_what_an_analyst_writes_to_a_replaced_file_never_reaches_the_new_one(tmp_path):
    path = build(toy_engine(tmp_path), years=YEARS).place.home.warehouse("toy")
    script = """
import duckdb, os, sys
connection = duckdb.connect(sys.argv[1])
print("open", flush=True)
input()
try:
    connection.execute("DELETE FROM ranked")
finally:
    os._exit(0)
"""
    analysts, rows = [], ROWS
    for person in "cde":  # each outlives the file that they opened, the first by two more
        analysts.append(start(script, path, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        assert analysts[-1].stdout.readline() == "open\n"
        build(toy_engine(tmp_path, rows := [*rows, f"{person},2022-06-06,500"]), years=YEARS)
    for analyst in analysts:
        analyst.communicate("\n")
        assert analyst.returncode == 0
    with duckdb.connect(path) as warehouse:
        assert len(warehouse.table("ranked")) == 9
    assert len(list(path.parent.glob("*.version"))) == 1
    assert not path.with_name("toy.duckdb.wal").exists()  # which a DuckDB 1.x client would replay
