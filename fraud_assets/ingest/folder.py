"""A domain's folder, with each file read once and remembered by its content."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import replacing
from fraud_assets.core.settings import DomainOptions
from fraud_assets.core.versions import code_version, digest
from fraud_assets.ingest.columns import Source
from fraud_assets.ingest.extract import Extract, read_file
from fraud_assets.ingest.files import data_files, settled_hash

_PARTS = ("rows", "rejected")


def file_hashes(folder: Path) -> dict[str, str]:
    return {path.relative_to(folder).as_posix(): settled_hash(path) for path in data_files(folder)}


@dataclass(frozen=True)
class Folder:
    path: Path
    sources: tuple[Source, ...]
    options: DomainOptions
    cache: Path

    def extracts(self, source: Source) -> list[Extract]:
        """Reads every new file, since only its columns tell whose it is."""
        declared = [(each.name, each.columns) for each in self.sources]
        how = digest(code_version(), self.options.model_dump(), declared)
        keys = {name: (digest(how, name, sha256), sha256) for name, sha256 in file_hashes(self.path).items()}
        with FileLock(self.cache.with_suffix(".lock")):
            current = {key for key, _ in keys.values()}
            for stale in self.cache.iterdir():
                if stale.name.split(".")[0] not in current:
                    stale.unlink()
            return [
                Extract(**entry, **self._load(key, number))
                for name, (key, sha256) in keys.items()
                for number, entry in enumerate(self._entries(name, key, sha256))
                if entry["source"] == source.name
            ]

    def _load(self, key: str, number: int) -> dict[str, Any]:
        return {part: pl.read_ipc((self.cache / f"{key}.{number}.{part}").read_bytes()) for part in _PARTS}

    def _entries(self, name: str, key: str, sha256: str) -> list[dict]:
        index = self.cache / f"{key}.json"
        if not index.exists():
            entries = []
            for number, extract in enumerate(read_file(self.path / name, name, self.sources, self.options)):
                for part in _PARTS:
                    with replacing(self.cache / f"{key}.{number}.{part}") as draft:
                        getattr(extract, part).write_ipc(draft, compression="lz4")
                entries.append({field: value for field, value in vars(extract).items() if field not in _PARTS})
            if settled_hash(self.path / name) != sha256:
                raise UserError(f"{name} changed while it was read. Run again when the copy has finished.")
            with replacing(index) as draft:
                draft.write_text(json.dumps(entries))
        return list(json.loads(index.read_text()))
