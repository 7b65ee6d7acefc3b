"""Makes FreeTDS check the server's certificate and name, which it does only when a file of settings tells it to."""

import os
import re
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from fraud_assets.core.errors import UserError
from fraud_assets.core.versions import digest
from fraud_assets.ingest.sqlserver_faults import URL_VARIABLE

_SETTINGS_VARIABLE = "FREETDSCONF"
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_setting = threading.Lock()


def verifying_settings(url: sa.URL) -> str | None:
    """None for another driver, a DSN, and a URL that asks for no check or that stays on this machine."""
    given = {key.lower(): str(value) for key, value in url.query.items()}
    is_freetds = re.search("freetds|tdsodbc", given.get("driver", "").lower()) or "tds_version" in given
    if not (is_freetds and url.host and "driver" in given):
        return None
    usual = "request" if url.host in _THIS_MACHINE and "cafile" not in given else "require"
    if given.get("encryption", usual).lower() in ("off", "request"):
        return None
    host, _, instance = url.host.partition("\\")
    host, _, port = host.partition(",")
    authorities = given.get("cafile") or os.environ.get("SSL_CERT_FILE") or "system"
    if authorities != "system" and not Path(authorities).is_file():
        raise UserError(f"CAFile in {URL_VARIABLE}, or else SSL_CERT_FILE, names no file.")
    is_trusted = given.get("trustservercertificate", "").lower() in ("yes", "true")
    settings = {
        "host": host,
        "instance": instance,
        "port": "" if instance else url.port or port or given.get("port") or 1433,
        "encryption": "require",
        "ca file": "" if is_trusted else authorities,
        "check certificate hostname": "yes",
    }
    return "".join(f"{name} = {value}\n" for name, value in settings.items() if value)


def connect_with(settings: str, connect: Callable[..., Any], text: str, **options: Any) -> Any:
    """The connection string names the settings in place of its server. They hold no password."""
    section = digest(settings)
    text = re.sub(r"(?i)(^|;)(Server|dsn)=[^;]*", rf"\1Servername={section}", text, count=1)
    with _setting, tempfile.TemporaryDirectory() as folder:
        path, before = Path(folder, "freetds.conf"), os.environ.get(_SETTINGS_VARIABLE)
        path.write_text(f"[{section}]\n{settings}", "utf-8")
        os.environ[_SETTINGS_VARIABLE] = str(path)
        try:
            return connect(text, **options)
        finally:
            del os.environ[_SETTINGS_VARIABLE]
            os.environ.update({_SETTINGS_VARIABLE: before} if before else {})
