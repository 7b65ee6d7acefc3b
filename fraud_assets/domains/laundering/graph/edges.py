"""Transfers as arrays of numbers, and lists that find an account's or a pair's transfers in a window.

Transfers are numbered in time order, so each one's window is a range of those numbers.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

AS_NUMBERS = """epoch_us(date_trunc('minute', "at")) // 60000000 AS minute, hash(from_account) AS sender,
    hash(to_account) AS receiver, hash(payment_format) AS format, round(amount_usd)::BIGINT AS dollars,
    round(1000 * ln(1 + amount_usd::DOUBLE))::BIGINT AS size"""
_DAY_MINUTES = 1440

Columns = dict[str, np.ndarray]  # NaN is an empty cell


@dataclass(frozen=True)
class Edges:
    minute: np.ndarray
    sender: np.ndarray
    receiver: np.ndarray
    format: np.ndarray
    dollars: np.ndarray
    size: np.ndarray  # the amount's logarithm in thousandths: sums of it are exact, and 693 more is twice as much
    accounts: int
    span: int  # of a window, in minutes
    # The first transfer of each one's window, of its last 24 hours, and of its own minute, where both end.
    window_start: np.ndarray
    day_start: np.ndarray
    window_end: np.ndarray

    @classmethod
    def of(cls, rows: Mapping[str, Any], span: int) -> Self:
        """Accounts are numbered in the order of their hashes, so that no other transfer changes how a tie is broken."""
        minute, dollars, size = rows["minute"], rows["dollars"], rows["size"]
        if (minute[1:] < minute[:-1]).any():
            raise ValueError("The transfers are not in time order.")
        ends, accounts = pd.factorize(np.concatenate([rows["sender"], rows["receiver"]]), sort=True, size_hint=1024)
        sender, receiver = np.split(ends, 2)
        firsts = np.flatnonzero(starts_a_run(minute))
        bounds = [
            np.repeat(np.searchsorted(minute, minute[firsts] - back), np.diff(firsts, append=len(minute)))
            for back in (span, _DAY_MINUTES, 0)
        ]
        formats = pd.factorize(rows["format"], size_hint=1024)[0]
        return cls(minute, sender, receiver, formats, dollars, size, len(accounts), span, *bounds)

    def __len__(self) -> int:
        return len(self.minute)


class Lists:
    """For each key, its entries in rising order, laid end to end. Both are packed in one number, which sorts fast."""

    def __init__(self, keys: np.ndarray, entries: np.ndarray, limit: int) -> None:
        self._bits = limit.bit_length()
        self._packed = keys << self._bits | entries
        self._packed.sort()
        self.keys, self.entries = self._packed >> self._bits, self._packed & ((1 << self._bits) - 1)

    def place(self, keys: np.ndarray, entries: np.ndarray) -> np.ndarray:
        """Of each key's first entry from that one on."""
        return np.searchsorted(self._packed, keys << self._bits | entries)

    def first_of_minute(self, minutes: np.ndarray) -> np.ndarray:
        """For each entry, given its minute: the place of its key's first entry in that minute."""
        return first_of_run(starts_a_run(self.keys) | starts_a_run(minutes))

    def between(self, keys: np.ndarray, first: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Both places, for keys in any order. Sorting them first saves more than it costs."""
        asked, places = Lists(keys, np.arange(len(keys)), len(keys)), np.empty((2, len(keys)), np.int64)
        for found, entries in zip(places, (first, end), strict=True):
            found[asked.entries] = self.place(asked.keys, entries[asked.entries])
        return places[0], places[1]


def starts_a_run(values: np.ndarray) -> np.ndarray:
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def first_of_run(starts: np.ndarray) -> np.ndarray:
    return np.maximum.accumulate(np.arange(len(starts)) * starts)


def running_sum(values: np.ndarray) -> np.ndarray:
    """Of the values before each place. Should it overflow, a difference of two is still exact."""
    sums = np.zeros(len(values) + 1, np.int64)
    np.cumsum(values, out=sums[1:])
    return sums


def divided(dividend: np.ndarray, divisor: np.ndarray) -> np.ndarray:
    """NaN where the divisor is not positive."""
    return np.asarray(dividend / np.where(divisor > 0, divisor, np.nan))


def times(size_difference: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(size_difference / 1000), np.float32)
