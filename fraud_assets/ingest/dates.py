"""Dates and times as people and spreadsheets spell them."""

import zoneinfo
from datetime import date, datetime
from functools import cache

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.ingest.columns import Column
from fraud_assets.ingest.cures import format_setting

# English, then German, French, Spanish, Italian, Dutch and Portuguese.
_MONTH_NAMES = (
    "jan january januar jän jänner janv janvier ene enero gen gennaio januari janeiro",
    "feb february februar fév févr février febrero febbraio februari fev fevereiro",
    "mar march mär mrz märz mars marzo mrt maart março",
    "apr april avr avril abr abril aprile",
    "may mai mayo mag maggio mei maio",
    "jun june juni juin junio giu giugno junho",
    "jul july juli juil juillet julio lug luglio julho",
    "aug august août ago agosto augustus",
    "sep sept september septembre septiembre set settembre setembro",
    "oct october okt oktober octobre octubre ott ottobre out outubro",
    "nov november novembre noviembre novembro",
    "dec december dez dezember déc décembre dic diciembre dicembre dezembro",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, start=1) for name in names.split()}
# Hours ahead of UTC. Names with several common meanings, such as IST, are left to the settings.
_ZONE_NAMES = {
    -10: "hst", -9: "akst", -8: "pst akdt", -7: "mst pdt", -6: "cst mdt", -5: "est cdt", -4: "edt", -3: "adt brt",
    0: "z ut utc gmt wet", 1: "cet mez bst west wat", 2: "cest mesz eet sast", 3: "eest msk eat", 8: "sgt hkt awst",
    9: "jst kst", 9.5: "acst", 10: "aest", 10.5: "acdt", 11: "aedt", 12: "nzst", 13: "nzdt",
}  # fmt: skip
_ZONE_MINUTES = {name: int(hours * 60) for hours, names in _ZONE_NAMES.items() for name in names.split()}
_REGIONS = {"et": "America/New_York", "ct": "America/Chicago", "mt": "America/Denver", "pt": "America/Los_Angeles"}

_ZONE = (
    r"(?<zone>[a-z]{1,4}|[a-z]+/[a-z_/]+)?\s?(?:(?<sign>[+-])(?<zone_hour>[0-9]{1,2}):?(?<zone_minute>[0-9]{2})?)?"
    r"(?:\s?[(\[][^0-9]+[)\]]|\s[a-z]{3,4})?"
)
_TIME = (
    r"(?:(?:[t\s,:_-]+|,?\sat\s)(?<hour>[0-9]{1,2})(?:[:.h]?(?<minute>[0-9]{2})"
    r"(?:[:.]?(?<second>[0-9]{2}(?:[.,:][0-9]+)?))?)?"
    rf"\s*(?:(?<half>[ap])\.?m(?-u:\b)\.?)?\s*{_ZONE})?$"
)
_WEEKDAY = r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?"
_YEAR, _DAY = "'?(?<year>[0-9]{4}|[0-9]{2})", r"(?<day>[0-9]{1,2})(?:st|nd|rd|th|er|\.)?"
_MONTH = r"(?<month>\p{L}{3,10})\.?"
UNORDERED = (
    rf"{_WEEKDAY}(?<a>[0-9]{{1,2}})(?:[-/]|\.\s?)(?<b>[0-9]{{1,2}})(?:[-/]|\.\s?)'?(?<c>[0-9]{{4}}|[0-9]{{1,2}})"
)
_PLACES = {"dmy": ("day", "month", "year"), "mdy": ("month", "day", "year"), "ymd": ("year", "month", "day")}
_YEAR_FIRST = r"^(?<year>[0-9]{4})[-/.年년]\s?(?<month>[0-9]{1,2})[-/.月월]\s?(?<day>[0-9]{1,2})[.日일]?"
_CLEAR = (
    r"^(?<year>[0-9]{4})(?<month>[0-9]{2})(?<day>[0-9]{2})",
    rf"{_WEEKDAY}{_DAY}[-\s/]*(?:de\s|of\s)?{_MONTH}[-\s/,]*(?:de\s)?{_YEAR}",
    rf"{_WEEKDAY}{_MONTH}[-\s/]+{_DAY}[-\s,/]+{_YEAR}",
    rf"^(?<year>[0-9]{{4}})[-\s/]{_MONTH}[-\s/]{_DAY}",
)
# Spellings that become one of the above, such as 20240131133000, `Wed Jan 31 13:30:00 PST 2024` and `1/31'24`.
_RESPELT = {
    r"^\p{L}+,? ([0-9]{1,2}(?:er|\.)? (?:de )?\p{L}+\.? (?:de )?[0-9]{4})": "${1}",
    r"^([0-9]{1,4})[–\\_ ]([0-9]{1,2})[–\\_ ]([0-9]{4}|[0-9]{2})(\s|$)": "${1}/${2}/${3}${4}",
    r"^([0-9]{1,2}/ ?[0-9]{1,2})'([0-9]{2,4})$": "${1}/${2}",
    r"^([0-9]{1,2}:[0-9:]+(?: ?[ap]m)?),? ([-0-9./]{6,10})$": "${2} ${1}",
    r"^([0-9]{8})\.0+$": "${1}",
    r"^([-0-9./]{6,10})(?:z|\+[0-9]{2}:[0-9]{2}| ?\(\p{L}+\))$": "${1}",
    r"^((?:19|20)[0-9]{6})([0-9]{6})$": "${1} ${2}",
    r"^((?:[a-z]{3} )?[a-z]{3} +[0-9]{1,2}) ([0-9]{1,2}:[0-9:]+(?: [a-z+0-9:-]+)?) ([0-9]{4})$": "${1} ${3} ${2}",
}
_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,6})?)?$"
_SERIAL, _EPOCH = r"^[0-9]{4,5}([.,][0-9]+)?$", r"^1[0-9]{9}([0-9]{3})?$"
_RECENT_SERIALS = 36526, 54789  # the years 2000 to 2049
_MOMENTS = {"moment": pl.Datetime("us"), "has_zone": pl.Boolean()}


