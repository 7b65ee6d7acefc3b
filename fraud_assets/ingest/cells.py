"""Types a grid's cells: a plain column as a whole, and any other by reading each distinct value once."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import cast

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import ColumnFormat, DateOrder, DomainOptions
from fraud_assets.ingest import dates, numbers
from fraud_assets.ingest.columns import NUMERIC, TEMPORAL, Column, plain_name, words
from fraud_assets.ingest.currencies import header_currency
from fraud_assets.ingest.date_order import refuse_year_before_month_name, settle_order, unswapped
from fraud_assets.ingest.grid import TEXT_TYPES, Grid
from fraud_assets.ingest.machine import MEMORY, Result, for_each
from fraud_assets.ingest.plain import Text, read_plain
from fraud_assets.ingest.remarks import remarks_in
from fraud_assets.ingest.tidy import GARBLED, tidied

_ERRORS = """#N/A #DIV/0! #VALUE! #REF! #NUM! #NAME? #NULL! #SPILL! #CALC! #ERROR! #NV #WERT! #BEZUG! #ZAHL! #VALEUR!
#NOMBRE! #N/D #¡DIV/0! #¡VALOR! #¡REF! #VALORE! #VALOR!"""
_NULLS = ("NA", "N/A", "n/a", "NULL", "null", "NaN", "nan", "<NA>", "NaT", r"\N", *_ERRORS.split())
_NO_VALUE = ("None", "none", "Null", "na")  # empty too, except where they may be a name
FLAGS = dict.fromkeys(["1", "1.0", "1.00", "1,0", "yes", "y", "true", "t"], 1) | dict.fromkeys(
    ["0", "0.0", "0.00", "0,0", "no", "n", "false", "f"], 0
)
ROUNDED = r"^[0-9]([.,][0-9]+[Ee]\+?|[Ee]\+)[0-9]+$"
_PLACE_NAME = re.compile(r"\b(region|continent|country|market|territory|geo)\b")
_FEWEST_ROUNDED = 3
_NO_FORMAT = ColumnFormat.model_validate({})
_EXPECTED = {
    "id": "an identifier: a spreadsheet rounded it",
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
    """A column's rows. A series that would say nothing of any row is None."""

    values: pl.Series
    faults: pl.Series | None = None  # why the cell cannot be kept
    worded: pl.Series | None = None  # it holds a word in place of a number or date, and counts as empty
    remarks: pl.Series | None = None  # it speaks of a total or a balance
    currencies: tuple[str, ...] = ()  # the marks for which the settings give no rate
    has_sides: bool = False  # CR and DR gave the signs
    has_zone: bool = False
    is_garbled: bool = False
    spelling: str = ""  # what had to be settled, in words


def type_cells(
    grid: Grid,
    positions: Mapping[Column, int],
    schema: Mapping[str, pl.DataType],
    options: DomainOptions,
    constants: Mapping[str, str],
    is_ledger: bool,
) -> tuple[dict[Column, Typed], DateOrder | None]:
    """And the order of dates that they prove, unless the settings give this file an order of its own."""
    stored = {column: grid.cells.column(place) for column, place in positions.items()}
    if nested := [column for column in positions if pa.types.is_nested(stored[column].type)]:
        raise UserError(f"{nested[0].name} holds lists or records, not single values.")
    given = options.file_format(grid.name)
    formats = {c: options.format_of(c.name, *c.aliases, grid.header[place]) for c, place in positions.items()}
    units = {column: _unit_of(column, grid.header[place]) for column, place in positions.items()}
    file_mark = given.decimal_mark or options.decimal_mark

    def by_column(work: Callable[[Column], Result], columns: Collection[Column]) -> dict[Column, Result]:
        return dict(zip(columns, for_each(work, columns, grid.cells.get_total_buffer_size()), strict=True))

    def encode(column: Column) -> Distinct:
        return _column_cells(stored[column], column, formats[column], constants.get(column.name))

    def start(column: Column) -> Typed | Distinct:
        """Numbers and dates that are not plain must wait for what the other columns show of their spelling."""
        has_setting = formats[column] != _NO_FORMAT or (column.kind in NUMERIC and file_mark == ",")
        if not (has_setting or units[column] or column.name in constants) and (plain := _plain(stored[column], column)):
            return plain
        distinct = encode(column)
        if column.kind in (*NUMERIC, *TEMPORAL):
            return distinct
        return _for_each_row(_words(distinct.values, column, formats[column]), distinct, column, schema[column.name])

    def finish(column: Column) -> Typed:
        distinct, format_ = cells[column], formats[column]
        if column in amounts:
            typed = _numbers(amounts[column], column, format_, marks.get(column, "."), not grid.separator, is_ledger)
        else:
            typed = _dates(distinct.values, column, format_, order.used, grid.is_1904)
        return _for_each_row(typed, distinct, column, schema[column.name])

    started = by_column(start, positions)
    cells = {column: each for column, each in started.items() if isinstance(each, Distinct)}
    amounts = {
        c: numbers.amounts(cells[c].values, formats[c].units, c.kind == "money", units[c])
        for c in cells
        if c.kind in NUMERIC
    }
    spelt = {column: each.digits for column, each in amounts.items() if cells[column].is_text}
    # A workbook's true numbers arrive with a point, whatever the setting says.
    settled: dict[Column, str] = {
        column: mark
        for column, digits in spelt.items()
        if (mark := formats[column].decimal_mark or file_mark) and (grid.separator or digits.str.contains(",").any())
    }
    unsettled = {column: digits for column, digits in spelt.items() if column not in settled}
    plain_numbers = [c for c in positions if c.kind in NUMERIC and c not in cells and stored[c].type in TEXT_TYPES]
    marks = numbers.decimal_marks(unsettled, grid.separator, (encode(c).values for c in plain_numbers)) | settled
    days = {c.name: cells[c].values for c in cells if c.kind in TEMPORAL and not formats[c].date}
    order = settle_order(grid.name, days, given.date_order or options.date_order)
    finished = started | by_column(finish, cells)
    return cast(dict[Column, Typed], finished), None if given.date_order else order.proven


def _plain(stored: pa.ChunkedArray, column: Column) -> Typed | None:
    """A category has so few values that reading each of them is as quick."""
    text = None if column.kind == "category" else Text.of(_as_text(stored))
    if text is None or (values := read_plain(text, column, _empty_words(column))) is None:
        return None
    has_remarks = column.dtype == pl.String and text.may_hold_remarks()
    return Typed(values.alias(column.name), remarks=remarks_in(values) if has_remarks else None)


def _empty_words(column: Column) -> tuple[str, ...]:
    return (*_NULLS, *column.nulls, *_NO_VALUE * (column.kind in (*NUMERIC, *TEMPORAL, "flag")))


def _unit_of(column: Column, header: str) -> str | None:
    """An own table's `Amount (USD)` and `Amount (EUR)` are two columns; a declared one is either."""
    return header_currency(header)[1] if column.kind == "money" else None


def distinct_cells(cells: pa.ChunkedArray, nulls: tuple[str, ...] = ()) -> Distinct:
    return _emptied(_tidied(cells), (*_NULLS, *nulls))


def _as_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if cells.type in TEXT_TYPES:
        return cells
    stored = pl.Series(cells)
    written = stored.cast(pl.String)
    if stored.dtype.is_decimal():
        written = written.str.replace(r"\.0+$", "")
    return pa.chunked_array([written.to_arrow(compat_level=pl.CompatLevel.oldest())])


def _tidied(cells: pa.ChunkedArray) -> Distinct:
    is_text = cells.type in TEXT_TYPES
    encoded = pc.dictionary_encode(_as_text(cells), null_encoding="encode", memory_pool=MEMORY)
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks(MEMORY)
    return Distinct(tidied(pl.Series(encoded.dictionary)), pl.Series(encoded.indices.view(pa.uint32())), is_text)


def _emptied(cells: Distinct, nulls: tuple[str, ...]) -> Distinct:
    is_empty = cells.values.is_in(["", *nulls])
    return replace(cells, values=cells.values.set(is_empty.fill_null(False), None)) if is_empty.any() else cells


def _column_cells(stored: pa.ChunkedArray, column: Column, format_: ColumnFormat, constant: str | None) -> Distinct:
    cells = _tidied(stored)
    if format_.means:
        cells = replace(cells, values=cells.values.replace(format_.means))
    nulls = _empty_words(column)
    if format_.verbatim:
        nulls = ()
    elif _may_name_a_place(cells.values, column):
        nulls = tuple(word for word in nulls if word != "NA")
    cells = _emptied(cells, (*nulls, *format_.empty))
    return cells if constant is None else replace(cells, values=cells.values.fill_null(constant))


def _may_name_a_place(values: pl.Series, column: Column) -> bool:
    """NA is North America or Namibia among codes such as EU and APAC, or under a name such as Region."""
    if column.kind != "category" or column.choices or "NA" not in values:
        return False
    others = values.filter(~values.is_in(["", *_NULLS])).drop_nulls()
    are_codes = others.str.contains("^[A-Z]{2,5}$").all() and not others.str.to_lowercase().is_in(list(FLAGS)).all()
    return bool(are_codes or _PLACE_NAME.search(words(column.name)))


def _numbers(
    amounts: numbers.Amounts, column: Column, format_: ColumnFormat, mark: str, is_sheet: bool, is_ledger: bool
) -> Typed:
    parsed = numbers.parse_numbers(amounts.digits, column, mark)
    if is_sheet and mark == ",":  # true numbers, among typed ones
        parsed = parsed.fill_null(numbers.parse_numbers(amounts.digits, column, "."))
    spelling = "decimal comma" * (mark == ",")
    if amounts.units is None or amounts.sides is None:
        return Typed(parsed, spelling=spelling)
    if has_sides := bool(amounts.sides.count()):
        parsed = numbers.debits_positive(parsed, amounts.sides, is_ledger)
    units = set(amounts.units.filter(parsed.is_not_null()).drop_nulls().unique()) - set(format_.units)
    parsed = numbers.converted(parsed, amounts.units, format_.units)
    return Typed(parsed, currencies=tuple(sorted(units)), has_sides=has_sides, spelling=spelling)


def _dates(values: pl.Series, column: Column, format_: ColumnFormat, order: DateOrder, is_1904: bool) -> Typed:
    if not format_.date:
        refuse_year_before_month_name(column.name, values)
    found = dates.read_moments(values, column, order, format_.date, format_.time_zone, is_1904)
    moments = found["moment"] if format_.date else unswapped(column.name, values, found["moment"], format_.swapped)
    is_ordered = not format_.date and values.head(100).str.contains(dates.UNORDERED).any()
    return Typed(moments, has_zone=bool(found["has_zone"].any()), spelling=order if is_ordered else "")


def _words(values: pl.Series, column: Column, format_: ColumnFormat) -> Typed:
    remarks = remarks_in(values)
    if column.kind == "text":
        return Typed(values, remarks=remarks)
    if column.kind == "id":
        return Typed(values if format_.verbatim else _ids(values, column), remarks=remarks)
    folded = values.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
    if column.kind == "flag":
        return Typed(folded.replace_strict(FLAGS, default=None, return_dtype=pl.Int8))
    if column.choices:
        choices = {plain_name(choice): choice for choice in column.choices}
        whole = folded.str.replace(r"\.0$", "")
        return Typed(pl.Series([value and choices.get(plain_name(value)) for value in whole], dtype=pl.String))
    return Typed(values, remarks=remarks)


def _ids(values: pl.Series, column: Column) -> pl.Series:
    """Null where a spreadsheet rounded one: to 1.23E+15, or all long ones to zeros after their 15th digit."""
    if column.unpadded:
        values = values.str.replace(r"^0+([^.])", "${1}")
    if not values.str.contains("[.,+]|0$").any():
        return values
    is_long = values.str.contains("^[1-9][0-9]{15,}$")
    is_cut = is_long.sum() >= _FEWEST_ROUNDED and values.filter(is_long).str.contains("^[0-9]{15}0+$").all()
    if not is_cut and not values.str.contains("[.,+]").any():
        return values
    rounded = values.str.contains(ROUNDED) | (is_long & is_cut)
    return pl.select(pl.when(~rounded).then(values.str.replace(r"^([0-9]+)\.0$", "${1}"))).to_series()


def _for_each_row(typed: Typed, cells: Distinct, column: Column, dtype: pl.DataType) -> Typed:
    def spread(facts: pl.Series | None) -> pl.Series | None:
        return facts.fill_null(False).gather(cells.codes) if facts is not None and facts.any() else None

    values, worded = cells.values, None
    if column.nullable and column.kind in (*NUMERIC, *TEMPORAL) and typed.values.count() < values.count():
        is_word = typed.values.is_null() & ~values.str.contains(r"\d")
        if typed.values.count():  # else this is not the column that it is taken for
            values, worded = pl.select(pl.when(~is_word).then(values)).to_series(), spread(is_word)
    faults = _faults(values, typed.values, column)
    return replace(
        typed,
        values=typed.values.cast(dtype).alias(column.name).gather(cells.codes),
        faults=None if faults is None else faults.gather(cells.codes),
        worded=worded,
        remarks=spread(typed.remarks),
        is_garbled=column.dtype == pl.String and bool(values.str.contains(GARBLED).any()),
    )


def _faults(values: pl.Series, parsed: pl.Series, column: Column) -> pl.Series | None:
    expected = _EXPECTED.get(column.kind) or "one of: " + ", ".join(column.choices)
    tests = {f"is not {expected}": values.is_not_null() & parsed.is_null()}
    if not column.nullable:
        tests["is empty"] = values.is_null()
    if column.minimum is not None:
        tests[f"is below {column.minimum:g}"] = parsed.cast(pl.Float64) < column.minimum
    if column.maximum is not None:
        tests[f"is above {column.maximum:g}"] = parsed.cast(pl.Float64) > column.maximum
    faults = [pl.when(failed).then(pl.lit(f"{column.name} {fault}")) for fault, failed in tests.items() if failed.any()]
    return pl.select(pl.coalesce(faults)).to_series() if faults else None
