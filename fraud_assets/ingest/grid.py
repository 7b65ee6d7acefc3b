"""Any supported format as a header and cells that are not typed yet."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from ftfy import fix_encoding

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import DomainOptions
from fraud_assets.ingest import aligned, delimited
from fraud_assets.ingest.columns import plain_name
from fraud_assets.ingest.cures import file_setting, header_cure
from fraud_assets.ingest.encoding import decoded
from fraud_assets.ingest.files import PARQUET_MAGIC, ZIP_MAGIC, unpack
from fraud_assets.ingest.limits import HEADER_SEARCH_ROWS, refuse_columns, refuse_size
from fraud_assets.ingest.workbook import Sheet, read_sheets

CODED_TEXT = pa.dictionary(pa.int32(), pa.string())  # a constant, or the cells that an earlier release kept
TEXT_TYPES = (CODED_TEXT, pa.string(), pa.large_string())
_OLD_OFFICE_MAGIC = b"\xd0\xcf\x11\xe0"


class Unrecognised(UserError):
    """No row near the top holds a name that was looked for."""


class BrokenBody(UserError):
    """The header was found, and tells whose file it is."""

    def __init__(self, message: str, header: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.header = header


@dataclass(frozen=True)
class Grid:
    name: str
    header: list[str]
    cells: pa.Table  # one column for each name in the header
    lines: np.ndarray
    ragged: dict[int, int] = field(default_factory=dict)  # line, and how many cells it had
    separator: str | None = None  # None where numbers were stored as numbers
    sheet: str | None = None
    is_1904: bool = False  # a workbook whose day numbers count from 1904
    copied: dict[str, list[int]] = field(default_factory=dict)  # a column's lines that a merged cell above fills
    doubts: list[str] = field(default_factory=list)

    @classmethod
    def of_frame(cls, name: str, frame: pl.DataFrame, lines: np.ndarray | None = None) -> "Grid":
        numbers = np.arange(2, frame.height + 2) if lines is None else lines
        return cls(name, frame.columns, frame.to_arrow(compat_level=pl.CompatLevel.oldest()), numbers)

    def rows_where(self, mask: pl.Series) -> pl.DataFrame:
        """The cells as they were written, with columns named by position."""
        rows = self.cells.filter(mask.to_arrow())
        columns = (each.cast(pa.string()) if each.type == CODED_TEXT else each for each in rows.columns)
        return pl.DataFrame(pa.table({str(position): column for position, column in enumerate(columns)}))

    def with_constants(self, constants: Mapping[str, str | None]) -> "Grid":
        """Further columns, each of one value."""
        cells, codes = self.cells, pa.array(np.zeros(len(self.lines), np.int32))
        for value in constants.values():
            column = pa.DictionaryArray.from_arrays(codes, pa.array([value or ""], pa.string()))
            cells = cells.append_column(f"constant {cells.num_columns}", column)
        return replace(self, header=[*self.header, *constants], cells=cells)


def members(path: Path, name: str, options: DomainOptions) -> Iterator[tuple[str, bytes]]:
    if options.file_format(name).skip:
        return iter(())
    return filter(lambda member: not options.file_format(member[0]).skip, unpack(path, name))


def member_grids(name: str, content: bytes, known: Collection[str], options: DomainOptions) -> Iterator[Grid]:
    given = options.file_format(name)
    return read_grids(name, content, known, given.encoding or options.encoding, given.header, given.sheets)


def read_grids(
    name: str,
    content: bytes,
    known: Collection[str],
    encoding: str | None,
    header: Sequence[str] = (),
    sheets: Sequence[str] = (),
) -> Iterator[Grid]:
    """`known` holds the plain names that mark the header row; without any, the fullest of the top rows is it.

    `header` stands in for a file that has none.
    """
    if content.startswith(PARQUET_MAGIC):
        grids = [_parquet(name, content)]
    elif content.startswith(ZIP_MAGIC):
        grids = _workbook(name, _chosen(name, list(read_sheets(name, content)), sheets), known, header)
    elif content.startswith(_OLD_OFFICE_MAGIC):
        raise UserError(f"{name} is an old or password-protected workbook. Save it as plain xlsx or CSV.")
    else:
        text = decoded(name, content, encoding)
        del content  # its memory serves the cells
        grids = [_text(name, text, known, header)]
        del text
    for grid in grids:
        yield _with_folder_columns(grid, name)


def _with_folder_columns(grid: Grid, name: str) -> Grid:
    """Spark and Hive keep a column in folders' names, such as `region=EU/`, and leave it out of the files."""
    folders = {unquote(key): unquote(value) for key, value in re.findall(r"([^/=]+)=([^/]*)/", name)}
    present = set(map(plain_name, grid.header))
    return grid.with_constants(
        {k: v.replace("__HIVE_DEFAULT_PARTITION__", "") for k, v in folders.items() if plain_name(k) not in present}
    )


def _names_in(row: Sequence[str | None], known: Collection[str]) -> int:
    return sum(name in known for name in {plain_name(cell) for cell in row if cell})


def _header_merit(row: Sequence[str | None], known: Collection[str]) -> tuple[int, int]:
    """Known names first; then, where only an id is known, the row that is filled furthest."""
    return _names_in(row, known), sum(bool(cell and cell.strip()) for cell in row)


def _unrecognised(name: str) -> Unrecognised:
    return Unrecognised(
        f"{name} is not recognised: no expected column name is in its first {HEADER_SEARCH_ROWS} rows. "
        f"If it has other names, map them under `columns`. {header_cure(name)}"
    )


def _empty(name: str) -> UserError:
    return UserError(f"{name} is empty. Export it again, or set {file_setting(name, 'skip')} = true in the settings.")


