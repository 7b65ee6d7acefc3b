"""The audit trail, newest first."""

from typing import Any

from django.http import HttpRequest, HttpResponse

from fraud_assets.cases.db.models import AuditEntry
from fraud_assets.web.access import Visit
from fraud_assets.web.pages import domain_page, page, whole_number
from fraud_assets.web.views.people import require_administrator

_PAGE = 100


def of_domain(visit: Visit) -> HttpResponse:
    return domain_page(visit, "trail.html", **_entries(visit.request, visit.domain))


def of_accounts(request: HttpRequest) -> HttpResponse:
    require_administrator(request, "viewed the audit trail")
    return page(request, "trail.html", **_entries(request, ""))


def _entries(request: HttpRequest, domain: str) -> dict[str, Any]:
    entries, who, what = (
        AuditEntry.objects.filter(domain=domain),
        request.GET.get("who", ""),
        request.GET.get("what", ""),
    )
    if before := whole_number(request.GET.get("before")):
        entries = entries.filter(pk__lt=before)
    if who:
        entries = entries.filter(username__iexact=who)
    if what:
        entries = entries.filter(subject__icontains=what)
    shown = list(entries.order_by("-pk")[: _PAGE + 1])
    return {"entries": shown[:_PAGE], "has_more": len(shown) > _PAGE, "who": who, "what": what}
