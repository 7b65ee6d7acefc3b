"""Whether the queue falls more heavily on a protected group, and which features could carry that."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import polars as pl
from scipy.stats import hypergeom

from fraud_assets.quality.correlation import associations
from fraud_assets.quality.findings import Finding

FAIRNESS = {
    "attribute": (pl.String(), "The column that holds a protected attribute."),
    "group_name": (pl.String(), "One of its values, or a range of them."),
    "cases": (pl.Int64(), "Scored cases in that group."),
    "queued": (pl.Int64(), "Of those, the ones within the review budget."),
    "queue_rate": (pl.Float64(), "Their share."),
    "ratio": (pl.Float64(), "That share over everyone else's."),
    "fraud_rate": (pl.Float64(), "The share of known fraud among the group's labelled cases."),
    "is_overrepresented": (pl.Boolean(), "The ratio is over 1.25, and beyond chance."),
    "proxies": (pl.List(pl.String()), "Features in use that go with the attribute, the closest first."),
}
_FEWEST_IN_A_GROUP, _BANDS, _MOST_RATIO, _SIGNIFICANCE = 30, 5, 1.25, 0.01
_PROXY_STRENGTH, _MOST_PROXIES = 0.3, 5


def fairness(
    protected: pd.DataFrame, used: pd.DataFrame, queued: np.ndarray, labels: np.ndarray
) -> tuple[pl.DataFrame, list[Finding]]:
    """All are of the same rows, but `used` may hold only some of them. `labels` is NaN where there is none."""
    rows, findings = [], []
    for name, column in protected.items():
        others = used.drop(columns=[name], errors="ignore")
        strengths = associations(column[used.index], others)
        proxies = [each for each, strength in strengths.items() if strength >= _PROXY_STRENGTH][:_MOST_PROXIES]
        groups = _rates(_groups(column), queued, labels)
        rows += [(name, *rates, proxies) for rates in groups]
        findings.append(
            _finding(str(name), [ratio for *_, ratio, _, is_over in groups if is_over], len(groups), proxies)
        )
    untested = Finding("fairness", "ranked", True, "Not tested: that takes a ranking and a protected attribute.")
    schema = {name: dtype for name, (dtype, _) in FAIRNESS.items()}
    return pl.DataFrame(rows, schema, orient="row"), findings or [untested]


def protected_findings(kinds: Mapping[str, str], barred: Mapping[str, str]) -> list[Finding]:
    """An admitted attribute fails the check, so that every reader of the results is told."""
    return [
        Finding("protected", name, True, f"{name} is left out of the ranking: it {barred[name]}.")
        if name in barred
        else Finding("protected", name, False, f"{name} tells {kind}, and feeds the ranking: the settings admit it.")
        for name, kind in kinds.items()
    ] or [Finding("protected", "features", True, "No column was recognised as a protected attribute.")]


def _groups(column: pd.Series) -> pd.Series:
    if not pd.api.types.is_numeric_dtype(column):
        return column.astype(object)
    bands = column if column.nunique() <= 2 * _BANDS else pd.qcut(column, _BANDS, labels=False, duplicates="drop")
    ends = column.groupby(bands).agg(["min", "max"])
    return bands.map({band: f"{low:g}" + f" to {high:g}" * (high > low) for band, low, high in ends.itertuples()})


def _rates(groups: pd.Series, queued: np.ndarray, labels: np.ndarray) -> list[tuple]:
    rows = pd.DataFrame({"queued": queued, "label": labels}).groupby(groups.to_numpy())
    counts = rows.agg(cases=("queued", "size"), queued=("queued", "sum"), fraud=("label", "mean"))
    counts = counts[counts["cases"].between(_FEWEST_IN_A_GROUP, len(queued) - _FEWEST_IN_A_GROUP)]
    rates = []
    for group, cases, own, fraud in counts.itertuples():
        # Half a case stands in where nobody else is queued.
        ratio = own / cases / (max(queued.sum() - own, 0.5) / (len(queued) - cases))
        by_chance = hypergeom.sf(own - 1, len(queued), queued.sum(), cases) * len(counts)
        is_over = bool(ratio > _MOST_RATIO and by_chance < _SIGNIFICANCE)
        rates.append((str(group), cases, own, own / cases, ratio, None if np.isnan(fraud) else fraud, is_over))
    return rates


def _finding(name: str, high_ratios: list[float], groups: int, proxies: list[str]) -> Finding:
    detail = f"None of {groups} groups by {name} is queued clearly more often than everyone else."
    if high_ratios:
        detail = (
            f"{len(high_ratios)} of {groups} groups by {name} are queued more often than everyone else, up to "
            f"{max(high_ratios):.1f} times. audit_fairness has their rates of known fraud."
        )
    if proxies:
        detail += f" Features in use that go with {name}, and may stand in for it: {', '.join(proxies)}."
    return Finding("fairness", name, not high_ratios, detail)
