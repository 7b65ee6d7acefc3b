"""Lists of cases."""

import io
from urllib.parse import parse_qsl, urlencode

import xlsxwriter
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from fraud_assets.cases.case import RANDOM
from fraud_assets.cases.db.models import NO_PERIOD, Case
from fraud_assets.cases.queue import MOST_OPEN, work_out_budget
from fraud_assets.core.errors import UserError
from fraud_assets.report.words import DRAWN, LANES, file_name, money_name
from fraud_assets.web.access import Visit, colleagues, domains_of, url_in
from fraud_assets.web.lists import VIEWS, CaseList, in_view
from fraud_assets.web.pages import domain_page, download, page, whole_number
from fraud_assets.web.search import MOST_FOUND

_PAGE, _MOST_EXPORTED = 50, 20_000
_COUNTED = ("open", "mine", "unassigned", "overdue", "disputed", "waiting", "unsigned")
_SAID = {
    "assigned": "Assigned.",
    "some": "Cases that a colleague has were left with them.",
    "end": "That was the last case.",
}


def _counts(domain: str, username: str, views: tuple[str, ...]) -> dict[str, int]:
    return {view: Case.objects.filter(in_view(view, username), domain=domain).count() for view in views}


def overview(request: HttpRequest) -> HttpResponse:
    domains = domains_of(request)
    if len(domains) == 1:
        return HttpResponseRedirect(url_in(*domains))
    counts = {domain: _counts(domain, request.user.username, ("open", "mine", "overdue")) for domain in domains}
    return page(request, "overview.html", counts=counts)


def listing(visit: Visit) -> HttpResponse:
    listed, counts = CaseList.of(visit, visit.request.GET), _counts(visit.domain, visit.username, _COUNTED)
    is_whole_view = listed.asked.keys() <= {"view", "sort"} and listed.asked["view"] in counts
    total = counts[listed.asked["view"]] if is_whole_view else listed.cases().count()
    last_page = max(-(-total // _PAGE), 1)
    number = min(whole_number(visit.request.GET.get("page")) or 1, last_page)
    start = (number - 1) * _PAGE
    # The ids alone are sorted, which an index can often do.
    ids = list(listed.in_order(listed.cases()).values_list("pk", flat=True)[start : start + _PAGE])
    rows = Case.objects.in_bulk(ids)
    return domain_page(
        visit,
        "queue.html",
        asked=listed.asked,
        query=urlencode(listed.asked),
        views=VIEWS,
        counts=counts,
        rows=[rows[pk] for pk in ids if pk in rows],
        paging={"total": total, "start": start, "number": number, "last": last_page},
        unlisted=[key for key in listed.found if key not in listed.stored],
        is_cut_short=len(listed.found) == MOST_FOUND,
        colleagues=colleagues(visit.domain),
        periods=visit.results.periods[::-1],
        is_ranked=visit.results.once(work_out_budget).is_ranked,
        said=_SAID.get(visit.request.GET.get("said", "")),
    )


def next_case(visit: Visit) -> HttpResponse:
    """In the list that the reviewer came from, which the present case may have left by now."""
    asked = visit.request.GET
    listed = CaseList.of(visit, dict(parse_qsl(asked.get("list", ""))) or {"view": "available"})
    cases = Case.objects.filter(domain=visit.domain)
    period = whole_number(asked.get("period")) or NO_PERIOD
    present = cases.filter(entity_id=asked.get("id", ""), period=period).first()
    candidates = listed.cases()
    if present and "sort" in listed.asked:
        candidates = cases.filter(listed.condition | Q(pk=present.pk))
    elif present:
        candidates = candidates.filter(Q(period__lt=period) | Q(position__gte=present.position), period__lte=period)
    ids = list(
        listed.in_order(candidates).values_list("pk", flat=True)[: None if "sort" in listed.asked else MOST_OPEN]
    )
    later = ids[ids.index(present.pk) + 1 :] if present and present.pk in ids else ids
    if not (following := cases.filter(pk__in=later[:1]).first()):
        return HttpResponseRedirect(visit.url(**listed.asked if "list" in asked else {}, said="end"))
    return HttpResponseRedirect(
        visit.url("case", id=following.entity_id, period=following.key[1], list=asked.get("list"))
    )


def export(visit: Visit) -> HttpResponse:
    listed, results = CaseList.of(visit, visit.request.GET), visit.results
    if listed.cases().count() > _MOST_EXPORTED:
        raise UserError(f"An export holds at most {_MOST_EXPORTED:,} cases. Narrow the list first.")
    plain = ("status", "assignee", "due", "loss_found", "loss_recovered", "referral", "signed_off_by")
    money = f"{money_name(results.casework)}_{results.dollars_are}"
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with xlsxwriter.Workbook(buffer := io.BytesIO(), options | {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet("Cases")
        header = ["entity_id", "period", "lane", "rank", "reasons", money, *plain]
        sheet.write_row(0, 0, header, book.add_format({"bold": True}))
        sheet.set_column(0, len(header) - 1, 16)
        sheet.freeze_panes(1, 1)
        for number, row in enumerate(listed.in_order(listed.cases()).iterator(), start=1):
            reasons = DRAWN if row.lane == RANDOM else "\n".join(row.reasons)
            cells = [*row.key, LANES[row.lane], row.rank, reasons, row.dollars, *(getattr(row, name) for name in plain)]
            for column, cell in enumerate(cells):
                (sheet.write_string if isinstance(cell, str) else sheet.write)(number, column, cell)
    return download(file_name(visit.domain, None, ".xlsx"), buffer.getvalue())
