"""Publishing while other programs hold files, in each way that Windows lets them."""

import subprocess
import sys
from contextlib import contextmanager

import duckdb
import pytest

from fraud_assets.core.home import Home
from fraud_assets.store.published import publishing
from fraud_assets_tests.cases.desk import ROWS, Desk
from fraud_assets_tests.marks import needs_windows
from harness.product import query
from harness.smoke import wait_for

pytestmark = needs_windows

ANALYST = """
import duckdb, os, sys
connection = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "True")
print("open", flush=True)
print(connection.execute(input()).fetchall()[0][0], flush=True)
os._exit(0)  # as in a crash, which leaves its write-ahead log
"""


def publish(home, rows):
    with publishing(home, "toy") as draft, duckdb.connect(draft) as warehouse:
        warehouse.execute(
            f"CREATE TABLE about AS SELECT 1 AS format_version; CREATE TABLE ranked AS FROM range({rows})"
        )


def rows_for_commands(home):
    return query(home.root, "toy", "SELECT count(*) FROM ranked")[0][0]


def rows_for_analysts(home):
    with duckdb.connect(home.root / "warehouse" / "toy.duckdb", read_only=True) as warehouse:
        return len(warehouse.table("ranked"))


@contextmanager
def analyst(home, read_only):
    command = [sys.executable, "-c", ANALYST, home.warehouse("toy"), str(read_only)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "open\n"
        yield lambda sql: int(process.communicate(f"{sql}\n")[0])


@pytest.fixture
def home(tmp_path):
    publish(home := Home(tmp_path), 3)
    return home


def test_a_reader_keeps_the_old_results_while_others_get_the_new(home):
    with analyst(home, read_only=True) as ask:
        for rows in (5, 7):
            publish(home, rows)
            assert rows_for_analysts(home) == rows
        assert ask("SELECT count(*) FROM ranked") == 3


def test_results_wait_for_a_writer_and_take_none_of_their_changes(home):
    with analyst(home, read_only=False) as ask:
        assert rows_for_commands(home) == 3
        for rows in (5, 7):
            publish(home, rows)
            assert rows_for_commands(home) == rows
        published_at = home.warehouse("toy").stat().st_mtime_ns
        assert ask("DELETE FROM ranked") == 3
    wait_for(lambda: not home.waiting_mark("toy").exists())
    assert rows_for_analysts(home) == 7
    assert home.warehouse("toy").stat().st_mtime_ns == published_at


def test_results_wait_for_a_program_that_forbids_renaming(home):
    with home.warehouse("toy").open("rb"):  # as DuckDB 1.4 and earlier do
        publish(home, 5)
        assert [rows_for_commands(home), rows_for_analysts(home)] == [5, 3]
    wait_for(lambda: not home.waiting_mark("toy").exists())
    assert rows_for_analysts(home) == 5


def test_a_report_is_written_around_an_open_workbook_and_case_file(tmp_path):
    (desk := Desk(tmp_path)).run()
    page = next((desk.report / "cases").glob("007-2024-*.html"))
    before = page.read_bytes()
    with desk.workbook.open("rb"), page.open("rb"):
        desk.run([*ROWS, ("007", "2024-03-15", 4321, "gift")])
    assert (desk.report / "queue.new.xlsx").exists() and page.read_bytes() == before
    assert desk.command("report") == 0
    assert "4,321" in page.read_text("utf-8")
