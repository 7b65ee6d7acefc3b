"""`queue.xlsx`: a sheet a lane, with room for outcomes and notes."""

import math
import shlex
from datetime import date
from pathlib import Path

import xlsxwriter
from xlsxwriter.worksheet import Worksheet

from fraud_assets.cases.case import LABELLED, QUEUE, RANDOM, UNFAMILIAR, Case
from fraud_assets.cases.entries import OUTCOMES
from fraud_assets.cases.events import ASSIGNEE, DUE, LOSS_FOUND, LOSS_RECOVERED, OUTCOME
from fraud_assets.cases.queue import Queue
from fraud_assets.cases.results import Results, Row
from fraud_assets.cases.shown import Stamp
from fraud_assets.report.folder import CASES
from fraud_assets.report.verdict import Verdict
from fraud_assets.report.words import LANES, file_name, money_name, on_record, signed, why

# Up to the reviewer's, the columns fit a laptop's screen and a printed page.
_WIDTHS = {
    "entity_id": 12,
    "period": 9,
    "rank": 7,
    "reasons": 64,
    "dollars": 20,
    "outcome": 17,
    "note": 30,
    "reviewer": 11,
    "case_file": 11,
    "status": 17,
    "on_record": 36,
    ASSIGNEE: 12,
    DUE: 12,
    LOSS_FOUND: 14,
    LOSS_RECOVERED: 17,
    "stamp": 10,
}
_TO_FILL = ("outcome", "note", "reviewer", ASSIGNEE)
_LONGEST_CELL = 32_000
_WIDEST_ID, _GUIDE_WIDTH = 28, 100
_LINE_POINTS, _TALLEST_ROW = 15, 409  # the most that Excel allows


def write_workbook(shared: Results, queue: Queue, verdict: Verdict, path: Path) -> None:
    """In any thread."""
    # Text stays text, whatever it starts with. In memory, so that no part passes through a shared temporary folder.
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with shared.in_this_thread() as results, path.open("wb") as file, xlsxwriter.Workbook(file, options) as book:
        for lane in (QUEUE, UNFAMILIAR, RANDOM, LABELLED):
            if (cases := queue.lane(lane)) or lane == QUEUE:
                _write_lane(book, _add_sheet(book, LANES[lane]), [_row(case) for case in cases], results)
        guide, wrapped = _add_sheet(book, "Read me"), book.add_format({"text_wrap": True, "valign": "top"})
        guide.set_column(0, 0, _GUIDE_WIDTH)
        for number, line in enumerate([verdict.sentence, *verdict.details, "", *_instructions(results.domain)]):
            guide.write_string(number, 0, line, wrapped)
            guide.set_row(number, _height(line, _GUIDE_WIDTH))
        if not queue.is_ranked:
            guide.activate()


def _instructions(domain: str) -> list[str]:
    return [
        "A place on these sheets is a reason to look, never a finding.",
        "Fill in the yellow columns. Leave the outcome empty for a case that you have not judged.",
        "The outcome is confirmed where you found wrongdoing, cleared where you found none, "
        "and needs_documents while you wait for them. Choose withdrawn to take an outcome back.",
        "Judge the random sample as carefully as the queue: it shows how much the ranking misses.",
        "You may sort, filter and delete rows. Keep the hidden column, which tells what this copy showed.",
        "The links to case files work while this workbook is in the report's folder.",
        "Save it as a workbook, since a CSV holds one sheet only.",
        f"Then record it with: fraud-assets decide {shlex.quote(domain)} FILE",
    ]


def _add_sheet(book: xlsxwriter.Workbook, name: str) -> Worksheet:
    sheet = book.add_worksheet(name)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.set_margins(left=0.4, right=0.4, top=0.4, bottom=0.7)
    sheet.set_footer("&L&A: a reason to look, never a finding&R&P / &N")
    return sheet


