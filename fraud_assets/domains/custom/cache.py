"""Keeps what was worked out from each extract, so that one more file costs only its own reading."""

import hashlib
import pickle
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import pyarrow as pa

from fraud_assets.core.home import discard, replacing
from fraud_assets.core.versions import code_version, digest, file_sha256, fingerprint
from fraud_assets.ingest.grid import Grid

Value = TypeVar("Value")


@dataclass(frozen=True)
class Cache:
    folder: Path | None = None  # without one, nothing is kept
    _used: set[Path] = field(default_factory=set)
    _versions: dict[int, tuple[object, str]] = field(default_factory=dict)  # by identity, since most arguments recur

    def call(self, function: Callable[..., Value], *arguments: object) -> Value:
        """The result must rest on nothing but the arguments. The caller holds the lock of the table that is built."""
        if not self.folder:
            return function(*arguments)
        name = digest(code_version(__name__), *map(self._version, (function, *arguments)))
        path, checksum = self.folder / f"{name}.pickle", self.folder / f"{name}.sha256"
        self._used.update((path, checksum))
        if not (path.exists() and checksum.exists() and checksum.read_bytes() == file_sha256(path).encode()):
            with replacing(path) as draft, draft.open("wb") as file:
                pickle.dump(function(*arguments), file, pickle.HIGHEST_PROTOCOL)
            checksum.write_bytes(file_sha256(path).encode())
        # Also when it is new, so that its cells lie in memory alike, and get the same version, in every run.
        with path.open("rb") as file:
            result: Value = pickle.load(file)
        return result

    def _version(self, argument: object) -> str:
        if id(argument) not in self._versions:
            self._versions[id(argument)] = argument, _version(argument)  # held, so that no other gets its id
        return self._versions[id(argument)][1]

    def drop_unused(self) -> None:
        for path in set(self.folder.iterdir() if self.folder else ()) - self._used:
            discard(path)


def _version(argument: object) -> str:
    if isinstance(argument, Grid):
        lines = pa.chunked_array([argument.lines])
        described = {name: value for name, value in vars(argument).items() if name not in ("cells", "lines")}
        return digest(fingerprint(described), *map(_version, [lines, *argument.cells.columns]))
    if not isinstance(argument, pa.ChunkedArray):
        return fingerprint(argument)
    stream, column = pa.BufferOutputStream(), pa.table({"cells": argument})
    with pa.ipc.new_stream(stream, column.schema) as writer:
        writer.write_table(column)
    return hashlib.sha256(stream.getvalue()).hexdigest()
