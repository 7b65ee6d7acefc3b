"""A table kept as files of whole days. A file is made again only when the rows that it is made from change."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import accumulate, groupby
from pathlib import Path

import polars as pl

from fraud_assets.core.home import discard
from fraud_assets.core.versions import digest, file_sha256
from fraud_assets.store.connection import literal, quoted, scan
from fraud_assets.tables.table import PREVIOUS, Build, Output

PART_ROWS = 50_000  # a new file begins with the first day after each multiple of this
BATCH_ROWS = 1_000_000  # neighbouring files are made together, up to this size, to share their reading

Contents = dict[date, tuple[int, int]]  # each day's count of rows, and the sum of their hashes


@dataclass(frozen=True)
class Batch:
    query: str  # of the input's rows on some days, and on those that they look back on
    history: int  # how many of those rows are only looked back on


@dataclass(frozen=True)
class Memory:
    """What one build leaves for the next."""

    contents: dict[str, Contents] = field(default_factory=dict)  # of each file of the input
    files: dict[str, str] = field(default_factory=dict)  # each own file's hash, by the hash of what it was made from


@dataclass(frozen=True)
class DailyParts:
    """`table` must remember itself. A day's rows depend on `columns` of `source`, on that day and `look_back` more."""

    table: str
    source: str
    time: str
    columns: Sequence[str]
    look_back: int = 0

    def build(self, build: Build, make: Callable[[Batch], pl.DataFrame], version: object = None) -> Output:
        """`make` gives a batch's rows in time order, each with its `day`. `version` is of whatever else it reads."""
        memory: Memory = build.model(PREVIOUS + self.table) if build.has_previous else Memory()
        inputs = build.parts[self.source]
        contents = {path.name: memory.contents.get(path.name) or self._contents(build, path) for path in inputs}
        whole = _added_up(list(contents.values()))
        parts = {
            digest(version, days[0], [(day, whole[day]) for day in self._seen(days, whole)]): days
            for days in _in_parts(whole)
        }
        stored = {_hash_of(path): path for path in build.parts.get(PREVIOUS + self.table, ())}
        files = {key: stored[name] for key, name in memory.files.items()}
        folder, computed = build.place.cache("days"), 0
        for draft in folder.glob("*"):
            discard(draft)
        for keys in _batches({key: sum(whole[day][0] for day in days) for key, days in parts.items()}, files):
            days = [day for key in keys for day in parts[key]]
            seen = self._seen(days, whole)
            read = [path for path in inputs if not contents[path.name].keys().isdisjoint(seen)]
            within = f"{quoted(self.time)}::DATE BETWEEN {literal(str(seen[0]))} AND {literal(str(seen[-1]))}"
            history = sum(whole[day][0] for day in seen if day < days[0])
            rows = make(Batch(f"FROM {scan(read)} WHERE {within}", history))
            files |= {key: _written(rows, parts[key], folder) for key in keys}
            computed += rows.height
        memory = Memory(contents, {key: _hash_of(files[key]) for key in parts})
        return Output([files[key] for key in parts], metadata={"rows_computed": computed}, model=memory)

    def _contents(self, build: Build, path: Path) -> Contents:
        marks = f"sum(hash(hash({', '.join(map(quoted, self.columns))})))"
        query = f"SELECT {quoted(self.time)}::DATE, count(*), {marks} FROM {scan([path])} GROUP BY ALL ORDER BY ALL"
        return {day: (count, mark) for day, count, mark in build.connection.sql(query).fetchall()}

    def _seen(self, days: Sequence[date], whole: Contents) -> list[date]:
        first = days[0] - min(timedelta(self.look_back), days[0] - date.min)
        return [day for day in whole if first <= day <= days[-1]]


def _added_up(files: Sequence[Contents]) -> Contents:
    """The same however the rows are spread over files."""
    whole: Contents = {}
    for day, (count, mark) in sorted(item for contents in files for item in contents.items()):
        counted, marked = whole.get(day, (0, 0))
        whole[day] = counted + count, marked + mark
    return whole


def _in_parts(whole: Contents) -> list[list[date]]:
    before = dict(zip(whole, accumulate((count for count, _ in whole.values()), initial=0), strict=False))
    return [list(days) for _, days in groupby(whole, lambda day: before[day] // PART_ROWS)]


def _batches(sizes: Mapping[str, int], kept: Mapping[str, Path]) -> list[list[str]]:
    batches: list[list[str]] = []
    room = 0
    for key, size in sizes.items():
        if key in kept:
            room = 0
            continue
        if size > room:
            batches.append([])
            room = BATCH_ROWS
        batches[-1].append(key)
        room -= size
    return batches


def _written(rows: pl.DataFrame, days: Sequence[date], folder: Path) -> Path:
    first, end = rows["day"].search_sorted(days[0], "left"), rows["day"].search_sorted(days[-1], "right")
    draft = folder / "draft"
    rows[first:end].drop("day").rechunk().write_parquet(draft, compression="snappy", row_group_size=122_880)
    return draft.replace(folder / f"{file_sha256(draft)[:16]}.parquet")


def _hash_of(path: Path) -> str:
    return path.stem.rpartition(".")[2]
