"""Reads IBM's patterns file: blocks of transfers between a BEGIN and an END line."""

import re

import polars as pl

from fraud_assets.core.errors import UserError

_BEGIN = re.compile(r"BEGIN LAUNDERING ATTEMPT - ([A-Z-]+)")
_COLUMNS = ("made_at", "paying_bank", "paying_account", "paid_bank", "paid_account")
_OUR_NAMES = {"random": "chain"}


def parse_patterns(content: bytes) -> pl.DataFrame | None:
    if b"BEGIN LAUNDERING ATTEMPT" not in content[:200]:
        return None
    rows, attempt, shape = [], 0, None
    for number, line in enumerate(content.decode("utf-8-sig", "replace").splitlines(), start=1):
        if begun := _BEGIN.search(line):
            attempt, shape = attempt + 1, begun[1].lower()
        elif line.startswith("END"):
            shape = None
        elif line.strip(", \t"):
            cells = line.split(",")
            if shape is None or len(cells) < len(_COLUMNS):
                raise UserError(f"line {number} is not a transfer inside a laundering attempt.")
            rows.append((number, str(attempt), _OUR_NAMES.get(shape, shape), *cells[: len(_COLUMNS)]))
    return pl.DataFrame(rows, schema=["line", "attempt", "shape", *_COLUMNS], orient="row")
