"""A list of cases, as its address describes it: a view, filters and an order."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from django.db.models import F, Q, QuerySet

from fraud_assets.cases.db.history import MOVED
from fraud_assets.cases.db.models import NO_PERIOD, Case
from fraud_assets.cases.events import DISPUTED, LABELS, NEEDS_DOCUMENTS, Key
from fraud_assets.web.access import Visit
from fraud_assets.web.pages import whole_number
from fraud_assets.web.search import find_cases

VIEWS = {
    "open": "All open",
    "mine": "My cases",
    "unassigned": "Unassigned",
    "overdue": "Overdue",
    "disputed": "Disputed",
    "waiting": "Awaiting documents",
    "unsigned": "To sign off",
    "decided": "Decided",
    "all": "Everything",
}
PARAMETERS = ("view", "q", "status", "lane", "year", "assignee", "sort")
_SORTS = {
    "rank": "rank",
    "id": "entity_id",
    "amount": "dollars",
    "due": "due",
    "age": "opened_at",
    "decided": "decided_at",
}
_IN_ORDER = ("-period", "position", "rank")


def in_view(view: str, username: str) -> Q:
    is_open, is_decided = Q(is_open=True), Q(status__in=list(LABELS))
    return {
        "open": is_open,
        "mine": is_open & Q(assignee=username),
        "unassigned": is_open & Q(assignee=""),
        "available": is_open & Q(assignee__in=("", username)),  # what "next case" goes through, outside any list
        "overdue": Q(due__isnull=False, due__lt=date.today()),
        "disputed": Q(status=DISPUTED),
        "waiting": Q(status=NEEDS_DOCUMENTS),
        "unsigned": is_decided & Q(signed_off_by=""),
        "decided": is_decided,
    }.get(view, ~Q(status=MOVED))


@dataclass(frozen=True)
class CaseList:
    visit: Visit
    asked: dict[str, str]

    @classmethod
    def of(cls, visit: Visit, parameters: Mapping[str, str]) -> "CaseList":
        asked = {name: value for name in PARAMETERS if (value := parameters.get(name, "").replace("\0", "").strip())}
        if asked.get("view") not in (*VIEWS, "available"):
            asked["view"] = "all" if asked.keys() & {"q", "status"} else "open"
        return cls(visit, asked)

    @cached_property
    def found(self) -> list[Key]:
        return find_cases(self.visit.results, self.asked["q"]) if "q" in self.asked else []

    @cached_property
    def stored(self) -> dict[Key, int]:
        """Of the cases that the search found, or that have left the extracts under that very id."""
        ids = {self.asked["q"], *(entity_id for entity_id, _ in self.found)}
        rows = Case.objects.filter(domain=self.visit.domain, entity_id__in=ids).values_list("entity_id", "period", "pk")
        keys = {(entity_id, None if period == NO_PERIOD else period): pk for entity_id, period, pk in rows}
        return {key: pk for key, pk in keys.items() if key in self.found or key[0] == self.asked["q"]}

    @property
    def condition(self) -> Q:
        condition = in_view(self.asked["view"], self.visit.username)
        condition &= Q(**{name: self.asked[name] for name in ("status", "lane", "assignee") if name in self.asked})
        if "year" in self.asked:
            condition &= Q(period=whole_number(self.asked["year"]))
        return condition & (Q(pk__in=self.stored.values()) if "q" in self.asked else Q(domain=self.visit.domain))

    def cases(self) -> QuerySet:
        return Case.objects.filter(self.condition)

    def in_order(self, cases: QuerySet) -> QuerySet:
        sort = self.asked.get("sort", "")
        if not (name := _SORTS.get(sort.removeprefix("-"))):
            return cases.order_by(*_IN_ORDER)
        column = F(name).desc(nulls_last=True) if sort.startswith("-") else F(name).asc(nulls_last=True)
        return cases.order_by(column, *_IN_ORDER)
