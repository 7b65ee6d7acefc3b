"""Compares the rows being scored with the rows that were learned from."""

import numpy as np
import pandas as pd
import polars as pl
from scipy.stats import kstwobign

from fraud_assets.quality.findings import Finding
from fraud_assets.quality.samples import sample_rows

MOST_COMPARED = 20_000  # rows of each side, which settle a distance to about 0.02
_NOTABLE, _NAMED = 0.2, 5
_SCHEMA = {"feature": pl.String, "distance": pl.Float64, "drifted": pl.Boolean, "constant_before": pl.Boolean}


def drift(before: pd.DataFrame, after: pd.DataFrame) -> tuple[pl.DataFrame, list[Finding]]:
    """A feature has drifted when its distributions differ by more than 0.2, and more than chance allows."""
    if before.empty or after.empty:
        detail = "Not tested: that takes both earlier or labelled rows and new ones."
        return pl.DataFrame(schema=_SCHEMA), [Finding("drift", "features", True, detail)]
    before, after = (rows.take(sample_rows(len(rows), MOST_COMPARED)) for rows in (before, after))
    # The Kolmogorov-Smirnov bound at 1%, shared among the features.
    by_chance = kstwobign.isf(0.01 / before.shape[1]) * np.sqrt(1 / len(before) + 1 / len(after))
    distances = {name: _distance(before[name], after[name]) for name in before}
    rows = [(name, d, bool(d > max(_NOTABLE, by_chance)), before[name].nunique() <= 1) for name, d in distances.items()]
    table = pl.DataFrame(rows, schema=_SCHEMA, orient="row").sort("distance", "feature", descending=[True, False])
    drifted = table.filter("drifted")
    summary = f"{drifted.height} of {table.height} features differ between the training rows and the new ones"
    if drifted.height:
        summary += f", most of all {', '.join(drifted['feature'][:_NAMED])}. Measured figures may not hold for new rows"
    findings = [Finding("drift", "features", drifted.is_empty(), summary + ".")]
    for name, distance, _, constant in drifted.rows():
        note = " It never varies in the training rows, so nothing was learned about it." * constant
        findings.append(
            Finding("drift", name, False, f"{name} has shifted by {distance:.2f} on a scale of 0 to 1.{note}")
        )
    return table, findings


def _distance(before: pd.Series, after: pd.Series) -> float:
    """The largest gap between the two cumulative distributions; for categories, between common levels' shares."""
    if isinstance(before.dtype, pd.CategoricalDtype):
        shares = [column.value_counts(normalize=True, dropna=False) for column in (before, after)]
        gaps = shares[0].sub(shares[1], fill_value=0)
        return float(gaps[shares[0].add(shares[1], fill_value=0) > 0.02].abs().sum() / 2)
    first, second = (np.sort(column.astype(float).fillna(-np.inf)) for column in (before, after))
    values = np.unique(np.r_[first, second])
    shares = [np.searchsorted(each, values, "right") / len(each) for each in (first, second)]
    return float(np.abs(shares[0] - shares[1]).max())
