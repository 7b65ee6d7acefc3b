import json
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import pytest

from fraud_assets.cases.log import Log
from fraud_assets.cases.rates import Rate, hit_rates
from fraud_assets.cases.record import record
from fraud_assets_tests.cases.desk import FORMULA, PEOPLE, ROWS, SCRIPT, aged, fill, read_sheet, write_csv
from harness.product import ROOT, query

TOP = ("007", 2024)
HEADER = ["entity_id", "period", "outcome", "note"]


def filled(desk, name, outcome, source=None, case=TOP):
    return fill(source or desk.workbook, desk.root / name, {case: {"outcome": outcome}})


def recorded(desk, path, by="r1"):
    """Without the cost of a report."""
    return record(Log(desk.home, "ledger"), path, by)


def test_a_workbook_is_recorded_once_with_who_and_when_and_frees_a_place(desk):
    assert desk.queued() == PEOPLE[:4]
    entries = {
        TOP: {"outcome": "confirmed", "note": f"{FORMULA}\nsecond line", "reviewer": "r7"},
        (FORMULA, 2024): {"outcome": "Needs documents", "note": SCRIPT},
    }
    book = fill(desk.workbook, desk.root / "mine.xlsx", entries)
    assert desk.command("decide", "ledger", book, "--by", "r1") == 0
    for again in (book, desk.workbook):
        assert desk.decide(again) == 0
    assert desk.decisions() == [
        (*TOP, "confirmed", f"{FORMULA}\nsecond line"),
        (FORMULA, 2024, "needs_documents", SCRIPT),
    ]
    log = Log(desk.home, "ledger").read()
    assert [(each.decided_by, each.lane, each.rank) for each in log] == [("r7", "queue", 1), ("r1", "queue", 2)]
    assert all(each.decided_at.startswith("20") for each in log)
    assert desk.queued() == PEOPLE[2:6]
    assert desk.queued(2023) == PEOPLE[:4]
    assert [row["note"] for row in read_sheet(desk.workbook)[-2:]] == [f"{FORMULA}\nsecond line", SCRIPT]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (("7", 2024, "cleared", ""), "unknown entity_id"),
        (("p5", 2024, "guilty", ""), "outcome is not one of"),
        (("p5", 2024, "n/a", ""), "outcome is not one of"),
        (("p5", 2019, "cleared", ""), "period must be one of 2023, 2024"),
        (("p5", "", "cleared", ""), "period must be one of 2023, 2024"),
        (("", 2024, "cleared", ""), "entity_id is empty"),
        ((*TOP, "cleared", ""), "it decides the same case as row 2"),
        (("p5", 2024, "cleared", "a note", "that spills"), "has 5 cells"),
    ],
)
def test_one_bad_row_refuses_the_whole_file(desk, capsys, row, cause):
    assert desk.decide_rows((*TOP, "confirmed", ""), row, ("p6", 2024, "cleared", "")) == 1
    assert f"row 3: {cause}" in capsys.readouterr().err
    assert desk.decisions() == []


@pytest.mark.parametrize(
    "content",
    [
        'Reviewed in May\r\n\r\nEntity ID;Period;Outcome;Note\r\np5;2024.0;Cleared ;"café; ok"\r\n;;;\r\n'.encode(
            "cp1252"
        ),
        "note\toutcome\tyear\tentity_id\ncafé; ok\tCLEARED\t2024\tp5\n\t\t2024\tp6\n".encode("utf-16"),
    ],
)
def test_a_csv_is_read_as_spreadsheets_save_it(desk, content):
    (desk.root / "saved.csv").write_bytes(content)
    assert desk.decide(desk.root / "saved.csv") == 0
    assert desk.decisions() == [("p5", 2024, "cleared", "café; ok")]


def test_a_typed_row_may_stop_after_its_outcome_but_not_before(desk):
    assert desk.decide_rows(("p5", "cleared"), ("p6", 2024, "cleared", "")) == 1
    assert desk.decide_rows(("p5", 2024, "cleared"), ("p6", "2,024", "cleared", "")) == 0
    assert len(desk.decisions()) == 2


def test_notes_come_back_from_the_workbook_unchanged_even_after_their_case_has_gone(desk):
    notes = ["a\x1bb\r\nc", "_x0041_", "'quoted", "1e5", "0042", "  &amp; 😀 ", "N/A", "<r>a & b</r>"]
    desk.decide_rows(*((person, 2024, "cleared", note) for person, note in zip(PEOPLE, notes, strict=False)))
    desk.run([row for row in ROWS if row[0] != "007"])
    assert desk.decide(desk.workbook) == 0
    assert len(desk.decisions()) == len(notes)
    assert [each[3] for each in desk.decisions()[-2:]] == notes[-2:]


