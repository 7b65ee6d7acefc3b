"""Puts a finished report in place, around whatever reviewers keep in its folder."""

import json
import re
from dataclasses import asdict, dataclass, replace
from itertools import count
from pathlib import Path

from fraud_assets.cases.record import copy_of, keep_copy, plan_import
from fraud_assets.cases.results import Results
from fraud_assets.core.errors import UserError
from fraud_assets.core.home import put_in_place, replacing
from fraud_assets.core.versions import file_sha256

INDEX, WORKBOOK, CASES, PICTURES = "index.html", "queue.xlsx", "cases", "pictures"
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
    receipt, log, in_use, spent = Receipt.read(folder), results.log, [], []
    for path in sorted(folder.iterdir()):
        if re.fullmatch(r"queue(\.new\d*)?\.xlsx", path.name):
            is_edited = not receipt or file_sha256(path) != receipt.workbook_sha256
            if _is_open(path) or (is_edited and _holds_work(results, path)):
                in_use.append(path.name)
                continue
            if is_edited:
                with log.lock():
                    keep_copy(log, path)
            spent.append(path.name)
    names = (f"queue.new{number if number > 1 else ''}.xlsx" if number else WORKBOOK for number in count())
    return Workbooks(next(name for name in names if name not in in_use), in_use, spent)


def _is_open(path: Path) -> bool:
    """Excel and LibreOffice mark it so."""
    return path.with_name(f"~${path.name}").exists() or path.with_name(f".~lock.{path.name}#").exists()


def _holds_work(results: Results, path: Path) -> bool:
    if copy_of(results.log, path).exists():
        return False
    try:
        plan = plan_import(results, path, by="")
    except UserError:
        return True  # a typing error is work too
    return bool(plan.new or plan.passed_over)


def swap_in(draft: Path, folder: Path, receipt: Receipt, spent: list[str]) -> Receipt:
    """Only renames are left to do. A kill among them leaves no receipt, so the next run builds again."""
    receipt = replace(receipt, workbook_sha256=file_sha256(draft / WORKBOOK))
    # Whoever the owner has let into the folder may read what is in it.
    mode = folder.stat().st_mode & 0o7777
    for path in draft.rglob("*"):
        path.chmod(mode if path.is_dir() else mode & 0o666)
    (folder / _RECEIPT).unlink(missing_ok=True)
    put_in_place(draft / WORKBOOK, folder / receipt.workbook)
    for name in (CASES, PICTURES):
        if (folder / name).exists():
            (folder / name).rename(draft / f"old-{name}")
        (draft / name).rename(folder / name)
    put_in_place(draft / INDEX, folder / INDEX)
    for name in set(spent) - {receipt.workbook}:
        (folder / name).unlink()
    with replacing(folder / _RECEIPT) as written:
        written.write_text(json.dumps(asdict(receipt)), "utf-8")
        written.chmod(mode & 0o666)
    return receipt
