"""A transfer is a one-off while it is the only one from its sender to its receiver in the window.

Regular payments drop out, and what is left is sparse enough to search.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fraud_assets.domains.laundering.graph.activity import Activity
from fraud_assets.domains.laundering.graph.edges import Edges, Lists
from fraud_assets.domains.laundering.graph.pairs import Pairs

Direction = Literal["in", "out"]


@dataclass(frozen=True)
class Found:
    """One-offs, in the order of the questions that found them."""

    question: np.ndarray
    transfer: np.ndarray
    other: np.ndarray  # the account at its far end

    def __getitem__(self, which: np.ndarray) -> "Found":
        which = np.flatnonzero(which)
        return Found(self.question[which], self.transfer[which], self.other[which])


class OneOffs:
    def __init__(self, edges: Edges, pairs: Pairs, activity: Activity) -> None:
        self._edges, self._activity = edges, activity
        self._after = edges.minute + (edges.span - pairs.since).clip(min=0)
        self._until = edges.minute + pairs.until.clip(max=edges.span)
        rows = np.flatnonzero((self._after < self._until) & (edges.sender != edges.receiver))
        self._formats = int(edges.format.max()) + 1
        self._in_format = {
            direction: Lists(owner[rows] * self._formats + edges.format[rows], rows, len(edges))
            for direction, owner in (("out", edges.sender), ("in", edges.receiver))
        }
        self._incoming = Lists(edges.receiver[rows], rows, len(edges))

    def of(self, accounts: np.ndarray, direction: Direction, transfers: np.ndarray) -> Found:
        """Those of each account, in the window and the payment format of the transfer beside it."""
        edges = self._edges
        keys = accounts * self._formats + edges.format[transfers]
        question, found = self._find(self._in_format[direction], keys, accounts, transfers, transfers)
        return Found(question, found, (edges.receiver if direction == "out" else edges.sender)[found])

    def leading_to(self, steps: np.ndarray, transfers: np.ndarray) -> Found:
        """Those that each step's sender took before that step, in any format, in the window of the transfer."""
        accounts = self._edges.sender[steps]
        question, found = self._find(self._incoming, accounts, accounts, transfers, steps)
        return Found(question, found, self._edges.sender[found])

    def _find(
        self, lists: Lists, keys: np.ndarray, accounts: np.ndarray, transfers: np.ndarray, before: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A hub has none, which bounds what one question can find."""
        edges, asked = self._edges, np.flatnonzero(~self._activity.is_hub(accounts, transfers))
        start, end = lists.between(keys[asked], edges.window_start[transfers[asked]], edges.window_end[before[asked]])
        counts = end - start
        question = np.repeat(asked, counts)
        found = lists.entries[np.repeat(end - np.cumsum(counts), counts) + np.arange(len(question))]
        minute = edges.minute[transfers][question]
        kept = np.flatnonzero((self._after[found] < minute) & (minute <= self._until[found]))
        return question[kept], found[kept]
