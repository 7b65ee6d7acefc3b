"""A table's time as a number, and the windows that look back along it."""

import math
import re
from dataclasses import dataclass

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE
from fraud_assets.features.query import Frame
from fraud_assets.store.connection import quoted

HOUR, DAY = 3_600, 86_400
_SECONDS = {"second": 1, "minute": 60, "hour": HOUR, "day": DAY, "week": 7 * DAY, "month": 31 * DAY, "year": 366 * DAY}
DELAY = rf"(?i)^(\d+(?:\.\d+)?) ?(?:({'|'.join(_SECONDS)})s?)?$"


def first_day(period: str) -> str:
    """SQL for the start of a month, quarter or week, such as 2024-03. Other text gives NULL."""
    number = f"regexp_extract({period}, '^[0-9]{{4}}[-QW]+([0-9]{{1,2}})$', 1)::INTEGER - 1"
    return (
        f"TRY(make_date(left({period}, 4)::INTEGER, 1, 1) + "
        f"CASE WHEN {period} LIKE '%Q%' THEN to_months(3 * ({number})) "
        f"WHEN {period} LIKE '%W%' THEN to_weeks({number}) ELSE to_months({number}) END)"
    )


@dataclass(frozen=True)
class Window:
    length: float
    name: str  # the end of a column's name
    words: str


_AN_HOUR = Window(HOUR, "1h", "hour")
_DAYS = (Window(DAY, "1d", "day"), Window(7 * DAY, "7d", "7 days"), Window(30 * DAY, "30d", "30 days"))
_A_YEAR = Window(365 * DAY, "365d", "year")
_MONTHS = tuple(Window(31 * n * DAY, f"{n}m", f"{n} months") for n in (3, 6, 12))


@dataclass(frozen=True)
class Clock:
    column: str
    type: str  # timestamp, date, number, or code for a period such as 2024-03
    delay: float | None = None  # how long after its time a row's label is known
    step: float = 1  # of a number: the length of the shortest window
    span: float = 0  # from the first row to the last

    @classmethod
    def of(cls, column: str, kind: str, label_delay: str | None, times: pl.Series | None = None) -> "Clock":
        """A number has no known unit, so its windows are powers of ten that fit the span of `times`."""
        kind, delay = kind if kind in ("number", "date", "timestamp") else "code", None
        if label_delay and (found := re.match(DELAY, label_delay)):
            if bool(found[2]) == (kind == "number"):
                cure = "a number in the same unit, such as 7" if found[2] else 'a unit too, such as "7 days"'
                raise UserError(
                    f"{column} holds {'numbers' if found[2] else 'dates'}, so `label_delay` in {SETTINGS_FILE} "
                    f"needs {cure}."
                )
            delay = float(found[1]) * _SECONDS[(found[2] or "second").lower()]
        if kind == "code" or times is None:
            return cls(column, kind, delay)
        values = (times if kind == "number" else times.dt.epoch("s")).to_numpy()
        span, is_whole = float(values.max() - values.min()), (values % 1 == 0).all()
        if kind != "number":
            return cls(column, kind, delay, span=span)
        step = 10.0 ** (math.floor(math.log10(span or 1)) - 2)
        return cls(column, kind, delay, max(step, 1) if is_whole else step, span)

    @property
    def time(self) -> str:
        """SQL for the time. A period stands for its first day."""
        return first_day(quoted(self.column)) if self.type == "code" else quoted(self.column)

    @property
    def moment(self) -> str:
        """SQL for the time as a number: seconds, unless it is one already."""
        return self.time if self.type == "number" else f"epoch({self.time})"

    @property
    def known_at(self) -> str:
        delay = self.delay or 0
        return f"{self.time} + {delay!r}" if self.type == "number" else f"{self.time} + to_seconds({delay!r})"

    @property
    def windows(self) -> tuple[Window, ...]:
        """At least three, the shortest first."""
        if self.type != "number":
            return _MONTHS if self.type == "code" else (*_DAYS, *[_A_YEAR] * (self.span >= 2 * _A_YEAR.length))
        lengths = [self.step * times for times in (1, 10, 100)]
        return tuple(Window(length, f"{length:g}", f"{length:,.15g} units of time") for length in lengths)

    @property
    def filled_windows(self) -> tuple[Window, ...]:
        """For totals. Over a window that most rows' history does not fill, a total would only tell the date."""
        return (*self.windows[:2], *(each for each in self.windows[2:] if self.span >= 2 * each.length))

    @property
    def bursts(self) -> tuple[Window, ...]:
        """Shorter still, where the time is fine enough."""
        return (_AN_HOUR,) if self.type == "timestamp" else ()

    @property
    def gap(self) -> str:
        """How a note's sentence shows its own value, where that is a difference of moments."""
        return "{0} units of time" if self.type == "number" else "{0:s}"

    @property
    def ticks(self) -> str:
        """SQL for the time in whole millionths, so that a frame can end just before its row."""
        return f"({self.time} * {self._ticks_a_unit!r})::HUGEINT" if self.type == "number" else f"epoch_us({self.time})"

    @property
    def delay_in_ticks(self) -> int:
        return round((self.delay or 0) * self._ticks_a_unit)

    @property
    def _ticks_a_unit(self) -> float:
        return 1e6 / self.step

    def earlier(self, *keys: str, within: Window | None = None) -> Frame:
        """The earlier rows with the same keys. Rows of one moment do not see each other."""
        return Frame(keys, self.ticks, 1, round(within.length * self._ticks_a_unit) if within else None)

    def known(self, *keys: str, within: Window | None = None) -> Frame:
        """Those whose labels are known by now."""
        oldest = round(((self.delay or 0) + within.length) * self._ticks_a_unit) if within else None
        return Frame(keys, self.ticks, max(self.delay_in_ticks, 1), oldest)
