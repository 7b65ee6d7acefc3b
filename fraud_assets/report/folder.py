"""Puts a finished report in place, around whatever reviewers keep in its folder."""

import json
import re
from dataclasses import asdict, dataclass, replace
from itertools import count
from pathlib import Path

from fraud_assets.cases.merging import Merge
from fraud_assets.cases.record import copy_of, keep_copy, read_rows
from fraud_assets.cases.results import Results
from fraud_assets.core.errors import UserError
from fraud_assets.core.home import put_in_place, replacing
from fraud_assets.core.versions import file_sha256

INDEX, WORKBOOK, CASES, PARTIES, PICTURES = "index.html", "queue.xlsx", "cases", "parties", "pictures"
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


def sort_workbooks(results: Results, folder: Path) -> Workbooks:
    receipt, in_use, spent = Receipt.read(folder), [], []
    for path in sorted(folder.iterdir()):
        if re.fullmatch(r"queue(\.new\d*)?\.xlsx", path.name):
            is_edited = not receipt or file_sha256(path) != receipt.workbook_sha256
            if _is_open(path) or (is_edited and _holds_work(results, path)):
                in_use.append(path.name)
                continue
            if is_edited:
                keep_copy(results, path)
            spent.append(path.name)
    names = (f"queue.new{number if number > 1 else ''}.xlsx" if number else WORKBOOK for number in count())
    return Workbooks(next(name for name in names if name not in in_use), in_use, spent)


def _is_open(path: Path) -> bool:
    """Excel and LibreOffice mark it so."""
    return path.with_name(f"~${path.name}").exists() or path.with_name(f".~lock.{path.name}#").exists()


def _holds_work(results: Results, path: Path) -> bool:
    if copy_of(results, path).exists():
        return False
    try:
        rows, strays = read_rows(results, path)
    except UserError:
        return True  # a typing error is work too
    return bool(strays) or any(row.merge(row.case.history) != Merge() for row in rows)


def swap_in(draft: Path, folder: Path, receipt: Receipt, spent: list[str]) -> Receipt:
    """Only renames are left to do. A kill among them leaves no receipt, so the next run builds again."""
    receipt = replace(receipt, workbook_sha256=file_sha256(draft / WORKBOOK))
    # Whoever the owner has let into the folder may read what is in it.
    mode = folder.stat().st_mode & 0o7777
    for path in draft.rglob("*"):
        path.chmod(mode if path.is_dir() else mode & 0o666)
    (folder / _RECEIPT).unlink(missing_ok=True)
    put_in_place(draft / WORKBOOK, folder / receipt.workbook)
    for name in (CASES, PARTIES, PICTURES):
        _replace_files(draft / name, folder / name, mode)
    put_in_place(draft / INDEX, folder / INDEX)
    for name in set(spent) - {receipt.workbook}:
        (folder / name).unlink()
    with replacing(folder / _RECEIPT) as written:
        written.write_text(json.dumps(asdict(receipt)), "utf-8")
        written.chmod(mode & 0o666)
    return receipt


def _replace_files(new: Path, folder: Path, mode: int) -> None:
    """One by one, since reviewers save files of their own beside them, and Windows renames no folder that is in use."""
    names = {path.name for path in new.glob("*")}
    if new.exists():
        folder.mkdir(exist_ok=True)
        folder.chmod(mode)
    for name in names:
        (new / name).replace(folder / name)
    for path in folder.glob("*"):
        if path.name not in names and _is_generated(path):
            path.unlink()


def _is_generated(path: Path) -> bool:
    if not path.is_file() or not re.fullmatch(r"([\w-]+-)?[0-9a-f]{8}\.(html|svg)", path.name):
        return False
    with path.open("rb") as file:
        start = file.read(1_000)
    return b'<link rel="icon" href="data:,">' in start or b"Matplotlib v" in start
