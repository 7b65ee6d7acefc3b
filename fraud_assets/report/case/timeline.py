"""A case's rows over time, as bars."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from fraud_assets.scoring.wording import dollars

_MOST_BARS, _MOST_LABELS = 62, 12
_UNITS = {"h": ("hour", "%d %b %H:00"), "D": ("day", "%d %b"), "M": ("month", "%b %Y"), "Y": ("year", "%Y")}

Event = tuple[object, float | None, bool]  # when, how many dollars, and whether a reason cites it


@dataclass(frozen=True)
class Bar:
    label: str
    is_labelled: bool
    total: str
    height: float  # of the tallest bar's
    cited: float


@dataclass(frozen=True)
class Timeline:
    caption: str
    top: str
    bars: list[Bar]


def timeline(events: Sequence[Event], year: int | None = None) -> Timeline | None:
    dated = [event for event in events if isinstance(event[0], date)]
    if not dated:
        return None
    times = np.array([str(when)[:19] for when, _, _ in dated], "datetime64[s]")
    ends = np.array([f"{year}-01-01", f"{year}-12-31"], "datetime64[s]") if year else times
    first, last = min(times.min(), ends.min()), max(times.max(), ends.max())
    has_hours = bool((times != times.astype("datetime64[D]")).any())
    for unit in list(_UNITS)[not has_hours :]:
        start, end = (moment.astype(f"datetime64[{unit}]") for moment in (first, last))
        if (count := int((end - start).astype(int)) + 1) <= _MOST_BARS:
            break
    has_dollars = any(amount for _, amount, _ in dated)
    sizes = np.array([abs(float(amount or 0)) if has_dollars else 1 for _, amount, _ in dated])
    places = (times.astype(start.dtype) - start).astype(int)
    totals, cited = (np.bincount(places, sizes * each, count) for each in (1, np.array([e[2] for e in dated])))
    written, top = dollars if has_dollars else "{:,.0f}".format, float(totals.max())
    name, pattern = _UNITS[unit]
    step = -(-count // (_MOST_LABELS // 2 if unit == "h" else _MOST_LABELS))
    bars = [
        Bar((start + n).item().strftime(pattern), n % step == 0, written(total), total / top, own / top)
        for n, (total, own) in enumerate(zip(totals.tolist(), cited.tolist(), strict=True))
    ]
    return Timeline(f"{'Dollars' if has_dollars else 'Rows'} each {name}", written(top), bars)
