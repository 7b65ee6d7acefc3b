"""Types a grid's cells. Each distinct value is read once, however many rows hold it."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SharedOptions
from fraud_assets.ingest import dates, numbers
from fraud_assets.ingest.columns import Column, plain_name
from fraud_assets.ingest.grid import TEXT_TYPES, Grid
from fraud_assets.ingest.spelling import Undecided

_NULLS = ["", "NA", "N/A", "n/a", "NULL", "null", "NaN", "nan", "<NA>", "NaT", r"\N"]
_NO_VALUE = ("#N/A", "None", "none", "Null", "na")  # empty too, except where they may be a name
FLAGS = dict.fromkeys(["1", "1.0", "1.00", "1,0", "yes", "y", "true", "t"], 1) | dict.fromkeys(
    ["0", "0.0", "0.00", "0,0", "no", "n", "false", "f"], 0
)
_NUMERIC, _TEMPORAL = ("integer", "number", "money"), ("date", "timestamp")
_EXPECTED = {
    "id": "an identifier: a spreadsheet may have rounded it",
    "integer": "a whole number",
    "number": "a number",
    "money": "an amount",
    "date": "a date",
    "timestamp": "a date and time",
    "flag": "yes or no",
}


@dataclass(frozen=True)
class Distinct:
    values: pl.Series  # tidied text, null where empty
    codes: pl.Series  # for each row, its place in `values`
    is_text: bool  # False where the file stored a typed value


@dataclass(frozen=True)
class Typed:
    values: pl.Series
    faults: pl.Series | None  # for each row, why its cell cannot be kept; None where all can


def type_cells(
    grid: Grid, positions: Mapping[Column, int], schema: Mapping[str, pl.DataType], options: SharedOptions
) -> dict[Column, Typed]:
    def encode(column: Column) -> Distinct:
        stored = grid.cells.column(positions[column])
        if pa.types.is_nested(stored.type):
            raise UserError(f"{grid.name}: {column.name} holds lists or records, not single values.")
        is_measure = column.kind in (*_NUMERIC, *_TEMPORAL, "flag")
        return distinct_cells(stored, column.nulls + _NO_VALUE * is_measure)

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        # Words need no other column's evidence, so their codes are let go column by column.
        together = [column for column in positions if column.kind in (*_NUMERIC, *_TEMPORAL)]
        cells = dict(zip(together, pool.map(encode, together), strict=True))
        amounts = {c: numbers.bare(cell.values) for c, cell in cells.items() if c.kind in _NUMERIC}
        spelt = {column: values for column, values in amounts.items() if cells[column].is_text}

        def convert(column: Column) -> Typed:
            distinct = cells.pop(column, None) or encode(column)
            values, codes = distinct.values, distinct.codes
            if column in amounts:
                parsed = numbers.parse_numbers(amounts[column], column, marks.get(column, "."))
                if not grid.separator and marks.get(column) == ",":  # a sheet's true numbers, among typed ones
                    parsed = parsed.fill_null(numbers.parse_numbers(amounts[column], column, "."))
            elif column.kind in _TEMPORAL:
                parsed = dates.parse_dates(values, column, order)
            else:
                parsed = _parse_words(distinct, column)
            faults = _faults(values, parsed, column)
            typed = parsed.cast(schema[column.name]).alias(column.name)
            return Typed(typed.gather(codes), faults.gather(codes) if faults.count() else None)

        try:
            # A workbook's true numbers arrive with a point, whatever the setting says.
            settled = [
                c for c in spelt if options.decimal_mark and (grid.separator or spelt[c].str.contains(",").any())
            ]
            marks = numbers.decimal_marks({c: v for c, v in spelt.items() if c not in settled}, grid.separator)
            marks |= dict.fromkeys(settled, str(options.decimal_mark))
            days = [(column, cell.values) for column, cell in cells.items() if column.kind in _TEMPORAL]
            order = dates.date_order(days, options.date_order)
            return dict(zip(positions, pool.map(convert, positions), strict=True))
        except (Undecided, UserError) as error:
            raise UserError(f"{grid.name}: {error}.") from None


def distinct_cells(cells: pa.ChunkedArray, nulls: tuple[str, ...] = ()) -> Distinct:
    is_text = cells.type in TEXT_TYPES
    if not is_text:
        stored = pl.Series(cells)
        written = stored.cast(pl.String)
        if stored.dtype.is_decimal():
            written = written.str.replace(r"\.0+$", "")
        cells = written.to_arrow(compat_level=pl.CompatLevel.oldest())
    encoded = pc.dictionary_encode(cells, null_encoding="encode")
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    text = pl.Series(encoded.dictionary)
    if text.str.contains(r"[^ -~]").any():
        text = text.str.normalize("NFC").str.replace_all(r"[\x00\x1a\u200b\ufeff]", "")
        text = text.str.replace_all(r"[\u00a0\u202f]", " ")
    text = text.str.strip_chars()
    values = pl.select(pl.when(~text.is_in([*_NULLS, *nulls])).then(text)).to_series()
    return Distinct(values, pl.Series(encoded.indices.view(pa.uint32())), is_text)


def _parse_words(cells: Distinct, column: Column) -> pl.Series:
    values = cells.values
    if column.kind == "text":
        return values
    if column.kind == "id":
        if column.unpadded:
            values = values.str.replace(r"^0+([^.])", "${1}")
        if not values.str.contains("[.+]").any():
            return values
        rounded = values.str.contains(r"^[0-9]([.,][0-9]+)?[Ee]\+[0-9]+$")
        return pl.select(pl.when(~rounded).then(values.str.replace(r"^([0-9]+)\.0$", "${1}"))).to_series()
    folded = values.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
    if column.kind == "flag":
        return folded.replace_strict(FLAGS, default=None, return_dtype=pl.Int8)
    if column.choices:
        choices = {plain_name(choice): choice for choice in column.choices}
        whole = folded.str.replace(r"\.0$", "")
        return pl.Series([value and choices.get(plain_name(value)) for value in whole], dtype=pl.String)
    return values


def _faults(values: pl.Series, parsed: pl.Series, column: Column) -> pl.Series:
    expected = _EXPECTED.get(column.kind) or "one of: " + ", ".join(column.choices)
    tests = {f"is not {expected}": values.is_not_null() & parsed.is_null()}
    if not column.nullable:
        tests["is empty"] = values.is_null()
    if column.minimum is not None:
        tests[f"is below {column.minimum:g}"] = parsed.cast(pl.Float64) < column.minimum
    if column.maximum is not None:
        tests[f"is above {column.maximum:g}"] = parsed.cast(pl.Float64) > column.maximum
    faults = [pl.when(failed).then(pl.lit(f"{column.name} {fault}")) for fault, failed in tests.items()]
    return pl.select(pl.coalesce(faults)).to_series()
