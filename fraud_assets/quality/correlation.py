"""In real data columns move together. Where none does, each was probably drawn on its own."""

from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
from scipy.special import chdtrc

from fraud_assets.quality.findings import Finding
from fraud_assets.quality.samples import has_both_classes, sample_rows

LABEL = "label"
_MOST_ROWS, _MOST_COLUMNS, _FEWEST_ROWS, _FEWEST_UNUSUAL, _MOST_LEVELS = 30_000, 200, 100, 10, 20
_SIGNIFICANCE = 0.01
_SCHEMA = {"first": pl.String, "second": pl.String, "correlation": pl.Float64, "p_value": pl.Float64}


def correlation(features: pd.DataFrame, labels: np.ndarray | None = None) -> tuple[pl.DataFrame, list[Finding]]:
    """Spearman's rho, or Cramér's V where a column is text. P-values are Holm-corrected.

    `labels` are those of the first rows.
    """
    columns = _columns(features.iloc[:, :_MOST_COLUMNS].take(sample_rows(len(features), _MOST_ROWS)))
    between = _table(_pairs(columns))
    findings = [_between_features(between, min(len(features), _MOST_ROWS), len(columns))]
    if labels is None or not has_both_classes(labels):
        return between, findings
    rows = sample_rows(len(labels), _MOST_ROWS)
    if len(labels) < len(features):
        columns = _columns(features.iloc[:, :_MOST_COLUMNS].take(rows))
    label = _Column(pd.Series(labels[rows]))
    with_label = _table([(name, LABEL, *column.against(label)) for name, column in columns.items()])
    return pl.concat([with_label, between]), [*findings, _with_label(with_label)]


def associations(column: pd.Series, others: pd.DataFrame) -> dict[str, float]:
    """How strongly each of the others goes with the column, for those that do beyond chance. The closest first."""
    rows = sample_rows(len(column), _MOST_ROWS)
    own = _Column(column.take(rows))
    pairs = _table([("", name, *own.against(other)) for name, other in _columns(others.take(rows)).items()])
    return dict(pairs.filter(pl.col("p_value") < _SIGNIFICANCE).select("second", pl.col("correlation").abs()).rows())


class _Column:
    def __init__(self, values: pd.Series) -> None:
        self.is_number = pd.api.types.is_numeric_dtype(values)
        if self.is_number:
            ranks = values.astype(float).rank(pct=True).fillna(0.5).to_numpy()
            self.standard = (ranks - ranks.mean()) / (ranks.std() or 1)
            codes = (ranks * 4.999).astype(int)
            self.unusual = len(ranks) - int(np.unique(ranks, return_counts=True)[1].max())
        else:
            # Rare levels are pooled: the chi-squared test is wrong about nearly empty cells.
            codes = pd.factorize(values, use_na_sentinel=False)[0]
            counts = np.bincount(codes)
            codes = np.where(counts[codes] >= max(len(codes) / (5 * _MOST_LEVELS), 2 * _FEWEST_UNUSUAL), codes + 1, 0)
            self.unusual = len(codes) - int(np.bincount(codes).max())
        self.codes = (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
        self.counts = np.bincount(self.codes)

    def against(self, other: "_Column") -> tuple[float, float]:
        count, shape = len(self.codes), (len(self.counts), len(other.counts))
        if self.is_number and other.is_number:
            rho = float(self.standard @ other.standard / count)
            return rho, float(chdtrc(1, (count - 1) * rho**2))
        if min(shape) < 2:
            return 0.0, 1.0
        seen = np.bincount(self.codes * shape[1] + other.codes, minlength=shape[0] * shape[1]).reshape(shape)
        expected = np.outer(self.counts, other.counts) / count
        chi_squared, freedom = ((seen - expected) ** 2 / expected).sum(), (shape[0] - 1) * (shape[1] - 1)
        strength = np.sqrt(max(chi_squared - freedom, 0) / count / (min(shape) - 1))
        return float(strength), float(chdtrc(freedom, chi_squared))


def _columns(rows: pd.DataFrame) -> dict[str, _Column]:
    columns = {str(name): _Column(values) for name, values in rows.items() if len(values)}
    return {name: column for name, column in columns.items() if column.unusual >= _FEWEST_UNUSUAL}


def _pairs(columns: dict[str, _Column]) -> list[tuple]:
    return [(first, second, *columns[first].against(columns[second])) for first, second in combinations(columns, 2)]


def _table(tests: list[tuple]) -> pl.DataFrame:
    """Strongest first. Rounded, so that the last bits of a sum cannot change a published table."""
    table = pl.DataFrame(tests, schema=_SCHEMA, orient="row").sort("p_value", maintain_order=True)
    holm = (pl.col("p_value") * (pl.len() - pl.int_range(pl.len()))).cum_max().clip(upper_bound=1)
    table = table.with_columns(pl.col("correlation").round(6), holm.round(12))
    return table.sort(-pl.col("correlation").abs(), "first", "second")


def _between_features(pairs: pl.DataFrame, rows: int, columns: int) -> Finding:
    if rows < _FEWEST_ROWS or columns < 3:
        detail = f"Not tested: that takes {_FEWEST_ROWS} rows and 3 columns that vary."
        return Finding("correlation", "features", True, detail)
    return _finding(pairs, "features", "pairs of columns are related", "The columns look independently generated")


def _with_label(pairs: pl.DataFrame) -> Finding:
    if pairs.is_empty():
        return Finding("correlation", LABEL, True, "Not tested: no column varies enough.")
    return _finding(pairs, LABEL, "columns are related to the label", "The label looks independent of each column")


def _finding(pairs: pl.DataFrame, subject: str, counted: str, if_none: str) -> Finding:
    related = pairs.filter(pl.col("p_value") < _SIGNIFICANCE)
    first, second, strength, _ = (related if related.height else pairs).row(0)
    detail = (
        f"{related.height:,} of {pairs.height:,} {counted}, allowing for the number of tests. "
        f"The strongest pair is {first} with {second} ({strength:.2f})."
    )
    return Finding("correlation", subject, related.height > 0, detail if related.height else f"{if_none}: {detail}")
