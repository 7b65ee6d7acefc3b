"""Who may see and do what in each domain, and the trail of what they did."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any
from urllib.parse import quote, unquote_plus, urlencode

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse

from fraud_assets.cases.db.models import AuditEntry, Person
from fraud_assets.cases.results import Results
from fraud_assets.core.errors import UserError

REVIEWER, SUPERVISOR, ADMINISTRATOR = ROLES = ("reviewer", "supervisor", "administrator")  # each may do more
ALL_DOMAINS = ""
_LONGEST_ACTION = 20


def role_in(request: HttpRequest, domain: str) -> str | None:
    if not hasattr(request, "grants"):
        request.grants = dict(request.user.grants.values_list("domain", "role"))
    granted = [request.grants[name] for name in (domain, ALL_DOMAINS) if name in request.grants]
    return max(granted, key=ROLES.index, default=None)


def domains_of(request: HttpRequest) -> dict[str, str]:
    """The description of each published domain that this person may open."""
    published = sorted(settings.PUBLICATIONS.current.items())
    return {domain: publication.description for domain, publication in published if role_in(request, domain)}


def colleagues(domain: str) -> list[str]:
    people = Person.objects.filter(is_active=True, grants__domain__in=(domain, ALL_DOMAINS))
    return sorted(set(people.values_list("username", flat=True)), key=str.casefold)


def administrators(domain: str) -> QuerySet:
    return Person.objects.filter(is_active=True, grants__domain=domain, grants__role=ADMINISTRATOR)


def audit(request: HttpRequest, action: str, subject: str = "", domain: str = "", username: str | None = None) -> None:
    AuditEntry.objects.create(
        username=request.user.username if username is None else username,
        address=request.META["REMOTE_ADDR"],
        domain=domain,
        action=action,
        subject=subject,
    )


@dataclass(frozen=True)
class Visit:
    """One request to a domain, by someone who has a role there."""

    request: HttpRequest
    role: str
    results: Results

    @property
    def domain(self) -> str:
        return self.results.domain

    @property
    def username(self) -> str:
        return str(self.request.user.username)

    def is_at_least(self, role: str) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def require(self, role: str) -> None:
        if not self.is_at_least(role):
            raise PermissionDenied

    def url(self, page: str = "", **parameters: Any) -> str:
        return url_in(self.domain, page, **parameters)

    def audit(self, action: str, subject: str) -> None:
        audit(self.request, action, subject, self.domain)


def url_in(domain: str, page: str = "", **parameters: Any) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value not in (None, "")})
    return f"/d/{quote(domain, safe='')}/{page}" + f"?{query}" * bool(query)


def in_domain(view: Callable[[Visit], HttpResponse], role: str, action: str) -> Callable[..., HttpResponse]:
    """The only way from a URL to a domain's data. The request is in the audit trail before anything is shown."""

    @wraps(view)
    def guarded(request: HttpRequest, domain: str) -> HttpResponse:
        if not (publication := settings.PUBLICATIONS.current.get(domain)):
            raise Http404
        granted = role_in(request, domain)
        is_allowed = granted is not None and ROLES.index(granted) >= ROLES.index(role)
        asked = (request.POST.get("action", "")[:_LONGEST_ACTION], unquote_plus(request.META.get("QUERY_STRING", "")))
        subject = " ".join(asked).replace("\0", "").strip()
        audit(request, action if is_allowed else f"was refused: {action}", subject, domain)
        if not granted:
            raise Http404  # as for a domain that does not exist
        if not is_allowed:
            raise PermissionDenied
        try:
            with publication.results.in_this_thread() as results:
                return view(Visit(request, granted, results))
        except (PermissionDenied, UserError):
            audit(request, f"was refused: {action}", subject, domain)
            raise

    return guarded
