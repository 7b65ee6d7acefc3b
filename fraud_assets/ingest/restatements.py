"""Finds corrections among the rows that a new file adds, which may share no row with the files it corrects."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property

import polars as pl

from fraud_assets.ingest.columns import Source
from fraud_assets.ingest.deliveries import Delivery
from fraud_assets.ingest.look_alikes import MOST_MOVED, look_alikes, marked
from fraud_assets.ingest.overlap import label_columns, time_column, without

_LEAST_SHARE = 1 / 3  # of a file's late rows
_HISTORY = timedelta(days=365)  # shows which pairs are usual


@dataclass(frozen=True)
class Restatement:
    pairs: pl.DataFrame  # an earlier `file`, by its number, and `line`; and the `new_line` that resembles it
    doubtful: pl.Series  # those new lines that are late, and whose pair is not usual
    is_correction: bool  # honest rows resemble earlier ones too, but not so many of them


@dataclass
class Restatements:
    source: Source
    deliveries: Sequence[Delivery]
    added: Mapping[int, pl.DataFrame]  # of each new file, by its number: the rows that it shares with no other
    times: Sequence[pl.Series]  # of each file, sorted, from `MOST_MOVED` before the first added row on
    # Gives those files' rows from a time on that may have these rows' parties, as they are compared.
    load: Callable[[Sequence[Delivery], pl.Expr, Sequence[pl.DataFrame]], pl.DataFrame]
    _loaded: dict[timedelta, pl.DataFrame] = field(default_factory=dict)
    _withdrawn: list[pl.DataFrame] = field(default_factory=list)

    def by(self, number: int) -> Restatement | None:
        """More history only makes more pairs usual, so most runs need none."""
        if self._candidates[number].height and self._judged(number, MOST_MOVED):
            return self._judged(number, _HISTORY)
        return None

    def withdraw(self, pairs: pl.DataFrame) -> None:
        self._withdrawn.append(pairs.select("file", "line"))

    def _judged(self, number: int, history: timedelta) -> Restatement | None:
        marks, at = self._marks(history), pl.col("time")
        own = marks.filter(file=number).drop("file")
        added = own.filter(pl.col("line").is_in(self._candidates[number]["line"].implode()))
        earlier = marks.filter(at >= pl.lit(added["time"]).min() - history, pl.col("file").is_in(self._earlier[number]))
        earlier = earlier.filter(pl.col("party").is_in(own["party"].implode()))
        if self._withdrawn:
            earlier = earlier.join(pl.concat(self._withdrawn), on=["file", "line"], how="anti", maintain_order="left")
        if earlier.is_empty() or (pairs := look_alikes(added, own, earlier)).is_empty():
            return None
        # Another person's file makes no row late. A row that left a period which the file repeats counts as late.
        last = self._last(self._earlier[number] if self._is_timed else earlier["file"].unique().to_list())
        repeated = pl.lit(without(own, self.added[number]["line"])["time"])
        has_left = pl.col("old_time").is_between(repeated.min(), repeated.max())
        doubtful = pairs.filter(~pl.col("is_usual"), (at <= last) | has_left).unique("new_line").sort("new_line")
        late = added.filter((at <= last) | pl.col("line").is_in(doubtful["new_line"].implode())).height
        is_correction = (
            doubtful.filter(~pl.col("is_common")).height >= max(_LEAST_SHARE * late, 1)
            or 2 * pairs["new_line"].n_unique() > self.added[number].height
        )
        return Restatement(pairs, doubtful["new_line"], is_correction) if is_correction or doubtful.height else None

    @property
    def _is_timed(self) -> bool:
        """Whether each row is a case of its own, as a transfer is."""
        return time_column(self.source) in self.source.subject

    def _last(self, files: Sequence[int]) -> pl.Expr:
        return pl.lit(pl.concat([self.times[0].clear(), *(self.times[n].tail(1) for n in files)])).max()

    @cached_property
    def _earlier(self) -> dict[int, list[int]]:
        """Of two files in one run, the earlier has more rows by the time that one of them ends, or the first name."""
        new = [n for n in self.added if len(self.times[n])]
        ends = {n: self.times[n][-1] for n in new}
        at = pl.Series(list(ends.values()), dtype=self.times[0].dtype)
        counts = {n: dict(zip(new, self.times[n].search_sorted(at, "right"), strict=True)) for n in new}

        def precedes(one: int, other: int) -> bool:
            first, second = self.deliveries[one], self.deliveries[other]
            if first.batch != second.batch or one not in ends or other not in ends:
                return one < other
            end = min(one, other, key=ends.__getitem__)
            return first.file != second.file and (counts[one][end], other) > (counts[other][end], one)

        return {number: [n for n in range(len(self.deliveries)) if precedes(n, number)] for number in self.added}

    @cached_property
    def _candidates(self) -> dict[int, pl.DataFrame]:
        """Transfers are too many to hold each day's against the weeks before, so only the late ones are."""
        time = pl.col(str(time_column(self.source)))
        return {
            n: rows.filter(time <= self._last(self._earlier[n]) if self._is_timed else bool(self._earlier[n]))
            for n, rows in self.added.items()
        }

    def _marks(self, history: timedelta) -> pl.DataFrame:
        if history not in self._loaded:
            time, frames = str(time_column(self.source)), list(self._candidates.values())
            files = [each for n, each in enumerate(self.deliveries) if history > MOST_MOVED or len(self.times[n])]
            first = min(rows.select(pl.min(time)).item() for rows in frames if rows.height) - history
            rows = self.load(files, pl.col(time) >= first, frames)
            numbers = rows["source"].replace_strict({each.name: n for n, each in enumerate(self.deliveries)})
            present = set.intersection(*(set(self.deliveries[n].present) for n in numbers.unique()))
            new = rows.filter(numbers.is_in(list(self.added)))
            filled = {column.name for column in new if column.count()} - set(label_columns(self.source))
            self._loaded[history] = marked(self.source, rows, present & filled).with_columns(file=numbers)
        return self._loaded[history]
