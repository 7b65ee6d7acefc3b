"""Makes a test's tables with plain T-SQL, so that the same tests run on the stand-in and on a real server."""

import os
import uuid
from contextlib import contextmanager
from datetime import date
from decimal import Decimal

import pytest
import sqlalchemy as sa

from fraud_assets.ingest import sqlserver
from harness.tds.server import LoopbackServer

REAL_URL = os.environ.get("FRAUD_ASSETS_TEST_MSSQL_URL")
_ROWS_AN_INSERT = 1000  # SQL Server's limit


def odbc_drivers():
    return pytest.importorskip("pyodbc", reason="unixODBC is not installed", exc_type=ImportError).drivers()


@contextmanager
def loopback(monkeypatch):
    if "FreeTDS" not in odbc_drivers():
        pytest.skip("the FreeTDS ODBC driver is not installed")
    monkeypatch.setattr(sqlserver, "WAITS", (0, 0))
    monkeypatch.setattr(sqlserver, "_refusals", {})
    with LoopbackServer() as server:
        monkeypatch.setenv(sqlserver.URL_VARIABLE, server.url)
        server.tables = Tables(server.url)
        yield server


@contextmanager
def any_server(monkeypatch):
    """The real server if one is given, else the stand-in."""
    if not REAL_URL:
        with loopback(monkeypatch) as server:
            yield server.tables
        return
    monkeypatch.setenv(sqlserver.URL_VARIABLE, REAL_URL)
    tables = Tables(REAL_URL)
    try:
        yield tables
    finally:
        for name in tables.made:
            tables.run(f"DROP TABLE dbo.{_quoted(name)}")


class Tables:
    def __init__(self, url):
        self.engine = sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
        self.made = []

    def create(self, columns, rows, name=None):
        """Gives the name for the settings."""
        name = name or f"fraud_assets_test_{uuid.uuid4().hex[:8]}"
        declared = ", ".join(f"{_quoted(column)} {kind} NULL" for column, kind in columns.items())
        self.run(f"CREATE TABLE dbo.{_quoted(name)} ({declared})")
        self.made.append(name)
        self.insert(name, rows)
        return f"dbo.{name}"

    def insert(self, name, rows):
        values = [f"({', '.join(map(_literal, row))})" for row in rows]
        head = f"INSERT INTO dbo.{_quoted(name.removeprefix('dbo.'))} VALUES "
        self.run(*(head + ", ".join(values[n : n + _ROWS_AN_INSERT]) for n in range(0, len(values), _ROWS_AN_INSERT)))

    def run(self, *statements):
        with self.engine.connect() as connection:
            for statement in statements:
                connection.exec_driver_sql(statement)


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _literal(value):
    if value is None:
        return "NULL"
    if isinstance(value, int | float | Decimal):
        return str(+value if isinstance(value, bool) else value)
    return f"'{value.isoformat()}'" if isinstance(value, date) else "N'" + value.replace("'", "''") + "'"
