"""Turns each way of cutting the ledger into one signal a person: their most surprising slice."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fraud_assets.domains.conservator.scoring.peers import Circumstances, Comparison, Totals
from fraud_assets.domains.conservator.scoring.proportions import Proportions
from fraud_assets.domains.conservator.scoring.slices import SLICERS

MATERIAL_SHARE = 0.08
_HABITS = ("cash", "similar_amounts", "double_billing", "round_amounts", "weekends")


@dataclass(frozen=True)
class Reading:
    """One signal, for each person."""

    strength: np.ndarray  # about standard deviations, scaled down where few dollars are at stake
    measures: dict[str, np.ndarray]  # higher is worse in each
    subject: np.ndarray
    questioned: np.ndarray  # dollars
    usual: np.ndarray  # dollars
    rows: np.ndarray  # that the signal points to, of all people


Readings = dict[str, Reading]


class Signal(Protocol):
    def read(self, people: Circumstances) -> Reading: ...


def material(share_of_means: np.ndarray) -> np.ndarray:
    return np.sqrt(np.clip(share_of_means / MATERIAL_SHARE, 0, 1.5))


class Excess:
    """More dollars or payments in a slice than peers and the person's own past explain."""

    def __init__(self, name: str, real: Circumstances) -> None:
        self._slicer = SLICERS[name]
        totals = Totals.of(real.now, self._slicer(real.now))
        self._peers = Comparison(real, totals, None)
        self._earlier = Totals.of(real.past, self._slicer(real.past))
        self._past = Comparison(real, totals, self._earlier)
        known, overall = real.now.has_enough, real.now.payments.sum(1)
        self._proportions = Proportions(totals.payments[known], overall[known]) if name in _HABITS else None
        self._usual_shares: np.ndarray | None = None

    def read(self, people: Circumstances) -> Reading:
        """The real people must be read first: how rare an excess is, is counted among them."""
        ledger = people.now
        slices = self._slicer(ledger)
        totals = Totals.of(ledger, slices)
        peers, past = self._peers.surprise(people, totals), self._past.surprise(people, totals)
        usual = np.nan_to_num(_blend(peers.usual, past.usual, 0.7))
        questioned = np.maximum(totals.counted - usual, 0)
        share = questioned / (ledger.means * ledger.years)[:, None]
        if self._usual_shares is None:
            self._usual_shares = np.sort(share[ledger.has_enough], axis=0)
        dollars, count = _blend(peers.dollars, past.dollars, 0.6), _blend(peers.count, past.count, 0.6)
        rarity = self._rarity(share)
        surprise = np.nan_to_num(0.55 * dollars + 0.45 * np.maximum(count, 0.7 * dollars))
        strength = np.clip(surprise, 0, 2 + rarity) * material(share)
        best = np.argmax(strength + 1e-3 * np.nan_to_num(dollars), axis=1)
        chosen = np.arange(len(ledger)), best
        measures = {
            "peers": peers.dollars[chosen],
            "past": past.dollars[chosen],
            "count_peers": peers.count[chosen],
            "count_past": past.count[chosen],
            "share": share[chosen],
            "rarity": rarity[chosen],
            "payments": totals.payments[chosen],
        }
        if len(slices.names) > 1:
            measures["breadth"] = np.clip(np.nan_to_num(dollars) - 0.5, 0, 2).sum(1)
            measures["count_breadth"] = np.clip(np.nan_to_num(count) - 0.5, 0, 2).sum(1)
            measures["count_most"] = np.nan_to_num(count).max(1)
            is_new = (totals.payments > 0) & (self._earlier.payments[people.origin] == 0)
            measures["newly_used"] = np.where(people.has_past, is_new.sum(1), np.nan)
        if self._proportions:
            before = self._earlier.payments[people.origin], people.past.payments.sum(1)[people.origin]
            odds = self._proportions.surprise(totals.payments, ledger.payments.sum(1), *before)
            measures |= {"proportion": odds.max(1), "last_proportion": odds[:, -1]}
            measures["last_share"] = share[:, -1]
        rows = slices.row[slices.slice == best[ledger.rows.person[slices.row]]]
        subject = np.array(slices.names, object)[best]
        return Reading(strength[chosen], measures, subject, questioned[chosen], usual[chosen], rows)

    def _rarity(self, share: np.ndarray) -> np.ndarray:
        """Minus the logarithm of the share of people with as large an excess in that slice."""
        assert self._usual_shares is not None
        people = len(self._usual_shares)
        below = [np.searchsorted(usual, own) for usual, own in zip(self._usual_shares.T, share.T, strict=True)]
        return np.log((people + 3) / (people - np.array(below).T + 3))


def _blend(peers: np.ndarray, past: np.ndarray, weight_of_past: float) -> np.ndarray:
    """Peers always keep a say, because last year may have been exploited too."""
    return np.where(np.isnan(past), peers, weight_of_past * past + (1 - weight_of_past) * peers)
