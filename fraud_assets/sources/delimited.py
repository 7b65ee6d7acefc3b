"""Splits CSV-like text into cells, keeping each row's line number."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from fraud_assets.errors import UserError
from fraud_assets.sources.furniture import TOTAL
from fraud_assets.sources.limits import HEADER_SEARCH_ROWS, MAX_LINE_BYTES

_SEPARATORS = ",;\t|"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BLOCK_BYTES = 16 * 2**20
_MAX_LINES_IN_CELL = 200

Body = tuple[pa.Table, np.ndarray, dict[int, int]]


@dataclass(frozen=True)
class HeaderRow:
    cells: list[str]
    separator: str
    line: int
    end: int  # offset of the first byte below it


def to_utf8(name: str, content: bytes, encoding: str | None) -> bytes:
    allowed = [encoding] if encoding else _ENCODINGS
    match = charset_normalizer.from_bytes(
        content, cp_isolation=allowed, threshold=1, steps=1, preemptive_behaviour=False
    ).best()
    if match is None:
        raise UserError(f"{name} is not recognised as text. If it is, name its `encoding` in the settings.")
    text = str(match).encode()
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def header_candidates(text: bytes) -> Iterator[HeaderRow]:
    """Each of the first filled lines, split by each separator."""
    csv.field_size_limit(2 * MAX_LINE_BYTES)
    stream, filled = io.BytesIO(text), 0
    for number, line in enumerate(stream, start=1):
        if not line.strip():
            continue
        for separator in _SEPARATORS:
            cells = next(csv.reader([line.decode()], delimiter=separator, skipinitialspace=True))
            yield HeaderRow(cells, separator, number, stream.tell())
        filled += 1
        if filled == HEADER_SEARCH_ROWS:
            return


def parse_body(name: str, text: bytes, header: HeaderRow) -> Body:
    schema = pa.schema([(str(position), pa.string()) for position in range(len(header.cells))])
    tables, numbers = [schema.empty_table()], [np.empty(0, np.int64)]
    ragged: dict[int, int] = {}
    line = header.line + 1
    for block in _blocks(text, header.end):
        count = block.count(b"\n") + (not block.endswith(b"\n"))
        table = _parse_regular(block, header.separator, schema)
        if table is not None and table.num_rows == count:
            lines = np.arange(line, line + count)
        else:
            table, lines, uneven = _parse_irregular(name, block, header, schema, line)
            ragged |= uneven
        tables.append(table)
        numbers.append(lines)
        line += count
    return pa.concat_tables(tables), np.concatenate(numbers), ragged


def _blocks(text: bytes, start: int) -> Iterator[bytes]:
    """Whole lines, never cut inside a quoted cell. The last few go alone, because trailers stand there."""
    while start < len(text):
        first_end = end = _line_end(text, min(start + _BLOCK_BYTES, len(text) - 2**12), start)
        quotes = text.count(b'"', start, end)
        for _ in range(_MAX_LINES_IN_CELL):
            if quotes % 2 == 0:
                break
            previous, end = end, _line_end(text, end, start)
            quotes += text.count(b'"', previous, end)
        else:
            end = first_end
        yield text[start:end]
        start = end


def _line_end(text: bytes, position: int, start: int) -> int:
    return len(text) if position < start else text.find(b"\n", position) + 1 or len(text)


def _parse_regular(block: bytes, separator: str, schema: pa.Schema) -> pa.Table | None:
    """Quick, where every line is one full row."""
    if len(block) <= 2**12 or f'{separator} "'.encode() in block:
        return None
    try:
        return arrow_csv.read_csv(
            pa.BufferReader(block),
            arrow_csv.ReadOptions(column_names=schema.names, block_size=2 * MAX_LINE_BYTES),
            arrow_csv.ParseOptions(delimiter=separator),
            arrow_csv.ConvertOptions(column_types=schema, check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None


def _parse_irregular(name: str, block: bytes, header: HeaderRow, schema: pa.Schema, first_line: int) -> Body:
    width = len(header.cells)
    named = max(position for position, cell in enumerate(header.cells) if cell.strip()) + 1
    rows, lines, ragged = [], [], {}
    unended = block.count(b"\n")
    for offset, cells, closed in _records(block.decode().split("\n"), header.separator, named):
        line = first_line + offset
        if not closed or len(cells) < named or any(cell.strip() for cell in cells[width:]):
            ragged[line] = len(cells) if closed else 0
            is_cut = (len(cells) > 1 or not closed) and len(cells) <= named and not re.match(TOTAL, cells[0].strip())
            if is_cut and offset == unended:
                raise UserError(f"{name} is truncated: line {line}, its last, stops in mid-row.")
        rows.append((cells + [""] * width)[:width])
        lines.append(line)
    columns = [pa.array(column, pa.string()) for column in zip(*rows, strict=True)]
    table = pa.table(columns, schema=schema) if rows else schema.empty_table()
    return table, np.array(lines, np.int64), ragged


def _records(lines: list[str], separator: str, width: int) -> Iterator[tuple[int, list[str], bool]]:
    """Each row's first line, cells, and whether its quotes close. A stray quote costs its own line only."""
    position = 0
    while position < len(lines):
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
            yield position, cells, closed
        position += used
