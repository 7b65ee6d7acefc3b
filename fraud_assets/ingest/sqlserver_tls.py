"""Makes the driver check the server's certificate and name before it sends a password."""

import os
import re
import tempfile
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from fraud_assets.core.errors import UserError
from fraud_assets.core.versions import digest
from fraud_assets.ingest.sqlserver_faults import URL_VARIABLE

_SETTINGS_VARIABLE = "FREETDSCONF"
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_KEYWORD = re.compile(r"\s*([^=;]+?)\s*=\s*(\{(?:[^}]|\}\})*\}|[^;]*)")
_ADDRESS = ("server", "address", "addr")
_WITH_TLS = ("7.1", "7.2", "7.3", "7.4", "8.0")  # versions of the protocol
_setting = threading.Lock()


def connect_verified(connect: Callable[..., Any], text: str, sources: Mapping[str, str], **options: Any) -> Any:
    """`text` is the ODBC connection string, and `sources` holds the driver of each DSN."""
    pairs = [(key, value) for key, value in _KEYWORD.findall(text) if value]
    given = {key.lower(): value.strip("{}") for key, value in pairs}
    driver = given.get("driver") or {k.lower(): v for k, v in sources.items()}.get(given.get("dsn", "").lower(), "")
    server = next((given[key] for key in _ADDRESS if key in given), given.get("dsn", "") * ("driver" in given))
    is_local = re.split(r"[,\\]", server.removeprefix("tcp:"))[0] in _THIS_MACHINE and "cafile" not in given
    if not (re.search("(?i)freetds|tdsodbc", driver) or "tds_version" in given):
        # Microsoft's drivers before 18 check the certificate only when they are asked to encrypt.
        return connect(text if is_local or "encrypt" in given else f"{text.rstrip(';')};Encrypt=yes", **options)
    is_trusted = given.get("trustservercertificate", "").lower() in ("yes", "true")
    usual = "request" if is_local and given.get("encrypt", "no").lower() in ("no", "false") else "require"
    if given.get("encryption", usual).lower() in ("off", "request") or (is_trusted and not server):
        return connect(text, **options)
    settings = _freetds_settings(server, given, is_trusted)
    section, replaced = digest(settings), (*_ADDRESS, "servername", "dsn", "driver", "tds_version")
    rest = [f"{key}={value}" for key, value in pairs if key.lower() not in replaced]
    text = ";".join([f"DRIVER={{{driver}}}", f"Servername={section}", *rest])
    with _setting, tempfile.TemporaryDirectory() as folder:
        path, before = Path(folder, "freetds.conf"), os.environ.get(_SETTINGS_VARIABLE)
        path.write_text(f"[{section}]\n{settings}", "utf-8")
        os.environ[_SETTINGS_VARIABLE] = str(path)
        try:
            return connect(f"{text};TDS_Version={_version(given)}", **options)
        finally:
            del os.environ[_SETTINGS_VARIABLE]
            os.environ.update({_SETTINGS_VARIABLE: before} if before else {})


def _freetds_settings(server: str, given: Mapping[str, str], is_trusted: bool) -> str:
    """FreeTDS checks a certificate only when a file of settings tells it to. They hold no password."""
    if not server:
        raise UserError(
            f"FreeTDS cannot be made to check the certificate of a DSN's server. Name the host in {URL_VARIABLE}, or "
            "add TrustServerCertificate=yes to leave the check to your own freetds.conf."
        )
    host, _, port = server.removeprefix("tcp:").partition(",")
    host, _, instance = host.partition("\\")
    port = port or given.get("port") or ("" if instance else "1433")
    authorities = given.get("cafile") or os.environ.get("SSL_CERT_FILE") or "system"
    if authorities != "system" and not Path(authorities).is_file():
        raise UserError(f"CAFile in {URL_VARIABLE}, or else SSL_CERT_FILE, names no file.")
    settings = {
        "host": host,
        "instance": "" if port else instance,
        "port": port,
        "encryption": "require",
        "ca file": "" if is_trusted else authorities,
        "check certificate hostname": "yes",
    }
    return "".join(f"{name} = {value}\n" for name, value in settings.items() if value)


def _version(given: Mapping[str, str]) -> str:
    """With 7.0, which has no TLS, FreeTDS logs in unencrypted though encryption is required."""
    version = given.get("tds_version", "")
    return version if version in _WITH_TLS else "7.4"