def is_plain(values: pl.Series) -> bool:
    """All are like 2024-01-31 13:30:00, which needs no rule."""
    return bool(values.str.contains(_ISO).all())


def folded(values: pl.Series) -> pl.Series:
    text = values.str.normalize("NFKC").str.to_lowercase()
    for written, usual in _RESPELT.items():
        text = text.str.replace(written, usual)
    return text


def read_moments(
    values: pl.Series,
    column: Column,
    order: str,
    pattern: str | None = None,
    time_zone: str | None = None,
    is_1904: bool = False,
) -> pl.DataFrame:
    """`moment` is null where a value is no date. A time that `has_zone` becomes UTC; a date stays as written."""
    if pattern is None and is_plain(values):
        whole = (values + " 00:00:00").str.replace(r"^(.{10})[T ]([^ ]+).*", "${1} ${2}")
        moments = whole.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
        found = _without_zone(moments.set((moments < datetime.min).fill_null(False), None))  # there is no year 0
    else:
        found = _by_pattern(values, column, pattern) if pattern else pl.DataFrame(schema=_MOMENTS).clear(len(values))
        text = folded(values)
        ordered = UNORDERED
        for place, part in zip("abc", _PLACES[order], strict=True):
            ordered = ordered.replace(f"<{place}>", f"<{part}>")
        for spelling in (_YEAR_FIRST, *(() if pattern else (ordered,)), *_CLEAR):
            if found["moment"].count() < values.count():
                parts = text.str.extract_groups(spelling + _TIME).struct.unnest()
                found = _either(found, _assemble(parts, column, time_zone))
        if found["moment"].count() < values.count():
            found = _either(found, _counted(text, is_1904))
    if time_zone and column.kind == "timestamp":
        moment = pl.when("has_zone").then("moment").otherwise(_in_utc(pl.col("moment"), time_zone))
        return found.select(moment=moment, has_zone=moment.is_not_null())
    return found


def _without_zone(moments: pl.Series) -> pl.DataFrame:
    return moments.to_frame("moment").with_columns(has_zone=False)


def _either(first: pl.DataFrame, second: pl.DataFrame) -> pl.DataFrame:
    return first.select(pl.when(pl.col("moment").is_null()).then(second[n]).otherwise(n).alias(n) for n in _MOMENTS)


def _in_utc(local: pl.Expr, zone: str) -> pl.Expr:
    placed = local.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    return placed.dt.convert_time_zone("UTC").dt.replace_time_zone(None)


