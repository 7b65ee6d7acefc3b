"""The pages of what several cases share."""

from django.http import Http404, HttpResponse

from fraud_assets.cases.queue import work_out_budget
from fraud_assets.report.case.parties import Party, leading_parties, party_files
from fraud_assets.web.access import Visit
from fraud_assets.web.pages import Pages, domain_page, whole_number

_LEADING = 25


def show(visit: Visit) -> HttpResponse:
    asked = visit.request.GET
    party = Party(asked.get("kind", ""), asked.get("id", ""), whole_number(asked.get("period")))
    if not (files := party_files(visit.results, [party])):
        raise Http404
    links = Pages.of(visit, [(row["entity_id"], row["period"]) for row in files[0].cases])
    return domain_page(visit, "workbench_party.html", file=files[0], links=links)


def leading(visit: Visit) -> HttpResponse:
    is_ranked = visit.results.once(work_out_budget).is_ranked
    return domain_page(visit, "leads.html", leading=leading_parties(visit.results, _LEADING) if is_ranked else {})
