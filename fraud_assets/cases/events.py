"""What can happen to a case, and where its events leave it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fraud_assets.cases.db.models import Event

Key = tuple[str, int | None]  # entity_id and period

CONFIRMED, CLEARED, NEEDS_DOCUMENTS, WITHDRAWN = "confirmed", "cleared", "needs_documents", "withdrawn"
OPEN, REOPENED, DISPUTED = "open", "reopened", "disputed"
STATUSES = (OPEN, REOPENED, NEEDS_DOCUMENTS, DISPUTED, CONFIRMED, CLEARED)
LABELS = {CONFIRMED: 1, CLEARED: 0}

LARGEST_LOSS = 10**12

# The kinds of event.
OUTCOME, WITHDRAWAL, REQUEST, RECEIPT, SIGN_OFF = "outcome", "withdrawal", "request", "receipt", "sign_off"
OPENING, COMMENT, ATTACHMENT, SETTLEMENT, MOVE = "opening", "comment", "attachment", "settlement", "move"
# Each of these sets the field of its name.
ASSIGNEE, DUE, LOSS_FOUND, LOSS_RECOVERED, REFERRAL = "assignee", "due", "loss_found", "loss_recovered", "referral"
FIELDS = (ASSIGNEE, DUE, LOSS_FOUND, LOSS_RECOVERED, REFERRAL)

# Only the workbench knows who an author is. In a file anyone can type any name.
WORKBENCH, FILE = "workbench", "file"

LONGEST_NOTE, LONGEST_NAME = 30_000, 150  # a workbook's cell holds little more than that note


def plain_text(text: str | None) -> str:
    """With one kind of line end, and no character that a workbook cannot hold."""
    return re.sub(r"[\x00-\x08\x0b-\x1f]", "", re.sub(r"\r\n?", "\n", text or ""))


@dataclass(frozen=True)
class Change:
    """An event that is not saved yet."""

    kind: str
    value: str = ""  # the outcome, a field's new value, the day that documents are due, or an attachment's hash
    text: str = ""
    replaces: Sequence[int] = ()  # the numbers of the outcomes and requests that it ends

    def repeats(self, event: "Event") -> bool:
        return (self.kind, self.value, self.text) == (event.kind, event.value, event.text)


@dataclass
class Standing:
    opinions: list["Event"] = field(default_factory=list)  # outcomes that nobody has replaced or withdrawn
    requests: list["Event"] = field(default_factory=list)  # for documents that have not come
    fields: dict[str, str] = field(default_factory=lambda: dict.fromkeys(FIELDS, ""))
    sign_off: "Event | None" = None
    note: "Event | None" = None  # the last outcome, request or comment that has words
    endorsed: set[int] = field(default_factory=set)  # the numbers of outcomes that a supervisor signed or settled on
    given: list["Event"] = field(default_factory=list)  # outcomes that nobody has withdrawn, though some are replaced

    @classmethod
    def after(cls, events: Iterable["Event"]) -> "Standing":
        standing = cls()
        for event in events:
            if event.replaces:
                standing.opinions = [each for each in standing.opinions if each.number not in event.replaces]
                standing.requests = [each for each in standing.requests if each.number not in event.replaces]
            if event.kind == OUTCOME:
                standing.opinions.append(event)
                standing.given.append(event)
            elif event.kind == WITHDRAWAL:
                standing.given = [each for each in standing.given if each.number not in (event.replaces or ())]
            elif event.kind in (SIGN_OFF, SETTLEMENT):
                standing.endorsed |= {each.number for each in standing.opinions if event.value in ("", each.value)}
            elif event.kind == REQUEST:
                standing.requests.append(event)
            elif event.kind in FIELDS:
                standing.fields[event.kind] = event.value
            if event.text and event.kind in (OUTCOME, REQUEST, COMMENT):
                standing.note = event
            if event.kind == SIGN_OFF:
                standing.sign_off = event
            elif event.kind in (OUTCOME, LOSS_FOUND) or not standing.opinions:
                standing.sign_off = None
        return standing

    @property
    def outcome(self) -> str:
        """Empty where there is none."""
        given = {opinion.value for opinion in self.opinions}
        return DISPUTED if len(given) > 1 else given.pop() if given else NEEDS_DOCUMENTS if self.requests else ""

    @property
    def decision(self) -> "Event | None":
        """The event that speaks for the outcome: the last, unless that judged rows which had already changed."""
        return max(self.opinions or self.requests, key=lambda each: (not each.is_outdated, each.number), default=None)

    @property
    def judged(self) -> str:
        """The fingerprint of the rows that the outcome rests on."""
        return self.decision.evidence if self.opinions and self.decision else ""

    def is_author(self, name: str) -> bool:
        """Of the outcome that stands. It stays theirs when a file gives it again under another name."""
        alike = [each for each in self.given if (each.value, each.evidence) == (self.outcome, self.judged)]
        return name.casefold() in [each.author.casefold() for each in (*self.opinions, *alike)]

    def status(self, has_changed: bool) -> str:
        """`has_changed` tells whether the rows differ from those that were judged."""
        if has_changed and self.outcome in LABELS:
            return NEEDS_DOCUMENTS if self.requests else REOPENED
        return self.outcome or OPEN
