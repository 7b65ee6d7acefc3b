"""Finds the rows that two files of one source have in common, by their meaning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import polars as pl

from fraud_assets.ingest.columns import Source

_UNITS = ("1us", "1s", "1m", "1d")
_MOST_MINUTES, _ZONE_MINUTES = 14 * 60, 15  # zones are quarter hours, up to 14 hours from UTC
_HASH, _MINUTE = "_hash", "_minute"


def time_column(source: Source) -> str | None:
    return source.year_column or next((c.name for c in source.columns if c.kind in ("date", "timestamp")), None)


def label_columns(source: Source) -> list[str]:
    return [column.name for column in source.columns if column.is_label]


@dataclass(frozen=True, eq=False)
class Compared:
    """One file's rows, spelt as they are compared."""

    source: Source
    rows: pl.DataFrame

    @cached_property
    def filled(self) -> set[str]:
        """The columns that say which row it is. A row that gains a label is still the same row."""
        return {c.name for c in self.source.columns if not c.is_label and self.rows[c.name].count()}

    @cached_property
    def precision(self) -> int:
        """How much its times leave out, from nothing to the whole time of day, as a place in `_UNITS`."""
        time = time_column(self.source)
        if not time or self.rows[time].dtype != pl.Datetime:
            return 0
        times = self.rows[time].unique()
        return max(place for place, unit in enumerate(_UNITS) if (times.dt.truncate(unit) == times).all())


def compared(source: Source, frames: Sequence[pl.DataFrame], lookups: Mapping[str, pl.DataFrame]) -> list[Compared]:
    if source.meaning:
        frames = [source.meaning(frame, lookups).cast(pl.Schema(source.schema)) for frame in frames]
    return [Compared(source, frame) for frame in frames]


class Neighbours:
    """Narrows the search, so that many files cost no comparison of each with each."""

    def __init__(self, source: Source, files: Sequence[Compared]) -> None:
        self.time = time_column(source) if source.identity else None
        if source.identity:
            names = [name for name in source.identity if name != self.time]
        else:
            names = sorted(set.intersection(*(file.filled for file in files if file.rows.height), set(source.schema)))
            names = [name for name in names if name not in ("source", "line")]
        days = pl.selectors.datetime().dt.date()
        marks = pl.concat(
            file.rows.select(
                "line",
                file=pl.lit(number, pl.Int32),
                hash=file.rows.select(*names, _=pl.col("line") * 0).with_columns(days).hash_rows(),
                time=pl.col(self.time) if self.time else None,
            )
            for number, file in enumerate(files)
        )
        self._parts = marks.partition_by("file", as_dict=True, maintain_order=False)
        if not self.time:
            in_several = pl.col("file").min().over("hash") != pl.col("file").max().over("hash")
            self._parts = marks.filter(in_several).partition_by("file", as_dict=True)
        self._spans = {n: (part["time"].min(), part["time"].max()) for (n,), part in self._parts.items() if self.time}

    def earlier(self, number: int) -> list[int]:
        """The files before this one that may share a row with it."""
        if (number,) not in self._parts:
            return []
        before = sorted(int(n) for (n,) in self._parts if int(n) < number)
        if self.time:
            (first, last), day = self._spans[number], timedelta(days=1)
            return [n for n in before if self._spans[n][0] - day <= last and first - day <= self._spans[n][1]]  # type: ignore[operator]
        if not before:
            return []
        marks = pl.concat(self._parts[n,] for n in before)
        return sorted(marks.join(self._parts[number,], on="hash", how="semi")["file"].unique())

    def latest(self, number: int, earlier: Sequence[int]) -> list[int]:
        """Of those earlier files, each that is the last to hold some row of this one."""
        if len(earlier) < 2:
            return list(earlier)
        day = pl.col("time").dt.date() if self.time else pl.col("time").is_null()
        own, *others = (self._parts[n,].select("file", "hash", day) for n in (number, *earlier))
        shared = pl.concat(others).join(own, on=["hash", "time"], how="semi")
        return sorted({earlier[-1], *shared.group_by("hash", "time").agg(pl.max("file"))["file"].unique()})


@dataclass(frozen=True)
class Shared:
    pairs: pl.DataFrame  # `old_line` and `line`
    minutes_ahead: int = 0  # of the new file's clock


