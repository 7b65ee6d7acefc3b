import json
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import pytest

from fraud_assets.cases.events import Standing
from fraud_assets.cases.record import record
from fraud_assets_tests.cases.desk import FORMULA, PEOPLE, ROWS, SCRIPT, events, fill, read_sheet, write_csv
from harness.product import ROOT, query

pytestmark = pytest.mark.slow

TOP = ("007", 2024)
HEADER = ["entity_id", "period", "outcome", "note"]


def filled(desk, name, outcome, source=None, case=TOP):
    return fill(source or desk.workbook, desk.root / name, {case: {"outcome": outcome}})


def recorded(desk, path, by="r1", **options):
    """Without the cost of a report."""
    return record(desk.home, "ledger", path, by, **options)


def standing(desk):
    """The status of the top case, and the authors of the outcomes that stand."""
    history = events(desk.home, case__entity_id=TOP[0], case__period=TOP[1])
    return history[0].case.status, [each.author for each in Standing.after(history).opinions]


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
    first, second = events(desk.home)
    assert [(each.author, each.case.lane, each.snapshot.rank) for each in (first, second)] == [
        ("r7", "queue", 1),
        ("r1", "queue", 2),
    ]
    assert (first.snapshot.model_version, first.snapshot.signals) == ("v1", ["spent"])
    assert first.snapshot.tables["raw_ledger"]["day"] == ["2024-01-15", "2024-02-15"]
    assert desk.queued() == PEOPLE[1:5], "a case that waits for documents is not decided"
    assert desk.queued(2023) == PEOPLE[:4]
    assert [desk.row(key)["note"] for key in entries] == [f"{FORMULA}\nsecond line", SCRIPT]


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


@pytest.mark.parametrize(
    ("row", "status", "cause"),
    [
        (("p5", 2024, "", "", "03/04/2031", ""), 1, "Write dates as 2031-12-31"),
        (("p5", 2024, "", "", "", "n/a"), 1, "row 2: loss_found is not an amount"),
        (("", "", "", "in the margin", "", ""), 0, "row 2: it has a note but no entity_id"),
    ],
)
def test_a_cell_that_cannot_be_used_is_named(desk, capsys, row, status, cause):
    assert desk.decide(write_csv(desk.root / "a.csv", [*HEADER, "due", "loss"], [row])) == status
    assert cause in "".join(capsys.readouterr())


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
    assert set(notes[-2:]) < {each[3] for each in desk.decisions()}
    assert len(events(desk.home)) == len(notes)


@pytest.mark.parametrize("names", [("r1", "r2"), (None, None)])
def test_two_copies_that_differ_are_both_kept_and_make_no_label_until_someone_settles(desk, capsys, names):
    original = shutil.copy(desk.workbook, desk.root / "original.xlsx")
    for name, outcome in zip(names, ("confirmed", "cleared"), strict=True):
        fill(original, desk.root / "one path.xlsx", {TOP: {"outcome": outcome, "note": f"surely {outcome}"}})
        assert desk.command("decide", "ledger", desk.root / "one path.xlsx", *["--by", name] * bool(name)) == 0
    assert "! disputed, sheet Queue, row 2" in capsys.readouterr().out
    assert (desk.row(TOP)["status"], desk.row(TOP)["outcome"]) == ("disputed", None)
    page = next(desk.report.glob("cases/007-2024-*")).read_text("utf-8")
    assert "surely confirmed" in page and "surely cleared" in page
    desk.run()
    assert query(desk.home.root, "ledger", "SELECT outcome, label FROM decisions") == [("disputed", None)]
    recorded(desk, filled(desk, "settled.xlsx", "confirmed"), by="r3")
    assert standing(desk) == ("confirmed", ["r3"])
    assert [each.text for each in events(desk.home)] == ["surely confirmed", "surely cleared", ""]


def test_changing_a_colleagues_outcome_leaves_the_note_theirs(desk):
    desk.decide(
        fill(desk.workbook, desk.root / "a.xlsx", {TOP: {"outcome": "cleared", "note": "mine", "reviewer": "a"}})
    )
    recorded(desk, filled(desk, "b.xlsx", "confirmed"), by="b")
    assert [(each.author, each.value, each.text) for each in events(desk.home)] == [
        ("a", "cleared", "mine"),
        ("b", "confirmed", ""),
    ]


def test_an_older_workbook_never_undoes_a_newer_decision(desk):
    earlier = filled(desk, "earlier.xlsx", "cleared")
    desk.decide(fill(desk.workbook, desk.root / "begun.xlsx", {TOP: {"note": "begun"}}))
    recorded(desk, filled(desk, "later.xlsx", "confirmed"))
    assert recorded(desk, earlier).disputed
    assert standing(desk) == ("disputed", ["r1", "r1"])