def _text(name: str, text: str, known: Collection[str], given: Sequence[str]) -> Grid:
    candidates = list(delimited.header_candidates(text))
    if not candidates:
        raise _empty(name)
    if given:
        fitting = [candidate for candidate in candidates if len(candidate.cells) == len(given)]
        if not fitting:
            raise UserError(f"{name} has no row of {len(given)} cells. Correct {file_setting(name, 'header')}.")
        start = delimited.HeaderRow(list(given), fitting[0].separator, line=0, end=0)
    else:
        start = max(candidates, key=lambda candidate: _header_merit(candidate.cells, known))
        if known and not _names_in(start.cells, known):
            if separated := aligned.with_separators(text):
                return _text(name, separated, known, given)
            raise _unrecognised(name)
    refuse_columns(name, len(start.cells))
    try:
        cells, lines, ragged = delimited.parse_body(name, text, start)
    except UserError as error:
        raise BrokenBody(str(error), start.cells) from None
    return Grid(name, [fix_encoding(cell) for cell in start.cells], cells, lines, ragged, start.separator)


def _parquet(name: str, content: bytes) -> Grid:
    try:
        metadata = pq.read_metadata(pa.BufferReader(content))
        refuse_columns(name, metadata.num_columns)
        refuse_size(name, sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups)))
        frame = pl.read_parquet(content).with_columns(
            pl.selectors.duration().dt.total_seconds(fractional=True),
            (pl.selectors.categorical() | pl.selectors.enum()).cast(pl.String),
        )
        return Grid.of_frame(name, frame)
    except (pa.ArrowInvalid, OSError, pl.exceptions.PolarsError):
        raise UserError(f"{name} is truncated or damaged: it cannot be read as Parquet.") from None


def _chosen(name: str, sheets: list[Sheet], wanted: Sequence[str]) -> list[Sheet]:
    if missing := set(wanted) - {sheet.name for sheet in sheets}:
        raise UserError(f"{name} has no filled sheet {min(missing)}. Correct {file_setting(name, 'sheets')}.")
    return [replace(sheet, is_hidden=False) for sheet in sheets if sheet.name in wanted] if wanted else sheets


def _workbook(name: str, sheets: list[Sheet], known: Collection[str], given: Sequence[str]) -> list[Grid]:
    """A sheet without any known column name is passed over, unless it continues the one before it."""
    grids: list[Grid] = []
    hidden: list[str] = []
    headless: list[Sheet] = []
    for sheet in (sheet for sheet in sheets if sheet.cells.height):
        top = sheet.cells.head(HEADER_SEARCH_ROWS).rows()
        row = max(top, key=lambda row: _header_merit(row, known))
        names = _names_in(row, known)
        if sheet.is_hidden:
            hidden += [sheet.name] * bool(names)
        elif given and sheet.cells.width == len(given):
            grids.append(_sheet_grid(name, sheet, given, 0))
        elif names < 2 and grids and (title := _title_rows(grids[-1], top)) is not None:
            grids.append(_sheet_grid(name, sheet, grids[-1].header, title))
        elif names or not known:
            grids.append(_sheet_grid(name, sheet, [cell or "" for cell in row], top.index(row) + 1))
        else:
            headless.append(sheet)
    doubts = [
        f"{name} has the hidden sheet {sheet}, which was not read. Name the sheets to read in "
        f"{file_setting(name, 'sheets')}"
        for sheet in hidden
    ] + [
        f"{name}/{sheet.name} has rows like another sheet's, but no header, and was not read. Give it the header"
        for sheet in headless
        if any(_continues(grid, sheet.cells.row(sheet.cells.height // 2)) for grid in grids)
    ]
    if not grids:
        raise UserError(f"{doubts[0]}.") if doubts else _unrecognised(name) if sheets else _empty(name)
    return [replace(grids[0], name=name if len(grids) == 1 else grids[0].name, doubts=doubts), *grids[1:]]


def _title_rows(before: Grid, top: Sequence[Sequence[str | None]]) -> int | None:
    """How many rows of one cell stand above a sheet's rows. None unless those continue the sheet before it."""
    title = next((n for n, row in enumerate(top) if sum(map(bool, row)) > 1), 0)
    fits = [_continues(before, row) for row in top[title:]]
    starts_with_data = any(map(_has_digit, top[title]))
    return title if starts_with_data and (fits[0] or 2 * sum(fits) > len(fits)) else None


def _has_digit(cell: str | None) -> bool:
    return bool(re.search("[0-9]", cell or ""))


def _continues(before: Grid, row: Sequence[str | None]) -> bool:
    """The row has digits where, and only where, the last rows before it may."""
    last = before.cells.slice(max(before.cells.num_rows - HEADER_SEARCH_ROWS, 0)).columns
    kinds = [{_has_digit(cell) for cell in column.to_pylist() if cell} for column in last]
    fits = [_has_digit(cell) in own for cell, own in zip(row, kinds, strict=False) if cell and own]
    return len(row) <= len(last) and all(fits) and 2 * len(fits) > sum(map(bool, kinds)) and any(map(_has_digit, row))


def _sheet_grid(name: str, sheet: Sheet, header: Sequence[str], skipped: int) -> Grid:
    refuse_columns(name, len(header))
    lacking = (pl.lit(None, pl.String).alias(str(place)) for place in range(sheet.cells.width, len(header)))
    return Grid(
        f"{name}/{sheet.name}",
        list(header),
        sheet.cells.with_columns(lacking).slice(skipped).to_arrow(compat_level=pl.CompatLevel.oldest()),
        sheet.lines[skipped:],
        sheet=sheet.name,
        is_1904=sheet.is_1904,
        copied={header[place]: lines for place, lines in sheet.copied.items()},
    )