def _by_pattern(values: pl.Series, column: Column, pattern: str) -> pl.DataFrame:
    def read(value: str | None) -> tuple[datetime | None, bool]:
        try:
            moment = datetime.strptime(value or "", pattern)
        except ValueError:
            return None, False
        offset = moment.utcoffset() if column.kind == "timestamp" else None
        return (moment - offset if offset else moment).replace(tzinfo=None), offset is not None

    found = pl.DataFrame(list(map(read, values)), _MOMENTS, orient="row")
    if values.count() and not found["moment"].count() and "%" not in pattern:
        raise UserError(f'{format_setting(column.name, "date")} must be in strftime codes, such as "%d/%m/%Y".')
    return found


def _counted(text: pl.Series, is_1904: bool) -> pl.DataFrame:
    """A spreadsheet's day numbers, or Unix time. A lone 2014 is no date."""
    count = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    is_serial, is_epoch = text.str.contains(_SERIAL), text.str.contains(_EPOCH)
    if 2 * is_epoch.sum() > text.count():
        fits, zero = is_epoch, datetime(1970, 1, 1)
        milliseconds = pl.when(count < 1e10).then(count * 1000).otherwise(count)
    else:
        is_habit = 2 * is_serial.sum() > text.count() and not count.is_between(1900, 2100).all()
        fits = is_serial & (count.is_between(*_RECENT_SERIALS) | is_habit)
        zero = datetime(1904, 1, 1) if is_1904 else datetime(1899, 12, 30)
        milliseconds = (pl.lit(count) * 86400).round() * 1000
    moment = pl.lit(zero) + pl.duration(milliseconds=pl.when(fits).then(milliseconds).cast(pl.Int64))
    return pl.select(moment=moment.cast(_MOMENTS["moment"]), has_zone=fits & is_epoch)


@cache
def _regions() -> dict[str, str]:
    return {name.lower(): name for name in zoneinfo.available_timezones() if "/" in name} | _REGIONS


def _assemble(parts: pl.DataFrame, column: Column, time_zone: str | None) -> pl.DataFrame:
    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False)

    if column.needs_century and (parts["year"].str.len_chars() == 2).any():
        raise UserError(
            f"{column.name} has two-digit years, so the century is unknown. Export four digits: no setting can tell it."
        )
    in_this_century, year_digits = number("year") + 2000, pl.col("year").str.len_chars()
    year = (
        pl.when(year_digits == 4)
        .then(number("year"))
        .when(year_digits == 2)
        .then(in_this_century - 100 * (in_this_century > date.today().year + 10))
    )
    month = pl.coalesce(number("month"), pl.col("month").replace_strict(_MONTHS, default=None))
    day = pl.format("{}-{}-{}", year, month, "day").str.to_datetime("%Y-%m-%d", time_unit="us", strict=False)
    has_half = pl.col("half").is_not_null()
    hour = pl.when(has_half).then(number("hour") % 12 + 12 * (pl.col("half") == "p")).otherwise(number("hour"))
    hour, minute = hour.fill_null(0), number("minute").fill_null(0)
    second = pl.col("second").str.replace("[,:]", ".").cast(pl.Float64).fill_null(0)
    clock = pl.duration(hours=hour, minutes=minute, microseconds=(second * 1e6).round().cast(pl.Int64))
    is_time = pl.col("hour").is_null() | pl.col("minute").is_not_null() | has_half
    local: pl.Expr = pl.when(is_time & (hour < 24) & (minute < 60) & (second < 61) & (year > 0)).then(day + clock)
    if column.kind == "date":
        return parts.select(moment=local, has_zone=False)
    zone, offset = pl.col("zone"), number("zone_hour") * 60 + number("zone_minute").fill_null(0)
    ahead = pl.coalesce(
        pl.when(pl.col("sign") == "-").then(-offset).otherwise(offset), zone.replace_strict(_ZONE_MINUTES, default=None)
    )
    local, parts = pl.col("local"), parts.with_columns(local=local)
    named = set(parts["zone"].drop_nulls().unique()) - set(_ZONE_MINUTES)
    regional = [pl.when(zone == name).then(_in_utc(local, _regions()[name])) for name in named if name in _regions()]
    utc = pl.coalesce(local - pl.duration(minutes=ahead), *regional)
    return parts.select(
        moment=pl.coalesce(utc, pl.when(zone.is_null() | bool(time_zone)).then(local)), has_zone=utc.is_not_null()
    )
