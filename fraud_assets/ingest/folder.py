"""A domain's folder, with each file read once and remembered by its content."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import replacing
from fraud_assets.core.settings import DomainOptions
from fraud_assets.core.versions import code_version, digest, fingerprint
from fraud_assets.ingest.columns import Source
from fraud_assets.ingest.date_order import UnclearOrder
from fraud_assets.ingest.extract import Extract, read_file
from fraud_assets.ingest.feed import read_feed
from fraud_assets.ingest.files import data_files, settled_hash

_PARTS = ("rows", "rejected")
_NOT_OF_READING = {"review_budget", "memory_limit", "schedule", "stale_after_days"}


def file_hashes(folder: Path) -> dict[str, str]:
    return {path.relative_to(folder).as_posix(): settled_hash(path) for path in data_files(folder)}


@dataclass(frozen=True)
class Folder:
    path: Path
    sources: tuple[Source, ...]
    options: DomainOptions
    cache: Path

    @cached_property
    def reading(self) -> str:
        """Changes with whatever could make a file read otherwise."""
        return self._how(self.options)

    def read(self, orders: Mapping[str, str]) -> tuple[dict[str, dict[str, list[Extract]]], dict[str, str]]:
        """For each source, the extracts of each of its files; and for a source with a file that cannot be read, why.

        `orders` holds the date order that a source's earlier files have shown. A file of no source fails the first.
        """
        hashes, faults = file_hashes(self.path), dict[str, str]()
        files: dict[str, list[str]] = {source.name: [] for source in self.sources}
        with FileLock(self.cache.with_suffix(".lock")):
            used: set[str] = set()
            read = cache(partial(self._extracts, hashes, used))
            for name in hashes:
                try:
                    owners = {extract.source for extract in read(name, self.options.date_order)}
                except UnclearOrder as error:
                    owners = {str(vars(error)["source"])}
                except UserError as error:
                    faults.setdefault(getattr(error, "source", None) or self.sources[0].name, str(error))
                    continue
                for owner in owners:
                    files[owner].append(name)
            found = {}
            for source, names in files.items():
                try:
                    found[source] = self._feed(source, names, read, orders) if names else {}
                except UserError as error:
                    faults.setdefault(source, str(error))
            for stale in self.cache.iterdir():
                if stale.name.split(".")[0] not in used:
                    stale.unlink()
        return found, faults

    def _feed(
        self, source: str, names: list[str], read: Callable[[str, str | None], list[Extract]], orders: Mapping[str, str]
    ) -> dict[str, list[Extract]]:
        files: dict[str, str] = {}

        def own(name: str, options: DomainOptions) -> list[Extract]:
            extracts = [extract for extract in read(name, options.date_order) if extract.source == source]
            files.update({extract.name: name for extract in extracts})
            return extracts

        found: dict[str, list[Extract]] = {}
        for extract in read_feed(names, own, self.options, earlier=orders):
            found.setdefault(files[extract.name], []).append(extract)
        return found

    def _how(self, options: DomainOptions) -> str:
        declared = fingerprint(self.sources)
        settings = options.model_dump(include=set(DomainOptions.model_fields) - _NOT_OF_READING)
        return digest(code_version(__name__), settings, declared)

    def _extracts(self, hashes: Mapping[str, str], used: set[str], name: str, order: str | None) -> list[Extract]:
        options = self.options.model_copy(update={"date_order": order})
        key = digest(self._how(options), name, hashes[name])
        used.add(key)
        index = self.cache / f"{key}.json"
        if index.exists():
            entries = json.loads(index.read_text())
            return [Extract(**entry, **self._load(key, number)) for number, entry in enumerate(entries)]
        extracts = list(read_file(self.path / name, name, self.sources, options))
        if settled_hash(self.path / name) != hashes[name]:
            raise UserError(f"{name} changed while it was read. Run again when the copy has finished.")
        for number, extract in enumerate(extracts):
            for part in _PARTS:
                with replacing(self.cache / f"{key}.{number}.{part}") as draft:
                    getattr(extract, part).write_ipc(draft, compression="lz4")
        with replacing(index) as draft:
            draft.write_text(json.dumps([{k: v for k, v in vars(e).items() if k not in _PARTS} for e in extracts]))
        return extracts

    def _load(self, key: str, number: int) -> dict[str, Any]:
        return {part: pl.read_ipc((self.cache / f"{key}.{number}.{part}").read_bytes()) for part in _PARTS}
