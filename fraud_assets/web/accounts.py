"""Passwords: the links that set them, and the limit on guessing them."""

import threading
from datetime import timedelta

from django.conf import settings
from django.contrib.auth import authenticate, login
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.db.models import Max
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from fraud_assets.cases.db.models import AuditEntry, Person
from fraud_assets.core.errors import UserError
from fraud_assets.web.access import audit

TRIES_A_NAME, _TRIES_AN_ADDRESS, _MINUTES = 5, 50, 15
_TRIED, _PROVED = "tried a password", "gave the right password"
_counting = threading.Lock()


def password_link(person: Person) -> str:
    """It works once, within three days."""
    return f"{settings.ADDRESS}/password/{person.pk}/{PasswordResetTokenGenerator().make_token(person)}"


def check_password(request: HttpRequest, typed_name: str, password: str) -> Person | None:
    """A try counts before it is checked, so many at once gain nothing."""
    known = Person.objects.filter(username__iexact=typed_name).first()
    # What was typed for an unknown name may well be a password.
    name = known.username if known else f"unknown {salted_hmac('name', typed_name.casefold()).hexdigest()[:8]}"
    recent = AuditEntry.objects.filter(domain="", at__gt=timezone.now() - timedelta(minutes=_MINUTES))
    with _counting:
        own, here = recent.filter(username=name), recent.filter(address=request.META["REMOTE_ADDR"])
        last_right = own.filter(action=_PROVED).aggregate(last=Max("pk"))["last"] or 0
        wrong_here = here.filter(action=_TRIED).count() - here.filter(action=_PROVED).count()
        if own.filter(action=_TRIED, pk__gt=last_right).count() >= TRIES_A_NAME or wrong_here >= _TRIES_AN_ADDRESS:
            raise UserError(f"Too many wrong passwords. Try again in {_MINUTES} minutes.")
        audit(request, _TRIED, username=name)
    if person := authenticate(request, username=known.username if known else "", password=password):
        audit(request, _PROVED, username=name)
    return person


def sign_in_as(request: HttpRequest, person: Person, how: str) -> None:
    login(request, person)
    audit(request, "signed in", how)
