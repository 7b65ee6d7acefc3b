"""Whether the day, the month or the year comes first in dates such as 01/02/24."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import DateOrder
from fraud_assets.ingest import dates
from fraud_assets.ingest.cures import file_setting, format_setting
from fraud_assets.ingest.spelling import Undecided, prevailing

FIRST = {"dmy": "the day first", "mdy": "the month first", "ymd": "the year first"}
_LAST_SWAPPED_DAY = 12


class UnclearOrder(Undecided):
    """The file's own dates do not settle it. Those of its feed's other files may."""


@dataclass(frozen=True)
class Order:
    used: DateOrder
    proven: DateOrder | None  # by the file's own dates


def settle_order(file: str, columns: Mapping[str, pl.Series], setting: DateOrder | None) -> Order:
    """By the dates that fit one order only. `columns` hold distinct values; one slip among many is a bad row."""
    found = {name: parts for name, values in columns.items() if (parts := _unordered(values)).height}
    if not found:
        return Order(setting or "dmy", None)
    every = pl.concat(found.values())
    a, b, c = every["a"], every["b"], every["c"]
    may_be_ymd = bool((every["is_short"] & (b <= 12) & (c <= 31)).all())
    if setting == "ymd" and every["is_short"].all():
        return Order("ymd", None)
    votes = {"dmy": (a > 12) & (a <= 31) & (b <= 12), "mdy": (b > 12) & (a <= 12), "ymd": (a > 31) & (c <= 31)}
    counts = {order: int(fits.sum()) for order, fits in votes.items()}
    if may_be_ymd and (counts["ymd"] or (not setting and _may_start_with_the_year(found.values()))):
        if not counts["ymd"]:
            raise UnclearOrder(
                f"it is unclear whether the year comes first or last in {next(iter(found))}",
                'date_order = "ymd", "dmy" or "mdy"',
            )
        counts["dmy"] = 0
    proven: DateOrder | None = prevailing(counts)  # type: ignore[assignment]
    if proven is None and any(counts.values()):
        raise UserError(
            f"some dates in {', '.join(found)} have the day first and some the month. Export them in one order, or, "
            f"where columns differ, give each its pattern in {format_setting(next(iter(found)), 'date')}."
        )
    if proven and setting and proven != setting:
        raise UserError(
            f'its dates have {FIRST[proven]}, but date_order is "{setting}". Correct that setting, or, if this file '
            f'does come from elsewhere, set {file_setting(file, "date_order")} = "{proven}" in the domain\'s section.'
        )
    unclear = [name for name, parts in found.items() if (parts["a"] != parts["b"]).any()]
    if unclear and not (proven or setting):
        raise UnclearOrder(
            f"it is unclear whether the day or the month comes first in {unclear[0]}", 'date_order = "dmy" or "mdy"'
        )
    return Order(proven or setting or "dmy", proven)


def _unordered(values: pl.Series) -> pl.DataFrame:
    text = values.clear() if dates.is_plain(values) else dates.folded(values)
    parts = text.str.extract_groups(dates.UNORDERED).struct.unnest().drop_nulls()
    is_short = (pl.col("a").str.len_chars() == 2) & (pl.col("c").str.len_chars() <= 2)
    return parts.select(pl.all().cast(pl.Int32), is_short=is_short)


def _may_start_with_the_year(columns: Iterable[pl.DataFrame]) -> bool:
    """An extract spans fewer years than days of the month, and that of a single day shows nothing."""
    counts = [(parts["a"].n_unique(), parts["c"].n_unique()) for parts in columns]
    return any(first < last for first, last in counts) or all(first == 1 for first, _ in counts)


def refuse_year_before_month_name(name: str, values: pl.Series) -> None:
    """23-Jan-05 is in 2005, unless the column would then span more years than days of the month."""
    parts = values.str.extract_groups(
        r"^(?<a>[0-9]{2})[-/ ]?\p{L}{3}[-/ ]?(?<c>[0-2][0-9]|3[01])(?:\s|$)"
    ).struct.unnest()
    if parts["a"].count() == values.count() and parts["a"].n_unique() < parts["c"].n_unique():
        raise Undecided(
            f"it is unclear whether the year comes first or last in {name}",
            f'{format_setting(name, "date")} = "%y-%b-%d" or "%d-%b-%y"',
        )


def unswapped(name: str, values: pl.Series, moments: pl.Series, setting: bool | None) -> pl.Series:
    """A spreadsheet of another locale makes true dates of those up to the 12th, wrongly, and leaves the rest text."""
    if setting is False or (setting is None and dates.is_plain(values)):
        return moments
    is_text = dates.folded(values).str.contains(dates.UNORDERED)
    day, month = moments.dt.day(), moments.dt.month()
    is_suspect = values.str.contains(r"^[0-9]{4}(-|[0-9]$)") & (day <= _LAST_SWAPPED_DAY)
    if setting:
        swapped = pl.lit(moments).dt.replace(month=pl.lit(day.clip(1, _LAST_SWAPPED_DAY)), day=pl.lit(month))
        return pl.select(pl.when(is_suspect).then(swapped).otherwise(moments)).to_series()
    is_split = (is_text & (day > _LAST_SWAPPED_DAY) | is_suspect).filter(moments.is_not_null()).all()
    if is_split and (is_text & moments.is_not_null()).any() and (is_suspect & (day != month)).any():
        raise Undecided(
            f"{name} holds true dates up to the 12th of a month and text after it, as when a spreadsheet swaps "
            "day and month",
            f"{format_setting(name, 'swapped')} = true to swap them back, or false if they are right,",
        )
    return moments
