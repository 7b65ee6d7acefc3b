"""Opens a home's case database, and brings it up to date.

Django's connections belong to their thread. So each thread is given that of the home it works on as its default,
and one process can work on any number of homes.
"""

import os
import pkgutil
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.db import DEFAULT_DB_ALIAS, Error, connections, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.db.utils import ConnectionHandler
from filelock import FileLock, Timeout

from fraud_assets.cases.db import migrations
from fraud_assets.cases.db.copying import copy_rows
from fraud_assets.cases.db.from_log import migrate_logs
from fraud_assets.cases.db.models import Office
from fraud_assets.cases.location import (
    FOLDER,
    MARKER_FILE,
    POSTGRESQL,
    SQLITE,
    URL_VARIABLE,
    Marker,
    server_lock_path,
    sqlite_path,
)
from fraud_assets.core.errors import UserError
from fraud_assets.core.home import Home

Settings = dict[str, Any]
OTHER_ALIAS = "other"
_WAIT_SECONDS = 60


@contextmanager
def open_cases(home: Home) -> Iterator[None]:
    """Within the block, this thread's models are that home's. The database is made where there is none."""
    if getattr(connections[DEFAULT_DB_ALIAS], "home", None) == home:
        yield
        return
    try:
        with connected(settings_of(home)):
            connections[DEFAULT_DB_ALIAS].home = home
            with FileLock(home.folder(FOLDER) / ".lock"):
                _claim(home)
                migrate_logs(home)
            yield
    except Error as error:
        raise UserError(f"The case database failed: {str(error).partition(chr(10))[0]}") from None


def keep_open(home: Home) -> None:
    """For a server's threads, once `open_cases` has brought the database up to date."""
    if getattr(connections[DEFAULT_DB_ALIAS], "home", None) != home:
        connections[DEFAULT_DB_ALIAS] = _wrapper(settings_of(home), DEFAULT_DB_ALIAS)
        connections[DEFAULT_DB_ALIAS].home = home


@contextmanager
def connected(settings: Settings, alias: str = DEFAULT_DB_ALIAS) -> Iterator[None]:
    before = connections[DEFAULT_DB_ALIAS]
    connections[alias] = wrapper = _wrapper(settings, alias)
    try:
        yield
    finally:
        wrapper.close()
        del connections[alias]
        connections[DEFAULT_DB_ALIAS] = before


def _wrapper(settings: Settings, alias: str) -> Any:
    return ConnectionHandler({DEFAULT_DB_ALIAS: {}, alias: settings | {"CONN_MAX_AGE": None}}).create_connection(alias)


def settings_of(home: Home) -> Settings:
    url = os.environ.get(URL_VARIABLE)
    return _postgresql_settings(url) if url else sqlite_settings(sqlite_path(home))


def sqlite_settings(path: Path) -> Settings:
    # A writer takes the lock as it begins, so none fails half way. A save is on the disk before it is confirmed.
    options = {"transaction_mode": "IMMEDIATE", "timeout": _WAIT_SECONDS, "init_command": "PRAGMA synchronous = FULL"}
    return {"ENGINE": "django.db.backends.sqlite3", "NAME": str(path), "OPTIONS": options}


def _postgresql_settings(url: str) -> Settings:
    try:
        from psycopg2 import ProgrammingError
        from psycopg2.extensions import parse_dsn
    except ImportError:
        raise UserError(f"{URL_VARIABLE} needs a driver. Install fraud-assets[postgres].") from None
    try:
        options = parse_dsn(url.replace("postgresql+psycopg2:", "postgresql:", 1))
    except ProgrammingError:
        options = {}
    # With a bare @ or / in the password, a part of it would be taken for the host, and named in errors.
    if "dbname" not in options or url.count("@") > 1 or "@" in options["dbname"]:
        raise UserError(
            f"{URL_VARIABLE} must be like postgresql://USER:PASSWORD@HOST/DATABASE, with @ and / in the password "
            "written as %40 and %2F."
        )
    name = options.pop("dbname")
    return {"ENGINE": "django.db.backends.postgresql", "NAME": name, "OPTIONS": options, "CONN_HEALTH_CHECKS": True}


def migrate(alias: str = DEFAULT_DB_ALIAS) -> None:
    connection = connections[alias]
    known = {module.name for module in pkgutil.iter_modules(migrations.__path__)}
    applied = {name for app, name in MigrationRecorder(connection).applied_migrations() if app == "cases"}
    if applied - known:
        raise UserError("The case database is from a later release. Upgrade fraud-assets.")
    if known - applied:
        from django.db.migrations.executor import MigrationExecutor

        executor = MigrationExecutor(connection)
        executor.migrate(executor.loader.graph.leaf_nodes()[::-1])


def _claim(home: Home) -> None:
    """Makes sure that the database is this home's own."""
    marker, path, engine = Marker.read(home), sqlite_path(home), connections[DEFAULT_DB_ALIAS].vendor
    if engine == SQLITE and marker and marker.engine == POSTGRESQL:
        raise UserError(f"The cases of {home.root} are in PostgreSQL. Set {URL_VARIABLE}.")
    if engine == SQLITE and not path.exists():
        if marker:
            raise UserError(f"{path} is missing. Restore it from a backup: it holds reviewers' work.")
        path.touch(0o600)
    migrate()
    office = Office.objects.first()
    if not office and engine == POSTGRESQL and path.exists():
        _move_to_postgresql(home)
    elif not office and marker:
        raise UserError(f"The case database is empty, but {home.root} had cases. Restore them, or mend {URL_VARIABLE}.")
    elif not office:
        office = Office.objects.create(id=secrets.token_hex(16), secret=secrets.token_urlsafe(48))
        Marker(engine, office.id).write(path.parent)
    elif engine == POSTGRESQL and marker != Marker(engine, office.id):
        raise UserError(
            f"{URL_VARIABLE} names the cases of another home. Give {home.root} an empty database, "
            f"or, if it replaces that home, a copy of its {FOLDER}/{MARKER_FILE}."
        )
    elif not marker:
        Marker(engine, office.id).write(path.parent)
    if engine == POSTGRESQL and path.exists():
        path.replace(path.with_suffix(".moved"))


def _move_to_postgresql(home: Home) -> None:
    try:
        with (
            FileLock(server_lock_path(home), timeout=0),
            connected(sqlite_settings(sqlite_path(home)), OTHER_ALIAS),
        ):
            migrate(OTHER_ALIAS)
            with transaction.atomic(OTHER_ALIAS), transaction.atomic():
                copy_rows(OTHER_ALIAS, DEFAULT_DB_ALIAS)
                # Before the commit: a kill in between leaves PostgreSQL empty, and the next start copies again.
                Marker(POSTGRESQL, Office.objects.get().id).write(home.root / FOLDER)
    except Timeout:
        raise UserError("Stop `fraud-assets serve` before its cases move to PostgreSQL.") from None
