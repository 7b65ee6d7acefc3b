"""What a new file does to the rows of an earlier one. docs/deliveries.md states these rules."""

from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.ingest.merge import rule_setting
from fraud_assets.ingest.overlap import Compared, label_columns, paired, shared_rows, time_column, without
from fraud_assets.ingest.years import impossible_date

NO_LINES = pl.Series("line", [], pl.Int64)


@dataclass(frozen=True)
class Effect:
    """On the earlier file's rows, by their lines."""

    moved: pl.Series = field(default_factory=NO_LINES.clone)  # the new file holds them now
    withdrawn: pl.Series = field(default_factory=NO_LINES.clone)  # corrected or replaced
    is_successor: bool = False  # the new file is a later state of the same export


@dataclass(frozen=True)
class Amendment:
    old: Compared
    new: Compared
    old_name: str
    new_name: str
    is_same_file: bool
    has_left: bool  # the old file is no longer in the folder
    rule: str | None
    domain: str
    first_year: int | None

    def effect(self) -> Effect:
        source = self.new.source
        key = source.key or ((source.own_id,) if source.own_id in self.old.filled & self.new.filled else ())
        if self.rule == "add" or (key and not self.is_same_file):
            return Effect(self._unchanged() if self.has_left else NO_LINES)
        if key:
            resent = self.old.rows.join(self.new.rows, on=[str(name) for name in key], how="semi")["line"]
            return Effect(resent, is_successor=bool(len(resent)))
        return self._of_own_version() if self.is_same_file else self._of_other_file()

    def replacement(self) -> Effect:
        time, old = time_column(self.new.source), self.old.rows
        if time and not self.new.source.key:
            days = self.new.rows.filter(self._is_possible)[time].dt.date()
            old = old.filter(pl.col(time).dt.date().is_between(days.min(), days.max()))
        return Effect(withdrawn=old["line"])

    def _of_own_version(self) -> Effect:
        if self._pairs.is_empty():
            if self._in_same_slot.is_empty():
                return Effect()
            if self._in_same_slot.height < self._gone.height and not self.rule:
                raise self._cannot_tell(
                    "repeats none of the rows of its earlier version, but has others for their days"
                )
            return Effect(withdrawn=self._in_same_slot["line"], is_successor=True)
        deleted = self._deleted
        still_named = self._among(deleted, self.new.rows, self._case, nameless=True)
        if not self.rule and still_named.height > self._pairs.height:
            raise self._cannot_tell("lacks most of its earlier version's rows for the period that it repeats")
        if not self.rule and self._is_renamed(without(deleted, still_named["line"])):
            raise self._cannot_tell("has rows under new ids where its earlier version had them under others")
        mistyped = self._gone.filter(~self._is_possible)
        withdrawn = pl.concat([self._restated["line"], still_named["line"], mistyped["line"]]).unique()
        return Effect(self._same_case(), withdrawn, is_successor=True)

    def _of_other_file(self) -> Effect:
        moved = self._unchanged() if self.has_left else NO_LINES
        if self._pairs.is_empty() or self._restated.is_empty():
            return Effect(moved)
        is_complete = self._of_its_parties(self._deleted).is_empty()
        if self.rule or (self.has_left and is_complete):
            return Effect(moved, self._restated["line"], is_successor=True)
        if self.has_left or is_complete:
            raise self._cannot_tell(
                f"repeats rows of {self.old_name}, but differs from {self._restated.height:,} of them, "
                f"such as its line {self._restated['line'].min()!s}"
            )
        return Effect()

    def _cannot_tell(self, cause: str) -> UserError:
        source = self.new.source.name
        return UserError(
            f"{self.new_name} {cause}. If it takes that file's place, run `fraud-assets remove {self.domain} "
            f'"{self.old_name}"`{" and take that file out of the folder" * (not self.has_left)}. '
            f'If such files correct rows, {rule_setting("amend", source)}; if they only add rows, "add".'
        )

    @cached_property
    def _pairs(self) -> pl.DataFrame:
        return shared_rows(self.old, self.new, self.old.rows, self.new.rows).pairs

    @cached_property
    def _gone(self) -> pl.DataFrame:
        return without(self.old.rows, self._pairs["old_line"])

    @cached_property
    def _fresh(self) -> pl.DataFrame:
        return without(self.new.rows, self._pairs["line"])

    @cached_property
    def _in_same_slot(self) -> pl.DataFrame:
        """Rows that have gone, where the new file has a new one for the same subject and time."""
        source = self.new.source
        slot = [pl.col(name) for name in dict.fromkeys([*source.subject, time_column(source)]) if name]
        if not slot and self._pairs.is_empty():
            return self._gone.clear()
        return self._among(self._gone, self._fresh, slot)

    @cached_property
    def _restated(self) -> pl.DataFrame:
        """Where the new file has dropped an earlier period, a row of its own in that period is merely late."""
        dropped = without(self._gone, self._in_same_slot["line"]).filter(self._is_possible & ~self._is_in_period)
        return (
            self._in_same_slot.filter(self._is_in_period)
            if self._of_its_parties(dropped).height
            else self._in_same_slot
        )

    @cached_property
    def _deleted(self) -> pl.DataFrame:
        return without(self._gone, self._restated["line"]).filter(self._is_in_period)

    @cached_property
    def _is_in_period(self) -> pl.Expr:
        """From the first to the last row that both files hold."""
        time = time_column(self.new.source)
        if not time or self._pairs.is_empty():
            return pl.lit(not self._pairs.is_empty())
        shared = self.old.rows.join(self._pairs, left_on="line", right_on="old_line", how="semi")
        times = shared.filter(self._is_possible)[time]
        return (
            pl.col(time).is_between(pl.lit(times.min(), times.dtype), pl.lit(times.max(), times.dtype)).fill_null(True)
        )

    @property
    def _case(self) -> list[pl.Expr]:
        source = self.new.source
        years = [pl.col(source.year_column).dt.year()] if source.year_column else []
        return [*map(pl.col, source.subject), *years]

    @property
    def _is_possible(self) -> pl.Expr:
        column = self.new.source.year_column
        return impossible_date(column, self.first_year).is_null() if column and self.first_year else pl.lit(True)

    def _among(
        self, rows: pl.DataFrame, others: pl.DataFrame, by: list[pl.Expr], nameless: bool = False
    ) -> pl.DataFrame:
        """Those of `rows` that agree in `by` with one of `others`, and if asked those that have no subject."""

        def marks(frame: pl.DataFrame) -> pl.Series:
            return frame.select(*by, _=pl.col("line") * 0).hash_rows()

        subject = self.new.source.subject
        is_nameless = pl.all_horizontal(pl.col(subject).is_null()) if nameless and subject else pl.lit(False)
        return rows.filter(is_nameless | marks(rows).is_in(marks(others).implode()))

    def _of_its_parties(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A file of one person's rows says nothing about other people's."""
        source = self.new.source
        return self._among(
            rows, self.new.rows, [pl.col(name) for name in source.subject if name != time_column(source)]
        )

    def _is_renamed(self, vanished: pl.DataFrame) -> bool:
        """Whether subjects that are new to the file have rows at the times of those that vanished from it."""
        time = time_column(self.new.source)
        if not time or not self.new.source.subject:
            return False
        known = self._among(self._fresh, self.old.rows, list(map(pl.col, self.new.source.subject)))
        return not self._among(vanished, without(self._fresh, known["line"]), [pl.col(time)]).is_empty()

    def _same_case(self) -> pl.Series:
        """The shared rows, but for those whose new spelling would give their case another id."""
        source = self.new.source
        if not source.identity:
            return self._pairs["old_line"].alias("line")
        names = [*source.identity, *([source.own_id] if source.own_id else [])]
        old = self.old.rows.select(*names, old_line="line").join(self._pairs, on="old_line")
        return old.join(self.new.rows, on=["line", *names], how="semi", nulls_equal=True)["old_line"].alias("line")

    def _unchanged(self) -> pl.Series:
        """Rows that the new file repeats in every cell, so that nothing is lost by keeping only its copy."""
        if self.old.filled != self.new.filled:
            return NO_LINES
        source, labels = self.new.source, label_columns(self.new.source)
        pairs = paired(source, self.old.rows, self.new.rows, sorted(self.old.filled))
        for label in labels:
            before = self.old.rows.select(old_line="line", before=label)
            pairs = pairs.join(before, on="old_line").join(self.new.rows.select("line", now=label), on="line")
            pairs = pairs.filter(pl.col("before").is_null() | (pl.col("before") == pl.col("now"))).drop("before", "now")
        return pairs["old_line"].alias("line")


def refuse_reused_keys(old: Compared, new: Compared, old_name: str, new_name: str, share: float) -> None:
    """Two exports that each number their rows from 1 would otherwise amend each other away."""
    source, both = new.source, old.filled & new.filled
    key = list(source.key) or [name for name in both if name == source.own_id]
    if not key or not both - set(key):
        return
    resent = old.rows.join(new.rows, on=key, how="semi")
    if resent.height > max(share * old.rows.height, 1) and paired(source, resent, new.rows, sorted(both)).is_empty():
        raise UserError(
            f"{new_name} has {resent.height:,} of the {' and '.join(key)} values of {old_name}, each with other "
            f"values beside it. If it amends those rows, {rule_setting('amend', source.name)}. If they are other "
            "rows, give them other ids, or set exact_ids = true where the ids differ in zeros or letter case."
        )
