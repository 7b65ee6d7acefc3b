"""What a new file does to the rows of an earlier one. docs/how-to/deliveries.md states these rules."""

from dataclasses import dataclass, field

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.ingest.differences import Difference
from fraud_assets.ingest.merge import rule_setting
from fraud_assets.ingest.overlap import Compared, without

NO_LINES = pl.Series("line", [], pl.Int64)


@dataclass(frozen=True)
class Effect:
    """On the earlier file's rows, by their lines."""

    moved: pl.Series = field(default_factory=NO_LINES.clone)  # the new file holds them now
    withdrawn: pl.Series = field(default_factory=NO_LINES.clone)  # corrected or replaced
    is_successor: bool = False  # the new file is a later state of the same export


@dataclass(frozen=True)
class Amendment:
    rows: Difference
    old_name: str
    new_name: str
    is_same_file: bool
    has_left: bool  # the old file is no longer in the folder
    lost_labels: list[str]  # label columns that only the old file has
    rule: str | None
    removal: str  # tells a user how to take the old file's rows out

    def effect(self) -> Effect:
        rows, source = self.rows, self.rows.new.source
        key = [*source.key] or [name for name in rows.old.filled & rows.new.filled if name == source.own_id]
        if self.rule == "add" or (key and not self.is_same_file):
            return Effect(rows.unchanged() if self.has_left else NO_LINES)
        if key:
            return self._of_version_with_key(key)
        if not self.is_same_file:
            return self._of_other_file()
        return self._of_version() if rows.pairs.height else self._of_version_without_shared_rows()

    def replacement(self) -> Effect:
        time, old, new = self.rows.time, self.rows.old.rows, self.rows.new
        if time and not new.source.key:
            days = new.rows.filter(self.rows.has_possible_date)[time].dt.date()
            old = old.filter(pl.col(time).dt.date().is_between(days.min(), days.max()))
        return Effect(withdrawn=old["line"])

    def _of_version_with_key(self, key: list[str]) -> Effect:
        old, new = self.rows.old.rows, self.rows.new.rows
        dropped, added = old.join(new, on=key, how="anti"), new.join(old, on=key, how="anti")
        if self.rows.all_return(dropped, added, but_for=key):
            self._stop_for_new_ids()
        resent = without(old, dropped["line"])["line"]
        return self._succession(resent) if len(resent) else Effect()

    def _of_version(self) -> Effect:
        rows = self.rows
        deleted = rows.of_its_cases(rows.deleted)
        changed = pl.concat([rows.corrected, deleted])
        if changed.height > rows.pairs.height and not rows.is_restated_row_for_row(changed):
            self._stop("lacks most of its earlier version's rows for the period that it repeats")
        if rows.has_new_subjects_in_place_of(without(rows.deleted, deleted["line"])):
            self._stop_for_new_ids()
        if rows.has_moved_on(deleted):  # an export by the day of entry repeats a few late rows and not those between
            self._stop(f"has moved on to later rows, and lacks {deleted.height:,} from the period that it repeats")
        return self._succession(rows.shared_under_one_id(), pl.concat([changed, rows.mistyped])["line"].unique())

    def _of_version_without_shared_rows(self) -> Effect:
        rows = self.rows
        if rows.is_restated_row_for_row(rows.dropped):
            return Effect(withdrawn=rows.dropped["line"], is_successor=True)
        if rows.on_same_day.height or rows.covers_the_same_period():
            self._stop(
                "repeats none of the rows of its earlier version, but has others for their days", can_amend=False
            )
            return Effect(withdrawn=rows.on_same_day["line"], is_successor=bool(rows.on_same_day.height))
        if rows.all_return(rows.dropped, rows.added, but_for=set(rows.new.source.subject) - {rows.time}):
            self._stop_for_new_ids()
        # A wrong year that was corrected looks just like regular payments, so both stay, with a finding.
        return Effect(is_successor=rows.all_return(rows.dropped, rows.added, but_for=[rows.time]))

    def _of_other_file(self) -> Effect:
        rows = self.rows
        moved = rows.unchanged() if self.has_left else NO_LINES
        if rows.pairs.is_empty():
            return Effect(moved)
        lacking = rows.of_its_parties(rows.deleted).height
        if rows.corrected.is_empty():
            return Effect(moved, is_successor=0 < lacking == rows.dropped.height < len(moved) == rows.pairs.height)
        if not self.rule and not self.has_left and lacking >= rows.pairs.height:
            return Effect()  # two exports, such as of two accounts, that happen to share a few rows
        if lacking or not self.has_left:
            self._stop(
                f"repeats rows of {self.old_name}, but differs from {rows.corrected.height:,} of them, "
                f"such as its line {rows.corrected['line'].min()!s}"
            )
        return Effect(moved, rows.corrected["line"], is_successor=True)

    def _succession(self, repeated: pl.Series, withdrawn: pl.Series = NO_LINES) -> Effect:
        """A version without the label's column says nothing about labels, so the old one keeps its labelled rows."""
        old = self.rows.old.rows
        labelled = old.filter(pl.any_horizontal(False, pl.col(self.lost_labels).is_not_null()))["line"]
        moved = repeated.filter(~repeated.is_in(labelled.implode()))
        is_left_over = old.height > len(repeated) + len(withdrawn)
        return Effect(moved, withdrawn, is_successor=is_left_over or len(moved) == len(repeated))

    def _stop(self, cause: str, can_amend: bool = True) -> None:
        """Unless a rule is set."""
        source = self.rows.new.source.name
        amend = f"If such files correct rows, {rule_setting('amend', source)}. " * can_amend
        self._stop_with(cause, f"{amend}If such files only add rows, {rule_setting('add', source)}.")

    def _stop_for_new_ids(self) -> None:
        setting = rule_setting("amend", self.rows.new.source.name)
        cause = "has rows under new ids where its earlier version had them under others"
        self._stop_with(cause, f"If they are other rows, {setting}.")

    def _stop_with(self, cause: str, otherwise: str) -> None:
        if not self.rule:
            raise UserError(f"{self.new_name} {cause}. If it takes that file's place, {self.removal}. {otherwise}")


