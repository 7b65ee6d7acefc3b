"""`queue.xlsx`: a sheet a lane, with room for outcomes and notes."""

import math
import shlex
from pathlib import Path

import xlsxwriter

from fraud_assets.decisions.entries import Stamp
from fraud_assets.decisions.log import OUTCOMES
from fraud_assets.decisions.queue import LABELLED, OTHER, QUEUE, RANDOM, Case, Queue
from fraud_assets.decisions.results import Results
from fraud_assets.report.folder import CASES
from fraud_assets.report.verdict import Verdict
from fraud_assets.report.words import LANES, file_name, on_record, signed, why

_WIDTHS = {
    "entity_id": 18,
    "period": 9,
    "rank": 8,
    "reasons": 78,
    "dollars": 20,
    "outcome": 18,
    "note": 40,
    "reviewer": 14,
    "case_file": 11,
    "status": 17,
    "on_record": 36,
    "stamp": 10,
}
_TO_FILL = ("outcome", "note", "reviewer")
_LINE_POINTS, _MOST_LINES = 15, 12


def write_workbook(results: Results, queue: Queue, verdict: Verdict, edition: int, path: Path) -> None:
    # Text stays text, whatever it starts with. In memory, so that no part passes through a shared temporary folder.
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with path.open("wb") as file, xlsxwriter.Workbook(file, options) as book:
        for lane in (QUEUE, RANDOM, LABELLED):
            cases = [case for case in queue.cases if (QUEUE if case.lane == OTHER else case.lane) == lane]
            if cases or lane == QUEUE:
                _write_lane(book, LANES[lane], cases, edition, results.dollars_are)
        guide = book.add_worksheet("Read me")
        guide.set_column(0, 0, 110, book.add_format({"text_wrap": True, "valign": "top"}))
        guide.write_column(0, 0, [verdict.sentence, *verdict.details, "", *_instructions(results.about["domain"])])
        if not queue.is_ranked:
            guide.activate()


def _instructions(domain: str) -> list[str]:
    return [
        "A place on these sheets is a reason to look, never a finding.",
        "Fill in the yellow columns. Leave the outcome empty for a case that you have not judged.",
        "Judge the random sample as carefully as the queue: it shows how much the ranking misses.",
        "You may sort, filter and delete rows. Keep the hidden column, which stops this copy undoing later decisions.",
        f"Save the workbook, then record it with: fraud-assets decide {shlex.quote(domain)} FILE",
    ]


def _write_lane(book: xlsxwriter.Workbook, name: str, cases: list[Case], edition: int, dollars_are: str) -> None:
    base = {"valign": "top", "bottom": 1, "bottom_color": "#D9DDE3"}
    text = base | {"text_wrap": True, "num_format": "@"}
    styles = dict.fromkeys(_WIDTHS, text) | dict.fromkeys(_TO_FILL, text | {"bg_color": "#FFF8DC"})
    styles |= {"period": base | {"align": "center"}, "rank": base | {"align": "center"}}
    styles |= {"dollars": base | {"num_format": "$#,##0", "align": "right", "indent": 1}}
    styles |= {"case_file": base | {"font_color": "#1F5FA8", "underline": 1}}
    formats = {column: book.add_format(style) for column, style in styles.items()}
    sheet, rows = book.add_worksheet(name), [_row(case, edition) for case in cases]
    heading = book.add_format({"bold": True, "font_color": "white", "bg_color": "#1D2B3A"})
    sheet.write_row(0, 0, [f"dollars_{dollars_are}" if column == "dollars" else column for column in _WIDTHS], heading)
    for position, (column, width) in enumerate(_WIDTHS.items()):
        is_idle = column in ("period", "dollars") and all(row[column] is None for row in rows)
        sheet.set_column(position, position, width, options={"hidden": is_idle or column == "stamp"})
    for number, row in enumerate(rows, start=1):
        for position, column in enumerate(_WIDTHS):
            if column == "case_file":
                sheet.write_url(number, position, f"external:{row[column]}", formats[column], "open")
            elif isinstance(value := row[column], str) and value:
                sheet.write_string(number, position, value, formats[column])
            else:
                sheet.write(number, position, value, formats[column])
        sheet.set_row(number, _LINE_POINTS * min(max(_lines(row, column) for column in _WIDTHS), _MOST_LINES) + 4)
    last, outcome = max(len(rows), 1), list(_WIDTHS).index("outcome")
    sheet.data_validation(1, outcome, last, outcome, {"validate": "list", "source": list(OUTCOMES)})
    # The filter spans the stamps, so that sorting keeps each with its row.
    sheet.autofilter(0, 0, last, len(_WIDTHS) - 1)
    sheet.freeze_panes(1, 1)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.repeat_rows(0)


def _lines(row: dict[str, object], column: str) -> int:
    shown = "" if column in ("stamp", "case_file", "dollars") else str(row[column] or "")
    return sum(math.ceil(len(line) / _WIDTHS[column]) or 1 for line in shown.split("\n"))


def _row(case: Case, edition: int) -> dict[str, object]:
    last = case.history[-1] if case.history else None
    earlier = [f"{signed(last)}{f': {last.note}' * (case.is_open and bool(last.note))}"] if last else []
    evidence = case.evidence.fingerprint if case.is_open or not last else last.evidence
    return {
        "entity_id": case.entity_id,
        "period": case.period,
        "rank": None if case.lane == RANDOM else case.rank,
        "reasons": "\n".join(why(case)),
        "dollars": None if case.lane == RANDOM else case.dollars,
        # A reopened case starts blank: its old outcome must not close it again unseen.
        "outcome": last.outcome if last and not case.is_open else None,
        "note": last.note if last and not case.is_open else None,
        "reviewer": None,
        "case_file": f"{CASES}/{file_name(case)}",
        "status": case.status,
        "on_record": "\n".join(filter(None, [*earlier, on_record(case.label)])),
        "stamp": str(Stamp(edition, case.lane, evidence, Stamp.tag(case.key))),
    }
