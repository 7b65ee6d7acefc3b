"""A domain's stored model versions, and which of them is approved. It loads no model, so it is quick to import."""

import json
import pickle
import shutil
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import Home, replacing

FORMAT_VERSION = 1
RECORD, CARD, CHOICES, COMPARISON = "model.json", "card.md", "choices.pickle", "comparison.json"
_APPROVALS, _LATEST, _PROTECTED = "approvals.json", "latest.json", "protected.json"
_OTHERS_KEPT = 10


@dataclass(frozen=True)
class Version:
    version: str
    fitted_at: str  # in UTC
    is_approved: bool
    is_latest: bool  # the last run fitted it
    figures: dict[str, float]  # on rows that it never saw
    card: str  # Markdown
    comparison: str | None  # with the approved version, on rows that neither saw


@dataclass(frozen=True)
class Registry:
    home: Home
    domain: str

    @property
    def root(self) -> Path:
        return self.home.root / "models" / self.domain

    def folder(self, version: str) -> Path:
        return self.root / "versions" / version

    def lock(self) -> BaseFileLock:
        return FileLock(self.home.folder("models", self.domain) / ".lock", is_singleton=True)

    def stored(self) -> dict[str, dict[str, Any]]:
        """Each version's record, the oldest first."""
        records = [self.record(path.parent.name) for path in self.root.glob(f"versions/[!.]*/{RECORD}")]
        return {record["version"]: record for record in sorted(records, key=lambda record: record["fitted_at"])}

    def record(self, version: str) -> dict[str, Any]:
        path = self.folder(version) / RECORD
        if (record := _read(path, None)) is None:
            raise UserError(f"{path} is missing. Restore it from a backup, or approve another version.")
        if record["format_version"] > FORMAT_VERSION:
            raise UserError(f"{path} is from a later release. Upgrade fraud-assets.")
        return dict(record)

    def approvals(self) -> list[dict[str, str]]:
        """Who approved which version and when. The last one stands."""
        return list(_read(self.root / _APPROVALS, []))

    @property
    def approved(self) -> str | None:
        return next((each["version"] for each in reversed(self.approvals())), None)

    @property
    def latest(self) -> str | None:
        """None where the last run found no signal."""
        return _read(self.root / _LATEST, None)

    def set_latest(self, version: str | None) -> None:
        write_json(self.root / _LATEST, version)

    @property
    def protected(self) -> dict[str, str]:
        """The features that the last run kept out as protected, and why. No version may read them."""
        return dict(_read(self.root / _PROTECTED, {}))

    def set_protected(self, features: Mapping[str, str]) -> None:
        write_json(self.root / _PROTECTED, features)

    def add_approval(self, version: str, by: str) -> None:
        write_json(self.root / _APPROVALS, [*self.approvals(), {"version": version, "by": by, "at": now()}])

    def prune(self, cited: Collection[str]) -> None:
        """The caller holds the lock. A version that was ever approved, or is cited by a decision, stays."""
        kept = {self.latest, *cited, *(each["version"] for each in self.approvals())}
        for version in [each for each in self.stored() if each not in kept][:-_OTHERS_KEPT]:
            (self.folder(version) / RECORD).unlink()
            shutil.rmtree(self.folder(version))


def versions(home: Home, domain: str) -> list[Version]:
    """The oldest first."""
    registry = Registry(home, domain)
    approved, latest = registry.approved, registry.latest
    return [
        Version(
            name,
            record["fitted_at"],
            name == approved,
            name == latest,
            record["figures"],
            (registry.folder(name) / CARD).read_text("utf-8"),
            _read(registry.folder(name) / COMPARISON, {}).get(approved),
        )
        for name, record in registry.stored().items()
    ]


def approve(home: Home, domain: str, version: str, by: str) -> None:
    registry = Registry(home, domain)
    if version in registry.stored():
        with registry.lock():
            if version in registry.stored():  # a run may have pruned it meanwhile
                return registry.add_approval(version, by)
    raise UserError(f"{domain} has no model version {version}. `fraud-assets models {domain}` lists them.")


def approved_version(home: Home, domain: str) -> str | None:
    return Registry(home, domain).approved


def approved_choices(home: Home, domain: str) -> Any:
    """Which features the domain had chosen to make when the approved version was fitted. It must go on making them."""
    registry = Registry(home, domain)
    path = registry.folder(registry.approved or "") / CHOICES
    return pickle.loads(path.read_bytes()) if path.exists() else None


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def write_json(path: Path, content: object) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(content, indent=1, ensure_ascii=False), "utf-8")


def _read(path: Path, if_absent: Any) -> Any:
    try:
        return json.loads(path.read_text("utf-8"))
    except FileNotFoundError:
        return if_absent
    except ValueError:
        raise UserError(f"{path} is damaged. Restore it from a backup.") from None
