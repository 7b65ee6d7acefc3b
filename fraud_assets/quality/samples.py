"""What audits and models share: seeded samples of rows, enough labels, and what a column's name says."""

import re

import numpy as np

from fraud_assets.ingest.columns import words

FEWEST_OF_A_CLASS = 10

_MONEY = re.compile(
    r"\b(amount|amt|price|cost|paid|pay|payment|reimb|reimbursed|billed|charge|fee|spend|spent|balance|salary|bonus"
    r"|income|expense|revenue|premium|total|value|usd|eur|gbp|dollar)s?\d*\b"
)
_NOT_MONEY = re.compile(r"\b(ratio|share|pct|rate|count|rank|score|z|log|id|number|no|days?|hours?|mode|type)\b")


def sample_rows(count: int, most: int) -> np.ndarray:
    """Positions, in order. Drawn at random, since every n-th row could follow a cycle in the data."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def has_both_classes(labels: np.ndarray, fewest: int = FEWEST_OF_A_CLASS) -> bool:
    return bool(np.bincount(labels, minlength=2).min() >= fewest)


def is_named_like_money(column: str) -> bool:
    return bool(_MONEY.search(words(column))) and not _NOT_MONEY.search(words(column))
