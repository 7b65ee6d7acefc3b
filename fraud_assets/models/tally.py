"""Counts by keys that are too large or too sparse for `np.bincount`."""

import numpy as np


class Tally:
    """`Tally(keys)[others]` is how often each of the others occurs among the keys."""

    def __init__(self, keys: np.ndarray) -> None:
        self.total = len(keys)
        self._keys, self._counts = np.unique(np.append(keys, np.iinfo(np.int64).max), return_counts=True)

    def __getitem__(self, keys: np.ndarray) -> np.ndarray:
        place = np.searchsorted(self._keys, keys)
        return self._counts[place] * (self._keys[place] == keys)
