import re
import shutil
import stat
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pytest

from fraud_assets.cases import queue
from fraud_assets.report import pages
from fraud_assets.report.build import build_report, is_current
from fraud_assets.report.case.flow import WIDTH, draw_flow
from fraud_assets.report.case.timeline import Event, timeline
from fraud_assets.tables.domain import Casework
from fraud_assets_tests.cases.desk import FORMULA, PEOPLE, SCRIPT, YEARS, fill, read_sheet

TOP = ("007", 2024)


@pytest.mark.slow
def test_users_text_stays_text_in_the_workbook_and_in_file_names(desk):
    desk.decide_rows((*TOP, "cleared", '=HYPERLINK("x")'), ("p5", 2024, "cleared", "{=1+1}"))
    book = openpyxl.load_workbook(desk.workbook)
    cells = [cell for sheet in book for row in sheet.rows for cell in row]
    assert {FORMULA, SCRIPT, "007", '=HYPERLINK("x")', "{=1+1}"} <= {cell.value for cell in cells}
    assert not [cell for cell in cells if cell.data_type == "f"]
    (dropdown,) = book["Queue"].data_validations.dataValidation
    assert dropdown.formula1 == '"confirmed,cleared,needs_documents,withdrawn"'
    files = list((desk.report / "cases").iterdir())
    assert len(files) == len(read_sheet(desk.workbook)) + len(read_sheet(desk.workbook, "Random sample"))
    assert all(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9-]*\.html", path.name) for path in files)


@pytest.mark.slow
def test_only_the_owner_may_read_until_they_grant_more(desk):
    desk.decide_rows((*TOP, "cleared", ""))
    folders = [path for name in ("reports", "decisions") for path in (desk.home.root / name).glob("**/")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in folders} == {0o700}
    desk.report.chmod(0o750)
    desk.command("report")
    assert {stat.S_IMODE(path.stat().st_mode) for path in desk.report.rglob("*")} == {0o750, 0o640}


@pytest.mark.parametrize("entry", [{"outcome": "cleared"}, {"outcome": "claered"}, {"note": "half done"}])
@pytest.mark.slow
def test_a_rebuild_leaves_a_workbook_that_was_filled_in_place(desk, entry):
    work = fill(desk.workbook, desk.workbook, {TOP: entry}).read_bytes()
    for _ in range(2):
        assert desk.command("report") == 0
    assert desk.workbook.read_bytes() == work
    assert 'href="queue.new.xlsx"' in (desk.report / "index.html").read_text()
    desk.decide(fill(desk.workbook, desk.workbook, {TOP: {"outcome": "cleared"}}))
    assert [path.name for path in desk.report.glob("*.xlsx")] == ["queue.xlsx"]
    assert desk.queued() == PEOPLE[1:5]


@pytest.mark.slow
def test_a_rebuild_spares_an_open_workbook_and_reviewers_own_files(desk):
    before = desk.workbook.stat().st_ino
    (desk.report / "~$queue.xlsx").touch()
    shutil.copy(desk.workbook, desk.report / "queue-mine.xlsx")
    kept = [desk.report / "cases" / name for name in ("007 receipts.pdf", "notes-20240101.html")]
    for path in kept:
        path.write_text("mine")
    gone = shutil.copy(next(desk.report.glob("cases/007-2024*")), desk.report / "cases" / "p0-2024-0123abcd.html")
    desk.command("report")
    assert desk.workbook.stat().st_ino == before
    assert all(path.exists() for path in (desk.report / "queue-mine.xlsx", *kept)) and not gone.exists()


@pytest.mark.slow
def test_only_the_case_files_that_changed_are_replaced(desk):
    def files():
        return {path: path.stat().st_mtime_ns for path in desk.report.glob("cases/*-2023-*")}

    desk.command("report")
    before, (damaged, *_) = files(), sorted(set(files()) - {*desk.report.glob("cases/007-*")})
    page = damaged.read_bytes()
    damaged.write_bytes(page[:-50])
    desk.decide_rows((*TOP, "cleared", ""))
    changed = {path for path, written in files().items() if before[path] != written}
    # One shows the decision under its other years, and the last open one now leads on to the decided case.
    assert changed == {damaged, *desk.report.glob("cases/007-2023-*"), *desk.report.glob("cases/CON-2023-*")}
    assert len(before) > 5
    assert damaged.read_bytes() == page


