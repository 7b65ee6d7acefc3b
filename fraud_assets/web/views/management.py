"""How the office is doing in a domain, and which model scores its work."""

from datetime import date, timedelta
from itertools import pairwise
from typing import Any

from django.db.models import Count, Min, Q, Sum
from django.http import HttpResponse, HttpResponseRedirect
from django.utils import timezone

from fraud_assets.cases.db.models import Case
from fraud_assets.cases.db.totals import rates
from fraud_assets.cases.events import LABELS
from fraud_assets.models import registry
from fraud_assets.report.checks import checks_context
from fraud_assets.report.verdict import reach_verdict
from fraud_assets.web.access import Visit
from fraud_assets.web.lists import in_view
from fraud_assets.web.pages import domain_page

_AGES = {"Under a week": 0, "1 to 4 weeks": 7, "1 to 3 months": 30, "Over 3 months": 91}
_RECENT = timedelta(30)


def show(visit: Visit) -> HttpResponse:
    cases, hit_rates = Case.objects.filter(domain=visit.domain), rates(visit.domain)
    return domain_page(
        visit,
        "management.html",
        **visit.results.once(checks_context),
        counts={view: cases.filter(in_view(view, "")).count() for view in ("open", "overdue", "disputed", "unsigned")},
        workload=_workload(cases),
        ages=_ages(cases),
        turnaround=_turnaround(cases),
        loss=cases.filter(status__in=list(LABELS)).aggregate(found=Sum("loss_found"), recovered=Sum("loss_recovered")),
        rates=hit_rates,
        verdict=reach_verdict(visit.results, hit_rates),
        versions=registry.versions(visit.results.home, visit.domain)[::-1],
        said="Approved. It scores new work from the next run." * ("said" in visit.request.GET),
    )


def _workload(cases: Any) -> list[dict[str, Any]]:
    waiting = cases.filter(is_open=True).values("assignee").annotate(open=Count("*"), oldest=Min("opened_at"))
    overdue = dict(cases.filter(in_view("overdue", "")).values_list("assignee").annotate(Count("pk")))
    recent = cases.filter(status__in=list(LABELS), decided_at__gte=timezone.now() - _RECENT)
    decided = dict(recent.values_list("decision__author").annotate(Count("pk")))
    people: dict[str, Any] = {name: {"assignee": name, "open": 0, "oldest": None} for name in (*overdue, *decided)}
    people |= {row["assignee"]: row for row in waiting}
    return [
        row
        | {"overdue": overdue.get(name, 0), "decided": decided.get(name, 0)}
        | {"days": row["oldest"] and (date.today() - row["oldest"].astimezone().date()).days}
        for name, row in sorted(people.items(), key=lambda item: (not item[0], -item[1]["open"], item[0]))
    ]


def _ages(cases: Any) -> dict[str, int]:
    now, waiting = timezone.now(), cases.filter(is_open=True)
    older = waiting.aggregate(
        **{
            f"over_{days}": Count("opened_at", filter=Q(opened_at__lte=now - timedelta(days)))
            for days in _AGES.values()
        }
    )
    return dict(zip(_AGES, (more - fewer for more, fewer in pairwise([*older.values(), 0])), strict=True))


def _turnaround(cases: Any) -> dict[str, int]:
    """The days within which half, and nine in ten, of the cases were decided."""
    timed = cases.filter(status__in=list(LABELS), days_taken__isnull=False)
    counts = list(timed.values_list("days_taken").annotate(Count("pk")).order_by("days_taken"))
    total, passed, found = sum(count for _, count in counts), 0, dict[str, int]()
    for days, count in counts:
        passed += count
        found = {name: days for name, share in (("half", 0.5), ("most", 0.9)) if passed >= share * total} | found
    return found


def approve(visit: Visit) -> HttpResponse:
    version = visit.request.POST.get("version", "")
    registry.approve(visit.results.home, visit.domain, version, visit.username)
    visit.audit("approved a model", version)
    return HttpResponseRedirect(visit.url("management", said=1))
