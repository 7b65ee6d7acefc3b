"""Turns templates, files and faults into responses."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

from django import forms
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.utils.http import content_disposition_header

from fraud_assets.cases.db.history import rows_of
from fraud_assets.cases.events import Key
from fraud_assets.core.errors import UserError
from fraud_assets.core.versions import PACKAGE, digest
from fraud_assets.report.case.parties import Party
from fraud_assets.report.rendering import Links, domain_context, templates
from fraud_assets.report.words import spaced
from fraud_assets.web.access import ADMINISTRATOR, ALL_DOMAINS, Visit, domains_of, role_in, url_in

_OWN = Path(__file__).with_name("static")
_STATIC = {
    "workbench.css": ("text/css", [PACKAGE / "report" / "templates" / "style.css", _OWN / "workbench.css"]),
    "workbench.js": ("text/javascript", [_OWN / "htmx.min.js", _OWN / "workbench.js"]),
}


@dataclass(frozen=True)
class Pages(Links):
    domain: str = ""

    @classmethod
    def of(cls, visit: Visit, keys: Collection[Key]) -> "Pages":
        return cls(rows_of(visit.domain, keys), visit.domain)

    def case(self, entity_id: str, period: int | None) -> str:
        return url_in(self.domain, "case", id=entity_id, period=period)

    def party(self, party: Party) -> str:
        return url_in(self.domain, "party", kind=party.kind, id=party.party_id, period=party.period)


def page(request: HttpRequest, template: str, status: int = 200, **context: Any) -> HttpResponse:
    person = getattr(request, "user", None)
    person = person if person and person.is_authenticated else None
    frame = {
        "person": person,
        "visit": None,
        "domains": domains_of(request) if person else {},
        "is_administrator": bool(person) and role_in(request, ALL_DOMAINS) == ADMINISTRATOR,
        "csrf_token": get_token(request),
        "csrf_cookie": settings.CSRF_COOKIE_NAME,
        "static_version": _static_version(),
        "url_in": url_in,
        "today": date.today(),
    }
    return HttpResponse(templates("fraud_assets.web").get_template(template).render(frame | context), status=status)


def compile_templates() -> None:
    """At the start, so that the first people in do not wait for it."""
    environment = templates("fraud_assets.web")
    for name in environment.list_templates(["html"]):
        environment.get_template(name)


def domain_page(visit: Visit, template: str, **context: Any) -> HttpResponse:
    has_parties = visit.results.has(visit.results.casework.parties)
    frame = {"visit": visit, "url": visit.url, "has_parties": has_parties, "links": Pages({}, visit.domain)}
    return page(visit.request, template, 200, **domain_context(visit.results) | frame | context)


def download(name: str, content: bytes) -> HttpResponse:
    """Of no type that a browser would show or run."""
    headers = {"Content-Disposition": content_disposition_header(True, name), "Content-Security-Policy": "sandbox"}
    return HttpResponse(content, "application/octet-stream", headers=headers)


def cleaned(form: forms.Form) -> dict[str, Any]:
    if not form.is_valid():
        faults = [f"{spaced(name)}: {' '.join(errors)}" for name, errors in form.errors.items()]
        raise UserError(" ".join(faults))
    return dict(form.cleaned_data)


def whole_number(text: str | None) -> int | None:
    """From an address."""
    if text and not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise Http404
    return int(text) if text else None


def static(_: HttpRequest, name: str) -> HttpResponse:
    if name not in _STATIC:
        raise Http404
    headers = {"Cache-Control": "max-age=31536000, immutable"}
    return HttpResponse(_static_content(name), f"{_STATIC[name][0]}; charset=utf-8", headers=headers)


@cache
def _static_content(name: str) -> str:
    return "\n".join(path.read_text("utf-8") for path in _STATIC[name][1])


@cache
def _static_version() -> str:
    return digest(list(map(_static_content, _STATIC)))


def problem(request: HttpRequest, status: int, message: str) -> HttpResponse:
    """htmx shows it over the page, which keeps what was typed."""
    if "HX-Request" in request.headers:
        return HttpResponse(message, "text/plain; charset=utf-8", status)
    return page(request, "problem.html", status, message=message)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem(request, 404, "There is no such page, or you have no access to it.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem(request, 403, "Your role does not allow this.")


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return problem(request, 403, "Not saved: this form has expired. Copy what you typed, and load the page again.")


def failed(_: HttpRequest) -> HttpResponse:
    """It asks nothing of the database, which may be the cause."""
    return HttpResponse("Something failed, and may not have been saved. The server's log says why.", "text/plain", 500)
