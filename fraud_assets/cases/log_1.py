"""Decision log 1, which earlier releases wrote: one numbered JSON file an import."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import Home

if TYPE_CHECKING:
    from fraud_assets.cases.db.models import Event


@dataclass(frozen=True)
class Decision:
    entity_id: str
    period: int | None
    outcome: str
    note: str
    decided_by: str
    decided_at: str  # when it was imported, in UTC
    number: int  # of the import
    file: str
    saved_at: str
    edition: int | None  # how many imports its workbook knew of; None for a plain CSV
    evidence: str
    lane: str
    rank: int | None
    reasons: list[str]  # their signals
    model_version: str | None


def log_files(home: Home) -> list[Path]:
    """Of every domain, oldest first."""
    return sorted(path for path in (home.root / "decisions").glob("*/*.json") if path.stem.isdecimal())


def decisions_in(path: Path) -> list[Decision]:
    try:
        content = json.loads(path.read_text("utf-8"))
        if (found := content["format_version"]) > 1:
            raise UserError(f"{path} has format {found}, from a later release. Upgrade fraud-assets.")
        return [Decision(**fields) for fields in content["decisions"]]
    except (ValueError, KeyError, TypeError):
        raise damaged(path) from None


def revision_at(history: Sequence["Event"], edition: int) -> int:
    """The revision of a case in a workbook that knew of so many imports."""
    return max((each.number for each in history if 0 < (each.origin or {}).get("import", 0) <= edition), default=0)


def damaged(path: Path) -> UserError:
    return UserError(f"{path} is damaged. Restore it from a backup: reviewers' decisions rest on it.")
