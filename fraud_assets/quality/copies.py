"""Finds labelled rows that are copies under new ids, as oversampling leaves. A model would recall their labels."""

import numpy as np
import pandas as pd

from fraud_assets.quality.findings import Finding

_BY_CHANCE = 0.01  # how many twins a row may expect, for one to count as a copy
_FEWEST_DISTINCT, _MOST_DISPUTED, _MANY = 0.1, 0.1, 0.05  # shares of the rows


def find_originals(features: pd.DataFrame, labels: np.ndarray, time: np.ndarray | None = None) -> np.ndarray:
    """Each row's own position, or that of the first row with its values, label and time.

    Rows that agree only because their values are common are cases of their own.
    """
    rows = np.arange(len(labels))
    hashes = pd.util.hash_pandas_object(features, index=False).to_numpy()
    keys = pd.DataFrame({"values": hashes, "time": 0 if time is None else time, "label": labels, "row": rows})
    first = keys.groupby(["values", "time", "label"])["row"].transform("min").to_numpy()
    is_first = first == rows
    if is_first.all() or is_first.mean() < _FEWEST_DISTINCT:
        return rows
    # Copies share their label. Where frauds have honest twins, rows just repeat, as orders of one product do.
    twins = keys.groupby(["values", "time"])["label"]
    is_twinned_fraud = (labels == 1) & (twins.transform("size") > 1)
    if (is_twinned_fraud & (twins.transform("min") == 0)).sum() > _MOST_DISPUTED * is_twinned_fraud.sum():
        return rows
    chance_twins = np.full(len(rows), is_first.sum(), float)
    for _, column in features.items():
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        others = np.bincount(codes, is_first)[codes] - 1
        # A value that no other row has is as likely to recur as values in its column do.
        chance_twins *= np.where(others > 0, others, (others[is_first] > 0).mean()) / is_first.sum()
    return np.where(chance_twins < _BY_CHANCE, first, rows)


def copies_findings(originals: np.ndarray, labels: np.ndarray) -> list[Finding]:
    is_copy = originals != np.arange(len(originals))
    if not is_copy.any():
        return []
    detail = (
        f"{is_copy.sum():,} labelled rows, {labels[is_copy].sum():,} of them positive, repeat another row under a new "
        "id. Models learn from each once and are tested on it once, and its copies get the same score."
    )
    return [Finding("leakage", "rows", bool(max(is_copy.mean(), is_copy[labels == 1].mean()) < _MANY), detail)]
