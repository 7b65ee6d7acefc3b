"""The one-offs around transfers between new pairs: at their own accounts, two steps away, and back along trails."""

from dataclasses import dataclass, replace

import numpy as np

from fraud_assets.domains.laundering.graph.edges import (
    Columns,
    Edges,
    Lists,
    divided,
    first_of_run,
    starts_a_run,
    times,
)
from fraud_assets.domains.laundering.graph.one_offs import Direction, Found, OneOffs

FOLLOWED = 8  # counterparties on each side, and trails at each step, that a search goes on with
HOPS = 7  # steps back along a trail, so the longest cycle has eight transfers
ALIKE, COMPARABLE = 223, 916  # amounts within a factor of 1.25 and of 2.5, as differences in `size`

_FAR, _SIZES = 1 << 40, 1 << 16  # more than any age, and than any size


@dataclass(frozen=True)
class Search:
    """Every `question` of what it finds is a place in `transfers`."""

    edges: Edges
    one_offs: OneOffs
    transfers: np.ndarray

    def features(self) -> Columns:
        sender, receiver = self.edges.sender[self.transfers], self.edges.receiver[self.transfers]
        sides = {
            "sender_out": self.one_offs.of(sender, "out", self.transfers),
            "sender_in": self.one_offs.of(sender, "in", self.transfers),
            "receiver_in": self.one_offs.of(receiver, "in", self.transfers),
            "receiver_out": self.one_offs.of(receiver, "out", self.transfers),
        }
        columns = {f"{side}_{name}": each for side in sides for name, each in self._side(side, sides[side]).items()}
        return columns | self._two_steps(sides, sender, receiver) | self._trails(receiver)

    def _side(self, side: str, found: Found) -> Columns:
        count, size = self._count(found), self.edges.size[found.transfer]
        columns = {"one_offs": count, "usual_usd": self._usual_usd(found)}
        if side == "receiver_out":
            return columns
        distance, age = self._distance(found), self._age(found)
        largest, latest = -self._least(found, -size), self._least(found, age)
        columns |= {
            "comparable": self._count(found, distance <= COMPARABLE),
            "largest_usd": _usd(largest),
            "closest_gap": _gap(self._least(found, distance)),
            "minutes_since": latest,
        }
        if side == "sender_in":
            return columns
        earliest = -self._least(found, -age)
        return columns | {
            "minutes_running": earliest,
            "minutes_apart": divided(earliest - latest, count - 1),
            "spread": times(largest - self._least(found, size)),
        }

    def _two_steps(self, sides: dict[str, Found], sender: np.ndarray, receiver: np.ndarray) -> Columns:
        followed = {side: self._first_few(found, self._age(found)) for side, found in sides.items()}

        def further(side: str, direction: Direction, came_from: np.ndarray) -> Found:
            via = followed[side]
            found = self.one_offs.of(via.other, direction, self.transfers[via.question])
            found = replace(found, question=via.question[found.question])
            return found[found.other != came_from[found.question]]

        reached = {
            "sender_payers_out": further("sender_in", "out", sender),
            "sender_payees_in": further("sender_out", "in", sender),
            "receiver_payers_out": further("receiver_in", "out", receiver),
            "receiver_payers_in": further("receiver_in", "in", receiver),
            "receiver_payees_in": further("receiver_out", "in", receiver),
        }
        columns = {name: self._count(found) for name, found in reached.items()}
        for name in ("sender_payers_out", "sender_payees_in", "receiver_payers_in"):
            columns[f"{name}_usd"] = self._usual_usd(reached[name])
        # Scatter-gather: a payer of the sender also paid another account, which has paid this receiver.
        payers, paid = sides["receiver_in"], reached["sender_payers_out"]
        wanted, known = (found.question * self.edges.accounts + found.other for found in (payers, paid))
        known = np.append(np.sort(known), np.iinfo(np.int64).max)
        return columns | {"parallel_routes": self._count(payers, known[np.searchsorted(known, wanted)] == wanted)}

    def _trails(self, receiver: np.ndarray) -> Columns:
        """Each step is an earlier one-off of the same format or a like amount. The receiver closes a cycle."""
        edges, count = self.edges, len(self.transfers)
        hops, cycle, gaps = np.zeros(count, np.int64), np.full(count, np.nan), []
        heads, formats = Found(np.arange(count), self.transfers, edges.sender[self.transfers]), edges.format
        for hop in range(1, HOPS + 1):
            steps = self.one_offs.leading_to(heads.transfer, self.transfers[heads.question])
            steps = replace(steps, question=heads.question[steps.question])
            in_format = formats[steps.transfer] == formats[self.transfers[steps.question]]
            steps = steps[in_format | (self._distance(steps) <= ALIKE)]
            is_open = steps.other != receiver[steps.question]
            order = (is_open * _SIZES + self._distance(steps)) * edges.span + self._age(steps) - 1
            steps = self._first_few(steps, order)
            is_open = steps.other != receiver[steps.question]
            hops[steps.question] = hop
            closed = steps.question[~is_open]
            cycle[closed] = np.fmin(cycle[closed], hop + 1)
            gaps += [_gap(self._least(steps, self._distance(steps)))] if hop <= 3 else []
            heads = steps[is_open]
        named = dict(zip(("pass_through_gap", "second_hop_gap", "third_hop_gap"), gaps, strict=True))
        return {"chain_hops": hops, **named, "cycle_length": cycle}

    def _first_few(self, found: Found, order: np.ndarray) -> Found:
        """Of each question, in that order and then by account."""
        is_kept = self._count(found)[found.question] <= FOLLOWED
        crowded = np.flatnonzero(~is_kept)
        ranked = crowded[np.argsort(order[crowded] * self.edges.accounts + found.other[crowded])]
        lists = Lists(found.question[ranked], np.arange(len(ranked)), len(ranked))
        rank = np.arange(len(ranked)) - first_of_run(starts_a_run(lists.keys))
        is_kept[ranked[lists.entries[rank < FOLLOWED]]] = True
        return found[is_kept]

    def _age(self, found: Found) -> np.ndarray:
        return np.asarray(self.edges.minute[self.transfers[found.question]] - self.edges.minute[found.transfer])

    def _distance(self, found: Found) -> np.ndarray:
        return np.asarray(np.abs(self.edges.size[self.transfers[found.question]] - self.edges.size[found.transfer]))

    def _count(self, found: Found, where: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.bincount(found.question[where], minlength=len(self.transfers))

    def _least(self, found: Found, values: np.ndarray) -> np.ndarray:
        least = np.full(len(self.transfers), _FAR)
        np.minimum.at(least, found.question, values)
        return np.where(least < _FAR, least, np.nan)

    def _usual_usd(self, found: Found) -> np.ndarray:
        sizes = np.bincount(found.question, self.edges.size[found.transfer], len(self.transfers))
        return _usd(divided(sizes, self._count(found)))


def _usd(size: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(size / 1000) - 1)


def _gap(size_difference: np.ndarray) -> np.ndarray:
    return np.asarray(1 - np.exp(-size_difference / 1000))
