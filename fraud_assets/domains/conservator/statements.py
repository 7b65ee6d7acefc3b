"""Bank statements: reading OFX, and which case a file belongs to."""

import re
import warnings
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

import polars as pl
from bs4 import BeautifulSoup, Tag, UnicodeDammit, XMLParsedAsHTMLWarning

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE

_TEXTS = ("TransactionDate", "Amount", "Direction", "Description", "AccountId", "PaymentType", "CheckNumber")


def case_of_file(statement_cases: Mapping[str, str], name: str) -> dict[str, str]:
    """By the first pattern of the setting that fits the name, else by the file's folder."""
    for pattern, case in statement_cases.items():
        if fnmatchcase(name, pattern):
            return {"StatementCase": case}
    cases = [folder for folder in PurePosixPath(name).parent.parts if not re.fullmatch(r"(19|20)\d\d", folder)]
    if cases and cases[-1].casefold() != "statements":
        return {"StatementCase": cases[-1]}
    raise UserError(
        f"{name} lacks the column CaseFileId. If it has another name for it, map that under `columns` in "
        f"{SETTINGS_FILE}. If it is a bank statement, put it in a folder that is named after its case, or name the "
        f'case there: statement_cases = {{ "{name}" = "1041" }}.'
    )


def read_ofx(content: bytes) -> pl.DataFrame | None:
    """OFX 1 leaves its tags open and OFX 2 is XML. An HTML parser reads both, and knows each entry's line."""
    if not re.search(rb"(?i)OFXHEADER|<OFX>", content[:1000]):
        return None
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "</OFX>" not in text.upper():
        raise UserError("the statement is cut short: it does not end with </OFX>.")
    with warnings.catch_warnings(action="ignore", category=XMLParsedAsHTMLWarning):
        document = BeautifulSoup(text, "html.parser")
    rows, line = [], 0
    for statement in document.find_all(["stmtrs", "ccstmtrs", "invstmtrs"]):
        account = _value(statement, "acctid")
        for entry in statement.find_all("stmttrn"):
            line = max(line + 1, entry.sourceline or 0)  # a file may be one long line
            day, amount = _value(entry, "dtposted"), _value(entry, "trnamt").replace(",", ".")
            rows.append(
                (
                    f"{day[:4]}-{day[4:6]}-{day[6:8]}",
                    amount.lstrip("+-"),
                    "debit" if amount.startswith("-") else "credit",
                    _value(entry, "name") or _value(entry, "memo"),
                    account,
                    _value(entry, "trntype"),
                    _value(entry, "checknum"),
                    line,
                )
            )
    return pl.DataFrame(rows, {**dict.fromkeys(_TEXTS, pl.String), "line": pl.Int64}, orient="row")


def _value(parent: Tag, name: str) -> str:
    """An open tag holds the tags after it too, so only its first text is its own."""
    tag = parent.find(name)
    first = next(tag.children, None) if isinstance(tag, Tag) else None
    return first.strip() if isinstance(first, str) else ""
