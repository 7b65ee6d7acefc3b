"""One case: its page, and what can be downloaded from it."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any, TypeVar

from django.conf import settings
from django.core import signing
from django.http import Http404, HttpResponse

from fraud_assets.cases.case import OTHER, Case, load_cases
from fraud_assets.cases.db.history import events_of, rows_of
from fraud_assets.cases.db.models import Attachment, Event
from fraud_assets.cases.events import ATTACHMENT, Key
from fraud_assets.cases.results import Results
from fraud_assets.cases.shown import Shown
from fraud_assets.report.case.changes import as_judged, changes_since
from fraud_assets.report.case.files import CaseFile, case_files
from fraud_assets.report.papers import case_report, request_letter
from fraud_assets.report.words import file_name
from fraud_assets.web.access import Visit, colleagues
from fraud_assets.web.pages import Pages, domain_page, download, whole_number

Value = TypeVar("Value")

_MOST_KEPT = 200
_SAID = {"saved": "Saved.", "meanwhile": "Saved. A colleague also saved meanwhile; their work is in the history."}
_keeping = threading.Lock()


def _recent(_: Results) -> "OrderedDict[object, Any]":
    return OrderedDict()


def _kept(visit: Visit, key: object, work: Callable[[], Value]) -> Value:
    """What the results say of a case is asked for again with every save, and never changes."""
    recent = visit.results.once(_recent)
    if (value := recent.get(key)) is None:
        value = work()
        with _keeping:
            recent[key] = value
            if len(recent) > _MOST_KEPT:
                recent.popitem(last=False)
    return value


def load_case(visit: Visit) -> Case:
    """Any case that the results or the database know of, listed or not."""
    key: Key = visit.request.GET.get("id", ""), whole_number(visit.request.GET.get("period")) or None
    rows = rows_of(visit.domain, [key])
    lane, history = rows[key].lane if rows else OTHER, events_of(rows.values()).get(key, [])
    judged = frozenset(event.evidence for event in history if event.snapshot)
    case = _kept(visit, (key, judged), lambda: load_cases(visit.results, {key: lane}, {key: history})[key])
    if not (rows or case.model_version or case.evidence.fingerprint):
        raise Http404
    return replace(case, lane=lane, history=history)


def _file(visit: Visit, case: Case) -> CaseFile:
    return _kept(visit, (case.key, case.is_blind), lambda: next(case_files(visit.results, [case])))


def salt(visit: Visit, case: Case) -> str:
    return repr((visit.domain, case.key))


def show(visit: Visit) -> HttpResponse:
    case = load_case(visit)
    file, asked = _file(visit, case), visit.request.GET
    others = [
        (row["entity_id"], row.get("period")) for row in (*file.years, *(file.flow.transfers if file.flow else ()))
    ]
    return domain_page(
        visit,
        "workbench_case.html",
        case=case,
        file=file,
        links=Pages.of(visit, others),
        changes=changes_since(visit.results, case, file.rows.rows),
        shown=signing.dumps(asdict(Shown.of(case)), salt=salt(visit, case), compress=True),
        own={"id": case.entity_id, "period": case.period},
        came_from=asked.get("list"),
        colleagues=colleagues(visit.domain),
        largest_upload=settings.LARGEST_UPLOAD,
        said=_SAID.get(asked.get("said", "")),
    )


def all_rows(visit: Visit) -> HttpResponse:
    return domain_page(visit, "rows.html", file=_file(visit, load_case(visit)))


def _event(visit: Visit, case: Case) -> Event:
    number = whole_number(visit.request.GET.get("number")) or 0
    if not 0 < number <= len(case.history):
        raise Http404
    return case.history[number - 1]


def judged(visit: Visit) -> HttpResponse:
    event = _event(visit, case := load_case(visit))
    if not event.snapshot:
        raise Http404
    return domain_page(
        visit, "judged.html", case=case, event=event, judged=as_judged(visit.results, case, event.snapshot)
    )


def attachment(visit: Visit) -> HttpResponse:
    event = _event(visit, load_case(visit))
    if event.kind != ATTACHMENT:
        raise Http404
    return download(event.text, bytes(Attachment.objects.get(pk=event.value).content))


def letter(visit: Visit) -> HttpResponse:
    return _paper(visit, "request", request_letter)


def report(visit: Visit) -> HttpResponse:
    return _paper(visit, "report", case_report)


def _paper(visit: Visit, name: str, write: Callable[[Results, Case, CaseFile, str], bytes]) -> HttpResponse:
    case = load_case(visit)
    content = write(visit.results, case, _file(visit, case), visit.username)
    return download(f"{name}-{file_name(*case.key, '.docx')}", content)
