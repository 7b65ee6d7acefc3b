"""Real amounts are mostly small and now and then large. Evenly spread ones come from a random generator."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import ArrayLike
from scipy.special import ndtri
from scipy.stats import ks_1samp, norm, uniform

from fraud_assets.quality.findings import Finding
from fraud_assets.quality.samples import is_named_like_money, sample_rows

MOST_AMOUNTS = 200_000
_FEWEST_AMOUNTS, _FEWEST_DISTINCT, _MOST_CHOSEN, _NEAR = 100, 30, 6, 0.03
_PROBABILITIES = np.arange(1, 100) / 100
_DIGITS = np.arange(1, 10)
_BENFORD = np.log10(1 + 1 / _DIGITS)
_SCHEMA = {
    "subject": pl.String,
    "reference": pl.String,
    "probability": pl.Float64,
    "expected": pl.Float64,
    "observed": pl.Float64,
    "digit": pl.Int8,
}


def uniformity(amounts: Mapping[str, ArrayLike]) -> tuple[pl.DataFrame, list[Finding]]:
    """Quantiles against `uniform` and `lognormal`; for `benford`, each first digit's share."""
    rows: list[tuple] = []
    findings = []
    for subject, given in amounts.items():
        values = np.asarray(given, float)
        values = np.abs(values[sample_rows(len(values), MOST_AMOUNTS)])
        points, passed, detail = _audit(np.sort(values[np.isfinite(values) & (values > 0)]))
        rows += [(subject, *point) for point in points]
        findings.append(Finding("uniformity", subject, passed, detail))
    untested = Finding("uniformity", "features", True, "Not tested: no column holds amounts.")
    return pl.DataFrame(rows, schema=_SCHEMA, orient="row"), findings or [untested]


def likely_amounts(features: pd.DataFrame) -> list[str]:
    """Columns named like money; failing those, the ones that are written like it."""
    numbers = features.take(sample_rows(len(features), 5_000)).select_dtypes("number").astype(float)
    varied = [str(name) for name, column in numbers.items() if column.nunique() >= _FEWEST_DISTINCT]
    named = [name for name in varied if is_named_like_money(name)]
    return (named or [name for name in varied if _has_cents(numbers[name].dropna().to_numpy())])[:_MOST_CHOSEN]


def _has_cents(values: np.ndarray) -> bool:
    is_rounded = np.allclose(values, values.round(2), rtol=2e-7, atol=0)
    return bool(is_rounded and values.min() >= 0 and values.max() > 100 and (values % 1 != 0).any())


def _audit(values: np.ndarray) -> tuple[list[tuple], bool, str]:
    count = len(values)
    if count < _FEWEST_AMOUNTS or len(np.unique(values)) < _FEWEST_DISTINCT:
        return [], True, f"Not tested: that takes {_FEWEST_AMOUNTS} amounts, {_FEWEST_DISTINCT} of them different."
    # Ends are taken from inner quantiles, so that a few huge amounts cannot hide an even spread.
    first, last = np.quantile(values, [0.02, 0.98])
    width = max((last - first) / 0.96, 1e-9)
    low, logs = first - 0.02 * width, np.log(values)
    from_uniform = float(ks_1samp(values, uniform.cdf, (low, width), method="asymp").statistic)
    from_lognormal = float(ks_1samp(logs, norm.cdf, (logs.mean(), logs.std()), method="asymp").statistic)
    expected = {
        "uniform": low + width * _PROBABILITIES,
        "lognormal": np.exp(logs.mean() + logs.std() * ndtri(_PROBABILITIES)),
    }
    observed = np.quantile(values, _PROBABILITIES)
    points: list[tuple] = [
        (reference, *map(float, point), None)
        for reference, quantiles in expected.items()
        for point in zip(_PROBABILITIES, quantiles, observed, strict=True)
    ]
    is_even = from_uniform < min(max(_NEAR, 1.36 / np.sqrt(count)), from_lognormal)
    verdict = "Spread evenly, as generated numbers are and real amounts are not" if is_even else "Not spread evenly"
    detail = (
        f"{verdict}: {count:,} amounts lie {from_uniform:.3f} from uniform and {from_lognormal:.3f} from log-normal "
        "(Kolmogorov-Smirnov distance, 0 to 1). "
    )
    if count < 300 or observed[94] < 50 * observed[4]:
        return points, not is_even, detail + "Benford's law does not apply to so few amounts or so narrow a range."
    shares = np.bincount((10 ** (np.log10(values) % 1) + 1e-6).astype(int) % 10, minlength=10)
    shares = np.r_[shares[0] + shares[1], shares[2:]] / count
    points += [
        ("benford", float(np.log10(digit + 1)), float(law), float(share), int(digit))
        for digit, law, share in zip(_DIGITS, _BENFORD, shares, strict=True)
    ]
    # Fixed prices and limits bend the digits of honest ledgers too, so this alone fails nothing.
    deviation = np.abs(shares - _BENFORD).mean()
    fit = "depart from" if deviation > 0.015 + 0.25 / np.sqrt(count) else "follow"
    return points, not is_even, detail + f"First digits {fit} Benford's law (mean absolute deviation {deviation:.3f})."
