"""Reasons that set a payment against its own user's habits."""

import numpy as np
import pandas as pd

from fraud_assets.domains.payments.models import WithHistory
from fraud_assets.domains.payments.transformers import AMOUNT, AVERAGE
from fraud_assets.models.blend import Blend
from fraud_assets.models.wording import Departure, spell

HABIT_WORDS = {
    "transaction_type": "Its type is {}",
    "payment_mode": "Paid by {}",
    "device_type": "Made on {}",
    "device_location": "Made from {}",
}
_LEAST_MULTIPLE, _FEWEST_PAYMENTS = 1.5, 2


def departures(blend: Blend, rows: pd.DataFrame) -> list[Departure]:
    """A lift is how far the score falls when the value is put back to the user's usual one."""
    scores, found = blend.score(rows), []
    if {AMOUNT, AVERAGE} <= set(blend.columns):
        amounts, averages = rows[AMOUNT].to_numpy(float), rows[AVERAGE].to_numpy(float)
        lifts = scores - blend.score(rows.assign(**{AMOUNT: rows[AVERAGE].fillna(rows[AMOUNT])}))
        for row in np.flatnonzero((amounts > _LEAST_MULTIPLE * averages) & (averages > 0)).tolist():
            amount, average = amounts[row], averages[row]
            text = f"The amount is {spell(amount)}, {spell(amount / average, 'times')} the user's average of "
            found.append((row, AMOUNT, lifts[row], text + spell(average)))
    history = next(iter(blend.members.values())).estimator
    assert isinstance(history, WithHistory)
    for name in [name for name in HABIT_WORDS if name in history.columns]:
        counts = history.rarity.counts(rows, name)
        usual, values = counts.idxmax(axis=1).to_numpy(), rows[name].to_numpy()
        lifts = scores - blend.score(rows.assign(**{name: pd.Categorical(usual)}))
        for row, (value, seen) in enumerate(zip(values, counts.to_dict("records"), strict=True)):
            same, total = seen.get(value, 0), sum(seen.values())
            if total >= _FEWEST_PAYMENTS and isinstance(value, str) and 2 * same < seen[usual[row]]:
                text = (
                    f"{HABIT_WORDS[name].format(spell(value))}, like {same or 'none'} of {total} payments in this "
                    f"user's history; the most usual is {spell(usual[row])}"
                )
                found.append((row, name, lifts[row], text))
    return found
