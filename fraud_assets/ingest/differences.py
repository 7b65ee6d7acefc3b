"""How the rows of a later file differ from those of an earlier one. `amendments` decides what follows from that."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from fraud_assets.ingest.overlap import Compared, label_columns, paired, shared_rows, time_column, without
from fraud_assets.ingest.years import impossible_date


@dataclass(frozen=True)
class Difference:
    """A party is a row's subject without its time. The shared period runs from the first to the last shared row."""

    old: Compared
    new: Compared
    others: Sequence[Compared] = ()  # further earlier files, whose rows are not new either
    first_year: int | None = None

    @cached_property
    def pairs(self) -> pl.DataFrame:
        return shared_rows(self.old, self.new, self.old.rows, self.new.rows).pairs

    @cached_property
    def dropped(self) -> pl.DataFrame:
        return without(self.old.rows, self.pairs["old_line"])

    @cached_property
    def added(self) -> pl.DataFrame:
        return without(self.new.rows, self.pairs["line"])

    @cached_property
    def corrected(self) -> pl.DataFrame:
        return pl.concat([self._restated, self._redated])

    @cached_property
    def deleted(self) -> pl.DataFrame:
        """Dropped from the shared period, with nothing in their place."""
        return without(self.dropped, self.corrected["line"]).filter(self._is_in_period)

    @cached_property
    def mistyped(self) -> pl.DataFrame:
        return self.dropped.filter(~self.has_possible_date)

    @cached_property
    def on_same_day(self) -> pl.DataFrame:
        """Dropped rows for whose subject and time the new file adds a row."""
        if not self._subject_and_time and self.pairs.is_empty():
            return self.dropped.clear()
        return among(self.dropped, self.added, list(map(pl.col, self._subject_and_time)))

    @property
    def has_possible_date(self) -> pl.Expr:
        column = self.new.source.year_column
        return impossible_date(column, self.first_year).is_null() if column and self.first_year else pl.lit(True)

    def is_restated_row_for_row(self, rows: pl.DataFrame) -> bool:
        """Whether the new file adds exactly as many rows for each of their subjects and times."""
        names = self._subject_and_time
        instead = among(self.added, rows, list(map(pl.col, names)))
        return bool(names) and 0 < rows.height == instead.height == paired(self.new.source, rows, instead, names).height

    def all_return(self, rows: pl.DataFrame, added: pl.DataFrame, but_for: Collection[str | None]) -> bool:
        """Whether each of `rows` is among `added`, but for those columns."""
        return 0 < rows.height <= added.height and self._returning(rows, added, but_for).height == rows.height

    def covers_the_same_period(self) -> bool:
        """Whether most of the new file's rows lie within the old one's, for people that both hold."""
        if not self.time:
            return False
        new = self.new.rows
        old = self.old.rows if self.time in self.new.source.subject else self.of_its_parties(self.old.rows)
        return 2 * new.filter(self._is_within(old).fill_null(False)).height > new.height

    def has_moved_on(self, missing: pl.DataFrame) -> bool:
        """Whether the new file has later rows, and lacks the old one's first or most up to the last of `missing`."""
        if not self.time or missing.is_empty():
            return False
        time, old = pl.col(self.time), self.of_its_parties(self.old.rows).filter(self.has_possible_date)
        if self.added.filter(time > pl.lit(old[self.time]).max(), self.has_possible_date).is_empty():
            return False
        gone = old.join(without(self.dropped, self.corrected["line"]), on="line", how="semi")
        is_early = time <= pl.lit(missing[self.time]).max()
        lacks_most = 2 * gone.filter(is_early).height > old.filter(is_early).height
        return lacks_most or gone[self.time].min() == old[self.time].min()

    def has_new_subjects_in_place_of(self, rows: pl.DataFrame) -> bool:
        """Whether subjects that are new to the file have rows at the times of these."""
        subject = self.new.source.subject
        if not self.time or not subject or rows.is_empty():
            return False
        known = among(self.added, self.old.rows, list(map(pl.col, subject)))
        return not among(rows, without(self.added, known["line"]), [pl.col(self.time)]).is_empty()

    def of_its_parties(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A file of one person's rows says nothing about other people's."""
        return among(rows, self.new.rows, [pl.col(name) for name in self.new.source.subject if name != self.time])

    def of_its_cases(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Those whose case the new file still holds, or that have none."""
        source = self.new.source
        case = [*map(pl.col, source.subject), *([pl.col(source.year_column).dt.year()] if source.year_column else [])]
        no_subject = pl.all_horizontal(pl.col(source.subject).is_null()) if source.subject else pl.lit(False)
        return pl.concat([rows.filter(no_subject), among(rows.filter(~no_subject), self.new.rows, case)])

    def shared_under_one_id(self) -> pl.Series:
        """The old lines of shared rows, but for those whose new spelling would give their case another id."""
        source = self.new.source
        if not source.identity:
            return self.pairs["old_line"].alias("line")
        names = [*source.identity, *([source.own_id] if source.own_id else [])]
        old = self.old.rows.select(*names, old_line="line").join(self.pairs, on="old_line")
        return old.join(self.new.rows, on=["line", *names], how="semi", nulls_equal=True)["old_line"].alias("line")

    def unchanged(self) -> pl.Series:
        """The old lines that the new file repeats in every cell, so that nothing is lost by keeping only its copy."""
        if self.old.filled != self.new.filled:
            return self.old.rows["line"].clear()
        pairs = paired(self.new.source, self.old.rows, self.new.rows, sorted(self.old.filled))
        for label in label_columns(self.new.source):
            before = self.old.rows.select(old_line="line", before=label)
            pairs = pairs.join(before, on="old_line").join(self.new.rows.select("line", now=label), on="line")
            pairs = pairs.filter(pl.col("before").is_null() | (pl.col("before") == pl.col("now"))).drop("before", "now")
        # Identical rows move together, or those that stay would look like repeats of those that moved.
        cells = list(map(pl.col, sorted(self.old.filled)))
        staying = among(self.old.rows, without(self.old.rows, pairs["old_line"]), cells)
        return without(self.old.rows, staying["line"])["line"]

    @property
    def time(self) -> str | None:
        return time_column(self.new.source)

    @property
    def _subject_and_time(self) -> list[str]:
        return [name for name in dict.fromkeys([*self.new.source.subject, self.time]) if name]

    @cached_property
    def _restated(self) -> pl.DataFrame:
        """Where the new file has dropped one end of the old, a row that it adds there is merely late."""
        rows, others = self.on_same_day, self.of_its_parties(without(self.dropped, self.on_same_day["line"]))
        for end in self._ends:
            if others.filter(end & self.has_possible_date).height:
                rows = rows.filter(~end.fill_null(False))
        return rows

    @cached_property
    def _redated(self) -> pl.DataFrame:
        """Rows that return with only another date. From one end to the other, they are next month's payments."""
        rows = self.of_its_parties(without(self.dropped, self._restated["line"])).filter(self.has_possible_date)
        if not self.time or self.pairs.is_empty() or rows.is_empty():
            return rows.clear()
        added = without(
            self.added, among(self.added, self._restated, list(map(pl.col, self._subject_and_time)))["line"]
        )
        if self._returning(rows, added, [self.time]).is_empty():
            return rows.clear()
        for other in self.others:
            if added.height and other.rows.height:
                added = without(added, shared_rows(other, self.new, other.rows, added).pairs["line"])
        inner = rows.filter(self._is_in_period)
        found = [self._returning(inner, added.filter(self._is_in_period), [self.time])]
        for end in self._ends:
            if self.all_return(rows.filter(end), added.filter(end | self._is_in_period), [self.time]):
                found.append(rows.filter(end))
        redated = pl.concat(found)
        return redated if max(redated.height, inner.height) < self.pairs.height else rows.clear()

    def _returning(self, rows: pl.DataFrame, added: pl.DataFrame, but_for: Collection[str | None]) -> pl.DataFrame:
        columns = sorted((self.old.filled & self.new.filled) - set(but_for))
        if not columns:
            return rows.clear()
        return rows.join(paired(self.new.source, rows, added, columns), left_on="line", right_on="old_line", how="semi")

    @cached_property
    def _shared(self) -> pl.DataFrame:
        shared = self.old.rows.join(self.pairs, left_on="line", right_on="old_line", how="semi")
        return shared.filter(self.has_possible_date)

    @cached_property
    def _ends(self) -> list[pl.Expr]:
        """Before the shared period, and after it."""
        if not self.time or self._shared.is_empty():
            return []
        return [pl.col(self.time) < self._shared[self.time].min(), pl.col(self.time) > self._shared[self.time].max()]

    @cached_property
    def _is_in_period(self) -> pl.Expr:
        if not self.time or self.pairs.is_empty():
            return pl.lit(not self.pairs.is_empty())
        return self._is_within(self._shared).fill_null(True)

    def _is_within(self, rows: pl.DataFrame) -> pl.Expr:
        times = rows.filter(self.has_possible_date)[str(self.time)]
        return pl.col(times.name).is_between(pl.lit(times.min(), times.dtype), pl.lit(times.max(), times.dtype))


def among(rows: pl.DataFrame, others: pl.DataFrame, by: Sequence[pl.Expr]) -> pl.DataFrame:
    """Those of `rows` that agree in `by` with one of `others`."""

    def marks(frame: pl.DataFrame) -> pl.Series:
        return frame.select(*by, _=pl.col("line") * 0).hash_rows()

    return rows.filter(marks(rows).is_in(marks(others).implode())) if rows.height else rows
