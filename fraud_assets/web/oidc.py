"""Signing in through the office's OpenID Connect provider. It proves who someone is; their roles are granted here."""

import logging
import os
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect

from fraud_assets.cases.db.models import Person
from fraud_assets.core.errors import UserError
from fraud_assets.web.access import audit
from fraud_assets.web.accounts import sign_in_as

log = logging.getLogger(__name__)

VARIABLES = tuple(f"FRAUD_ASSETS_OIDC_{name}" for name in ("ISSUER", "CLIENT_ID", "CLIENT_SECRET"))


def configured_provider() -> Any:
    issuer, client_id, secret = (os.environ.get(name) for name in VARIABLES)
    if not issuer:
        return None
    if not client_id or not secret:
        raise UserError(f"OpenID Connect needs all of {', '.join(VARIABLES)}.")
    if urlsplit(issuer).scheme != "https" and urlsplit(issuer).hostname not in ("127.0.0.1", "localhost"):
        raise UserError(f"{VARIABLES[0]} must start with https://.")
    try:
        from authlib.integrations.django_client import OAuth
    except ImportError:
        raise UserError("OpenID Connect needs a library. Install fraud-assets[oidc].") from None
    return OAuth().register(
        "provider",
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_id=client_id,
        client_secret=secret,
        client_kwargs={"scope": "openid email", "code_challenge_method": "S256", "default_timeout": 10},
    )


def start(request: HttpRequest) -> HttpResponse:
    if not settings.OIDC:
        raise Http404
    try:
        return settings.OIDC.authorize_redirect(request, f"{settings.ADDRESS}/oidc/callback")
    except OSError:
        raise UserError("The sign-in provider cannot be reached.") from None


def finish(request: HttpRequest) -> HttpResponse:
    if not settings.OIDC:
        raise Http404
    try:
        claims = settings.OIDC.authorize_access_token(request)["userinfo"]  # of the id token, which it has verified
    except Exception as error:  # Authlib's and its libraries' have no common base
        log.error("OpenID Connect failed: %s", type(error).__name__)
        raise UserError("The sign-in provider did not confirm who you are. Start again.") from None
    subject, email = f"{claims['iss']} {claims['sub']}", claims.get("email")
    people = Person.objects.filter(is_active=True)
    person = people.filter(subject=subject).first()
    # The address finds the account once. From then on only this very identity opens it.
    if not person and email and claims.get("email_verified", True) in (True, "true"):
        person = people.filter(email__iexact=email, subject="").first()
    if not person:
        audit(request, "was refused: has no account", subject, username=email or "")
        raise UserError("You have no account here. Ask an administrator to add you, with your email address.")
    person.subject = subject
    person.save(update_fields=["subject"])
    sign_in_as(request, person, "by OpenID Connect")
    return HttpResponseRedirect("/")
