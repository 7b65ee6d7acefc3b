"""Sizes past which input is refused before it is loaded."""

from fraud_assets.core.errors import UserError

MAX_FILE_BYTES = 4 * 2**30  # packed or unpacked
MAX_WORKBOOK_BYTES = 2**30  # unpacked
MAX_EXPANSION, _ALWAYS_UNPACKED_BYTES = 200, 2**28  # real extracts shrink 5 to 30 times
MAX_LINE_BYTES = 2**20
MAX_COLUMNS = 2_000
MAX_SHEET_CELLS = 50_000_000  # rows times columns, filled or not
HEADER_SEARCH_ROWS = 50


def refuse_size(name: str, size: int, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise UserError(f"{name} holds more than the limit of {limit / 2**30:g} GB. Split it into several files.")


def refuse_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(_ALWAYS_UNPACKED_BYTES, MAX_EXPANSION * packed):
        raise UserError(f"{name} unpacks to more than the limit of {MAX_EXPANSION} times its size. Unpack it first.")


def refuse_columns(name: str, count: int) -> None:
    if count > MAX_COLUMNS:
        raise UserError(f"{name} has {count:,} columns; the limit is {MAX_COLUMNS:,}.")
