"""Publishing on Windows, where an open file may be impossible to replace, and even to read.

Results go first to a copy of our own, and from there to the usual file. A read-only DuckDB lets that be replaced at
once. While another program holds it, the results wait in the copy, which all our commands then read, and a small
process moves them in as soon as it is closed. Run as a program, this module is that process.
"""

import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import COPIES, Home, flush, is_held, replace_open_file
from fraud_assets.store.access import copy_access

log = logging.getLogger(__name__)

_LOOK_SECONDS, _PATIENCE_SECONDS = 0.2, 30
_NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)  # a console of its own, so that it outlives ours


def publish(home: Home, domain: str, draft: Path) -> None:
    flush(draft)
    with _lock(home, domain):
        copy, deadline = home.warehouse_copy(domain), time.monotonic() + _PATIENCE_SECONDS
        while _is_taken(copy):  # as by the workbench, which copies it in turn
            if time.monotonic() > deadline:
                raise UserError(f"Another program holds {copy}, which is for our own use. Close it and run again.")
            time.sleep(_LOOK_SECONDS)
        replace_open_file(draft, copy, draft.parent)
        home.waiting_mark(domain).touch()
    if not _move_in(home, domain):
        usual = home.usual_warehouse(domain)
        log.warning("%s: another program holds %s. It gets the new results as soon as it is closed.", domain, usual)
        command = [sys.executable, "-P", "-m", __name__, str(home.root), domain]
        quiet = subprocess.DEVNULL
        subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, cwd=sys.prefix, creationflags=_NO_WINDOW)


def readable(home: Home, domain: str) -> Path:
    if home.warehouse(domain) == home.warehouse_copy(domain):
        _move_in(home, domain)  # the process that waited may have ended with the machine
    if not _is_being_written(path := home.warehouse(domain)):
        return path
    if not os.access(copy := home.warehouse_copy(domain), os.F_OK):
        raise UserError(f"{path} cannot be read. Close the program that has it open, or ask its owner for access.")
    return copy


def _move_in(home: Home, domain: str) -> bool:
    """Whether nothing waits any more."""
    usual, copy = home.usual_warehouse(domain), home.warehouse_copy(domain)
    with _lock(home, domain):
        if home.warehouse(domain) == usual:
            return True
        if _is_taken(usual):
            return False
        with tempfile.TemporaryDirectory(dir=home.folder("scratch"), ignore_cleanup_errors=True) as scratch:
            # With its time, by which runs and reports know a publication.
            flush(draft := Path(shutil.copy2(copy, scratch)))
            if usual.exists():
                copy_access(usual, draft)
            if _is_taken(usual):  # since the copying began
                return False
            try:
                Path(f"{usual}.wal").unlink(missing_ok=True)
                replace_open_file(draft, home.folder("warehouse") / usual.name, draft.parent)
            except PermissionError:
                return False
        home.waiting_mark(domain).unlink()
    return True


def _is_taken(path: Path) -> bool:
    """A file that is open for writing could be renamed, but DuckDB would replay its changes onto the new one."""
    return _is_being_written(path) or is_held(path)


def _is_being_written(path: Path) -> bool:
    try:
        path.open("rb").close()
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def _lock(home: Home, domain: str) -> BaseFileLock:
    return FileLock(home.folder(COPIES) / f".{domain}.lock")


def _move_in_when_closed(home: Home, domain: str) -> None:
    with suppress(Timeout), FileLock(home.folder(COPIES) / f".{domain}.waiting.lock", timeout=5):
        while home.waiting_mark(domain).exists() and not _move_in(home, domain):
            time.sleep(_LOOK_SECONDS)


if __name__ == "__main__":
    _move_in_when_closed(Home(Path(sys.argv[1])), sys.argv[2])
