"""Puts a finished report in place, around whatever reviewers keep in its folder."""

import json
import logging
import re
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path

from fraud_assets.cases.merging import Merge
from fraud_assets.cases.record import copy_of, keep_copy, read_rows
from fraud_assets.cases.results import Results
from fraud_assets.core.errors import UserError
from fraud_assets.core.home import IS_WINDOWS, discard, flush, is_held, replace_open_file, replacing
from fraud_assets.core.versions import file_sha256

log = logging.getLogger(__name__)

INDEX, WORKBOOK, CASES, PARTIES, PICTURES = "index.html", "queue.xlsx", "cases", "parties", "pictures"
PICTURE_START = '<svg xmlns="http://www.w3.org/2000/svg" class="fraud-assets"'
_MARKS = ('<link rel="icon" href="data:,">', PICTURE_START, "Matplotlib v")  # the last is of earlier releases' pictures
_FILES_AT_ONCE = 8  # replacing a file mostly waits for the disk
_RECEIPT = ".receipt.json"


@dataclass(frozen=True)
class Receipt:
    recipe: str
    workbook: str  # the current one's name
    in_use: list[str]  # earlier ones that hold reviewers' work
    verdict: str
    open_cases: int
    decided_cases: int
    workbook_sha256: str = ""

    @classmethod
    def read(cls, folder: Path) -> "Receipt | None":
        try:
            return cls(**json.loads((folder / _RECEIPT).read_text("utf-8")))
        except (FileNotFoundError, ValueError, TypeError):
            return None


@dataclass(frozen=True)
class Workbooks:
    current: str  # the name that the new one gets
    in_use: list[str]  # earlier ones that must stay
    spent: list[str]  # and those that may go


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """An empty folder to write the next report in."""
    draft = folder / ".draft"
    shutil.rmtree(draft, ignore_errors=True)
    # On Windows a file keeps the access list of the folder that it was made in, so the draft must inherit the report's.
    draft.mkdir(mode=0o777 if IS_WINDOWS else 0o700, exist_ok=True)
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def sort_workbooks(results: Results, folder: Path) -> Workbooks:
    receipt, in_use, spent = Receipt.read(folder), [], []
    for path in sorted(folder.iterdir()):
        if re.fullmatch(r"queue(\.new\d*)?\.xlsx", path.name):
            if _is_open(path):
                in_use.append(path.name)
                continue
            is_edited = not receipt or file_sha256(path) != receipt.workbook_sha256
            if is_edited and _holds_work(results, path):
                in_use.append(path.name)
                continue
            if is_edited:
                keep_copy(results, path)
            spent.append(path.name)
    names = (f"queue.new{number if number > 1 else ''}.xlsx" if number else WORKBOOK for number in count())
    return Workbooks(next(name for name in names if name not in in_use), in_use, spent)


def _is_open(path: Path) -> bool:
    marks = f"~${path.name}", f".~lock.{path.name}#"  # Excel's and LibreOffice's
    return any(path.with_name(mark).exists() for mark in marks) or is_held(path)


def _holds_work(results: Results, path: Path) -> bool:
    if copy_of(results, path).exists():
        return False
    try:
        rows, strays = read_rows(results, path)
    except UserError:
        return True  # a typing error is work too
    return bool(strays) or any(row.merge(row.case.history) != Merge() for row in rows)


def swap_in(draft: Path, folder: Path, receipt: Receipt, spent: list[str], unchanged: list[str]) -> Receipt:
    """Only renames are left to do. A kill among them leaves no receipt, so the next run builds again."""
    receipt = replace(receipt, workbook_sha256=file_sha256(draft / WORKBOOK))
    mode = folder.stat().st_mode & 0o7777
    file_mode = mode & 0o666
    (folder / _RECEIPT).unlink(missing_ok=True)
    for name in (WORKBOOK, INDEX):
        flush(draft / name)
    _share(draft / WORKBOOK, file_mode)
    replace_open_file(draft / WORKBOOK, folder / receipt.workbook, draft)
    # One by one, since reviewers save files of their own beside them, and Windows renames no folder that is in use.
    pages = _pages_in(draft)
    for name in (CASES, PARTIES, PICTURES):
        if (draft / name).exists():
            (folder / name).mkdir(exist_ok=True)
            _share(folder / name, mode)
    for path in [*map(draft.joinpath, [*pages, INDEX]), *map(folder.joinpath, unchanged)]:
        _share(path, file_mode)
    others = {*_pages_in(folder)} - {*pages, *unchanged}
    with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
        if not all([*pool.map(partial(_put, draft, folder), pages), _put(draft, folder, INDEX)]):
            receipt = replace(receipt, recipe="")
        list(pool.map(discard, filter(_is_generated, map(folder.joinpath, others))))
    for name in set(spent) - {receipt.workbook}:
        discard(folder / name)
    with replacing(folder / _RECEIPT) as written:
        written.write_text(json.dumps(asdict(receipt)), "utf-8")
        _share(written, file_mode)
    return receipt


def _pages_in(folder: Path) -> list[str]:
    return [f"{name}/{path.name}" for name in (CASES, PARTIES, PICTURES) for path in (folder / name).glob("*")]


def _put(draft: Path, folder: Path, page: str) -> bool:
    """Whether it could be put in place."""
    try:
        replace_open_file(draft / page, folder / page, draft)
    except PermissionError:
        log.warning("%s is open in another program, and was not updated. The next run tries again.", folder / page)
        return False
    return True


def _share(path: Path, mode: int) -> None:
    """Whoever the owner has let into the folder may read what is in it. Windows sees to that by itself."""
    if not IS_WINDOWS:
        path.chmod(mode)


def _is_generated(path: Path) -> bool:
    if not path.is_file() or not re.fullmatch(r"([\w-]+-)?[0-9a-f]{8}\.(html|svg)", path.name):
        return False
    if is_held(path):  # it may not even be read
        return False
    with path.open("rb") as file:
        start = file.read(1_000)
    return any(mark.encode() in start for mark in _MARKS)
