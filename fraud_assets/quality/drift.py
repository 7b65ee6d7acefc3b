"""Compares the rows being scored with the rows that were learned from."""

import numpy as np
import pandas as pd
import polars as pl
from scipy.stats import ks_2samp, kstwobign

from fraud_assets.quality.findings import Finding
from fraud_assets.quality.samples import sample_rows

_NOTABLE, _MOST_ROWS, _NAMED = 0.2, 100_000, 5
_SCHEMA = {"feature": pl.String, "distance": pl.Float64, "drifted": pl.Boolean, "constant_before": pl.Boolean}


def drift(before: pd.DataFrame, after: pd.DataFrame) -> tuple[pl.DataFrame, list[Finding]]:
    """A feature has drifted when its distributions differ by more than 0.2, and more than chance allows."""
    if before.empty or after.empty:
        detail = "Not tested: that takes both earlier or labelled rows and new ones."
        return pl.DataFrame(schema=_SCHEMA), [Finding("drift", "features", True, detail)]
    before, after = (rows.take(sample_rows(len(rows), _MOST_ROWS)) for rows in (before, after))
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
    first, second = (column.astype(float).fillna(-np.inf) for column in (before, after))
    with np.errstate(divide="ignore"):  # in the p-value, which is not used, of one row against one
        return float(ks_2samp(first, second, method="asymp").statistic)
