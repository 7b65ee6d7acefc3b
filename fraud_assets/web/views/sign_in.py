"""Signing in and out, the first account, and passwords."""

import threading
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth import logout, update_session_auth_hash
from django.contrib.auth.password_validation import validate_password
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.crypto import constant_time_compare
from django.utils.http import url_has_allowed_host_and_scheme

from fraud_assets.cases.db.models import Grant, Person
from fraud_assets.cases.events import LONGEST_NAME
from fraud_assets.core.errors import UserError
from fraud_assets.web.access import ADMINISTRATOR, ALL_DOMAINS, audit
from fraud_assets.web.accounts import check_password, sign_in_as
from fraud_assets.web.pages import cleaned, page, problem
from fraud_assets.web.views.people import add_person

_SPENT = "This link has been used, or is too old. Ask an administrator for a new one."
_welcoming = threading.Lock()


class _Credentials(forms.Form):
    name = forms.CharField(max_length=LONGEST_NAME)
    password = forms.CharField(strip=False)


class _NewPassword(forms.Form):
    password = forms.CharField(strip=False, validators=[validate_password])
    repeated = forms.CharField(strip=False)

    def clean_repeated(self) -> None:
        if self.data["repeated"] != self.data.get("password"):
            raise forms.ValidationError("The two passwords differ.")


def _form_page(request: HttpRequest, template: str, error: UserError | None, **context: Any) -> HttpResponse:
    return page(request, template, 422 if error else 200, error=error, typed=request.POST.get("name", ""), **context)


def sign_in(request: HttpRequest) -> HttpResponse:
    error = None
    if request.method == "POST":
        try:
            typed = cleaned(_Credentials(request.POST))
            if not (person := check_password(request, typed["name"], typed["password"])):
                raise UserError("The name or the password is wrong.")
            sign_in_as(request, person, "by password")
            wanted = request.GET.get("next", "/")
            return HttpResponseRedirect(wanted if url_has_allowed_host_and_scheme(wanted, None) else "/")
        except UserError as fault:
            error = fault
    return _form_page(request, "sign_in.html", error, has_provider=bool(settings.OIDC), is_new=bool(settings.WELCOME))


def sign_out(request: HttpRequest) -> HttpResponse:
    audit(request, "signed out")
    logout(request)
    return HttpResponseRedirect(settings.LOGIN_URL)


def welcome(request: HttpRequest, token: str) -> HttpResponse:
    """Only whoever started the server has seen the token."""
    error = None
    with _welcoming:
        if not settings.WELCOME or not constant_time_compare(token, settings.WELCOME):
            return problem(request, 404, _SPENT)
        if request.method == "POST":
            try:
                password = cleaned(_NewPassword(request.POST))["password"]
                with transaction.atomic():
                    person = add_person(request.POST, password)
                    Grant.objects.create(person=person, domain=ALL_DOMAINS, role=ADMINISTRATOR)
                settings.WELCOME = None
                sign_in_as(request, person, "as the first administrator")
                return HttpResponseRedirect("/")
            except UserError as fault:
                error = fault
    return _form_page(request, "password.html", error, purpose="welcome")


def set_password(request: HttpRequest, person: int, token: str) -> HttpResponse:
    owner, error = Person.objects.filter(pk=person, is_active=True).first(), None
    if not owner or not PasswordResetTokenGenerator().check_token(owner, token):
        return problem(request, 404, _SPENT)
    if request.method == "POST":
        try:
            _keep_password(owner, cleaned(_NewPassword(request.POST))["password"])
            sign_in_as(request, owner, "by a link that set a new password")
            return HttpResponseRedirect("/")
        except UserError as fault:
            error = fault
    return _form_page(request, "password.html", error, purpose="link", owner=owner)


def change_password(request: HttpRequest) -> HttpResponse:
    error = None
    if request.method == "POST":
        try:
            password = cleaned(_NewPassword(request.POST))["password"]
            if not check_password(request, request.user.username, request.POST.get("present", "")):
                raise UserError("Your present password is wrong.")
            _keep_password(request.user, password)
            update_session_auth_hash(request, request.user)
            audit(request, "changed their password")
            return HttpResponseRedirect("/")
        except UserError as fault:
            error = fault
    return _form_page(request, "password.html", error, purpose="change", owner=request.user)


def _keep_password(person: Person, password: str) -> None:
    """That ends their other sessions."""
    person.set_password(password)
    person.save(update_fields=["password"])