def shared_rows(
    old: Compared, new: Compared, old_rows: pl.DataFrame, new_rows: pl.DataFrame, across_zones: bool = True
) -> Shared:
    """Pairs rows of each file, one to one, on the columns that both fill and as precisely as both tell the time."""
    source, time, unit = new.source, time_column(new.source), _UNITS[max(old.precision, new.precision)]
    if time and unit != _UNITS[0]:
        old_rows, new_rows = (rows.with_columns(pl.col(time).dt.truncate(unit)) for rows in (old_rows, new_rows))
    both = old.filled & new.filled
    pairs = paired(source, old_rows, new_rows, sorted(both))
    if not (source.identity and time and across_zones) or source.own_id in both:
        return Shared(pairs)
    if pairs.height == min(old_rows.height, new_rows.height):
        return Shared(pairs)
    ahead = _clock_difference(source, old_rows, new_rows, time)
    if ahead is None:
        return Shared(pairs)
    if ahead:
        pairs = pairs.clear()
    for minutes in (ahead, ahead - 60, ahead + 60) if ahead else (0,):  # summer time moves one clock by an hour
        moved = without(new_rows, pairs["line"]).with_columns(pl.col(time) - timedelta(minutes=minutes))
        pairs = pl.concat([pairs, paired(source, without(old_rows, pairs["old_line"]), moved, source.identity)])
    return Shared(pairs, ahead)


def paired(source: Source, old: pl.DataFrame, new: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """Of identical rows, the first in one file is the first in the other."""
    cells = list(dict.fromkeys([*columns, *label_columns(source)]))

    def marked(rows: pl.DataFrame) -> pl.DataFrame:
        marks = rows.select(*columns, _=pl.col("line") * 0).hash_rows()
        return rows.select(*dict.fromkeys([*cells, "line"]), marks.alias(_HASH))

    def counted(rows: pl.DataFrame) -> pl.DataFrame:
        is_repeated = rows[_HASH].is_duplicated()
        twins = rows.filter(is_repeated).sort(*label_columns(source), "line", nulls_last=True)
        twins = twins.with_columns(_count=pl.int_range(pl.len()).over(_HASH))
        return pl.concat([rows.filter(~is_repeated).with_columns(_count=pl.lit(0, pl.Int64)), twins])

    if cells and old.select(cells).equals(new.head(old.height).select(cells)):  # an export that has only grown
        return pl.DataFrame({"old_line": old["line"], "line": new["line"].head(old.height)})
    old, new = marked(old), marked(new)
    old, new = old.join(new, on=_HASH, how="semi"), new.join(old, on=_HASH, how="semi")
    left, right = counted(old).rename({"line": "old_line"}), counted(new)
    # The hash only narrows the search; the values themselves decide.
    return left.join(right, on=[_HASH, "_count", *columns], nulls_equal=True).select("old_line", "line")


def without(rows: pl.DataFrame, lines: pl.Series) -> pl.DataFrame:
    return rows.filter(~pl.col("line").is_in(lines.implode())) if len(lines) else rows


def _clock_difference(source: Source, old: pl.DataFrame, new: pl.DataFrame, time: str) -> int | None:
    """The zone offset at which most rows of the period that both files cover are the same, if there is one."""
    others = [name for name in source.identity if name != time]
    minute = pl.col(time).dt.epoch("s") // 60
    old, new = (rows.select(rows.select(others).hash_rows().alias(_HASH), minute.alias(_MINUTE)) for rows in (old, new))
    span = 2 * _MOST_MINUTES
    at, keys = pl.col(_MINUTE), [_HASH, "in_quarter", "span"]

    def within_reach(rows: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
        near = rows.filter(at.is_between(other[_MINUTE].min() - _MOST_MINUTES, other[_MINUTE].max() + _MOST_MINUTES))  # type: ignore[operator]
        return near.join(other, on=_HASH, how="semi").group_by(_HASH, _MINUTE).len()

    left = within_reach(old, new).with_columns(in_quarter=at % _ZONE_MINUTES)
    left = pl.concat(left.with_columns(span=(at + side) // span) for side in (-_MOST_MINUTES, _MOST_MINUTES))
    right = within_reach(new, old).with_columns(in_quarter=at % _ZONE_MINUTES, span=at // span)
    offsets = (
        right.join(left, on=keys, suffix="_old")
        .group_by(ahead=at - pl.col(f"{_MINUTE}_old"))
        .agg(same=pl.min_horizontal("len", "len_old").sum())
        .filter(pl.col("ahead").abs() <= _MOST_MINUTES)
        .sort("same", pl.col("ahead").abs(), "ahead", descending=[True, False, False])
    )
    if offsets.is_empty():
        return None
    ahead, same = offsets.row(0)
    ours, theirs = old[_MINUTE], new[_MINUTE] - ahead
    in_both = min(
        ours.is_between(theirs.min(), theirs.max()).sum(),
        theirs.is_between(ours.min(), ours.max()).sum(),
    )
    # One row at the very end of a file and its like at the start of the next are two payments.
    return int(ahead) if 2 * same > in_both and (same > 1 or not ahead) else None
