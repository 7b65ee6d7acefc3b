"""What one row of a reviewer's file adds to its case.

An outcome replaces those that its author saw, and the author's own. Any other stands beside it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from fraud_assets.cases.case import Case
from fraud_assets.cases.entries import Entry
from fraud_assets.cases.events import (
    COMMENT,
    FILE,
    LABELS,
    NEEDS_DOCUMENTS,
    OUTCOME,
    REQUEST,
    WITHDRAWAL,
    WITHDRAWN,
    Change,
    Standing,
)
from fraud_assets.cases.shown import Shown

if TYPE_CHECKING:
    from fraud_assets.cases.db.models import Event


@dataclass
class Merge:
    changes: list[Change] = field(default_factory=list)
    objection: str | None = None  # why something in the row adds nothing, where its author may expect it to


@dataclass(frozen=True)
class FileRow:
    entry: Entry
    case: Case
    shown: Shown  # at revision 0 for a row without a stamp
    reviewer: str | None  # None where neither the row nor the command names one
    settles: bool

    def changes(self, history: Sequence["Event"]) -> list[Change]:
        return self.merge(history).changes

    def merge(self, history: Sequence["Event"]) -> Merge:
        seen, since = history[: self.shown.revision], history[self.shown.revision :]
        before, now, merge = Standing.after(seen), Standing.after(history), Merge()
        note = self._own_note(before.note)
        judgement = self._judgement(before, now, note)
        remarks = [self.entry.remarks, "" if judgement else note]
        wanted = [
            *([judgement] if judgement else []),
            *(Change(COMMENT, text=text) for text in remarks if text and all(each.text != text for each in history)),
            *(
                Change(name, value)
                for name, value in self.entry.fields.items()
                if value not in (before.fields[name], now.fields[name])
            ),
        ]
        for change in wanted:
            repeated = [event for event in since if change.repeats(event) and (not self.reviewer or self._wrote(event))]
            if change is judgement and self.settles:
                is_settled = now.decision in repeated and now.outcome == self.entry.outcome
                if not (is_settled and not self.case.evidence.differs_from(now.judged)):
                    merge.changes.append(change)
            elif repeated:
                if change.kind != WITHDRAWAL and self._has_lapsed(repeated[-1], now):
                    merge.objection = "it was recorded before, and the case has changed since"
            else:
                merge.changes.append(change)
        if judgement and judgement in merge.changes and judgement.kind == WITHDRAWAL and not judgement.replaces:
            merge.changes.remove(judgement)
            merge.changes += [Change(COMMENT, text=note)] * all(event.text != note for event in history) * bool(note)
            merge.objection = "it withdraws no outcome that its author saw or gave" if now.outcome else None
            if any(each.number in now.endorsed for each in now.opinions):
                merge.objection = "only a supervisor, in the workbench, can withdraw a signed or settled outcome"
        return merge

    def _own_note(self, last: "Event | None") -> str:
        """A note that the workbook showed stays its author's. It shows none for an outcome that has lapsed."""
        if not last or last.text.split() != self.entry.note.split():
            return self.entry.note
        was_hidden = last.evidence != self.shown.evidence and self.case.evidence.differs_from(last.evidence)
        return self.entry.note if last.kind == OUTCOME and was_hidden else ""

    def _judgement(self, before: Standing, now: Standing, note: str) -> Change | None:
        outcome = self.entry.outcome
        is_as_shown = outcome == before.outcome and (outcome not in LABELS or self.shown.evidence == before.judged)
        if not outcome or (is_as_shown and not note):
            return None
        change = Change({NEEDS_DOCUMENTS: REQUEST, WITHDRAWN: WITHDRAWAL}.get(outcome, OUTCOME), text=note)
        # Only the workbench, which knows who speaks, can undo what a supervisor has signed or settled.
        has_changed = self.case.evidence.differs_from
        opinions = [each for each in now.opinions if each.number not in now.endorsed or has_changed(each.evidence)]
        ended = [event for event in opinions if self._replaces(event)]
        ended += [event for event in now.requests if change.kind == OUTCOME or self._replaces(event)]
        return replace(change, value=outcome * (outcome in LABELS), replaces=[event.number for event in ended])

    def _replaces(self, event: "Event") -> bool:
        evidence = self.case.evidence
        is_superseded = evidence.differs_from(event.evidence) and not evidence.differs_from(self.shown.evidence)
        # An older workbook of the same person's undoes nothing.
        is_own = self._wrote(event) and (not self.entry.stamp or event.seen <= self.shown.revision)
        return self.settles or event.number <= self.shown.revision or is_own or is_superseded

    def _wrote(self, event: "Event") -> bool:
        return event.channel == FILE and event.author.casefold() == (self.reviewer or "").casefold()

    def _has_lapsed(self, event: "Event", now: Standing) -> bool:
        is_standing = event in (*now.opinions, *now.requests)
        return not is_standing or (event.kind == OUTCOME and self.case.evidence.differs_from(event.evidence))
