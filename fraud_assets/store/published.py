"""The published file of a domain: written closed and renamed into place, so readers never block a run."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from uuid import uuid4

import duckdb

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import IS_WINDOWS, Home, put_in_place
from fraud_assets.store import windows
from fraud_assets.store.access import copy_access
from fraud_assets.store.connection import connect, literal

FORMAT_VERSION = 1
STORAGE_VERSION = "v1.2.0"  # so that analysts' DuckDB 1.x clients can open the file
_LOCKED = (duckdb.IOException, duckdb.BinderException)  # by another process, or by this one


@contextmanager
def publishing(home: Home, domain: str) -> Iterator[Path]:
    """Yields a path in a private folder. What is written there becomes the domain's file, whole or not at all."""
    target, folder = home.usual_warehouse(domain), home.folder("warehouse") / f".{domain}.draft"
    shutil.rmtree(folder, ignore_errors=True)
    draft = home.folder("warehouse", folder.name) / "draft.duckdb"
    try:
        yield draft
        if IS_WINDOWS:
            windows.publish(home, domain, draft)
            return
        if target.exists():
            copy_access(target, draft)
        else:
            draft.chmod(0o600)
        if target.is_symlink() or _is_open_for_writing(home, target):
            _link_in_place(draft, target)
        else:
            Path(f"{target}.wal").unlink(missing_ok=True)
            put_in_place(draft, target)
        home.waiting_mark(domain).unlink(missing_ok=True)  # of a home that came from Windows
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _is_open_for_writing(home: Home, path: Path) -> bool:
    with connect(home) as connection:
        try:
            connection.execute(f"ATTACH {literal(path)} (READ_ONLY)")
        except _LOCKED:
            return path.exists()
    return False


def _link_in_place(draft: Path, target: Path) -> None:
    """DuckDB finds a file's write-ahead log by name, and would replay an old connection's changes onto the new file.

    So the new file gets a name of its own, and the usual name becomes a link to it. DuckDB 1.x does not follow the
    link to name the log, so that name becomes a link to nowhere, and an old connection's commit fails.
    """
    own, log = target.with_name(f".{target.stem}.{uuid4().hex[:8]}.version"), Path(f"{target}.wal")
    put_in_place(draft, own)
    for link, name in ((log, "read-only/wal"), (target, own.name)):
        draft.symlink_to(name)
        draft.replace(link)
    for path in target.parent.iterdir():
        if path != own and path.name.removesuffix(".wal").rsplit(".", 2)[::2] == [f".{target.stem}", "version"]:
            path.unlink()


def readable_warehouse(home: Home, domain: str) -> Path:
    """A file with the latest results that can be read or copied, whoever has the usual one open."""
    path = windows.readable(home, domain) if IS_WINDOWS else home.warehouse(domain)
    if not path.exists():
        raise UserError(f"{domain} has no published results in {home.root}. Run it first.")
    return path


@contextmanager
def attached(connection: duckdb.DuckDBPyConnection, home: Home, domain: str) -> Iterator[None]:
    """The published file as the read-only catalog `published`, even while an analyst has it locked."""
    path = readable_warehouse(home, domain)
    with ExitStack() as stack:
        try:
            connection.execute(f"ATTACH {literal(path)} AS published (READ_ONLY)")
        except _LOCKED:
            scratch = stack.enter_context(
                tempfile.TemporaryDirectory(dir=home.folder("scratch"), ignore_cleanup_errors=True)
            )
            connection.execute(f"ATTACH {literal(shutil.copy(path, scratch))} AS published (READ_ONLY)")
        ((found,),) = connection.execute("SELECT format_version FROM published.about").fetchall()
        if found > FORMAT_VERSION:
            raise UserError(f"{path} has format {found}, from a later release. Upgrade fraud-assets.")
        yield


@contextmanager
def open_published(home: Home, domain: str) -> Iterator[duckdb.DuckDBPyConnection]:
    """Read-only, within the `memory_limit` that the domain was run with."""
    with connect(home) as connection, attached(connection, home, domain):
        connection.execute("USE published")
        about = connection.table("about")
        if limit := dict(zip(about.columns, about.fetchall()[0], strict=True)).get("memory_limit"):
            connection.execute(f"SET memory_limit = {literal(limit)}")
        yield connection
        connection.execute("USE memory; DETACH published")