def refuse_reused_keys(
    old: Compared, new: Compared, old_name: str, new_name: str, share: float, is_same_file: bool = False
) -> None:
    """Two exports that each number their rows from 1 would otherwise amend each other away."""
    source, both = new.source, old.filled & new.filled
    key = list(source.key) or [name for name in both if name == source.own_id]
    if not key or not (values := sorted(both - set(key))):
        return
    resent = old.rows.select(*key, *values).join(new.rows.select(*key, *values).unique(key), on=key, suffix=" (new)")
    if resent.height <= max(share * old.rows.height, 1):
        return
    is_same = resent.select(pl.col(name).eq_missing(pl.col(f"{name} (new)")) for name in values)
    same_rows = is_same.select(pl.all_horizontal(pl.all()).sum()).item()
    # A table of one value, such as a rate, may well change in every row.
    keeps_a_column = len(values) == 1 or any(is_same[name].all() and resent[name].n_unique() > 1 for name in values)
    if (2 * same_rows < resent.height and not keeps_a_column) or not (same_rows or is_same_file):
        raise UserError(
            f"{new_name} has {resent.height - same_rows:,} of the {' and '.join(key)} values of {old_name}, each with "
            f"other values beside it. If it amends those rows, {rule_setting('amend', source.name)}. If they are other "
            "rows, give them other ids, or set exact_ids = true where the ids differ in zeros or letter case."
        )


def refuse_restatement(source: str, old_name: str, new_name: str, lines: pl.Series) -> None:
    raise UserError(
        f"{new_name} looks like a correction of {len(lines):,} rows of {old_name}, such as its line {lines[0]}. "
        f"If such files correct rows, {rule_setting('amend', source)}. "
        f"If they only add rows, {rule_setting('add', source)}."
    )
