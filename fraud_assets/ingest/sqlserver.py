"""The link to SQL Server. No part of its URL leaves this file, in a message or in a chained error."""

import logging
import os
import time
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import sqlalchemy as sa

from fraud_assets.core.errors import UserError
from fraud_assets.core.versions import digest
from fraud_assets.ingest.sqlserver_faults import URL_VARIABLE, Fault, diagnose
from fraud_assets.ingest.sqlserver_tls import connect_verified

log = logging.getLogger(__name__)
T = TypeVar("T")

WAITS = (5.0, 10.0, 20.0, 40.0)  # seconds before each further attempt; a failover takes up to a minute
_LOGIN_SECONDS, _QUERY_SECONDS, _REFUSAL_SECONDS = 15, 900, 60
_EXAMPLE = "mssql+pyodbc://user:password@host:1433/database?driver=FreeTDS"

# A run has several steps that connect. Were each to send a wrong password, the account could be locked;
# and each would wait for a server that is not there.
_refusals: dict[str, tuple[float, str]] = {}


class MissingTable(UserError):
    pass


class Unreconciled(UserError):
    """The rows read are not those that the server holds. Like a dropped link, it is worth another attempt."""


def has_url() -> bool:
    return bool(os.environ.get(URL_VARIABLE, "").strip())


def on_server(table: str, work: Callable[[sa.Connection], T]) -> T:
    """After a dropped link, `work` starts again from the top on a new one."""
    pyodbc, login = _pyodbc(), digest(os.environ.get(URL_VARIABLE))
    until, message = _refusals.get(login, (0.0, ""))
    if time.monotonic() < until:
        raise UserError(message)
    for wait in (*WAITS, None):
        fault, was_connected = None, False
        try:
            with _engine(table).connect() as connection:
                was_connected = True
                connection.connection.dbapi_connection.timeout = _QUERY_SECONDS  # type: ignore[union-attr]
                return work(connection)
        except Unreconciled:
            if wait is None:
                raise
        except (sa.exc.DBAPIError, pyodbc.Error) as error:
            fault = diagnose(getattr(error, "orig", error), was_connected)
        if fault and (not fault.may_pass or wait is None):
            raise _refusal(fault, fault.message(table, pyodbc.drivers()), login, was_connected)
        why = f"SQL Server is not available ({fault.codes})" if fault else "it changed while it was read"
        log.warning("%s: %s; trying again in %g s", table, why, wait)
        time.sleep(wait or 0)
    raise AssertionError("the last attempt returns or raises")


def _refusal(fault: Fault, message: str, login: str, was_connected: bool) -> UserError:
    if fault.cause == "login" or (fault.may_pass and not was_connected):
        _refusals[login] = time.monotonic() + _REFUSAL_SECONDS, message
    return MissingTable(message) if fault.cause == "table" else UserError(message)


def _pyodbc() -> Any:
    try:
        import pyodbc  # fails without unixODBC, which the file route does not need
    except ImportError:
        raise UserError(
            "SQL Server needs unixODBC and an ODBC driver. Install them (Debian: unixodbc and tdsodbc; "
            "macOS: unixodbc and freetds) and run again."
        ) from None
    return pyodbc


def _engine(table: str) -> sa.Engine:
    if not has_url():
        raise UserError(f"{table} is to be read from SQL Server, but {URL_VARIABLE} is not set. It reads {_EXAMPLE}")
    try:
        url = sa.make_url(text := os.environ[URL_VARIABLE].strip())
        # A bare @ in a password would make the rest of it a host name, for DNS to see.
        if url.drivername in ("mssql", "mssql+pyodbc") and text.split(":", 2)[-1].count("@") < 2:
            with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):  # of a URL without a driver
                engine = sa.create_engine(
                    url,
                    poolclass=sa.NullPool,
                    isolation_level="AUTOCOMMIT",  # so that no lock outlives its query
                    connect_args={"readonly": True, "timeout": _LOGIN_SECONDS},
                )

            @sa.event.listens_for(engine, "do_connect")
            def connect(dialect: Any, _: object, texts: list[str], options: dict[str, Any]) -> Any:
                return connect_verified(dialect.connect, texts[0], _pyodbc().dataSources(), **options)

            return engine
    except (sa.exc.ArgumentError, ValueError):
        pass  # their text quotes the URL
    raise UserError(
        f"{URL_VARIABLE} is not a URL like {_EXAMPLE}. Any @ : / or % in a password must be percent-encoded."
    )