@pytest.mark.slow
def test_a_failed_rebuild_leaves_the_last_report(desk, monkeypatch):
    def files():
        return {path: path.read_bytes() for path in desk.report.rglob("*") if path.is_file()}

    def full_disk(*_):
        raise OSError("No space left on device")

    before = files()
    monkeypatch.setattr(pages, "write_index", full_disk)
    assert desk.decide_rows((*TOP, "cleared", "")) == 1
    assert files() == before
    assert len(desk.decisions()) == 1
    assert not is_current(desk.home, "ledger")


@pytest.mark.slow
def test_a_report_is_current_until_something_changes(desk):
    build_report(desk.home, "ledger")
    assert is_current(desk.home, "ledger")
    desk.home.warehouse("ledger").touch()
    assert not is_current(desk.home, "ledger")
    build_report(desk.home, "ledger")
    shutil.rmtree(desk.report / "cases")
    assert not is_current(desk.home, "ledger")


@pytest.mark.slow
def test_a_long_queue_is_capped_in_every_year_and_says_so(desk, monkeypatch):
    monkeypatch.setattr(queue, "MOST_OPEN", 4)
    desk.command("report")
    assert desk.queued(2023) == desk.queued(2024) == PEOPLE[:2]
    assert "That is 8 cases, of which the first 4 are listed" in (desk.report / "index.html").read_text()


@pytest.mark.slow
def test_no_case_file_shows_the_rank_of_a_case_that_is_open_in_the_random_sample(desk):
    drawn = read_sheet(desk.workbook, "Random sample")[0]
    other_year = sum(YEARS) - drawn["period"]
    desk.decide_rows((drawn["entity_id"], other_year, "cleared", ""))
    own, other = (
        next(desk.report.glob(f"cases/{drawn['entity_id']}-{year}-*")).read_text()
        for year in (drawn["period"], other_year)
    )
    assert "Spent on" not in own
    assert "In the random sample" in other and other.count("Spent on") == 1


@pytest.mark.slow
def test_an_unknown_domain_is_refused_before_it_becomes_a_path(desk, capsys):
    assert desk.command("report", "../x") == desk.command("decide", "../x", desk.workbook) == 1
    assert capsys.readouterr().err.count("There are results for ledger") == 2
    assert not (desk.home.root / "x").exists()


def test_a_timeline_keeps_income_apart_from_spending():
    day, casework = datetime(2024, 3, 5), Casework("person", "evidence")
    events = [Event(day, 30, True), Event(day, 20, False), Event(day, 100, False, True)]
    drawn = timeline(events, casework, 2024)
    assert [bar.label[:3] for bar in drawn.bars][::11] == ["Jan", "Dec"]
    assert (drawn.bars[2].height, drawn.bars[2].cited, drawn.bars[2].income) == (0.5, 0.3, 1)
    assert timeline([Event("step 4", 1, False)], casework) is None


@pytest.mark.parametrize("seed", range(20))
def test_any_flow_is_drawn_whole_and_inside_its_frame(seed):
    random = np.random.default_rng(seed)
    ends = random.integers(random.integers(1, 26), size=(random.integers(1, 20), 2))
    transfers = [
        {"entity_id": str(n), "from_account": str(a), "to_account": str(b), "amount_usd": 10, "at": timedelta(n)}
        for n, (a, b) in enumerate(ends)
    ]
    flow = draw_flow({}, transfers, transfers[0])
    places = {(account.x, account.y) for account in flow.accounts.values()}
    assert len(places) == len(np.unique(ends))
    assert all(0 < x < WIDTH and 0 < y < flow.height for x, y in places)
    assert sum(arrow.dollars for arrow in flow.arrows) == 10 * len(ends)
    assert [arrow.is_own for arrow in flow.arrows].count(True) == 1
    upright = flow.upright()
    assert all(0 < each.x < upright.width and 0 < each.y < upright.height for each in upright.accounts.values())
