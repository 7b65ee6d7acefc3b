"""The ways in which an auditor cuts a ledger. Each gives named slices of rows, which may overlap."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fraud_assets.domains.conservator.scoring.ledger import DAYS, INCOME, TRANSFER_IN, TRANSFER_OUT, Ledger, Rows

_LARGE_SHARE, _TRANSFER_DAYS = 0.03, 10
_SIZE_EDGES = (0, 10, 20, 35, 60, 100, 175, 300, 500, 1000, 2500)


@dataclass(frozen=True)
class Slices:
    names: Sequence[str]
    row: np.ndarray
    slice: np.ndarray
    ignores_one_off: bool = False  # a person's largest payment counts no more than their second

    @classmethod
    def of_masks(cls, masks: dict[str, np.ndarray], ignores_one_off: bool = False) -> "Slices":
        place, row = np.nonzero(np.array(list(masks.values())))
        return cls(list(masks), row, place, ignores_one_off)


def _by_category(ledger: Ledger, which: np.ndarray, ignores_one_off: bool = True) -> Slices:
    row = np.flatnonzero(which)
    return Slices(list(ledger.categories.names), row, ledger.rows.category[row], ignores_one_off)


def _cash(ledger: Ledger) -> Slices:
    cash = ledger.open_to_question & ledger.has_role("cash")
    return Slices.of_masks({"cash, personal needs and miscellaneous": cash})


def _spread(ledger: Ledger) -> Slices:
    return Slices.of_masks({"everyday spending": ledger.discretionary & ~_is_large(ledger)}, True)


def _all_spending(ledger: Ledger) -> Slices:
    with_care = ledger.open_to_question | ledger.spent & ledger.has_role("care_bill") & ~ledger.rows.ordered
    masks = {"spending apart from care and necessities": ledger.open_to_question, "the cost of living": with_care}
    return Slices.of_masks(masks, True)


def _sizes(ledger: Ledger) -> Slices:
    dollars = ledger.rows.dollars
    return Slices.of_masks(
        {
            f"payments of ${low:,} to ${high:,}": ledger.discretionary & (dollars >= low) & (dollars <= high)
            for low, high in zip(_SIZE_EDGES, _SIZE_EDGES[2:], strict=False)
        },
        True,
    )


def _fees(ledger: Ledger) -> Slices:
    return Slices.of_masks({"fees": ledger.open_to_question & ledger.has_role("fee")})


def _gifts(ledger: Ledger) -> Slices:
    return Slices.of_masks({"gifts and donations": ledger.open_to_question & ledger.has_role("gift")})


def _property(ledger: Ledger) -> Slices:
    return Slices.of_masks({"purchases of personal property": ledger.open_to_question & ledger.has_role("purchase")})


def _residence(ledger: Ledger) -> Slices:
    """The month of a move, and the next, still bring the old home's bills."""
    care, rows = ledger.care_months, ledger.rows
    settled = care & (care[:, :1] | np.pad(care, ((0, 0), (2, 0)))[:, :12])
    costs = ledger.open_to_question & ledger.has_role("home", "home_bill") & settled[rows.person, rows.month]
    return Slices.of_masks({"home and car costs while living in care": costs})


def _is_large(ledger: Ledger) -> np.ndarray:
    return ledger.discretionary & (ledger.rows.dollars >= _LARGE_SHARE * ledger.means[ledger.rows.person])


def _repeats(ledger: Ledger) -> Slices:
    gap = ledger.days_since_twin
    spans = {"on the same day": 0, "within 5 days": 5, "within 20 days": 20}
    masks = {f"payments repeated {words}": gap <= days for words, days in spans.items()}
    # A fare or an allowance recurs all year. A bill that was paid twice is a pair.
    rows = ledger.rows
    _, price, times = np.unique(rows.person << 32 | rows.cents % 2**32, return_inverse=True, return_counts=True)
    masks["one-off payments repeated within 14 days"] = (gap <= 14) & (times[price] <= 3)
    return Slices.of_masks(masks)


def _round_amounts(ledger: Ledger) -> Slices:
    cents = ledger.rows.cents
    steps = {"whole dollars": 1, "multiples of $5": 5, "multiples of $10": 10, "multiples of $50": 50}
    return Slices.of_masks(
        {f"payments in {words}": ledger.discretionary & (cents % (100 * step) == 0) for words, step in steps.items()},
        True,
    )


def is_weekend(rows: Rows) -> np.ndarray:
    return (rows.day + 3) % 7 >= 5


def _weekends(ledger: Ledger) -> Slices:
    return Slices.of_masks({"weekend payments": ledger.discretionary & is_weekend(ledger.rows)}, True)


def _lost_transfers(ledger: Ledger) -> Slices:
    """No deposit of the same amount is near, and the person's transfers in don't add up to those out."""
    rows = ledger.rows
    sent = (rows.flow == TRANSFER_OUT) & ~rows.ordered & ~ledger.has_role("trust")
    lost = sent & (ledger.total(sent) > 1.02 * ledger.total(rows.flow == TRANSFER_IN))[rows.person]
    out, deposits = np.flatnonzero(lost), np.flatnonzero((rows.flow == INCOME) | (rows.flow == TRANSFER_IN))
    both = np.concatenate([out, deposits])
    amount = np.unique(rows.cents[both], return_inverse=True)[1]
    key = (rows.person[both] * len(both) + amount) * DAYS + rows.day[both]
    arrivals, departures = np.sort(key[len(out) :]), key[: len(out)]
    earliest, latest = (np.searchsorted(arrivals, departures + days) for days in (-_TRANSFER_DAYS, _TRANSFER_DAYS + 1))
    lost[out[latest > earliest]] = False
    has_deposits = ledger.count((rows.flow == INCOME) | (rows.flow == TRANSFER_IN)).any()
    words = "with no matching deposit" if has_deposits else "whose arrival a ledger of expenses alone cannot show"
    return Slices.of_masks({f"transfers {words}": lost})


SLICERS: dict[str, Callable[[Ledger], Slices]] = {
    "frequent_payments": lambda ledger: _by_category(ledger, ledger.open_to_question & ~ledger.has_role("fee")),
    "cash": _cash,
    "spread": _spread,
    "beyond_means": _all_spending,
    "similar_amounts": _sizes,
    "fees": _fees,
    "gifts": _gifts,
    "property": _property,
    "residence": _residence,
    "large_purchases": lambda ledger: _by_category(ledger, _is_large(ledger), ignores_one_off=False),
    "double_billing": _repeats,
    "round_amounts": _round_amounts,
    "weekends": _weekends,
    "lost_transfers": _lost_transfers,
}
