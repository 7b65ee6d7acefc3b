"""Any supported format as a header and cells that are not typed yet."""

import zipfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import fastexcel
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from fraud_assets.core.errors import UserError
from fraud_assets.ingest import aligned, delimited
from fraud_assets.ingest.columns import plain_name
from fraud_assets.ingest.files import PARQUET_MAGIC, ZIP_MAGIC, refuse_large_workbook
from fraud_assets.ingest.limits import HEADER_SEARCH_ROWS, refuse_columns, refuse_size

TEXT_TYPES = (delimited.CODED_TEXT, pa.string(), pa.large_string())
_OLD_OFFICE_MAGIC = b"\xd0\xcf\x11\xe0"


class Unrecognised(UserError):
    """No row near the top holds a name that was looked for."""


@dataclass(frozen=True)
class Grid:
    name: str
    header: list[str]
    cells: pa.Table  # one column for each name in the header
    lines: np.ndarray
    ragged: dict[int, int] = field(default_factory=dict)  # line, and how many cells it had
    separator: str | None = None  # None where numbers were stored as numbers

    @classmethod
    def of_frame(cls, name: str, frame: pl.DataFrame, lines: np.ndarray | None = None) -> "Grid":
        numbers = np.arange(2, frame.height + 2) if lines is None else lines
        return cls(name, frame.columns, frame.to_arrow(compat_level=pl.CompatLevel.oldest()), numbers)

    def rows_where(self, mask: pl.Series) -> pl.DataFrame:
        """The cells as they were written, with columns named by position."""
        rows = self.cells.filter(mask.to_arrow())
        columns = (each.cast(pa.string()) if each.type == delimited.CODED_TEXT else each for each in rows.columns)
        return pl.DataFrame(pa.table({str(position): column for position, column in enumerate(columns)}))


def read_grids(name: str, content: bytes, known: Collection[str], encoding: str | None) -> Iterator[Grid]:
    """`known` holds the plain names that mark the header row."""
    if content.startswith(PARQUET_MAGIC):
        yield _parquet(name, content)
    elif content.startswith(ZIP_MAGIC):
        yield from _sheets(name, content, known)
    elif content.startswith(_OLD_OFFICE_MAGIC):
        raise UserError(f"{name} is an old or password-protected workbook. Save it as plain xlsx or CSV.")
    else:
        text = delimited.decoded(name, content, encoding)
        del content  # its memory serves the cells
        yield _text(name, text, known)


def _names_in(row: Sequence[str | None], known: Collection[str]) -> int:
    return len({plain_name(cell) for cell in row if cell} & set(known))


def _header_merit(row: Sequence[str | None], known: Collection[str]) -> tuple[int, int]:
    """Known names first; then, where only an id is known, the row that is filled furthest."""
    return _names_in(row, known), sum(bool(cell and cell.strip()) for cell in row)


def _unrecognised(name: str) -> Unrecognised:
    return Unrecognised(
        f"{name} is not recognised: no expected column name is in its first {HEADER_SEARCH_ROWS} rows. "
        "Move it out of the folder, or map its names under `columns` in the settings."
    )


def _text(name: str, text: str, known: Collection[str]) -> Grid:
    candidates = list(delimited.header_candidates(text))
    if not candidates:
        raise UserError(f"{name} is empty.")
    start = max(candidates, key=lambda candidate: _header_merit(candidate.cells, known))
    if not _names_in(start.cells, known):
        if separated := aligned.with_separators(text):
            return _text(name, separated, known)
        raise _unrecognised(name)
    refuse_columns(name, len(start.cells))
    cells, lines, ragged = delimited.parse_body(name, text, start)
    return Grid(name, start.cells, cells, lines, ragged, start.separator)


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


def _sheets(name: str, content: bytes, known: Collection[str]) -> Iterator[Grid]:
    """Sheets without any known column name, such as notes, are passed over."""
    try:
        refuse_large_workbook(name, content)
        book = fastexcel.read_excel(content)
        frames = {
            sheet: book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for sheet in book.sheet_names
        }
    except (fastexcel.FastExcelError, zipfile.BadZipFile):
        raise UserError(f"{name} is truncated or damaged: it cannot be read as a workbook.") from None
    tops = {sheet: frame.head(HEADER_SEARCH_ROWS).rows() for sheet, frame in frames.items() if frame.height}
    if not tops:
        raise UserError(f"{name} is empty.")
    headers = {sheet: max(rows, key=lambda row: _header_merit(row, known)) for sheet, rows in tops.items()}
    headers = {s: row for s, row in headers.items() if _names_in(row, known)}
    if not headers:
        raise _unrecognised(name)
    for sheet, header in headers.items():
        refuse_columns(name, len(header))
        skipped = tops[sheet].index(header) + 1
        body = frames[sheet].slice(skipped)
        yield Grid(
            name if len(headers) == 1 else f"{name}/{sheet}",
            [cell or "" for cell in header],
            body.to_arrow(compat_level=pl.CompatLevel.oldest()),
            np.arange(body.height) + skipped + 1,
        )
