"""Dates and times as people and spreadsheets spell them."""

import calendar
from collections.abc import Iterable
from datetime import date, datetime

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.ingest.columns import Column
from fraud_assets.ingest.spelling import Undecided, prevailing

_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_TIME = (
    r"(?:[t\s,]+(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})(?::(?<second>[0-9]{2}(?:[.,][0-9]+)?))?"
    r"\s*(?<half>[ap]m)?\s*(?:z|utc|(?<sign>[+-])(?<zone_hour>[0-9]{2}):?(?<zone_minute>[0-9]{2})?)?)?$"
)
_YEAR = "(?<year>[0-9]{4}|[0-9]{2})"
_UNORDERED = rf"^(?<first>[0-9]{{1,2}})[-/.](?<then>[0-9]{{1,2}})[-/.]{_YEAR}"
_CLEAR = (
    r"^(?<year>[0-9]{4})[-/.](?<month>[0-9]{1,2})[-/.](?<day>[0-9]{1,2})",
    r"^(?<year>[0-9]{4})(?<month>[0-9]{2})(?<day>[0-9]{2})",
    rf"^(?:[a-z]+day,?\s)?(?<day>[0-9]{{1,2}})(?:st|nd|rd|th|\.)?[-\s/]?(?<month>{_MONTH})\.?[-\s/,]*{_YEAR}",
    rf"^(?:[a-z]+day,?\s)?(?<month>{_MONTH})\.?[-\s]+(?<day>[0-9]{{1,2}})(?:st|nd|rd|th)?[-\s,]+{_YEAR}",
)
_SLIPS = 2
_SERIAL, _SERIAL_ZERO = r"^[0-9]{4,5}([.,][0-9]+)?$", datetime(1899, 12, 30)


def date_order(columns: Iterable[tuple[Column, pl.Series]], setting: str | None = None) -> str:
    """Decided over all the file's dates that fit one order only. A slip or two overrule no setting."""
    votes, unclear = {"dmy": 0, "mdy": 0}, []
    for column, values in columns:
        parts = values.str.extract_groups(_UNORDERED).struct.unnest().cast(pl.Int32)
        votes["dmy"] += int(((parts["first"] > 12) & (parts["then"] <= 12)).sum())
        votes["mdy"] += int(((parts["then"] > 12) & (parts["first"] <= 12)).sum())
        if (parts["first"] != parts["then"]).any():
            unclear.append(column.name)
    order = prevailing(votes)
    if setting and (order is None or votes[order] <= _SLIPS):
        return setting
    if order is None and unclear:
        raise Undecided(
            f"it is unclear whether the day or the month comes first in {unclear[0]}", 'date_order = "dmy" or "mdy"'
        )
    return order or "dmy"


def parse_dates(values: pl.Series, column: Column, order: str) -> pl.Series:
    """Null where a value is no date. A time with an offset becomes UTC; a date stays as written."""
    text = values.str.normalize("NFKC").str.to_lowercase()
    first, then = ("day", "month") if order == "dmy" else ("month", "day")
    ordered = _UNORDERED.replace("<first>", f"<{first}>").replace("<then>", f"<{then}>")
    moments = pl.Series(dtype=pl.Datetime("us")).extend_constant(None, len(values))
    for pattern in (_CLEAR[0], ordered, *_CLEAR[1:]):
        moments = moments.fill_null(_assemble(text.str.extract_groups(pattern + _TIME).struct.unnest(), column))
        if moments.count() == values.count():
            return moments.cast(column.dtype)
    return moments.fill_null(_serials(text)).cast(column.dtype)


def _serials(text: pl.Series) -> pl.Series:
    """A spreadsheet's day numbers, only where they are the column's habit: a lone 2014 is no date."""
    is_serial = text.str.contains(_SERIAL)
    days = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    habit = 2 * is_serial.sum() > text.count() and not days.is_between(1900, 2100).all()
    moment = pl.lit(_SERIAL_ZERO) + pl.duration(seconds=(pl.lit(days) * 86400).round().cast(pl.Int64, strict=False))
    return pl.select(pl.when(is_serial & habit).then(moment)).to_series()


def _assemble(parts: pl.DataFrame, column: Column) -> pl.Series:
    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False)

    if column.needs_century and (parts["year"].str.len_chars() == 2).any():
        raise UserError(f"{column.name} has two-digit years, so the century is unknown. Export four digits")
    in_this_century = number("year") + 2000
    year = (
        pl.when(pl.col("year").str.len_chars() == 4)
        .then(number("year"))
        .otherwise(in_this_century - 100 * (in_this_century > date.today().year + 10))
    )
    month = pl.coalesce(number("month"), pl.col("month").str.head(3).replace_strict(_MONTHS, default=None))
    day = pl.format("{}-{}-{}", year, month, "day").str.to_datetime("%Y-%m-%d", time_unit="us", strict=False)
    hour = (
        pl.when(pl.col("half").is_null())
        .then(number("hour"))
        .otherwise(number("hour") % 12 + 12 * (pl.col("half") == "pm"))
        .fill_null(0)
    )
    minute = number("minute").fill_null(0)
    second = pl.col("second").str.replace(",", ".").cast(pl.Float64).fill_null(0)
    zone = (number("zone_hour") * 60 + number("zone_minute").fill_null(0)).fill_null(0)
    shift = pl.when(pl.col("sign") == "-").then(-zone).otherwise(zone) * (column.kind == "timestamp")
    clock = pl.duration(hours=hour, minutes=minute - shift, microseconds=(second * 1e6).round().cast(pl.Int64))
    valid = (hour < 24) & (minute < 60) & (second < 61) & (year > 0)
    return parts.select(pl.when(valid).then(day + clock)).to_series()