def test_an_older_workbook_never_undoes_a_newer_decision(desk, capsys):
    original = shutil.copy(desk.workbook, desk.root / "original.xlsx")
    earlier = filled(desk, "earlier.xlsx", "needs_documents")
    desk.decide(filled(desk, "later.xlsx", "cleared"))
    desk.decide(earlier)
    assert [each[2] for each in desk.decisions()] == ["cleared"]
    desk.decide(filled(desk, "current.xlsx", "confirmed"))
    # Saved last of all, but by someone who never saw the newer decision.
    rows = {TOP: {"outcome": "needs_documents"}, (SCRIPT, 2024): {"outcome": "cleared"}}
    assert desk.decide(fill(original, desk.root / "stale.xlsx", rows)) == 0
    assert [each[::2] for each in desk.decisions()] == [("007", "cleared"), ("007", "confirmed"), (SCRIPT, "cleared")]
    assert "row 2: a newer decision stands (confirmed" in capsys.readouterr().out


def test_a_reviewer_can_correct_their_own_workbook(desk):
    mine = filled(desk, "mine.xlsx", "confirmed")
    recorded(desk, mine)
    recorded(desk, filled(desk, "mine.xlsx", "cleared", source=mine))
    recorded(desk, fill(mine, mine, {TOP: {"outcome": "confirmed"}, (SCRIPT, 2024): {"note": "begun"}}))
    assert [each[2] for each in desk.decisions()] == ["confirmed", "cleared", "confirmed"]


def test_a_colleagues_copy_does_not_undo_a_decision_that_it_never_showed(desk):
    recorded(desk, filled(desk, "first.xlsx", "confirmed"))
    (row,) = recorded(desk, filled(desk, "second.xlsx", "cleared"), by="r2").passed_over
    assert "a newer decision stands" in row
    assert [each[2] for each in desk.decisions()] == ["confirmed"]


def test_a_copied_row_decides_its_new_case_and_a_formula_is_its_text(desk):
    book = openpyxl.load_workbook(desk.workbook)
    row = read_sheet(desk.workbook)[0] | {"entity_id": "p5", "outcome": "cleared", "note": "=1<2"}
    book["Queue"].append(list(row.values()))
    book.save(desk.root / "mine.xlsx")
    desk.decide(desk.root / "mine.xlsx")
    (decision,) = Log(desk.home, "ledger").read()
    assert (decision.entity_id, decision.note) == ("p5", "=1<2")
    assert decision.lane != "queue"
    assert "p5" not in desk.queued()


def test_an_old_or_repeated_csv_undoes_nothing(desk):
    for name, *rows in [
        ("a.csv", (*TOP, "cleared", "")),
        ("a.csv", (*TOP, "confirmed", "")),
        ("a.csv", (*TOP, "cleared", "")),
        ("b.csv", (*TOP, "cleared", ""), ("p9", 2024, "cleared", "")),
    ]:
        recorded(desk, write_csv(desk.root / name, HEADER, rows))
    recorded(desk, aged(write_csv(desk.root / "old.csv", HEADER, [(*TOP, "needs_documents", "")])))
    assert [each[::2] for each in desk.decisions()] == [("007", "cleared"), ("007", "confirmed"), ("p9", "cleared")]


def test_a_case_reopens_when_its_evidence_changes_and_only_then(desk):
    book = filled(desk, "mine.xlsx", "cleared")
    desk.decide(book)
    desk.run(ROWS[::-1], "renamed.csv")
    assert "007" not in desk.queued()
    desk.run([*ROWS, ("007", "2024-03-01", 5, "new")])
    desk.decide(book)
    first = read_sheet(desk.workbook)[0]
    assert (first["entity_id"], first["status"], first["outcome"]) == ("007", "reopened", None)
    assert desk.queued() == PEOPLE[:4]
    desk.decide(filled(desk, "again.xlsx", "cleared"))
    assert len(desk.decisions()) == 2
    assert "007" not in desk.queued()


def test_a_new_column_reopens_nothing_but_counts_in_later_decisions(desk):
    recorded(desk, filled(desk, "before.xlsx", "cleared"))
    handed_out = filled(desk, "handed out.xlsx", "cleared", case=(FORMULA, 2024))
    desk.run([(*row, "a shop") for row in ROWS], more_columns=["payee"])
    recorded(desk, handed_out)
    recorded(desk, filled(desk, "after.xlsx", "cleared", case=(SCRIPT, 2024)))
    assert recorded(desk, desk.root / "before.xlsx").known == 1
    desk.run([(*row, "a relative") for row in ROWS], more_columns=["payee"])
    statuses = {row["entity_id"]: row["status"] for row in read_sheet(desk.workbook) if row["period"] == 2024}
    assert [statuses[person] for person in PEOPLE[:3]] == ["cleared", "cleared", "reopened"]


