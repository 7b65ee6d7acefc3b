"""Plants schemes in copies of the year's own ledgers, so that the ranking can learn what would stand out in them.

Everything about a scheme is drawn at random and widely. The copies are never stored or shown.
"""

from dataclasses import replace

import numpy as np

from fraud_assets.domains.conservator.scoring.ledger import (
    DAYS,
    Ledger,
    Rows,
)
from fraud_assets.domains.conservator.scoring.schemes import SCHEMES
from fraud_assets.domains.conservator.scoring.victims import Market, Victim

_SHARE_OF_INCOME, _SHARE_OF_SPENDING = (0.07, 0.32), (0.12, 0.6)
_ROWS_OF_A_FULL_LEDGER = 30


def plant(ledger: Ledger, attempts: int, rng: np.random.Generator) -> tuple[Ledger, np.ndarray, np.ndarray]:
    """Copies with one scheme each, whose they are, and its kind, from 1. A scheme that finds no room is left out."""
    market, bounds = Market(ledger), np.searchsorted(ledger.rows.person, np.arange(len(ledger) + 1))
    weights = ledger.has_enough * np.minimum(np.diff(bounds) / _ROWS_OF_A_FULL_LEDGER, 1) ** 2
    copies = [ledger.rows.take(slice(0))]
    origins: list[int] = []
    kinds: list[int] = []
    for attempt, person in enumerate(rng.choice(len(ledger), attempts, p=weights / weights.sum())):
        own = slice(bounds[person], bounds[person + 1])
        rows = ledger.rows.take(own)
        first, last = int(rows.day[0]), int(rows.day[-1])
        first += int((last - first) * rng.uniform(0, 0.7) * (rng.random() < 0.5))
        last -= int((last - first) * rng.uniform(0, 0.6) * (rng.random() < 0.2))
        share = rng.uniform(*(_SHARE_OF_INCOME if ledger.has_income[person] else _SHARE_OF_SPENDING))
        budget = 100 * share * ledger.means[person] * ledger.years[person]
        in_care = ledger.care_share[person] >= 0.5
        victim = Victim(rows, ledger.discretionary[own], in_care, budget, first, last, market, rng)
        scheme = SCHEMES[attempt % len(SCHEMES)]
        if changed := scheme(victim):
            copies.append(replace(changed, person=np.full(len(changed), len(origins))))
            origins.append(person)
            kinds.append(1 + SCHEMES.index(scheme))
    origin = np.array(origins, int)
    return _copies_of(ledger, origin, Rows.concat(copies)), origin, np.array(kinds, int)


def _copies_of(ledger: Ledger, people: np.ndarray, rows: Rows) -> Ledger:
    """A ledger whose person i has the circumstances of `people[i]`, and these rows."""
    return replace(
        ledger,
        rows=rows.take(np.argsort(rows.person * DAYS + rows.day, kind="stable")),
        years=ledger.years[people],
        said_in_care=ledger.said_in_care[people],
        earlier_income=ledger.earlier_income[people],
    )
