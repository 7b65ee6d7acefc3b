"""Where things are kept, and how they get there whole."""

import ctypes
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

DATA_VARIABLE, HOME_VARIABLE = "FRAUD_ASSETS_DATA", "FRAUD_ASSETS_HOME"
USUAL_HOME, DEMO_HOME, DEMO_DATA = "fraud-assets-home", "fraud-assets-demo", "demo-data"
COPIES = "warehouse-copy"
IS_WINDOWS = sys.platform == "win32"
WINDOWS_ACL = 4  # DACL_SECURITY_INFORMATION
_OWNER_ALONE = "D:P(A;OICI;FA;;;OW)(A;OICI;FA;;;BA)(A;OICI;FA;;;SY)"  # and the administrators and the system
_RETRIES, _RETRY_SECONDS = 100, 0.05


@dataclass(frozen=True)
class Home:
    root: Path

    def folder(self, *names: str) -> Path:
        """Made on first use, for its owner alone. Access that the owner grants later is left as it is."""
        _make_private(path := self.root)
        for name in names:
            _make_private(path := path / name)
        return path

    def warehouse(self, domain: str) -> Path:
        """The file with the latest results. That is the usual one, unless new results wait for it to be closed."""
        is_waiting = os.access(self.waiting_mark(domain), os.F_OK) and self.warehouse_copy(domain).exists()
        return self.warehouse_copy(domain) if is_waiting else self.usual_warehouse(domain)

    def usual_warehouse(self, domain: str) -> Path:
        return self.root / "warehouse" / f"{domain}.duckdb"

    def warehouse_copy(self, domain: str) -> Path:
        """Only Windows has one: see store/windows.py."""
        return self.root / COPIES / f"{domain}.duckdb"

    def waiting_mark(self, domain: str) -> Path:
        return self.root / COPIES / f"{domain}.waiting"

    def published_domains(self) -> list[str]:
        return sorted(path.stem for path in (self.root / "warehouse").glob("*.duckdb"))


def _make_private(folder: Path) -> None:
    if folder.is_dir():
        return
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if sys.platform == "win32":  # where Python 3.11.9 and 3.12.3 ignore the mode
        system, rights = ctypes.windll.advapi32, ctypes.c_void_p()
        system.ConvertStringSecurityDescriptorToSecurityDescriptorW(_OWNER_ALONE, 1, ctypes.byref(rights), None)
        system.SetFileSecurityW(str(folder), WINDOWS_ACL, rights)
        ctypes.windll.kernel32.LocalFree(rights)


def chosen_data(given: str | Path | None = None) -> Path:
    return Path(given or os.environ.get(DATA_VARIABLE) or "data").resolve()


def chosen_home(given: str | Path | None = None, default: str = USUAL_HOME) -> Home:
    return Home(Path(given or os.environ.get(HOME_VARIABLE) or default).resolve())


def home_with_results(given: Path | None) -> Home:
    """For commands that look at results: where only the demo has run, its home is meant."""
    is_demo_alone = Path(DEMO_HOME).is_dir() and not Path(USUAL_HOME).is_dir()
    return chosen_home(given, DEMO_HOME if is_demo_alone else USUAL_HOME)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yields a path to write, which becomes `target` in one step, or not at all.

    The draft's name is fixed, so the next attempt clears what a kill left. Callers hold a lock.
    """
    draft = target.with_name(f".{target.name}.draft")
    draft.unlink(missing_ok=True)
    try:
        yield draft
        put_in_place(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def put_in_place(draft: Path, target: Path) -> None:
    """In one step. Windows refuses while a reader or a virus scanner has either file open, so there it tries again."""
    flush(draft)
    for _ in range(_RETRIES if IS_WINDOWS else 0):
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(_RETRY_SECONDS)
    draft.replace(target)


def replace_open_file(draft: Path, target: Path, trash: Path) -> None:
    """For a file that can be made again, and that people keep open.

    Windows replaces no open file, but lets most be renamed. So there the old one first moves to the folder `trash`.
    Raises PermissionError if the program that has it open forbids that too.
    """
    try:
        draft.replace(target)
    except PermissionError:
        if not IS_WINDOWS or not target.exists():
            raise
        old = target.rename(trash / f".{uuid4().hex}.old")
        put_in_place(draft, target)
        discard(old)


def is_held(path: Path) -> bool:
    """Whether a program has it open and forbids renaming it, which only Windows allows."""
    try:
        path.rename(path)
    except OSError as error:
        return IS_WINDOWS and isinstance(error, PermissionError)
    return False


def discard(path: Path) -> None:
    """Deletes a file that is no longer needed. One that Windows holds open stays for the next time."""
    with suppress(FileNotFoundError, PermissionError):
        path.unlink()


def flush(path: Path) -> None:
    with path.open("rb+") as written:
        os.fsync(written.fileno())
