"""Certificates, grants and passing faults, through the real ODBC driver to the stand-in on loopback."""

import os
import re
from datetime import date
from pathlib import Path
from urllib.parse import quote_plus

import pytest

from fraud_assets.core.errors import UserError
from fraud_assets.ingest import sqlserver
from fraud_assets.ingest.sqlserver import URL_VARIABLE, WAITS
from fraud_assets.ingest.sqlserver_faults import diagnose
from fraud_assets.ingest.sqlserver_table import ServerTable
from fraud_assets.ingest.sqlserver_tls import connect_verified
from fraud_assets_tests.marks import needs_posix
from harness.product import ROOT
from harness.tds.tables import loopback
from harness.tds.tls import issue

DOCUMENTED = re.search(r"\?(driver=FreeTDS\S*)", (ROOT / "docs" / "how-to" / "sql-server.md").read_text("utf-8"))[1]


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    with loopback(monkeypatch) as server:
        server.name = server.tables.create({"ssn": "int", "day": "date", "amount": "int"}, [(1, date(2020, 1, 1), 5)])
        server.logins = 0
        yield server


def by_name(server, monkeypatch, more=""):
    monkeypatch.setenv(
        URL_VARIABLE, f"{server.url.partition('?')[0].replace('127.0.0.1', 'localhost')}?{DOCUMENTED}{more}"
    )


@needs_posix
def test_the_documented_url_reads_from_a_server_with_a_trusted_certificate(tmp_path, server, monkeypatch):
    server.tls, authority = issue(tmp_path / "a", "localhost")
    by_name(server, monkeypatch, f"&CAFile={authority}")
    assert ServerTable.described(server.name).count() == 1
    assert "FREETDSCONF" not in os.environ


@pytest.mark.parametrize(("host", "trusted"), [("localhost", None), ("localhost", "b"), ("other.invalid", "a")])
@needs_posix
def test_no_password_goes_to_a_server_of_another_authority_or_name(tmp_path, server, monkeypatch, host, trusted):
    server.tls, _ = issue(tmp_path / "a", host)
    issue(tmp_path / "b", host)
    by_name(server, monkeypatch, f"&CAFile={tmp_path / trusted / 'authority.pem'}" if trusted else "")
    with pytest.raises(UserError, match="does not trust"):
        ServerTable.described(server.name)
    assert server.logins == 0
    by_name(server, monkeypatch, "&TrustServerCertificate=yes")
    assert ServerTable.described(server.name).count() == 1


@pytest.mark.parametrize("has_tls", [True, False])
@pytest.mark.parametrize("route", ["", "&TDS_Version=auto", "&TDS_Version=7.0", "odbc_connect", "Encrypt"])
def test_no_route_falls_back_to_a_login_without_a_check(tmp_path, server, monkeypatch, route, has_tls):
    server.tls, server.clear_logins = issue(tmp_path / "a", "localhost")[0] if has_tls else None, 0
    start, port = server.url.partition("?")[0], server.server_address[1]
    text = f"Driver={{FreeTDS}};Server=localhost;Port={port};UID=reader;PWD=x;TDS_Version=7.4;Encryption=require"
    urls = {
        "odbc_connect": f"mssql+pyodbc:///?odbc_connect={quote_plus(text)}",
        "Encrypt": f"{start}?driver=FreeTDS&TDS_Version=7.4&Encrypt=yes",
    }
    monkeypatch.setenv(URL_VARIABLE, urls.get(route, f"{start}?driver=FreeTDS&Encryption=require{route}"))
    with pytest.raises(UserError, match="encryption"):
        ServerTable.described(server.name)
    assert (server.logins, server.clear_logins) == (0, 0)


def test_another_machine_is_checked_though_the_url_does_not_ask():
    def connect(text):
        return text, Path(os.environ["FREETDSCONF"]).read_text() if "FREETDSCONF" in os.environ else None

    text, settings = connect_verified(connect, "DRIVER={FreeTDS};Server=sql.invalid,14;PWD={a;Server=b}}}", {})
    assert re.search("(?s)host = sql.invalid.port = 14.encryption = require.ca file = ", settings)
    assert ";PWD={a;Server=b}}};" in text
    for older in ("DRIVER={ODBC Driver 17 for SQL Server};Server=sql.invalid", "dsn=ms"):
        assert connect_verified(connect, older, {"ms": "ODBC Driver 17"}) == (f"{older};Encrypt=yes", None)
    with pytest.raises(UserError, match="Name the host"):
        connect_verified(connect, "dsn=Court", {"court": "FreeTDS"})
    assert connect_verified(connect, "dsn=court;TrustServerCertificate=yes", {"court": "FreeTDS"})[1] is None


def test_a_login_with_grants_on_some_columns_reads_those(server):
    server.database.denied = {"ssn"}
    table = ServerTable.described(server.name)
    assert table.grid([0, 1], []).cells.to_pylist() == [{"day": date(2020, 1, 1), "amount": 5}]
    assert (table.count(), table.rows_by_year(table.day(0, False))) == (1, {2020: 1})
    server.database.denied = {"ssn", "day", "amount"}
    with pytest.raises(UserError, match="Grant it SELECT"):
        ServerTable.described(server.name)


@pytest.mark.parametrize(
    ("number", "advice", "attempts"),
    [
        (40615, "firewall does not admit", 1),
        (49918, "service tier", 3),
        (10928, "service tier", 3),
        (976, "replica", 3),
    ],
)
def test_azures_errors_get_their_own_advice_and_passing_ones_another_try(server, number, advice, attempts):
    server.login_errors = [number] * 3
    with pytest.raises(UserError, match=advice):
        ServerTable.described(server.name)
    assert server.logins == attempts


def test_retries_outlast_a_failover(server, monkeypatch):
    waited = []
    monkeypatch.setattr(sqlserver, "WAITS", WAITS)
    monkeypatch.setattr(sqlserver.time, "sleep", waited.append)
    server.login_errors = [40613] * len(WAITS)
    assert ServerTable.described(server.name).schema.names == ["ssn", "day", "amount"]
    assert waited[0] >= 5 and sum(waited) >= 60


@pytest.mark.parametrize(
    ("state", "was_connected", "cause", "is_retried"),
    [("HYT00", False, "link", True), ("HYT00", True, "timeout", False), ("FA004", False, "login", False)],
)
def test_states_of_microsofts_driver(state, was_connected, cause, is_retried):
    fault = diagnose(Exception(state, f"[{state}] [Microsoft][ODBC Driver 18 for SQL Server]x (0)"), was_connected)
    assert (fault.cause, fault.may_pass) == (cause, is_retried)