def _write_lane(book: xlsxwriter.Workbook, sheet: Worksheet, rows: list[Row], results: Results) -> None:
    formats = {column: book.add_format(style) for column, style in _styles(results).items()}
    widths = dict(_WIDTHS)
    widths["entity_id"] = min(max([widths["entity_id"], *(len(row["entity_id"]) + 3 for row in rows)]), _WIDEST_ID)
    headings = {"dollars": f"{money_name(results.casework)}_{results.dollars_are}"}
    heading = book.add_format({"bold": True, "font_color": "white", "bg_color": "#1D2B3A"})
    sheet.write_row(0, 0, [headings.get(column, column) for column in widths], heading)
    for position, (column, width) in enumerate(widths.items()):
        is_idle = column in ("period", "rank", "dollars") and all(row[column] is None for row in rows)
        sheet.set_column(position, position, width, options={"hidden": is_idle or column == "stamp"})
    for number, row in enumerate(rows, start=1):
        for position, column in enumerate(widths):
            if column == "case_file":
                sheet.write_url(number, position, f"external:{row[column]}", formats[column], "open")
            elif isinstance(value := row[column], str) and value:
                sheet.write_string(number, position, value, formats[column])
            else:
                sheet.write(number, position, value, formats[column])
        wrapped = ("entity_id", "reasons", "note", "on_record")
        sheet.set_row(number, max(_height(row[column] or "", widths[column]) for column in wrapped))
    last, outcome = max(len(rows), 1), list(widths).index("outcome")
    choice = {"validate": "list", "source": list(OUTCOMES), "error_message": f"Choose one of {', '.join(OUTCOMES)}."}
    sheet.data_validation(1, outcome, last, outcome, choice)
    # The filter spans the stamps, so that sorting keeps each with its row.
    sheet.autofilter(0, 0, last, len(widths) - 1)
    sheet.freeze_panes(1, 1)
    sheet.print_area(0, 0, last, list(widths).index("reviewer"))
    sheet.repeat_rows(0)


def _styles(results: Results) -> dict[str, Row]:
    base = {"valign": "top", "bottom": 1, "bottom_color": "#D9DDE3"}
    text, centred = base | {"text_wrap": True, "num_format": "@"}, base | {"align": "center"}
    to_fill = {"bg_color": "#FFF8DC"}
    return {
        **dict.fromkeys(_WIDTHS, text),
        **dict.fromkeys(_TO_FILL, text | to_fill),
        **dict.fromkeys(("period", "rank"), centred),
        "dollars": base | {"num_format": "$" * results.casework.in_dollars + "#,##0", "align": "right", "indent": 1},
        "case_file": base | {"font_color": "#1F5FA8", "underline": 1},
        DUE: base | to_fill | {"num_format": "yyyy-mm-dd"},
        **dict.fromkeys((LOSS_FOUND, LOSS_RECOVERED), base | to_fill | {"num_format": "#,##0.00"}),
    }


def _height(text: str, width: int) -> int:
    """In points. Not every spreadsheet program fits a row to its text."""
    lines = sum(math.ceil(len(line) / width) or 1 for line in text.split("\n"))
    return min(_LINE_POINTS * lines + 4, _TALLEST_ROW)


def _row(case: Case) -> Row:
    standing, reasons = case.standing, why(case)
    fields, note = standing.fields, standing.note
    # A reopened case starts blank: its old outcome must not close it again unseen.
    if note and note.kind == OUTCOME and case.evidence.differs_from(note.evidence):
        note = None
    on_file = dict.fromkeys(filter(None, [*standing.opinions, *standing.requests, standing.note, case.sign_off]))
    earlier = [signed(event) + f": {event.text}" * (bool(event.text) and event is not note) for event in on_file]
    return {
        "entity_id": case.entity_id,
        "period": case.period,
        "rank": None if case.is_blind else case.rank,
        "reasons": "\n".join("• " * (len(reasons) > 1) + reason for reason in reasons),
        "dollars": None if case.is_blind else case.dollars,
        "outcome": standing.outcome if standing.outcome in OUTCOMES and not case.has_changed else None,
        "note": note.text if note else None,
        "reviewer": None,
        "case_file": f"{CASES}/{file_name(*case.key)}",
        "status": case.status,
        "on_record": "\n".join(filter(None, [*earlier, on_record(case.label)]))[:_LONGEST_CELL],
        ASSIGNEE: fields[ASSIGNEE] or None,
        DUE: date.fromisoformat(fields[DUE]) if fields[DUE] else None,
        **{name: float(fields[name]) if fields[name] else None for name in (LOSS_FOUND, LOSS_RECOVERED)},
        "stamp": str(Stamp.of(case)),
    }
