"""When models are fitted again. It follows from the labels alone, so a new home ranks as a used one does."""

import math
from typing import Any

import polars as pl

# Below either of these, every label is learned at once: a fit is then quick, or each fraud is precious.
_QUICK_TO_FIT, _FIRST_STEP = 20_000, 100


def learned_until(times: pl.Series, labels: pl.Series, growth: float) -> Any:
    """The latest time whose labels models learn from, or None for all.

    It moves each time the fraud labels, or the honest ones, have grown by `growth`, and with each new month.
    """
    rows = pl.DataFrame({"time": times, "label": labels}).drop_nulls()
    classes = [rows.filter(pl.col("label") == label)["time"].sort() for label in (0, 1)]
    if not growth or rows.height <= _QUICK_TO_FIT or min(map(len, classes)) < _FIRST_STEP:
        return None
    boundary = max(each[_last_step(len(each), growth) - 1] for each in classes)
    if times.dtype not in (pl.Date, pl.Datetime):
        return boundary
    time = pl.col("time")
    return rows.filter((time <= boundary) | (time < time.max().dt.truncate("1mo")))["time"].max()


def _last_step(count: int, growth: float) -> int:
    """The largest of 100, 120, 144 and so on that `count` has reached."""
    steps = math.floor(math.log(count / _FIRST_STEP, 1 + growth) + 1e-9)
    return round(_FIRST_STEP * (1 + growth) ** steps)
