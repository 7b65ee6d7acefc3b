"""What each account did in the window. Every total is a difference of two running sums, so a hub costs no more."""

import numpy as np

from fraud_assets.domains.laundering.graph.edges import Columns, Edges, Lists, divided, running_sum, times
from fraud_assets.domains.laundering.graph.pairs import Pairs


class Activity:
    """Each transfer has two legs: number 2n at its sender, and 2n + 1 at its receiver."""

    def __init__(self, edges: Edges, hub_transfers: int) -> None:
        self._edges, self._hub_transfers = edges, hub_transfers
        accounts = np.stack([edges.sender, edges.receiver], axis=1).ravel()
        legs = np.flatnonzero(np.repeat(edges.sender != edges.receiver, 2))
        self._lists = Lists(accounts[legs], legs, 2 * len(edges))
        self._is_busy = np.bincount(self._lists.keys, minlength=edges.accounts) > hub_transfers

    def is_hub(self, accounts: np.ndarray, transfers: np.ndarray) -> np.ndarray:
        """Whether each account has too many transfers in that transfer's window."""
        edges, found = self._edges, self._is_busy[accounts]
        busy, at = accounts[found], transfers[found]
        start, end = self._lists.between(busy, 2 * edges.window_start[at], 2 * edges.window_end[at])
        found[found] = end - start > self._hub_transfers
        return found

    def totals(self, pairs: Pairs, first: int) -> tuple[Columns, np.ndarray, np.ndarray]:
        """For each leg of the transfers from number `first` on; and which leg is each one's sender's and receiver's.

        A transfer within one account has no legs, and points to the empty totals that come first.
        """
        edges, lists = self._edges, self._lists
        rows, sends = lists.entries >> 1, lists.entries & 1 == 0
        wanted = np.flatnonzero(rows >= first)
        accounts, own, end = lists.keys[wanted], rows[wanted], lists.first_of_minute(edges.minute[rows])[wanted]
        start, day = (lists.place(accounts, 2 * bound[own]) for bound in (edges.window_start, edges.day_start))

        def total(values: np.ndarray, since: np.ndarray = start) -> np.ndarray:
            sums = running_sum(values)
            return np.asarray(sums[end] - sums[since])

        # A counterparty enters the fan with a transfer that has none in the window before, and leaves likewise.
        opens, closes = (pairs.since > edges.span)[rows], (pairs.until > edges.span)[rows]
        dollars, sizes, sent = edges.dollars[rows], edges.size[rows], total(sends)
        dollars_in = dollars * ~sends
        totals = {
            "sent": sent,
            "received": end - start - sent,
            "transfers_day": end - day,
            "fan_out": running_sum(opens & sends)[end] - running_sum(closes & sends)[start],
            "fan_in": running_sum(opens & ~sends)[end] - running_sum(closes & ~sends)[start],
            "usd_sent": total(dollars - dollars_in),
            "usd_received": total(dollars_in),
            "usd_received_day": total(dollars_in, day),
            "amount_ratio": times(sizes[wanted] - divided(total(sizes), end - start)),
        }
        places = np.zeros(2 * (len(edges) - first), np.int64)
        places[lists.entries[wanted] - 2 * first] = np.arange(1, len(wanted) + 1)
        padded = {name: np.concatenate([[np.nan], values], dtype=np.float32) for name, values in totals.items()}
        return padded, places[::2].copy(), places[1::2].copy()
