"""Checked stages, waiting to be published.

Each is an immutable Parquet file and a manifest that points to it. Replacing the manifest is the commit:
until then every reader, in any process, sees the version before. A view has only the manifest, with its query.
"""

import json
import shutil
from collections.abc import Collection
from dataclasses import asdict, dataclass
from functools import lru_cache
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
    code: str  # the version of the table's code and settings
    inputs: dict[str, str]  # the data version of each input that it read
    outside: str | None  # and of what it read outside the graph, if that can be told
    files: dict[str, str]  # "rows", and perhaps "rejected" and "model"; none for a view
    sql: str | None
    row_count: int
    columns: dict[str, str]
    built_at: float
    findings: list[Finding]
    metadata: dict[str, Any]

    @property
    def is_view(self) -> bool:
        return not self.files

    @property
    def version(self) -> str:
        return digest(self.sql, self.inputs) if self.is_view else self.files["rows"].split(".")[2]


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
        return self.home.root / "stages" / self.domain / stage.table / stage.files[part]

    def get(self, table: str, year: int | None) -> Stage | None:
        return next((stage for stage in self.all(table) if stage.year == year), None)

    def all(self, table: str) -> list[Stage]:
        """Oldest year first."""
        manifests = sorted((self.home.root / "stages" / self.domain / table).glob("*.stage.json"))
        stages = [_parsed(path.read_text()) for path in manifests]
        return [stage for stage in stages if all(self.path(stage, part).exists() for part in stage.files)]

    def keep(self, draft: Path) -> str:
        """Names a written draft by its content."""
        target = draft.with_suffix(f".{file_sha256(draft)[:16]}.{'pickle' if '.model.' in draft.name else 'parquet'}")
        put_in_place(draft, target)
        return target.name

    def commit(self, stage: Stage) -> None:
        manifest = self.folder(stage.table) / f"{stage.year or 'all'}.stage.json"
        with replacing(manifest) as draft:
            draft.write_text(json.dumps(asdict(stage)))
        self.remove(stage.table, stage.year, but={manifest.name, *stage.files.values()})

    def remove(self, table: str, year: int | None, but: Collection[str] = ()) -> None:
        for path in self.folder(table).glob(f"{year or 'all'}.*"):
            if path.name not in but:
                path.unlink()

    def remove_tables(self, but: Collection[str]) -> None:
        for folder in self.home.folder("stages", self.domain).iterdir():
            if folder.name not in but:
                shutil.rmtree(folder)


@lru_cache(1024)
def _parsed(manifest: str) -> Stage:
    fields = json.loads(manifest)
    return Stage(**fields | {"findings": [Finding(**finding) for finding in fields["findings"]]})
