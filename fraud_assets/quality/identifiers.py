"""Columns that say which row this is, or where it stands in the file, and nothing about the case."""

import re

import numpy as np
import pandas as pd

from fraud_assets.ingest.columns import words
from fraud_assets.quality.samples import is_named_like_money, sample_rows

_MOST_ROWS, _FEWEST_VALUES = 50_000, 20
_SURELY_AN_ID = re.compile(r"\b(id|uuid|guid|rowid)$|^unnamed\b")
_PERHAPS_AN_ID = re.compile(r"\b(number|num|no|nr|key|ref|reference|code|row|seq|serial)$|^(index|idx)$")
_A_BATCH = re.compile(r"\b(batch|load|file|run|import|upload|lot|page)\b")
_A_RANK = re.compile(r"\b(rank|percentile|quantile|pctl)\b")
EXACT_IN_FLOAT32 = 2**24
IDENTIFIER = "is an identifier"  # how each such reason begins


def identifier_reason(column: pd.Series, filed: np.ndarray | None = None) -> str | None:
    """`column` is in the order of the rows' time and id; `filed` is each row's place in the extracts."""
    rows = sample_rows(len(column), _MOST_ROWS)
    rows = rows[column.take(rows).notna()]
    sample = column.take(rows)
    distinct, name = sample.nunique(), words(str(column.name))
    if distinct < _FEWEST_VALUES:
        return None
    own_share = distinct / len(sample)
    if not pd.api.types.is_numeric_dtype(column):
        return f"{IDENTIFIER}: nearly every row has its own value" if own_share > 0.9 else None
    values = sample.to_numpy(float)
    is_whole = bool((values % 1 == 0).all())
    if is_whole and (_SURELY_AN_ID.search(name) or (own_share > 0.9 and _PERHAPS_AN_ID.search(name))):
        return f"{IDENTIFIER}: a whole number that is named as one"
    if own_share > 0.95 and not _A_RANK.search(name) and _is_counter(column.dropna().to_numpy()):
        return f"{IDENTIFIER} or row number: it counts the rows in even steps"
    if is_named_like_money(name) or _A_RANK.search(name):
        return None
    # A file sorted by an honest measure follows the row order too, but not in a straight line.
    if _is_straight(values, rows) or (
        filed is not None and _is_straight(values, filed[rows]) and not _is_repeating_measure(column, name, own_share)
    ):
        return "follows the order of the rows"
    if values.min() > EXACT_IN_FLOAT32 and np.ptp(values) < 0.01 * values.min():
        return f"{IDENTIFIER} or a clock: long numbers that differ only in their last digits"
    return None


def _is_straight(values: np.ndarray, order: np.ndarray) -> bool:
    return bool(abs(np.corrcoef(values, order)[0, 1]) > 0.995)


def _is_repeating_measure(column: pd.Series, name: str, own_share: float) -> bool:
    """An hour or an age can be sorted into a straight line too. Its values repeat, but not equally, as a batch's do."""
    if own_share > 0.9 or _A_BATCH.search(name):
        return False
    repeats = column.value_counts()
    return bool(repeats.sort_index().iloc[1:-1].var() > repeats.mean() / 4)


def runs_in_streaks(column: pd.Series, labels: np.ndarray) -> bool:
    """Whether neighbours in the column's order share their label all along its range, as rows filed in batches do.

    An honest measure raises the rate smoothly, or in a band or two.
    """
    if not pd.api.types.is_numeric_dtype(column) or len(column) > 10 * _MOST_ROWS:
        return False
    values = column.to_numpy(float)
    order = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
    differs = np.diff(values[order]) > 0
    if len(order) < 500 or differs.mean() < 0.9:
        return False
    streaky = 0
    for pairs in np.array_split(np.flatnonzero(differs), 10):
        first, second = labels[order[pairs]], labels[order[pairs + 1]]
        if min(first.sum(), second.sum()) >= 5 and max(first.mean(), second.mean()) < 1:
            streaky += np.corrcoef(first, second)[0, 1] > max(0.15, 4 / np.sqrt(len(pairs)))
    return streaky >= 5


def _is_counter(values: np.ndarray) -> bool:
    """Between measured values one gap says nothing of the next: they differ by half their sum on average.

    A counter's gaps are alike, also after it is rescaled, jittered or thinned.
    """
    gaps = np.diff(np.sort(values).astype(float))
    steps = gaps[gaps > 0]
    if len(steps) < 0.98 * len(gaps):
        return False
    unevenness = np.mean(np.abs(np.diff(steps)) / (steps[1:] + steps[:-1]))
    return bool(unevenness < 0.45 - 1.5 / np.sqrt(len(steps)))
