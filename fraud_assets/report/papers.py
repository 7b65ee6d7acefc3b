"""A request letter, and a report for the judge or the file, as Word documents that the office can edit."""

import io
import re
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from xml.sax.saxutils import escape

import docx
from docx.document import Document
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Pt, RGBColor

from fraud_assets.cases import events
from fraud_assets.cases.case import Case
from fraud_assets.cases.results import Results, Row
from fraud_assets.report.case.changes import as_judged
from fraud_assets.report.case.files import CaseFile
from fraud_assets.report.case.reasons import NOT_SHOWN, Reason
from fraud_assets.report.case.source_rows import RowTable, row_table
from fraud_assets.report.words import LANES, case_title, cell, plural, signed, spaced

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_MOST_COLUMNS, _PAGE_TWIPS = 8, 10_080  # the width between the margins


def request_letter(results: Results, case: Case, file: CaseFile, author: str) -> bytes:
    """It names no rank, reason or outcome: it asks, and accuses nobody."""
    paper, requests = _Paper(case_title(case, results.casework), author), case.standing.requests
    paper.say(f"[Office and address]\n\n{date.today():%d %B %Y}\n\n[Recipient and address]")
    paper.heading(f"Request for documents: {paper.title}")
    paper.say("Dear [name],")
    days = [date.fromisoformat(request.value) for request in requests if request.value]
    paper.say(
        "We are reviewing the records named above. A review is not a finding that anything is wrong. "
        f"Please send us the following by {f'{min(days):%d %B %Y}' if days else '[date]'}:"
    )
    asked = [line for request in requests for line in request.text.splitlines() if line.strip()]
    paper.bullets(asked or results.casework.documents or ["[documents]"])
    cited = [reason for reason in file.reasons if reason.rows]
    internal = (*NOT_SHOWN, *results.casework.derived, "source", "line", "label")
    lists_all = not case.is_blind and len(cited) < len(file.reasons) and file.rows.rows
    if cited or lists_all:
        paper.say("The request concerns the entries in the enclosure. Please tell us if any of them is mistaken.")
    paper.say(f"Yours sincerely,\n\n\n{author}")
    if cited or lists_all:
        paper.document.add_page_break()
        paper.heading("Enclosure")
    for number, reason in enumerate(cited, start=1):
        paper.heading(f"List {number}", 2)
        paper.cited(reason, internal)
    if lists_all:
        paper.heading("Entries on record", 2)
        paper.table(row_table(file.rows.rows, internal))
    return paper.saved()


def case_report(results: Results, case: Case, file: CaseFile, author: str) -> bytes:
    """Its reasons and rows are those that were judged, where a later run has changed them."""
    paper, standing = _Paper(case_title(case, results.casework), author), case.standing
    reasons, rows, model = file.reasons, list(file.rows.rows), case.model_version
    snapshot = standing.decision.snapshot if standing.opinions and standing.decision else None
    paper.heading(f"Review report: {paper.title}")
    paper.say(f"{signed(case.sign_off)}." if case.sign_off else "Draft: no supervisor has signed this off.", bold=True)
    if snapshot and (case.has_changed or not rows or snapshot.reasons != list(case.reasons)):
        judged = as_judged(results, case, snapshot)
        if judged.rows:
            reasons, rows, model = judged.reasons or reasons, judged.rows, snapshot.model_version
            paper.say("A later run has changed this case. The reasons and rows below are those that were judged.")
    _findings(paper, case)
    paper.heading("Why it was reviewed", 2)
    paper.say("These are reasons to look. They are not findings.")
    for number, reason in enumerate(reasons, start=1):
        paper.heading(f"{number}. {reason.sentence}", 3)
        paper.cited(reason, NOT_SHOWN) if reason.rows else paper.say("See the source rows below.")
    if results.casework.innocent_explanations:
        paper.heading("Innocent explanations to rule out", 2)
        paper.bullets(results.casework.innocent_explanations)
    paper.heading("History", 2)
    paper.bullets(f"{signed(event)}. {event.text}" for event in case.history)
    if rows and not all(reason.rows for reason in reasons):
        paper.heading(f"Source {plural('row', len(rows))}", 2)
        paper.table(row_table(rows))
    paper.heading("Sources", 2)
    paper.say(
        f"Model version {model or 'none'}; fraud-assets {results.about['release']}. SHA-256 of the present inputs:"
    )
    paper.bullets(f"{row['source']}: {row['sha256']}" for row in file.inputs)
    return paper.saved()


