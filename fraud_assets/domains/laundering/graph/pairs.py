"""Each transfer beside the others between its sender and its receiver."""

import numpy as np
import pandas as pd

from fraud_assets.domains.laundering.graph.edges import Columns, Edges, Lists, divided, running_sum, starts_a_run, times

_NEVER = 1 << 40  # minutes


class Pairs:
    def __init__(self, edges: Edges) -> None:
        self._edges, count = edges, len(edges)
        by_receiver = Lists(edges.receiver, np.arange(count), count).entries
        order = by_receiver[Lists(edges.sender[by_receiver], np.arange(count), count).entries]
        codes = (edges.sender * edges.accounts + edges.receiver)[order]
        is_first = starts_a_run(codes)
        self._codes, self._lists = codes[is_first], Lists(np.cumsum(is_first) - 1, order, count)
        self._places = np.empty(count, np.int64)
        self._places[order] = np.arange(count)
        self._minutes = edges.minute[order]
        gaps = np.append(np.where(is_first, _NEVER, np.diff(self._minutes, prepend=0)), _NEVER)
        # For each transfer, the minutes since the pair's previous one, and until its next.
        self.since, self.until = gaps[self._places], gaps[self._places + 1]

    def features(self, first: int) -> Columns:
        """Of the transfers from number `first` on."""
        edges, lists, own = self._edges, self._lists, self._places[first:]
        start = lists.place(lists.keys, edges.window_start[lists.entries])[own]
        end = lists.first_of_minute(self._minutes)[own]
        sizes = running_sum(edges.size[lists.entries])
        return {
            "pair_transfers": end - start,
            "pair_minutes_since": np.where(end > start, edges.minute[first:] - self._minutes[end - 1], np.nan),
            "pair_amount_ratio": times(edges.size[first:] - divided(sizes[end] - sizes[start], end - start)),
            "return_minutes": self._return_minutes(first),
        }

    def _return_minutes(self, first: int) -> np.ndarray:
        edges, lists = self._edges, self._lists
        sender, receiver = np.divmod(self._codes, edges.accounts)
        reversed_codes = receiver * edges.accounts + sender
        opposite = pd.Index(self._codes).get_indexer(pd.Index(reversed_codes))
        is_mutual = (opposite >= 0) & (sender != receiver)
        places = np.flatnonzero(is_mutual[lists.keys])
        pair, row = opposite[lists.keys[places]], lists.entries[places]
        start, end = lists.place(pair, edges.window_start[row]), lists.place(pair, edges.window_end[row])
        minutes = np.full(len(edges), np.nan, np.float32)
        minutes[row] = np.where(end > start, edges.minute[row] - self._minutes[end - 1], np.nan)
        return minutes[first:]
