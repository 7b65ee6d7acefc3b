"""Splits CSV-like text into cells, keeping each row's line number."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from fraud_assets.core.errors import UserError
from fraud_assets.ingest.limits import HEADER_SEARCH_ROWS, MAX_LINE_BYTES
from fraud_assets.ingest.machine import MEMORY, for_each
from fraud_assets.ingest.remarks import TOTAL

_SEPARATORS = ",;\t|"
_BLOCK_CHARACTERS, _TRAILER_CHARACTERS = 2**21, 2**12
_MAX_LINES_IN_CELL = 200

Body = tuple[pa.Table, np.ndarray, dict[int, int]]


@dataclass(frozen=True)
class HeaderRow:
    cells: list[str]
    separator: str
    line: int
    end: int  # offset of the first character below it


def header_candidates(text: str) -> Iterator[HeaderRow]:
    """Each of the first filled lines, split by each separator."""
    csv.field_size_limit(2 * MAX_LINE_BYTES)
    filled = ((n, line) for n, line in enumerate(re.finditer(r".*\n?", text), start=1) if line[0].strip())
    for number, line in islice(filled, HEADER_SEARCH_ROWS):
        absent = [separator for separator in _SEPARATORS if separator not in line[0]]
        for separator in (each for each in _SEPARATORS if each not in absent[1:]):  # those all give one cell
            cells = next(csv.reader([line[0]], delimiter=separator, skipinitialspace=True))
            yield HeaderRow(cells, separator, number, line.end())


def parse_body(name: str, text: str, header: HeaderRow) -> Body:
    schema = pa.schema([(str(position), pa.string()) for position in range(len(header.cells))])
    tables, numbers = [schema.empty_table()], [np.empty(0, np.int64)]
    ragged: dict[int, int] = {}
    line, start = header.line + 1, header.end

    def attempt(block: slice) -> tuple[slice, pa.Table | None]:
        return block, _parse_regular(text[block].encode(), header.separator, schema)

    for block, table in for_each(attempt, list(_blocks(text, start)), len(text)):
        if table is not None and start == block.start:
            lines = np.arange(line, line + table.num_rows)
            line, start = line + table.num_rows, block.stop
        else:
            # A quoted cell may run on into the next block, which then starts later.
            ahead = text[start : _lines_on(text, block.stop, _MAX_LINES_IN_CELL)].split("\n")
            own = text.count("\n", start, block.stop) + (block.stop == len(text))
            (table, lines, uneven), used = _parse_irregular(name, ahead, own, header, schema, line)
            ragged |= uneven
            line, start = line + used, start + used + sum(map(len, ahead[:used]))
        tables.append(table)
        numbers.append(lines)
    return pa.concat_tables(tables), np.concatenate(numbers), ragged


def _blocks(text: str, start: int) -> Iterator[slice]:
    """Whole lines. The last few go alone, because trailers stand there."""
    while start < len(text):
        middle = min(start + _BLOCK_CHARACTERS, len(text) - _TRAILER_CHARACTERS)
        end = len(text) if middle < start else _lines_on(text, middle, 1)
        yield slice(start, end)
        start = end


def _lines_on(text: str, position: int, count: int) -> int:
    for _ in range(count):
        position = text.find("\n", position) + 1 or len(text)
    return position


def _places(block: bytes, character: str) -> np.ndarray:
    """In NumPy, because `bytes.count` would hold up the other threads."""
    return np.frombuffer(block, np.uint8) == ord(character)


def _parse_regular(block: bytes, separator: str, schema: pa.Schema) -> pa.Table | None:
    """Quick, where every line is one full row."""
    if not block.endswith(b"\n") or _has_spaced_quote(block, separator):
        return None
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(block),
            arrow_csv.ReadOptions(column_names=schema.names, block_size=len(block), use_threads=False),
            arrow_csv.ParseOptions(delimiter=separator),
            arrow_csv.ConvertOptions(column_types=schema, check_utf8=False),
            memory_pool=MEMORY,
        )
    except pa.ArrowInvalid:
        return None
    if table.num_rows != np.count_nonzero(_places(block, "\n")):
        return None
    ends_in_open_quote = table.columns[-1][-1].as_py().endswith("\n")
    return None if ends_in_open_quote else table


def _has_spaced_quote(block: bytes, separator: str) -> bool:
    """As in `1, "Smith, J"`, where Arrow would keep the quotes."""
    if b'"' not in block or b" " not in block:
        return False
    return bool((_places(block, separator)[:-2] & _places(block, " ")[1:-1] & _places(block, '"')[2:]).any())


def _parse_irregular(
    name: str, ahead: list[str], own: int, header: HeaderRow, schema: pa.Schema, first_line: int
) -> tuple[Body, int]:
    """The rows that start in the first `own` lines, and how many lines they take."""
    width = len(header.cells)
    named = max(position for position, cell in enumerate(header.cells) if cell.strip()) + 1
    rows, lines, ragged, used = [], [], {}, own
    for offset, length, cells, closed in _records(ahead, own, header.separator, named):
        line, used = first_line + offset, max(own, offset + length)
        if not closed or len(cells) < named or any(cell.strip() for cell in cells[width:]):
            ragged[line] = len(cells) if closed else 0
            is_cut = (len(cells) > 1 or not closed) and len(cells) <= named and not re.search(TOTAL, cells[0].strip())
            if is_cut and offset == len(ahead) - 1:
                raise UserError(f"{name} is truncated: line {line}, its last, stops in mid-row.")
        rows.append((cells + [""] * width)[:width])
        lines.append(line)
    columns = [pa.array(column, pa.string()) for column in zip(*rows, strict=True)]
    table = pa.table(columns, schema=schema) if rows else schema.empty_table()
    return (table, np.array(lines, np.int64), ragged), used


def _records(lines: list[str], own: int, separator: str, width: int) -> Iterator[tuple[int, int, list[str], bool]]:
    """Each row's first line, length in lines, cells, and whether its quotes close. A stray quote costs one line."""
    position = 0
    while position < own:
        used, closed = 1, True
        if '"' not in lines[position]:
            cells = lines[position].split(separator)
        else:
            cells = next(csv.reader([lines[position] + "\n"], delimiter=separator, skipinitialspace=True))
            if cells and cells[-1].endswith("\n"):
                window = (line + "\n" for line in lines[position : position + _MAX_LINES_IN_CELL])
                reader = csv.reader(window, delimiter=separator, skipinitialspace=True, strict=True)
                try:
                    whole = next(reader)
                except csv.Error:
                    whole = []
                closed = len(whole) >= width
                cells, used = (whole, reader.line_num) if closed else (cells, 1)
        if lines[position].strip():
            yield position, used, cells, closed
        position += used
