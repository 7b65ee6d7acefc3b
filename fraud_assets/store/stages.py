"""Checked stages, waiting to be published.

Each is an immutable Parquet file and a manifest that points to it. Replacing the manifest is the commit:
until then every reader, in any process, sees the version before. A view has only the manifest, with its query.
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock

from fraud_assets.core.home import Home, put_in_place, replacing
from fraud_assets.core.versions import digest, file_sha256
from fraud_assets.quality.findings import Finding


@dataclass(frozen=True)
class Stage:
    table: str
    year: int | None
    recipe: str  # of the code, settings and inputs that made it
    inputs: dict[str, str]  # the version of each input that it read
    files: dict[str, str]  # "rows", and perhaps "rejected"; none for a view
    row_count: int
    columns: dict[str, str]
    built_at: float
    findings: list[Finding] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    query: str | None = None  # of a view
    code: str = ""  # the version of the code that made it
    settings: str = ""  # and that of the settings

    @property
    def version(self) -> str:
        return digest(self.query, self.inputs) if self.query else self.files["rows"].split(".")[2]


@dataclass(frozen=True)
class StageStore:
    home: Home
    domain: str

    def folder(self, table: str) -> Path:
        return self.home.folder("stages", self.domain, table)

    def lock(self, table: str, year: int | None) -> BaseFileLock:
        return FileLock(self.folder(table) / f".{year or 'all'}.lock")

    def draft(self, table: str, year: int | None, part: str) -> Path:
        return self.folder(table) / f"{year or 'all'}.{part}.draft"

    def path(self, stage: Stage, part: str = "rows") -> Path:
        return self.folder(stage.table) / stage.files[part]

    def get(self, table: str, year: int | None) -> Stage | None:
        return self._read(self.folder(table) / f"{year or 'all'}.json")

    def all(self, table: str) -> list[Stage]:
        """Oldest year first."""
        return [stage for path in sorted(self.folder(table).glob("*.json")) if (stage := self._read(path))]

    def _read(self, manifest: Path) -> Stage | None:
        if not manifest.exists():
            return None
        fields = json.loads(manifest.read_text())
        stage = Stage(**fields | {"findings": [Finding(**finding) for finding in fields["findings"]]})
        return stage if all(self.path(stage, part).exists() for part in stage.files) else None

    def keep(self, draft: Path) -> str:
        """Names a written draft by its content."""
        target = draft.with_suffix(f".{file_sha256(draft)[:16]}.parquet")
        put_in_place(draft, target)
        return target.name

    def commit(self, stage: Stage) -> None:
        manifest = self.folder(stage.table) / f"{stage.year or 'all'}.json"
        with replacing(manifest) as draft:
            draft.write_text(json.dumps(asdict(stage)))
        self._remove(stage.table, stage.year, but={manifest.name, *stage.files.values()})

    def drop(self, table: str, year: int | None) -> None:
        """Leaves a mark, since a year that was found empty differs from one whose stage is lost."""
        mark = self.folder(table) / f"{year}.empty"
        self._remove(table, year, but={mark.name})
        mark.touch()

    def dropped(self, table: str) -> list[int]:
        return sorted(int(path.stem) for path in self.folder(table).glob("*.empty"))

    def _remove(self, table: str, year: int | None, but: set[str]) -> None:
        for path in self.folder(table).glob(f"{year or 'all'}.*"):
            if path.name not in but:
                path.unlink()
