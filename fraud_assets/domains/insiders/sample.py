"""Synthetic insiders. Those of interest tend to have larger bonuses, options, expenses and other payments."""

from pathlib import Path

import numpy as np
import pandas as pd

from fraud_assets.domains.insiders.sources import AMOUNTS, PARTS

# The share of people who have each amount, its typical size, and how far the label lifts its logarithm.
_PAY = {
    "salary": (0.9, 250_000, 0.3),
    "bonus": (0.8, 600_000, 1.1),
    "long_term_incentive": (0.5, 350_000, 0.3),
    "deferred_income": (0.3, -150_000, 0.6),
    "deferral_payments": (0.25, 200_000, 0),
    "loan_advances": (0.03, 900_000, 0),
    "other": (0.7, 40_000, 1),
    "expenses": (0.8, 40_000, 0.8),
    "director_fees": (0.08, 90_000, 0),
    "exercised_stock_options": (0.75, 1_000_000, 1.3),
    "restricted_stock": (0.8, 400_000, 0.5),
    "restricted_stock_deferred": (0.1, -100_000, 0),
}


def write(folder: Path, seed: int) -> None:
    insiders(seed).to_csv(folder / "insiders.csv", na_rep="NaN")


def insiders(seed: int, count: int = 200) -> pd.DataFrame:
    """With a row of totals among them, as in real extracts. The last tenth is new work."""
    random = np.random.default_rng(seed)
    flagged, seniority = random.permutation(count) < 0.16 * count, random.normal(0, 0.3, count)
    rows = pd.DataFrame(index=pd.Index([f"EMP{1001 + number}" for number in range(count)], name="name"))
    for name, (share, size, lift) in _PAY.items():
        amounts = (size * random.lognormal(seniority + lift * flagged, 0.6)).round()
        rows[name] = np.where(random.random(count) < share, amounts, np.nan)
    for total, parts in PARTS.items():
        rows[total] = rows[list(parts)].sum(axis=1)
    received, sent = (np.ceil(random.lognormal(size, 0.9, count)).astype(int) for size in (7, 4.5))
    mail = {
        "to_messages": received,
        "from_messages": sent,
        "from_poi_to_this_person": random.binomial(received, random.beta(2 + flagged, 50)),
        "from_this_person_to_poi": random.binomial(sent, random.beta(1.5 + 2 * flagged, 10)),
        "shared_receipt_with_poi": random.binomial(received, random.beta(4 + 2 * flagged, 4)),
    }
    rows = rows.join(pd.DataFrame(mail, rows.index)[random.random(count) < 0.75])
    rows["poi"] = np.where(np.arange(count) < 0.9 * count, flagged, np.nan)
    rows.loc["ALL STAFF"] = rows[list(AMOUNTS)].sum()
    return rows.astype("Int64")
