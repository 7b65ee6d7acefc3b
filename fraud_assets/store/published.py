"""The published file of a domain: written closed and renamed into place, so readers never block a run."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import Home, replacing
from fraud_assets.store.connection import connection_config, literal

FORMAT_VERSION = 1
_STORAGE_VERSION = "v1.2.0"  # so that analysts' DuckDB 1.x clients can open the file


@contextmanager
def publishing(connection: duckdb.DuckDBPyConnection, home: Home, domain: str) -> Iterator[None]:
    """Tables created in the body become the domain's file, all at once or not at all."""
    home.folder("warehouse")
    target = home.warehouse(domain)
    with replacing(target) as draft:
        Path(f"{draft}.wal").unlink(missing_ok=True)
        connection.execute(f"ATTACH {literal(draft)} AS draft (STORAGE_VERSION {literal(_STORAGE_VERSION)})")
        connection.execute("USE draft")
        connection.begin()
        yield
        connection.commit()
        connection.execute("CHECKPOINT draft; USE memory; DETACH draft")
        if target.exists():
            _copy_access(target, draft)
        else:
            draft.chmod(0o600)
        # A log left by an analyst's read-write session belongs to the old file.
        Path(f"{target}.wal").unlink(missing_ok=True)


def _copy_access(old: Path, new: Path) -> None:
    """Readers who were granted the old file keep their access."""
    shutil.copymode(old, new)
    if old.stat().st_gid != new.stat().st_gid:
        shutil.chown(new, group=old.stat().st_gid)


@contextmanager
def attached(connection: duckdb.DuckDBPyConnection, home: Home, domain: str) -> Iterator[None]:
    """The published file as the read-only catalog `published`, even while an analyst has it locked."""
    path = home.warehouse(domain)
    if not path.exists():
        raise UserError(f"{domain} has no published results in {home.root}. Run it first.")
    with ExitStack() as stack:
        try:
            connection.execute(f"ATTACH {literal(path)} AS published (READ_ONLY)")
        except (duckdb.IOException, duckdb.BinderException):
            scratch = stack.enter_context(tempfile.TemporaryDirectory(dir=home.folder("scratch")))
            connection.execute(f"ATTACH {literal(shutil.copy(path, scratch))} AS published (READ_ONLY)")
        ((found,),) = connection.execute("SELECT format_version FROM published.about").fetchall()
        if found > FORMAT_VERSION:
            raise UserError(f"{path} has format {found}, from a later release. Upgrade fraud-assets.")
        yield
        connection.execute("USE memory; DETACH published")


@contextmanager
def open_published(home: Home, domain: str) -> Iterator[duckdb.DuckDBPyConnection]:
    with duckdb.connect(config=connection_config()) as connection, attached(connection, home, domain):
        connection.execute("USE published")
        yield connection
