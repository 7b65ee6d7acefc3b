"""One zip file of all that a run cannot make again, taken while people work."""

import getpass
import sqlite3
import tempfile
import zipfile
from contextlib import closing, suppress
from pathlib import Path

from django.db import DEFAULT_DB_ALIAS, connection, transaction
from filelock import FileLock

from fraud_assets.cases.db.connection import OTHER_ALIAS, connected, migrate, open_cases, sqlite_settings
from fraud_assets.cases.db.copying import copy_rows
from fraud_assets.cases.db.models import AuditEntry, Office
from fraud_assets.cases.location import FOLDER, MARKER_FILE, SQLITE, SQLITE_FILE, Marker, sqlite_path
from fraud_assets.core.home import Home, replacing
from fraud_assets.store.access import copy_access

KEPT_FOLDERS = (FOLDER, "deliveries", "models")


def back_up(home: Home, target: Path) -> None:
    """The cases always go in as SQLite, so unzipping the file into an empty home restores it."""
    with open_cases(home), tempfile.TemporaryDirectory(dir=home.folder("scratch")) as scratch:
        AuditEntry.objects.create(username=getpass.getuser(), action="took a backup", subject=str(target))
        copy = Path(scratch, SQLITE_FILE)
        copy.touch(0o600)
        (_copy_sqlite if connection.vendor == SQLITE else _copy_postgresql)(home, copy)
        Marker(SQLITE, Office.objects.get().id).write(copy.parent)
        with replacing(target) as draft:
            draft.touch(0o600)
            copy_access(copy, draft)  # on Windows, the mode alone keeps nobody out
            with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
                for name in KEPT_FOLDERS:
                    archive.mkdir(name, 0o700)
                for name in (SQLITE_FILE, MARKER_FILE):
                    archive.write(copy.parent / name, f"{FOLDER}/{name}")
                # After the cases, so that every model version that they cite is there.
                for folder in (path for name in KEPT_FOLDERS for path in sorted((home.root / name).glob("*"))):
                    if folder.is_dir():
                        _add_folder(archive, folder, home)


def _copy_sqlite(home: Home, copy: Path) -> None:
    with closing(sqlite3.connect(sqlite_path(home), timeout=60)) as live, closing(sqlite3.connect(copy)) as kept:
        live.backup(kept)
        kept.executescript("PRAGMA journal_mode = DELETE; PRAGMA secure_delete = ON; DELETE FROM django_session;")


def _copy_postgresql(_: Home, copy: Path) -> None:
    with connected(sqlite_settings(copy), OTHER_ALIAS):
        migrate(OTHER_ALIAS)
        with transaction.atomic(), transaction.atomic(OTHER_ALIAS), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            copy_rows(DEFAULT_DB_ALIAS, OTHER_ALIAS)


def _add_folder(archive: zipfile.ZipFile, folder: Path, home: Home) -> None:
    """One domain's. Whatever writes there holds the same lock."""
    with FileLock(folder / ".lock"):
        for path in sorted(folder.rglob("*")):
            if path.is_file() and not path.name.endswith((".lock", ".draft", "pending.json")):
                with suppress(FileNotFoundError):
                    archive.write(path, path.relative_to(home.root))
