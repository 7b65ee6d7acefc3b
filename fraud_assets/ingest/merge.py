"""Joins the extracts of one source so that no row counts twice."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.ingest.columns import ORIGIN, Source
from fraud_assets.ingest.extract import REJECTED, Extract
from fraud_assets.ingest.unify import unified

_BY_CHANCE = 0.002


@dataclass(frozen=True)
class Merged:
    rows: pl.DataFrame
    rejected: pl.DataFrame
    read: dict[str, int]  # rows read from each extract
    doubts: tuple[str, ...] = ()


def merge(source: Source, extracts: Sequence[Extract]) -> Merged:
    rows = pl.concat([pl.DataFrame(schema=source.schema), *(extract.rows for extract in extracts)])
    rows = unified(rows, source, [extract.rows.height for extract in extracts])
    repeats = _repeated_keys(rows, source) if source.key else _overlap(rows, source, extracts)
    rejected = [pl.DataFrame(schema=REJECTED), *(extract.rejected for extract in extracts)]
    if repeats is not None:
        rows = rows.join(repeats, on=list(ORIGIN), how="anti", maintain_order="left")
        rejected.append(repeats.with_columns(cells=pl.lit(None, pl.String)).select(list(REJECTED)))
    read = {extract.name: extract.rows.height + extract.rejected.height for extract in extracts}
    doubts = tuple(extract.doubt for extract in extracts if extract.doubt)
    return Merged(rows, pl.concat(rejected).sort(list(ORIGIN)), read, doubts)


def refuse_many_bad_rows(merged: Merged, share: float) -> None:
    """One bad row alone never fails a file that has good ones, unless the share is 0."""
    for (name,), bad in merged.rejected.filter("bad").group_by("source", maintain_order=True):
        read = merged.read[str(name)]
        if bad.height > max(share * read, share > 0 and read > 1):
            reason, line = (
                bad.group_by("reason")
                .agg(pl.col("line").min(), pl.len())
                .sort("len", "line", descending=[True, False])
                .row(0)[:2]
            )
            raise UserError(
                f"{name}: {bad.height:,} of {read:,} rows are bad, more than max_rejected_share = {share:g}. "
                f"Most often, as on line {line}: {reason}."
            )


def _name_order(name: str) -> list[str]:
    """As people count: `claims`, `claims (2)`, `claims (10)`."""
    stem = re.sub(r"(\.[a-z]+)+$", "", name.lower())
    return [re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), stem), name]


def _lacking(source: Source) -> list[pl.Expr]:
    """Sorts a row with its label first, then the fullest."""
    labels = [pl.col(column.name).is_null() for column in source.columns if column.is_label]
    return [*labels, pl.sum_horizontal(pl.col([column.name for column in source.columns]).is_null())]


def _repeated_keys(rows: pl.DataFrame, source: Source) -> pl.DataFrame | None:
    """Of the rows with one key, a labelled one stays, then the fullest, then the one whose file's name sorts last."""
    key, values = list(source.key), [column.name for column in source.columns]
    if rows.select(key).hash_rows().n_unique() == rows.height:
        return None
    last_first = pl.Enum(sorted(rows["source"].unique(), key=_name_order, reverse=True))
    clashing = rows.filter(pl.len().over(key) > 1).sort(*_lacking(source), pl.col("source").cast(last_first), "line")
    differs = pl.any_horizontal((pl.col(name) != pl.col(f"{name}_kept")).fill_null(False) for name in values)
    kept = clashing.unique(key, keep="first").select(*key, pl.all().name.suffix("_kept"))
    return (
        clashing.join(kept, on=key, nulls_equal=True)
        .filter((pl.col("source") != pl.col("source_kept")) | (pl.col("line") != pl.col("line_kept")))
        .select(
            *ORIGIN,
            reason=pl.when(differs)
            .then(pl.lit(f"has the same {' and '.join(key)} as a row that was kept from "))
            .otherwise(pl.lit("repeats a row in "))
            + pl.col("source_kept")
            + pl.when(differs).then(pl.lit(", with other values")).otherwise(pl.lit("")),
            bad=differs,
        )
    )


def _overlap(rows: pl.DataFrame, source: Source, extracts: Sequence[Extract]) -> pl.DataFrame | None:
    """A row stays as many times as any one extract has it, so that true twins within an export survive."""
    if len(extracts) < 2:
        return None
    shared = set.intersection(*(set(extract.present) for extract in extracts))
    exact = _twins(rows, source, [c.name for c in source.columns if c.name in shared and not c.is_label])
    if not source.identity:
        return exact
    # A spreadsheet drops the seconds. But a few such matches are distinct rows, not a sign of another spelling.
    loose = _twins(rows.with_columns(pl.selectors.datetime().dt.truncate("1m")), source, list(source.identity))
    by_chance = 2 + _BY_CHANCE * (exact.height + min(extract.rows.height for extract in extracts))
    return loose if loose.height - exact.height > by_chance else exact


def _twins(rows: pl.DataFrame, source: Source, identity: list[str]) -> pl.DataFrame:
    # The hash only narrows the search; the values themselves decide.
    suspects = rows.filter(rows.select(identity).hash_rows().is_duplicated())
    twin = [*identity, "occurrence"]
    labels = [pl.col(column.name) for column in source.columns if column.is_label]
    other_label = [(label != label.first().over(twin)).fill_null(False) for label in labels]
    repeats = (
        suspects.with_columns(occurrence=pl.int_range(pl.len()).over("source", *identity))
        .sort(*_lacking(source), pl.col("source").str.len_chars(), "source", "line")
        .with_columns(kept=pl.col("source").first().over(twin), bad=pl.any_horizontal(False, *other_label))
        .filter(pl.col("source") != pl.col("kept"))
    )
    ending = pl.when("bad").then(pl.lit(", with another label")).otherwise(pl.lit(""))
    return repeats.select(*ORIGIN, "bad", reason=pl.lit("repeats a row in ") + pl.col("kept") + ending)