def _findings(paper: "_Paper", case: Case) -> None:
    fields = case.standing.fields
    facts: Row = {"Status": spaced(case.status), "Came to review": LANES[case.lane]}
    facts |= {
        spaced(name): cell(Decimal(fields[name])) for name in (events.LOSS_FOUND, events.LOSS_RECOVERED) if fields[name]
    }
    facts |= {"Referred to": fields[events.REFERRAL]} if fields[events.REFERRAL] else {}
    paper.heading("Outcome", 2)
    paper.bullets(f"{name}: {value}" for name, value in facts.items())
    for opinion in case.standing.opinions:
        paper.say(f"{signed(opinion)}.", bold=True)
        paper.say(opinion.text)


class _Paper:
    def __init__(self, title: str, author: str) -> None:
        self.title, self.document = _clean(title), docx.Document()
        document: Document = self.document
        document.core_properties.title, document.core_properties.author = self.title[:255], author
        document.core_properties.comments = ""
        (section,) = document.sections
        section.left_margin = section.right_margin = Inches(0.75)
        section.footer.paragraphs[0].text = self.title
        document.styles["Normal"].font.name, document.styles["Normal"].font.size = "Calibri", Pt(11)
        for level in (1, 2, 3):
            document.styles[f"Heading {level}"].font.color.rgb = RGBColor(0x17, 0x21, 0x2E)

    def heading(self, text: str, level: int = 1) -> None:
        self.document.add_heading(_clean(text), level)

    def say(self, text: str, bold: bool = False) -> None:
        if text:
            self.document.add_paragraph().add_run(_clean(text)).bold = bold

    def bullets(self, items: Iterable[str]) -> None:
        for item in items:
            self.document.add_paragraph(_clean(item), "List Bullet")

    def cited(self, reason: Reason, without: Sequence[str]) -> None:
        self.table(row_table(reason.rows, without))
        for record, subtotal in reason.subtotals.items():
            self.say(f"Subtotal{f', {record}' * (len(reason.subtotals) > 1)}: {cell(subtotal)}", bold=True)

    def table(self, table: RowTable) -> None:
        self.say("; ".join(f"{spaced(name)}: {text}" for name, text in table.shared.items()))
        header, styles, rows = list(map(spaced, table.styles)), list(table.styles.values()), table.rows
        if len(rows) == 1 and len(header) > _MOST_COLUMNS:
            header, styles, rows = ["Field", "Value"], ["", ""], list(map(list, zip(header, rows[0], strict=True)))
        if not header:
            return
        needs = [
            min(max(len(row[n]) for row in [*rows, [name[:8] for name in header]]), 36) + 3 for n in range(len(header))
        ]
        grid = self.document.add_table(0, len(header), "Table Grid")
        grid.autofit = False
        for column, need in zip(grid.columns, needs, strict=True):
            column.width = Pt(_PAGE_TWIPS / 20 * need / sum(needs))
        # As XML, since python-docx takes a millisecond a cell, and a case may have thousands of rows.
        size = 18 if len(header) <= _MOST_COLUMNS else 13
        written = "".join(_row(cells, styles, size, not number) for number, cells in enumerate([header, *rows]))
        grid._tbl.extend(parse_xml(f"<w:tbl {nsdecls('w')}>{written}</w:tbl>"))

    def saved(self) -> bytes:
        self.document.save(buffer := io.BytesIO())
        return buffer.getvalue()


def _row(cells: Sequence[str], styles: Sequence[str], half_points: int, is_header: bool) -> str:
    font = f'<w:rPr>{"<w:b/>" * is_header}<w:sz w:val="{half_points}"/></w:rPr>'
    written = "".join(
        f'<w:tc><w:p><w:pPr><w:jc w:val="{"right" if style == "number" else "left"}"/></w:pPr>'
        f"<w:r>{font}<w:t>{escape(_clean(text))}</w:t></w:r></w:p></w:tc>"
        for text, style in zip(cells, styles, strict=True)
    )
    return f"<w:tr><w:trPr><w:cantSplit/>{'<w:tblHeader/>' * is_header}</w:trPr>{written}</w:tr>"


def _clean(text: str) -> str:
    return _NOT_IN_XML.sub("", text)
