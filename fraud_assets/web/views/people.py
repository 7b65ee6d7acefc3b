"""Accounts, which only an administrator of all domains manages, and roles, which a domain's own may grant too."""

from collections.abc import Mapping

from django import forms
from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect

from fraud_assets.cases.db.models import Grant, Person
from fraud_assets.cases.events import LONGEST_NAME
from fraud_assets.core.errors import UserError
from fraud_assets.web.access import ADMINISTRATOR, ALL_DOMAINS, ROLES, Visit, administrators, audit, role_in
from fraud_assets.web.accounts import password_link
from fraud_assets.web.pages import cleaned, domain_page, page, whole_number


class _Account(forms.Form):
    name = forms.RegexField(
        r"^[\w .@'-]+\Z", max_length=LONGEST_NAME, strip=True, error_messages={"invalid": "Use letters and digits."}
    )
    email = forms.EmailField(required=False)


def add_person(typed: Mapping[str, str], password: str | None = None) -> Person:
    account = cleaned(_Account(typed))
    person = Person(username=Person.normalize_username(account["name"]), email=account["email"])
    if person.username.casefold() in map(str.casefold, Person.objects.values_list("username", flat=True)):
        raise UserError("Someone has that name already.")
    if person.email and Person.objects.filter(email__iexact=person.email, is_active=True).exists():
        raise UserError("Someone has that email address already.")
    person.set_password(password)
    person.save()
    return person


def require_administrator(request: HttpRequest, action: str) -> None:
    if role_in(request, ALL_DOMAINS) != ADMINISTRATOR:
        audit(request, f"was refused: {action}")
        raise PermissionDenied
    audit(request, action)


def accounts(request: HttpRequest) -> HttpResponse:
    require_administrator(request, "asked to change an account" if request.method == "POST" else "viewed the people")
    invited = None
    if request.method == "POST":
        with transaction.atomic():
            invited = _change_account(request)
            if not administrators(ALL_DOMAINS).exists():
                raise UserError("Someone must stay an administrator of all domains.")
    return page(
        request,
        "people.html",
        people=Person.objects.prefetch_related("grants").order_by("-is_active", "username"),
        invited=invited,
        link=invited and password_link(invited),
        roles=ROLES,
        said="Saved." * (request.method == "POST"),
    )


def _change_account(request: HttpRequest) -> Person | None:
    """Gives the person who needs a link to set their password, if any."""
    action, domain = request.POST.get("action"), request.POST.get("domain", ALL_DOMAINS)
    person = add_person(request.POST) if action == "add" else _person(request)
    if action in ("add", "grant"):
        is_known = domain in (ALL_DOMAINS, *settings.PUBLICATIONS.current) or not request.POST.get("role")
        if "domain" not in request.POST or not is_known:
            raise UserError("Choose a domain.")
        _set_role(request, person, domain)
    elif action in ("close", "reopen"):
        person.is_active = action == "reopen"
        person.save(update_fields=["is_active"])
        audit(request, "reopened an account" if person.is_active else "closed an account", person.username)
    elif action == "email":
        person.email, person.subject = cleaned(_Account({"name": "-", "email": request.POST.get("email")}))["email"], ""
        person.save(update_fields=["email", "subject"])
        audit(request, "set an email address", f"{person.username}: {person.email}")
    if action not in ("add", "link"):
        return None
    audit(request, "made a link to set a password", person.username)
    return person


def _person(request: HttpRequest) -> Person:
    if not (person := Person.objects.filter(pk=whole_number(request.POST.get("person"))).first()):
        raise Http404
    return person


def _set_role(request: HttpRequest, person: Person, domain: str) -> None:
    if role := request.POST.get("role", ""):
        if role not in ROLES:
            raise UserError("Choose a role.")
        Grant.objects.update_or_create({"role": role}, person=person, domain=domain)
    else:
        person.grants.filter(domain=domain).delete()
    audit(request, "set a role", f"{person.username}: {role or 'none'} in {domain or 'all domains'}", domain)


def team(visit: Visit) -> HttpResponse:
    people = Person.objects.filter(is_active=True).prefetch_related("grants").order_by("username")
    members = [(person, {grant.domain: grant.role for grant in person.grants.all()}) for person in people]
    return domain_page(visit, "team.html", members=members, roles=ROLES, said="Saved." * ("said" in visit.request.GET))


def grant(visit: Visit) -> HttpResponse:
    _set_role(visit.request, _person(visit.request), visit.domain)
    return HttpResponseRedirect(visit.url("team", said=1))
