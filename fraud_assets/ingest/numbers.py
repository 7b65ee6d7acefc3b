"""Numbers as people spell them: `$1,234.50`, `(12.00)`, `1.234,5`, `1E+03`."""

from collections.abc import Mapping

import polars as pl

from fraud_assets.ingest.columns import Column
from fraud_assets.ingest.spelling import Undecided, prevailing

_CODES = "USD|EUR|GBP|CHF|CAD|AUD|INR|JPY|Rs"
_EXPONENT = r"([eE][+-]?[0-9]+)?"
# Groups of two are India's lakh and crore.
_SPELT = {
    mark: rf"^-?(([0-9]+|[1-9][0-9]{{0,2}}([{group}][0-9]{{2,3}})*[{group}][0-9]{{3}})([{mark}][0-9]*)?"
    rf"|[{mark}][0-9]+){_EXPONENT}$"
    for mark, group in ((".", ","), (",", "."))
}


def bare(values: pl.Series) -> pl.Series:
    """Without currency signs, spaces and accounting notation."""
    if not values.str.contains(r"[^0-9.,-]|.-").any():
        return values
    return (
        values.str.normalize("NFKC")
        .str.replace(r"^(\p{Sc}\s*[-–]|[-–]\s*\p{Sc})$", "0")  # zero, in a spreadsheet's accounting format
        .str.replace_all(rf"\p{{Sc}}|\b(US|{_CODES})\b\.?|^\+", "")
        .str.replace_all(r"([0-9])[\s'’]([0-9]{3})", "${1}${2}")
        .str.replace_all(r"([0-9])[\s'’]([0-9]{3})", "${1}${2}")
        .str.replace_all("[−–]", "-")
        .str.strip_chars()
        .str.replace(r"^\(\s*(.*?)\s*\)$", "-${1}")
        .str.replace(r"^(.+?)\s*-$", "-${1}")
        .str.replace(r"^-\s+", "-")
    )


def decimal_marks(columns: Mapping[Column, pl.Series], separator: str | None) -> dict[Column, str]:
    """Each column's own values decide; then the file's other columns; then what its kind allows."""
    fits = {
        column: {mark: values.str.contains(pattern) for mark, pattern in _SPELT.items()}
        for column, values in columns.items()
    }
    votes = {
        column: {".": int((fit["."] & ~fit[","]).sum()), ",": int((fit[","] & ~fit["."]).sum())}
        for column, fit in fits.items()
    }
    in_file = prevailing({mark: sum(vote[mark] for vote in votes.values()) for mark in _SPELT})
    marks = {}
    for column, values in columns.items():
        either = values.filter(fits[column]["."] & fits[column][","] & values.str.contains("[.,]"))
        if any(votes[column].values()):
            mark = prevailing(votes[column])
        else:
            mark = "." if either.is_empty() else in_file or _usual_mark(column, values, either, separator)
        if mark is None:
            raise Undecided(
                f"it is unclear whether the point or the comma marks decimals in {column.name}",
                'decimal_mark = "." or ","',
            )
        marks[column] = mark
    return marks


def _usual_mark(column: Column, values: pl.Series, either: pl.Series, separator: str | None) -> str | None:
    """For a column with nothing clearer than 1,234 or 1.234."""
    has_comma, has_point = either.str.contains(",").any(), either.str.contains(r"\.").any()
    if has_comma:
        return "." if not has_point and (column.kind != "number" or separator == ",") else None
    may_have_three_decimals = column.kind == "number" and separator != ";"  # semicolons go with decimal commas
    if separator is None or (may_have_three_decimals and len(either) == values.count()):
        return "."
    # Nobody who writes decimals has 9.000 beside a bare 60, and no other form at all.
    others = values.filter(~values.is_in(either.implode())).drop_nulls()
    is_grouped = either.str.ends_with("00").any() and others.str.contains(r"^-?[1-9][0-9]{0,2}$").any()
    if is_grouped and not others.str.contains("[0-9]{4}").any():
        return ","
    return "." if may_have_three_decimals else None


def parse_numbers(values: pl.Series, column: Column, mark: str) -> pl.Series:
    """Null where a value is no number of the column's kind."""
    plain = pl.select(pl.when(values.str.contains(_SPELT[mark])).then(values)).to_series()
    plain = plain.str.replace_all("," if mark == "." else ".", "", literal=True).str.replace(",", ".")
    if column.kind == "money":
        return plain.cast(column.dtype, strict=False)
    floats = plain.cast(pl.Float64, strict=False)
    if column.kind == "number":
        return pl.select(pl.when(floats.is_finite()).then(floats)).to_series()
    whole = pl.when((floats == floats.round()) & (floats.abs() < 2**53)).then(floats)
    return pl.select(pl.coalesce(plain.cast(pl.Int64, strict=False), whole.cast(pl.Int64))).to_series()
