"""Percentages, which a spreadsheet stores as 0.38 and saves in a CSV as 38%."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from fraud_assets.ingest.extract import Extract
from fraud_assets.ingest.grid import TEXT_TYPES
from fraud_assets.ingest.infer import PERCENT

_LARGEST_FRACTION = 1.5  # a share of a limit may pass 1


def has_percent(cells: pa.ChunkedArray) -> bool:
    return cells.type in TEXT_TYPES and bool(pc.any(pc.match_substring(cells.cast(pa.large_string()), "%")).as_py())


def without_percent(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring_regex(cells.cast(pa.large_string()), PERCENT, "")


def on_one_scale(extracts: Sequence[Extract], percentages: Sequence[set[str]]) -> list[Extract]:
    """`percentages` are each extract's columns with the sign. Where the others hold fractions, those become so too."""
    pairs = list(zip(extracts, percentages, strict=True))

    def size(name: str, has_sign: bool) -> float:
        columns = [extract.rows[name] for extract, own in pairs if (name in own) == has_sign]
        return pl.concat([pl.Series([], dtype=pl.Float64), *columns]).abs().replace(0, None).quantile(0.95) or 0

    named: set[str] = set().union(*percentages)
    fractions = {name for name in named if 0 < size(name, False) <= min(_LARGEST_FRACTION, size(name, True) / 10)}
    return [
        replace(extract, rows=extract.rows.with_columns((pl.col(name) / 100).round(12) for name in own & fractions))
        for extract, own in pairs
    ]
