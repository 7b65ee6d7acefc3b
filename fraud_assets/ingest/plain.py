"""The quick route: a column whose cells are all written plainly is converted as a whole.

Whether they are is seen from the column's bytes, with no look at each cell. The result is what `cells` would give
by its tolerant route, which reads every column that is refused here.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from fraud_assets.ingest import numbers
from fraud_assets.ingest.columns import NUMERIC, TEMPORAL, Column
from fraud_assets.ingest.machine import MEMORY
from fraud_assets.ingest.remarks import REMARK_STEMS

_MOST_BYTES = 2**31 - 1  # of one Arrow array of text
_DATE_LENGTHS = {10, 16, 19, *range(21, 27)}  # to the day, the minute, the second, or a fraction of it
_SPREADSHEET_DIGITS = 15


@dataclass(frozen=True)
class Text:
    """A column's cells, and all their bytes end to end."""

    cells: pa.Array
    _has: dict[str, bool] = field(default_factory=dict)

    @classmethod
    def of(cls, stored: pa.ChunkedArray) -> "Text | None":
        """None unless it is printable ASCII that needs no tidying."""
        if not len(stored) or stored.nbytes > _MOST_BYTES or pa.types.is_dictionary(stored.type):
            return None
        cells = stored.cast(pa.string())
        text = cls(pa.concat_arrays((cells.fill_null("") if cells.null_count else cells).chunks, MEMORY))
        return text if text.lies_between(" ", "~") and text._has_bare_ends() else None

    @cached_property
    def offsets(self) -> np.ndarray:
        return np.frombuffer(self.cells.buffers()[1], np.int32, len(self.cells) + 1)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @cached_property
    def data(self) -> np.ndarray:
        return np.frombuffer(self.cells.buffers()[2] or b"", np.uint8, self.offsets[-1])

    @cached_property
    def _range(self) -> tuple[int, int]:
        return int(self.data.min(initial=255)), int(self.data.max(initial=0))

    def lies_between(self, first: str, last: str) -> bool:
        return ord(first) <= self._range[0] and self._range[1] <= ord(last)

    def has(self, character: str) -> bool:
        if character not in self._has:
            code = ord(character)
            self._has[character] = self._range[0] <= code <= self._range[1] and bool((self.data == code).any())
        return self._has[character]

    def may_hold_remarks(self) -> bool:
        return any(all(self.has(letter) or self.has(letter.upper()) for letter in stem) for stem in REMARK_STEMS)

    def filled(self, empty_words: Iterable[str]) -> pa.BooleanArray | None:
        """Which cells have a value. None where all do."""
        words = [word for word in dict.fromkeys(empty_words) if word and all(map(self.has, word))]
        words += [""] * (not self.lengths.all())
        if not words:
            return None
        if len(words) == 1:
            mask = pc.not_equal(self.cells, pa.scalar(words[0], pa.string()))
        else:
            mask = pc.invert(pc.is_in(self.cells, pa.array(words, pa.string())))
        return mask if mask.false_count else None

    def _has_bare_ends(self) -> bool:
        """No cell is padded with spaces, or wrapped as in ="007" and '007."""
        if not any(map(self.has, " ='")):
            return True
        is_filled = self.lengths > 0
        first, last = self.data[self.offsets[:-1][is_filled]], self.data[self.offsets[1:][is_filled] - 1]
        return not any((ends == ord(c)).any() for ends, marks in ((first, " ='"), (last, " ")) for c in marks)


def read_plain(text: Text, column: Column, empty_words: Iterable[str]) -> pl.Series | None:
    """None unless every cell is plain, and none would make its row bad."""
    is_filled = text.filled(empty_words)
    if is_filled is not None and not column.nullable:
        return None
    if is_filled is not None and not is_filled.true_count:
        return pl.Series(dtype=column.dtype).clear(len(text.cells))
    if column.kind in ("id", "text"):
        values = _series(_with_nulls(text.cells, is_filled))
        return _ids(text, values, column) if column.kind == "id" else values
    filled = text if is_filled is None else Text(text.cells.filter(is_filled))
    convert = _numbers if column.kind in NUMERIC else _moments if column.kind in TEMPORAL else _flags
    converted = convert(filled, column)
    if converted is None or not _is_within_bounds(converted, column):
        return None
    if is_filled is None:
        return converted
    mask = pl.Series(is_filled)
    return converted.gather((mask.cum_sum() - 1).set(~mask, None))


def _with_nulls(cells: pa.Array, is_filled: pa.BooleanArray | None) -> pa.Array:
    if is_filled is None:
        return cells
    return pa.Array.from_buffers(cells.type, len(cells), [is_filled.buffers()[1], *cells.buffers()[1:]])


def _series(cells: pa.Array) -> pl.Series:
    return pl.Series(cells.cast(pa.string_view(), memory_pool=MEMORY))  # as Polars holds text; Arrow makes it faster


def _ids(text: Text, values: pl.Series, column: Column) -> pl.Series | None:
    """None where a spreadsheet may have rounded some."""
    if any(map(text.has, ".,+")):
        return None
    if column.unpadded and text.has("0"):
        values = values.str.strip_chars_start("0")
        values = values.set(is_zero, "0") if (is_zero := (values == "").fill_null(False)).any() else values
    if text.lengths.max() > _SPREADSHEET_DIGITS:
        long = values.filter(values.str.contains("^[1-9][0-9]{15,}$"))
        if len(long) and long.str.ends_with("0").all():
            return None
    return values


def _numbers(text: Text, column: Column) -> pl.Series | None:
    if not text.lies_between("-", "9") or text.has("/"):
        return None
    written = _series(text.cells)
    if text.has(".") and not numbers.shows_decimal_point(written):
        return None
    values = written.cast(column.dtype, strict=False)
    return None if values.has_nulls() or (column.kind == "number" and values.is_infinite().any()) else values


def _moments(text: Text, column: Column) -> pl.Series | None:
    """With the year first, as in 2024-01-31 13:30 or 2024/01/31."""
    shortest, longest = text.lengths.min(), text.lengths.max()
    if not set(np.unique(text.lengths) if shortest < longest else [longest]) <= _DATE_LENGTHS:
        return None
    cells = text.cells
    if text.has("/"):
        dashed = text.data - (text.data == ord("/")).view(np.uint8) * np.uint8(ord("/") - ord("-"))
        cells = pa.Array.from_buffers(cells.type, len(cells), [None, cells.buffers()[1], pa.py_buffer(dashed)])
    kind = pa.date32() if column.kind == "date" and longest == min(_DATE_LENGTHS) else pa.timestamp("us")
    try:
        cells.slice(0, 1).cast(kind)  # Arrow would try every cell before it gives up
        moments = pl.Series(cells.cast(kind, memory_pool=MEMORY))
    except pa.ArrowInvalid:
        return None
    return None if (moments < datetime.min).any() else moments.cast(column.dtype)


def _flags(text: Text, column: Column) -> pl.Series | None:
    if not text.lies_between("0", "1") or len(text.data) != len(text.cells):
        return None
    return pl.Series(text.data.view(np.int8) - np.int8(ord("0")))


def _is_within_bounds(values: pl.Series, column: Column) -> bool:
    if column.minimum is not None and float(values.min()) < column.minimum:  # type: ignore[arg-type]
        return False
    return column.maximum is None or float(values.max()) <= column.maximum  # type: ignore[arg-type]
