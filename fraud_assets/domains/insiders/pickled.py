"""Reads a pickle of plain dicts without unpickling it.

The opcodes for dicts, text and numbers are replayed here, and any other is refused. Nothing is imported or
called, and memory grows only with the file, whatever sizes the file claims.
"""

import pickletools
import re
from typing import Any

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.ingest.limits import MAX_COLUMNS

MAX_BYTES, MAX_CELLS, MAX_CELL_LENGTH = 2 * 2**20, 500_000, 300

_TEXT_START = re.compile(rb"\([dl](p\d|[SV(.])|c[\w.]+\r?\n\w+\r?\n[(p]")
_BINARY_START = re.compile(rb"\x80[\x02-\x05]|[}\]][q(XU.]")
_VALUES = re.compile(r"(SHORT_)?(BIN)?(STRING|UNICODE|FLOAT|INT[12]?)|LONG1?|NONE")
_FLAGS = {"NEWTRUE": True, "NEWFALSE": False}
_REMEDY = "Save the table as CSV."


def read_pickle(content: bytes) -> pl.DataFrame | None:
    """The rows of `{name: {column: value}}` as text, or None if the content is no pickle."""
    if _TEXT_START.match(content):
        content = content.replace(b"\r\n", b"\n")
    elif not _BINARY_START.match(content):
        return None
    if len(content) > MAX_BYTES:
        raise UserError(f"the pickle is larger than the limit of {MAX_BYTES // 2**20} MB. {_REMEDY}")
    try:
        people = _replay(content)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise UserError(f"the pickle is truncated or damaged. {_REMEDY}") from None
    return _frame(people)


def _replay(content: bytes) -> object:
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[Any, object] = {}
    for opcode, argument, _ in pickletools.genops(content):
        match opcode.name:
            case "PROTO" | "FRAME" | "STOP":
                pass
            case "MARK":
                marks.append(len(stack))
            case "EMPTY_DICT":
                stack.append({})
            case "DICT" | "SETITEMS" | "SETITEM" as name:
                start = len(stack) - 2 if name == "SETITEM" else marks.pop()
                items, stack[start:] = stack[start:], [{}] if name == "DICT" else []
                stack[-1].update(zip(map(_text, items[::2]), items[1::2], strict=True))
            case "PUT" | "BINPUT" | "LONG_BINPUT" | "MEMOIZE":
                memo[str(len(memo) if argument is None else argument)] = stack[-1]
            case "GET" | "BINGET" | "LONG_BINGET":
                stack.append(memo[str(argument)])
            case name if name in _FLAGS:
                stack.append(_text(_FLAGS[name]))
            case name if _VALUES.fullmatch(name):
                stack.append(_text(argument))
            case name:
                raise UserError(
                    f"the pickle holds more than plain dicts, text and numbers ({name}), "
                    f"so it could run code and was not loaded. {_REMEDY}"
                )
    return stack.pop()


def _text(value: object) -> str:
    if isinstance(value, dict):
        raise UserError(f"the pickle is not a dict of names, each with a dict of plain values. {_REMEDY}")
    text = "" if value is None else str(value)
    if len(text) > MAX_CELL_LENGTH:
        raise UserError(f"the pickle has a value longer than the limit of {MAX_CELL_LENGTH} characters. {_REMEDY}")
    return text


def _frame(people: object) -> pl.DataFrame:
    if not isinstance(people, dict) or not people or not all(isinstance(row, dict) for row in people.values()):
        raise UserError(f"the pickle is empty, or not a dict of names, each with a dict of values. {_REMEDY}")
    # A pickle can refer to one large row many times, so sizes are checked before anything is copied.
    rows = {id(row): row for row in people.values()}.values()
    columns = list(dict.fromkeys(column for row in rows for column in row))
    if len(columns) > MAX_COLUMNS or len(columns) * len(people) > MAX_CELLS:
        raise UserError(f"the pickle is past the limit of {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells. {_REMEDY}")
    cells = {column: [_text(row.get(column)) for row in people.values()] for column in columns}
    return pl.DataFrame(cells | {"name": list(people)})