def test_another_spelling_of_the_same_rows_reopens_nothing(desk):
    desk.run([(*row, "web shop") for row in ROWS], more_columns=["payee"])
    recorded(desk, filled(desk, "lower.xlsx", "cleared"))
    desk.run([(*row, "WEBSHOP") for row in ROWS], more_columns=["payee"])
    assert {(row["entity_id"], row["period"]): row["status"] for row in read_sheet(desk.workbook)}[TOP] == "cleared"


def test_a_cell_that_was_judged_empty_reopens_its_case_when_it_is_filled(desk):
    desk.run([(*row, "") for row in ROWS], more_columns=["payee"])
    recorded(desk, filled(desk, "empty.xlsx", "cleared"))
    desk.run([(*row, "a relative") for row in ROWS], more_columns=["payee"])
    assert next(row["status"] for row in read_sheet(desk.workbook) if row["entity_id"] == TOP[0]) == "reopened"


def test_decisions_survive_a_backfill_and_the_loss_of_all_that_can_be_rebuilt(desk):
    desk.decide_rows((*TOP, "confirmed", "kept"))
    desk.run(years=[2023])
    assert "007" not in desk.queued()
    for folder in desk.home.root.iterdir():
        if folder.name != "decisions":
            shutil.rmtree(folder)
    desk.run()
    assert query(desk.home.root, "ledger", "SELECT entity_id, period, label, note FROM decisions") == [
        (*TOP, 1, "kept")
    ]
    assert read_sheet(desk.workbook)[-1]["note"] == "kept"


def test_a_kill_during_an_import_leaves_the_log_whole(desk):
    desk.decide_rows((*TOP, "confirmed", ""))
    path = write_csv(desk.root / "more.csv", HEADER, [("p5", 2024, "cleared", ""), ("p6", 2024, "cleared", "")])
    script = (
        "import os, sys; from fraud_assets.cli import main; "
        "os.fsync = lambda file: (os.truncate(file, 50), os.kill(os.getpid(), 9)); main(sys.argv[1:])"
    )
    killed = subprocess.run(
        [sys.executable, "-c", script, "decide", "ledger", path, "--home", desk.home.root], cwd=ROOT
    )
    assert killed.returncode == -signal.SIGKILL
    assert len(desk.decisions()) == 1
    assert desk.decide(path) == 0
    assert len(desk.decisions()) == 3


def test_imports_at_once_lose_and_repeat_nothing(desk):
    files = [write_csv(desk.root / f"{name}.csv", HEADER, [(name, 2024, "cleared", "")]) for name in PEOPLE[4:8]]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda path: record(Log(desk.home, "ledger"), path, "r1"), files * 2))
    assert sorted(each[0] for each in desk.decisions()) == PEOPLE[4:8]


@pytest.mark.parametrize(("content", "cause"), [(json.dumps({"format_version": 2}), "later release"), ("{", "damaged")])
def test_a_log_that_cannot_be_read_is_never_passed_over(desk, capsys, content, cause):
    (desk.home.folder("decisions", "ledger") / "000001.json").write_text(content)
    assert desk.decide_rows((*TOP, "confirmed", "")) == desk.command("report") == 1
    assert capsys.readouterr().err.count(cause) == 2


def test_the_random_sample_is_stable_and_gives_its_own_hit_rate(desk):
    drawn = desk.queued(sheet="Random sample")
    assert len(drawn) == 3 and not set(drawn) & set(desk.queued())
    desk.decide_rows((*TOP, "confirmed", ""), (FORMULA, 2024, "cleared", ""), (drawn[0], 2024, "cleared", ""))
    assert desk.queued(sheet="Random sample") == drawn[1:]
    rates = hit_rates(Log(desk.home, "ledger").read(), lambda each: [each.lane])
    assert rates == [Rate("queue", 1, 2), Rate("random", 0, 1)]
    assert "confirmed 1 of 2 in the queue and 0 of 1 in the random sample" in (desk.report / "index.html").read_text()


def test_the_verdict_rests_on_reviews_once_they_are_clear(desk):
    drawn = [(person, year) for year in (2023, 2024) for person in desk.queued(year, "Random sample")]
    queued = [(person, year) for year in (2023, 2024) for person in desk.queued(year)]
    desk.decide_rows(*((*case, "confirmed", "") for case in queued))
    assert "leads, not findings" in (desk.report / "index.html").read_text()
    desk.decide_rows(*((*case, "cleared", "") for case in drawn))
    assert "Reviews bear this ranking out: 100%" in (desk.report / "index.html").read_text()
