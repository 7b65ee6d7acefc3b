"""When models are fitted again. It follows from the labels alone, so a new home ranks as a used one does."""

import math
from typing import Any

import polars as pl

# Below either of these, every label is learned at once: a fit is then quick, or each fraud is precious.
_QUICK_TO_FIT, _FIRST_STEP = 20_000, 100


def learned_until(times: pl.Series, labels: pl.Series, growth: float) -> Any:
    """The latest time whose labels models learn from, or None for all.

    It moves each time the known frauds have grown by `growth`, and at the first label of a new month.
    """
    rows = pl.DataFrame({"time": times, "label": labels}).drop_nulls()
    frauds = rows.filter(pl.col("label") == 1)["time"].sort()
    if not growth or rows.height <= _QUICK_TO_FIT or len(frauds) < _FIRST_STEP:
        return None
    steps = math.floor(math.log(len(frauds) / _FIRST_STEP, 1 + growth) + 1e-9)
    boundary = frauds[round(_FIRST_STEP * (1 + growth) ** steps) - 1]
    if times.dtype not in (pl.Date, pl.Datetime):
        return boundary
    time = pl.col("time")
    return rows.filter((time <= boundary) | (time < time.max().dt.truncate("1mo")))["time"].max()
