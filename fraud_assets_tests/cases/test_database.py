"""The case database, in SQLite and in a real PostgreSQL."""

import gc
import shutil
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import call_command
from django.db import DatabaseError, connection, transaction

from fraud_assets.cases.db.connection import open_cases
from fraud_assets.cases.location import URL_VARIABLE, sqlite_path
from fraud_assets.cases.record import record
from fraud_assets.cases.tables import cited_versions
from fraud_assets.core.home import IS_WINDOWS, Home
from fraud_assets_tests.cases.desk import PEOPLE, ROWS, YEARS, Desk, events, write_csv
from fraud_assets_tests.defs.cluster import PASSWORD
from harness.product import ROOT, build, query

pytestmark = pytest.mark.slow


def decide(desk, person, outcome="cleared", by="r1"):
    rows = [(person, 2024, outcome, f"{by} looked ✓")]
    path = write_csv(desk.root / f"{person} {by}.csv", ["entity_id", "period", "outcome", "note"], rows)
    return record(desk.home, "ledger", path, by)


def test_many_writers_of_one_case_all_keep_their_work(desk, either_database):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: decide(desk, "007", ("cleared", "confirmed")[n % 2], f"r{n}"), range(6)))
    history = events(desk.home)
    assert sorted(each.number for each in history) == [1, 2, 3, 4, 5, 6]
    assert len({each.author for each in history}) == 6 and history[0].case.status == "disputed"
    assert cited_versions(desk.home, "ledger") == {"v1"}


def test_what_was_recorded_cannot_be_changed_and_the_migrations_match_the_models(desk, either_database):
    decide(desk, "007")
    with open_cases(desk.home):
        call_command("makemigrations", "cases", check=True, dry_run=True, verbosity=0)
        for statement in (
            "UPDATE cases_event SET author = 'x'",
            "DELETE FROM cases_event",
            "DELETE FROM cases_snapshot",
        ):
            with pytest.raises(DatabaseError, match="cannot be changed"), transaction.atomic():
                connection.cursor().execute(statement)


def test_a_backup_taken_while_people_work_restores(desk, either_database, tmp_path_factory, monkeypatch):
    (desk.home.folder("models", "ledger", "v1") / "model").write_text("fitted")
    restored, has_begun = Desk(tmp_path_factory.mktemp("restored")), threading.Event()

    def work():
        for person in PEOPLE[4:12]:
            decide(desk, person)
            has_begun.set()

    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        has_begun.wait(60)
        assert desk.command("backup", restored.root / "backup.zip") == 0
        working.result()
    everything = desk.decisions()
    monkeypatch.delenv(URL_VARIABLE, raising=False)
    zipfile.ZipFile(restored.root / "backup.zip").extractall(restored.home.root)
    (restored.root / "data" / "ledger").mkdir(parents=True)
    build(restored.engine(), years=YEARS)
    kept = restored.decisions()
    assert kept and kept == everything[: len(kept)]
    assert query(restored.home.root, "ledger", "SELECT count(label) FROM decisions") == [(len(kept),)]
    assert all(each.snapshot.tables for each in events(restored.home))
    assert (restored.home.root / "models/ledger/v1/model").read_text() == "fitted"
    assert query(restored.home.root, "ledger", "SELECT count(*) FROM raw_ledger") == [(len(ROWS),)], "with no extract"
    assert IS_WINDOWS or (restored.root / "backup.zip").stat().st_mode & 0o077 == 0


def test_cases_move_to_postgresql_and_are_never_confused_with_anothers(desk, new_postgresql, monkeypatch, capsys):
    decide(desk, "007")
    monkeypatch.setenv(URL_VARIABLE, url := new_postgresql())
    decide(desk, "p5")
    assert len(desk.decisions()) == 2 and not sqlite_path(desk.home).exists()
    other = Desk(desk.root / "other")
    shutil.copytree(desk.home.root / "warehouse", other.home.root / "warehouse")
    for who, value, cause in [
        (other, url, "another home"),
        (desk, "", "are in PostgreSQL"),
        (desk, new_postgresql(), "is empty, but"),
        (desk, url.replace(PASSWORD, PASSWORD + "x"), "password authentication failed"),
        (desk, url.replace(PASSWORD, "x@" + PASSWORD), "%40"),
    ]:
        monkeypatch.setenv(URL_VARIABLE, value)
        assert who.command("report") == 1
        assert cause in (message := capsys.readouterr().err) and PASSWORD not in message


def test_a_missing_damaged_or_later_database_is_never_passed_over(desk, capsys):
    decide(desk, "007")
    with open_cases(desk.home):
        connection.cursor().execute(
            "INSERT INTO django_migrations (app, name, applied) VALUES ('cases', 'x', '2040-01-01')"
        )
    path = sqlite_path(desk.home)
    for harm, cause in [
        (int, "later release"),
        (lambda: path.write_text("x" * 999), "not a database"),
        (path.unlink, "missing"),
    ]:
        gc.collect()  # closes the connection that failed to start, without which Windows deletes no file
        harm()
        assert desk.command("report") == 1
        assert cause in capsys.readouterr().err


def test_two_homes_are_open_at_once_without_mixing(desk):
    decide(desk, "007")
    with open_cases(desk.home):
        assert events(Home(desk.root / "another")) == []
        assert len(events(desk.home)) == 1


def test_building_the_decisions_table_never_opens_the_warehouse(desk, monkeypatch):
    decide(desk, "007")
    monkeypatch.setattr(Home, "warehouse", lambda *_: pytest.fail("it looked at its own downstream"))
    build(desk.engine(), upto="decisions")


def test_a_home_without_cases_never_loads_django(desk):
    script = "import sys; from fraud_assets.cli import main; sys.exit(main(sys.argv[1:]) or 'django' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", script, "report", "--home", desk.home.root], cwd=ROOT) == 0