def test_a_decision_can_be_withdrawn(desk):
    desk.decide(filled(desk, "given.xlsx", "confirmed"))
    desk.decide(filled(desk, "taken back.xlsx", "withdrawn"))
    assert not recorded(desk, desk.root / "taken back.xlsx").recorded
    assert recorded(desk, desk.root / "given.xlsx", by=None).passed_over
    desk.run()
    assert desk.queued() == PEOPLE[:4]
    assert query(desk.home.root, "ledger", "FROM decisions") == []


def test_notes_assignments_dates_losses_and_added_columns_are_kept(desk):
    book = openpyxl.load_workbook(desk.workbook)
    book["Queue"]["Z1"], book["Queue"]["Z2"] = "Signed off", "the boss"
    book.save(desk.root / "mine.xlsx")
    cells = {"note": "half done", "assignee": "r2", "due": "2031-03-04", "loss_found": "$1,200.50"}
    mine = fill(desk.root / "mine.xlsx", desk.root / "mine.xlsx", {TOP: cells})
    for path in (mine, mine, desk.workbook):
        assert desk.decide(path) == 0
    assert [(each.kind, each.value or each.text) for each in events(desk.home)] == [
        ("comment", "Signed off: the boss"),
        ("comment", "half done"),
        ("assignee", "r2"),
        ("due", "2031-03-04"),
        ("loss_found", "1200.50"),
    ]
    assert [desk.row(TOP)[name] for name in ("status", "note", "loss_found")] == ["open", "half done", 1200.5]


def test_a_named_reviewer_can_correct_their_own_workbook(desk):
    mine = filled(desk, "mine.xlsx", "confirmed")
    recorded(desk, mine)
    recorded(desk, filled(desk, "mine.xlsx", "cleared", source=mine))
    assert standing(desk) == ("cleared", ["r1"])


def test_colleagues_who_agree_are_both_kept(desk):
    for name in ("r1", "r2"):
        recorded(desk, filled(desk, "copy.xlsx", "cleared"), by=name)
    assert standing(desk) == ("cleared", ["r1", "r2"])


def test_a_copied_row_decides_its_new_case_and_a_formula_is_its_text(desk):
    book = openpyxl.load_workbook(desk.workbook)
    row = read_sheet(desk.workbook)[0] | {"entity_id": "p5", "outcome": "cleared", "note": "=1<2"}
    book["Queue"].append(list(row.values()))
    book.save(desk.root / "mine.xlsx")
    desk.decide(desk.root / "mine.xlsx")
    (decision,) = events(desk.home)
    assert (decision.case.entity_id, decision.text) == ("p5", "=1<2")
    assert decision.case.lane != "queue"
    assert "p5" not in desk.queued()


def test_a_repeated_csv_undoes_nothing_and_only_its_author_or_a_settlement_replaces_it(desk):
    def csv(outcome):
        return write_csv(desk.root / "a.csv", HEADER, [(*TOP, outcome, "")])

    for outcome in ("cleared", "confirmed", "cleared"):
        done = recorded(desk, csv(outcome))
    assert done.passed_over and standing(desk) == ("confirmed", ["r1"])
    recorded(desk, csv("cleared"), by="r2")
    assert standing(desk) == ("disputed", ["r1", "r2"])
    for _ in range(2):
        recorded(desk, csv("cleared"), by="r2", settles=True)
    assert standing(desk) == ("cleared", ["r2"]) and len(events(desk.home)) == 4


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


def test_a_kill_during_an_import_records_none_of_it(desk):
    desk.decide_rows((*TOP, "confirmed", ""))
    path = write_csv(desk.root / "more.csv", HEADER, [("p5", 2024, "cleared", ""), ("p6", 2024, "cleared", "")])
    script = (
        "import os, sys; from fraud_assets.cli import main; from fraud_assets.cases.db import saving; "
        "append = saving.append; "
        "saving.append = lambda row, *rest: os.kill(os.getpid(), 9) if row.entity_id == 'p6' else append(row, *rest); "
        "main(sys.argv[1:])"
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
        list(pool.map(lambda path: recorded(desk, path), files * 2))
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
    assert "confirmed 1 of 2 in the queue and 0 of 1 in the random sample" in (desk.report / "index.html").read_text()


def test_the_verdict_rests_on_reviews_once_they_are_clear(desk):
    drawn = [(person, year) for year in (2023, 2024) for person in desk.queued(year, "Random sample")]
    queued = [(person, year) for year in (2023, 2024) for person in desk.queued(year)]
    desk.decide_rows(*((*case, "confirmed", "") for case in queued))
    assert "leads, not findings" in (desk.report / "index.html").read_text()
    desk.decide_rows(*((*case, "cleared", "") for case in drawn))
    assert "Reviews bear this ranking out: 100%" in (desk.report / "index.html").read_text()
