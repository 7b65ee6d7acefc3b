"""What a reviewer was shown. It travels with a workbook's row or a page's form, and comes back with their work."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from fraud_assets.cases.case import LABELLED, OTHER, QUEUE, RANDOM, UNFAMILIAR, Case
from fraud_assets.cases.events import Key
from fraud_assets.cases.fingerprints import NO_ROWS
from fraud_assets.core.versions import digest

_LANE = "|".join((QUEUE, RANDOM, UNFAMILIAR, LABELLED, OTHER))
_STAMP = re.compile(rf"v([12]):(\d{{1,9}}):({_LANE}):(\w*):(\w+)(?::(.*))?")


@dataclass(frozen=True)
class Shown:
    revision: int
    lane: str
    evidence: str
    model_version: str
    reasons: Sequence[str] = ()

    @classmethod
    def of(cls, case: Case) -> "Shown":
        reasons = () if case.is_blind else case.reasons
        return cls(
            len(case.history), case.lane, case.evidence.fingerprint or NO_ROWS, case.model_version or "", reasons
        )


@dataclass(frozen=True)
class Stamp:
    """In a workbook's hidden column, it stays with its row through sorting, pasting and saving as CSV."""

    revision: int  # in version 1, how many imports the workbook knew of
    lane: str
    evidence: str
    tag: str  # of the key, which tells when a row was copied and given another id
    model_version: str | None  # None in version 1

    def __str__(self) -> str:
        return f"v2:{self.revision}:{self.lane}:{self.evidence}:{self.tag}:{self.model_version}"

    @classmethod
    def of(cls, case: Case) -> "Stamp":
        # A row that still shows its outcome keeps the fingerprint of that, so that it is known for unchanged.
        evidence = (case.evidence.fingerprint or NO_ROWS) if case.is_open else case.standing.judged
        return cls(len(case.history), case.lane, evidence, _tag(case.key), case.model_version or "")

    def is_of(self, key: Key) -> bool:
        return self.tag == _tag(key)

    @classmethod
    def parse(cls, text: str | None) -> "Stamp | None":
        if not (match := _STAMP.fullmatch(text or "")):
            return None
        return cls(int(match[2]), match[3], match[4] or NO_ROWS, match[5], None if match[1] == "1" else match[6] or "")


def _tag(key: Key) -> str:
    return digest(key)[:8]
