"""Sets Django up for one home, and serves it with waitress."""

import gc
import getpass
import logging
import secrets
import shutil
import socket
import sys
import tempfile
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import urlsplit

import waitress
from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.core.handlers.wsgi import WSGIHandler
from django.db import connection
from filelock import FileLock, Timeout

from fraud_assets.cases.db.connection import keep_open, open_cases
from fraud_assets.cases.db.models import AuditEntry, Office, Person
from fraud_assets.cases.location import SQLITE, server_lock_path
from fraud_assets.core.errors import UserError
from fraud_assets.core.home import IS_WINDOWS, Home
from fraud_assets.core.processes import before_stopping
from fraud_assets.web.access import ALL_DOMAINS, administrators
from fraud_assets.web.accounts import password_link
from fraud_assets.web.oidc import configured_provider
from fraud_assets.web.pages import compile_templates
from fraud_assets.web.publications import Publications

LOOPBACK = ("127.0.0.1", "localhost", "::1")
LARGEST_UPLOAD = 25 * 2**20
_THREADS, _SESSION_SECONDS = 4, 12 * 3600


def configure(address: str) -> None:
    """`address` is where people's browsers find the workbench. The home's database is open."""
    office, url = Office.objects.get(), urlsplit(address)
    validation = "django.contrib.auth.password_validation"
    values = {
        "ADDRESS": address,
        "SECRET_KEY": office.secret,
        "ROOT_URLCONF": "fraud_assets.web.urls",
        "ALLOWED_HOSTS": ["127.0.0.1", "localhost", "[::1]", url.hostname],
        "CSRF_TRUSTED_ORIGINS": [address],
        "CSRF_FAILURE_VIEW": "fraud_assets.web.pages.stale_form",
        "MIDDLEWARE": [
            "django.middleware.security.SecurityMiddleware",
            "fraud_assets.web.middleware.protect",
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
            "fraud_assets.web.middleware.SignInRequired",
        ],
        "LOGIN_URL": "/sign-in",
        # A browser shares cookies among a host's ports, so each home names its own.
        "SESSION_COOKIE_NAME": f"session-{office.id[:8]}",
        "CSRF_COOKIE_NAME": f"csrf-{office.id[:8]}",
        "SESSION_COOKIE_AGE": _SESSION_SECONDS,
        "SESSION_COOKIE_SECURE": url.scheme == "https",
        "CSRF_COOKIE_SECURE": url.scheme == "https",
        "SECURE_HSTS_SECONDS": 365 * 86_400,
        "AUTH_PASSWORD_VALIDATORS": [
            {"NAME": f"{validation}.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
            {"NAME": f"{validation}.CommonPasswordValidator"},
        ],
        "LARGEST_UPLOAD": LARGEST_UPLOAD,
    }
    for name, value in values.items():
        setattr(settings, name, value)


def address_of(host: str, port: int, url: str | None) -> str:
    if not url and host not in LOOPBACK:
        raise UserError("With --host, give --url too: the address that people type, such as https://cases.example.org.")
    if not url:
        return f"http://{f'[{host}]' if ':' in host else host}:{port}"
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/") or parts.username:
        raise UserError("--url must be like https://cases.example.org, with no path.")
    return f"{parts.scheme}://{parts.netloc.lower()}"


def reset_link(home: Home, address: str, username: str) -> str:
    with open_cases(home):
        configure(address)
        if not (person := Person.objects.filter(username__iexact=username, is_active=True).first()):
            raise UserError(f"No open account is named {username}.")
        AuditEntry.objects.create(
            username=getpass.getuser(), action="made a link to set a password", subject=person.username
        )
        return password_link(person)


def serve(home: Home, host: str, port: int, url: str | None) -> None:
    address = address_of(host, port, url)
    with open_cases(home):
        try:
            lock = FileLock(server_lock_path(home), timeout=0)
            lock.acquire()
        except Timeout:
            raise UserError(f"A workbench is already serving {home.root}.") from None
        configure(address)
        settings.OIDC = configured_provider()
        if connection.vendor == SQLITE:
            connection.cursor().execute("PRAGMA journal_mode = WAL")  # so that readers and the writer never wait
        SessionStore.clear_expired()
        shutil.rmtree(home.root / "scratch" / ".serve", ignore_errors=True)
        scratch = home.folder("scratch", ".serve")
        tempfile.tempdir = str(scratch)  # uploads wait there, inside the private home
        server = _listen(home, host, port, url)
        settings.PUBLICATIONS = Publications(home, scratch)
        settings.PUBLICATIONS.start()
        compile_templates()
        settings.WELCOME = None if administrators(ALL_DOMAINS).exists() else secrets.token_urlsafe(24)
        print(f"The workbench is at {address}. Stop it with Ctrl+C.")
        if address.startswith("http:") and urlsplit(address).hostname not in LOOPBACK:
            print(
                "! Passwords and cases cross the network unencrypted. Put TLS in front: see docs/how-to/workbench.md."
            )
        if settings.WELCOME:
            print(
                f"Open this link to make the first account, which administers it:\n{address}/welcome/{settings.WELCOME}"
            )
    gc.freeze()  # so that no page waits for a sweep of all that was imported
    sys.setswitchinterval(0.001)  # a thread waits this long for a busy one after each row that it reads
    with before_stopping(lambda: shutil.rmtree(scratch, ignore_errors=True)):
        server.run()


def _listen(home: Home, host: str, port: int, url: str | None) -> Any:
    django = WSGIHandler()

    def application(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
        keep_open(home)
        return django(environ, start_response)

    # Their warnings are of every missing page, with its address, which may hold a link's secret.
    for name in ("django", "waitress"):
        logging.getLogger(name).setLevel(logging.ERROR)
    logging.getLogger("django.security").setLevel(logging.CRITICAL)
    proxy = {"trusted_proxy": "127.0.0.1", "trusted_proxy_headers": "x-forwarded-for"} if url else {}
    try:
        if IS_WINDOWS:  # where waitress would share a port that another program listens on
            socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
        return waitress.create_server(
            application,
            host=host,
            port=port,
            threads=_THREADS,
            connection_limit=500,
            url_scheme=urlsplit(url).scheme if url else "http",
            max_request_body_size=LARGEST_UPLOAD + 2**20,
            ident=None,
            **proxy,
        )
    except (OSError, ValueError, OverflowError) as error:
        raise UserError(f"Cannot listen on {host}, port {port} ({error}). Give another --port.") from None
