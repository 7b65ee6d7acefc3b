"""A workbook's sheets as text, cell by cell."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from string import ascii_uppercase, digits
from typing import Any

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from fraud_assets.core.errors import UserError
from fraud_assets.ingest.files import refuse_large_workbook
from fraud_assets.ingest.limits import HEADER_SEARCH_ROWS, MAX_SHEET_CELLS

_DIGITS_KEPT = 15  # by a spreadsheet
_FILLED_CELL = r'<(?:\w+:)?c\s(?:[^>]*?\s)?r="([A-Z]+)([0-9]+)"(?:[^>]*[^/>])?>'
_WHOLE_CELL = re.compile(_FILLED_CELL + r".*?</(?:\w+:)?c>", re.DOTALL)
_SELDOM_EMPTY = 5  # a sheet with fewer places than this for each filled cell is simply read


@dataclass(frozen=True)
class Sheet:
    name: str
    is_hidden: bool
    is_1904: bool  # its day numbers count from 1904
    cells: pl.DataFrame  # text, without the empty rows
    lines: np.ndarray
    copied: dict[int, list[int]]  # for a column, the lines that a merged cell above them fills


def read_sheets(name: str, content: bytes) -> Iterator[Sheet]:
    try:
        refuse_large_workbook(name, content)
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            is_1904 = bool(re.search(rb"""date1904=["'](1|true)""", archive.read("xl/workbook.xml")))
            book = CalamineWorkbook.from_filelike(_without_far_cells(name, archive) or io.BytesIO(content))
        for about in book.sheets_metadata:
            if about.typ == SheetTypeEnum.WorkSheet:
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=True)
                if sheet.start is not None:
                    yield Sheet(about.name, about.visible != SheetVisibleEnum.Visible, is_1904, *_cells(sheet))
    except (CalamineError, zipfile.BadZipFile, KeyError):
        raise UserError(f"{name} is truncated or damaged: it cannot be read as a workbook.") from None


def _cells(sheet: Any) -> tuple[pl.DataFrame, np.ndarray, dict[int, list[int]]]:
    rows, (top, left) = sheet.to_python(empty_as_none=True), sheet.start
    copied: dict[int, list[int]] = {}
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if first >= top and 0 <= column - left < len(rows[0]):
            for row in range(first + 1, min(last + 1, top + len(rows))):
                if any(cell is not None for cell in rows[row - top]):
                    rows[row - top][column - left] = rows[first - top][column - left]
                    copied.setdefault(column - left, []).append(row + 1)
    frame = pl.DataFrame({str(place): _as_text([row[place] for row in rows]) for place in range(len(rows[0]))})
    is_filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    return frame.filter(is_filled), is_filled.arg_true().to_numpy().astype(np.int64) + top + 1, copied


def _as_text(column: Sequence[Any]) -> pl.Series:
    """Numbers have the digits that a spreadsheet keeps, so a long id that it rounded shows as 4.11122223333e+15."""
    series = pl.Series(list(map(lru_cache(None, typed=True)(_spelt), column)), dtype=pl.String)
    if series.str.contains(f"e+{_DIGITS_KEPT}", literal=True).any():
        long = {n: cell for n, cell in enumerate(column) if type(cell) is float and 10**_DIGITS_KEPT <= cell < 2**53}
        if any(cell % 10 for cell in long.values()):  # a program wrote them whole
            series.scatter(list(long), [f"{cell:.0f}" for cell in long.values()])
    return series


def _spelt(cell: object) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return f"{cell:.15g}"
    if isinstance(cell, timedelta):
        return f"{cell.total_seconds():.15g}"
    if isinstance(cell, datetime):
        return cell.isoformat(" ", "milliseconds").removesuffix(".000")
    return str(cell).lower()


def _without_far_cells(name: str, archive: zipfile.ZipFile) -> io.BytesIO | None:
    """The parser takes memory for the whole rectangle around a sheet's cells, so one stray cell can ask for 50 GB."""
    members = [member for member in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member)]
    trimmed = {member: xml for member in members if (xml := _trimmed(name, archive.read(member)))}
    if not trimmed:
        return None
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as copy:
        for member in archive.namelist():
            copy.writestr(member, trimmed.get(member) or archive.read(member))
    content.seek(0)
    return content


def _trimmed(name: str, content: bytes) -> str | None:
    """Without the cells to the right of all that the top rows hold. None where the sheet is compact as it is."""
    xml = content.decode(errors="replace")
    text = pl.Series([xml])
    last_row = re.match(r' r="[A-Z]*([0-9]+)', xml[xml.rfind(' r="') :])
    if last_row and int(last_row[1]) <= xml.count("c>") and not text.str.contains('r="[A-Z]{2,3}[0-9]').any():
        return None  # at most 26 columns, and no more rows than cells
    tags = text.str.extract_all(_FILLED_CELL).explode().drop_nulls()
    places = tags.str.extract(r'r="[A-Z]+[0-9]+', 0).str.slice(3)
    found = pl.DataFrame(
        {"letters": places.str.strip_chars_end(digits), "row": places.str.strip_chars_start(ascii_uppercase)}
    )
    if found.is_empty():
        return None
    numbers = {letters: _column_number(letters) for letters in found["letters"].unique()}
    cells = found.select(pl.col("row").cast(pl.Int64), column=pl.col("letters").replace_strict(numbers))
    if _area(cells) <= max(_SELDOM_EMPTY * cells.height, MAX_SHEET_CELLS // 50):
        return None
    near_top = cells.filter(pl.col("row") < pl.col("row").min() + HEADER_SEARCH_ROWS)
    used = near_top.filter(pl.len().over("column") > 1)["column"].to_list() + [0]
    beside = set(near_top["column"])
    width = max(used)
    while width + 1 in beside or not width:
        width += 1
    table = cells.filter(pl.col("column") <= width)
    if table.height and _area(table) > MAX_SHEET_CELLS:
        raise UserError(
            f"{name} has a sheet that spans more than the limit of {MAX_SHEET_CELLS:,} cells, down to row "
            f"{table.select(pl.max('row')).item():,}. Delete stray cells far from its table, or save it as CSV."
        )
    return _WHOLE_CELL.sub(lambda cell: cell[0] if numbers[cell[1]] <= width else "", xml)


def _area(cells: pl.DataFrame) -> int:
    return int(cells.select(pl.max("row") * pl.max("column")).item())


def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
