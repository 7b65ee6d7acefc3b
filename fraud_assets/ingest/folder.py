"""A domain's folder, with each file read once and remembered by its content."""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import discard, replacing
from fraud_assets.core.settings import DomainOptions
from fraud_assets.core.versions import code_version, digest, fingerprint
from fraud_assets.ingest.columns import Source
from fraud_assets.ingest.date_order import UnclearOrder
from fraud_assets.ingest.extract import REJECTED, Extract, read_file
from fraud_assets.ingest.feed import about, read_feed
from fraud_assets.ingest.files import data_files, settled_hash, settled_hashes
from fraud_assets.ingest.parts import is_whole, read_note, scan_part, write_part

_FRAMES = ("rows", "rejected")
_NOT_OF_READING = {"review_budget", "memory_limit", "schedule", "stale_after_days"}
_NOT_OF_ONE_FILE = {*_NOT_OF_READING, "max_rejected_share", "deliveries", "exact_ids", "sql_tables"}


def file_hashes(folder: Path, cache: Path | None = None) -> dict[str, str]:
    """With a folder for `cache`, a file that has not changed is not read again, even by another process."""
    paths = data_files(folder)
    hashes = settled_hashes(paths, cache and cache / "hashes.json")
    return {path.relative_to(folder).as_posix(): sha256 for path, sha256 in zip(paths, hashes, strict=True)}


@dataclass(frozen=True)
class Folder:
    path: Path
    sources: tuple[Source, ...]
    options: DomainOptions
    cache: Path

    @cached_property
    def reading(self) -> str:
        """Changes with whatever could make a file read otherwise."""
        return self._how(self.options, _NOT_OF_READING)

    def read(
        self, orders: Mapping[str, str], only: Collection[str]
    ) -> tuple[dict[str, dict[str, list[Extract]]], dict[str, str]]:
        """For each source, the extracts of each of its files; and for a source with a file that cannot be read, why.

        `orders` holds the date order that a source's earlier files have shown. A file without a known header
        fails the first source. Only the files in `only` are sure to come with their rows.
        """
        hashes, faults = file_hashes(self.path), dict[str, str]()
        files: dict[str, list[str]] = {source.name: [] for source in self.sources}
        with FileLock(self.cache.with_suffix(".lock")):
            used: set[str] = set()
            read = cache(partial(self._extracts, hashes, only, used))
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
                if stale.name not in used:
                    discard(stale)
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

    @cached_property
    def _declared(self) -> str:
        return fingerprint(self.sources)

    def _how(self, options: DomainOptions, but: set[str]) -> str:
        settings = options.model_dump(include=set(DomainOptions.model_fields) - but)
        return digest(code_version(__name__), settings, self._declared)

    def _extracts(
        self, hashes: Mapping[str, str], only: Collection[str], used: set[str], name: str, order: str | None
    ) -> list[Extract]:
        options = self.options.model_copy(update={"date_order": order})
        index = self.cache / f"{digest(self._how(options, _NOT_OF_ONE_FILE), name, hashes[name])}.json"
        used.add(index.name)
        known = read_note(index)
        if isinstance(known, dict):
            raise about(known["source"], UnclearOrder(known["message"]))
        if known is not None and (name not in only or all(is_whole(self.cache / n) for n in _parts_of(known))):
            used.update(_parts_of(known))
            return [self._loaded(entry, with_rows=name in only) for entry in known]
        try:
            extracts = list(read_file(self.path / name, name, self.sources, options))
        except UnclearOrder as error:
            self._note(index, {"source": vars(error)["source"], "message": str(error)}, name, hashes[name])
            raise
        entries = [self._stored(extract) for extract in extracts]
        self._note(index, entries, name, hashes[name])
        used.update(_parts_of(entries))
        return [replace(each, part=self.cache / entry["rows"]) for each, entry in zip(extracts, entries, strict=True)]

    def _note(self, index: Path, outcome: object, name: str, sha256: str) -> None:
        if settled_hash(self.path / name) != sha256:
            raise UserError(f"{name} changed while it was read. Run again when the copy has finished.")
        with replacing(index) as draft:
            draft.write_text(json.dumps(outcome), "utf-8")

    def _stored(self, extract: Extract) -> dict[str, Any]:
        rejected = write_part(self.cache, extract.rejected).name if extract.rejected.height else None
        return vars(extract) | {"rows": write_part(self.cache, extract.rows).name, "rejected": rejected}

    def _loaded(self, entry: dict[str, Any], with_rows: bool) -> Extract:
        fields: dict[str, Any] = entry | {"rows": pl.DataFrame(), "rejected": pl.DataFrame(schema=REJECTED)}
        fields |= {key: scan_part(self.cache / entry[key]).collect() for key in _FRAMES if with_rows and entry[key]}
        fields["part"] = self.cache / entry["rows"]
        return Extract(**fields)


def _parts_of(entries: list[dict[str, Any]]) -> list[str]:
    return [entry[key] for entry in entries for key in _FRAMES if entry[key]]
