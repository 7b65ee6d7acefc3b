"""A case's rows over time, as bars."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import NamedTuple

import numpy as np

from fraud_assets.report.words import money, money_name
from fraud_assets.tables.domain import Casework

_MOST_BARS, _MOST_LABELS = 62, 4
_UNITS = {"h": ("hour", "%d %b %H:00"), "D": ("day", "%d %b"), "M": ("month", "%b %Y"), "Y": ("year", "%Y")}


class Event(NamedTuple):
    when: object
    dollars: float | None
    is_cited: bool
    is_income: bool = False


@dataclass(frozen=True)
class Bar:
    label: str
    is_labelled: bool
    total: str
    height: float  # of the tallest bar's
    cited: float
    income: float


@dataclass(frozen=True)
class Timeline:
    caption: str
    top: str
    bars: list[Bar]


def timeline(events: Sequence[Event], casework: Casework, year: int | None = None) -> Timeline | None:
    dated = [event for event in events if isinstance(event.when, date)]
    if not dated:
        return None
    times = np.array([str(event.when)[:19] for event in dated], "datetime64[s]")
    # A quiet month belongs in the picture too. An accounting that began the year before spans only itself.
    is_calendar_year = year and str(times.min())[:4] == str(year)
    ends = np.array([f"{year}-01-01", f"{year}-12-31"], "datetime64[s]") if is_calendar_year else times
    first, last = min(times.min(), ends.min()), max(times.max(), ends.max())
    has_hours = bool((times != times.astype("datetime64[D]")).any())
    for unit in list(_UNITS)[not has_hours :]:
        start, end = (moment.astype(f"datetime64[{unit}]") for moment in (first, last))
        if (count := int((end - start).astype(int)) + 1) <= _MOST_BARS:
            break
    has_dollars = any(event.dollars for event in dated)
    sizes = np.array([float(event.dollars or 0) if has_dollars else 1 for event in dated])
    places = (times.astype(start.dtype) - start).astype(int)
    is_cited, comes_in = np.array([(event.is_cited, event.is_income) for event in dated]).T
    parts = (~comes_in, is_cited & ~comes_in, comes_in)
    totals, cited, income = (np.abs(np.bincount(places, sizes * part, count)) for part in parts)
    top = float(max(totals.max(), income.max())) or 1
    written = partial(money, casework=casework, roughly=True) if has_dollars else "{:,.0f}".format
    name, pattern = _UNITS[unit]
    step = -(-count // _MOST_LABELS)
    bars = [
        Bar(
            (start + n).item().strftime(pattern),
            n % step == 0 and n + step <= count,
            written(total),
            total / top,
            min(own, total) / top,
            received / top,
        )
        for n, (total, own, received) in enumerate(np.column_stack([totals, cited, income]).tolist())
    ]
    measure = (money_name(casework).title() if has_dollars else "Rows") + " going out" * bool(income.any())
    return Timeline(f"{measure} each {name}", written(top), bars)
