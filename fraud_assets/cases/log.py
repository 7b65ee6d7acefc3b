"""The log of a domain's decisions: one numbered file an import, put in place whole and never changed."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import Home, replacing
from fraud_assets.core.versions import digest, file_sha256

FORMAT_VERSION = 1
OUTCOMES = ("confirmed", "cleared", "needs_documents")
LABELS = {"confirmed": 1, "cleared": 0}

Key = tuple[str, int | None]  # entity_id and period


@dataclass(frozen=True)
class Decision:
    entity_id: str
    period: int | None
    outcome: str
    note: str
    decided_by: str
    decided_at: str  # when it was imported, in UTC
    number: int  # of the import
    file: str  # its full path
    saved_at: str  # of that file; sorts by time
    edition: int | None  # how many imports its workbook knew of; None for a plain CSV
    evidence: str  # a fingerprint of the source rows that were judged
    # As the case stood then, since a later ranking must not rewrite hit rates.
    lane: str
    rank: int | None
    reasons: Sequence[str]
    model_version: str | None

    @property
    def key(self) -> Key:
        return self.entity_id, self.period


@dataclass(frozen=True)
class Log:
    home: Home
    domain: str

    @property
    def folder(self) -> Path:
        return self.home.root / "decisions" / self.domain

    def lock(self) -> BaseFileLock:
        return FileLock(self.home.folder("decisions", self.domain) / ".lock")

    def version(self) -> str:
        return digest([(path.name, file_sha256(path)) for path in self._files()])

    def read(self) -> list[Decision]:
        """Oldest first."""
        return [decision for path in self._files() for decision in _decisions_in(path)]

    def append(self, decisions: Sequence[Decision]) -> None:
        """Of one import. The caller has held the lock since it read the log."""
        content = {"format_version": FORMAT_VERSION, "decisions": [asdict(decision) for decision in decisions]}
        with replacing(self.folder / f"{decisions[0].number:06}.json") as draft:
            draft.write_text(json.dumps(content, indent=1, ensure_ascii=False), "utf-8")

    def _files(self) -> list[Path]:
        return sorted(path for path in self.folder.glob("*.json") if path.stem.isdecimal())


def by_case(decisions: Sequence[Decision]) -> dict[Key, list[Decision]]:
    cases: dict[Key, list[Decision]] = {}
    for decision in decisions:
        cases.setdefault(decision.key, []).append(decision)
    return cases


def last_number(decisions: Sequence[Decision]) -> int:
    return decisions[-1].number if decisions else 0


def _decisions_in(path: Path) -> list[Decision]:
    try:
        content = json.loads(path.read_text("utf-8"))
        if (found := content["format_version"]) > FORMAT_VERSION:
            raise UserError(f"{path} has format {found}, from a later release. Upgrade fraud-assets.")
        return [Decision(**fields) for fields in content["decisions"]]
    except (ValueError, KeyError, TypeError):
        raise damaged(path) from None


def damaged(path: Path) -> UserError:
    return UserError(f"{path} is damaged. Restore it from a backup: reviewers' decisions rest on it.")
