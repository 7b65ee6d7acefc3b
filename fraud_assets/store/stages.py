"""Checked stages, waiting to be published.

Each is some immutable Parquet files and a manifest that points to them. Replacing the manifest is the commit:
until then every reader, in any process, sees the version before. A view has only the manifest, with its query.
"""

import filecmp
import json
import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import duckdb
from filelock import BaseFileLock, FileLock

from fraud_assets.core.home import IS_WINDOWS, Home, discard, put_in_place, replacing
from fraud_assets.core.versions import digest, file_sha256
from fraud_assets.quality.findings import Finding
from fraud_assets.store.connection import quoted, scan


@dataclass(frozen=True, eq=False)
class Stage:
    table: str
    year: int | None
    code: str  # the version of the table's code and settings
    files: dict[str, str]  # "rows", "rows.1" and so on; perhaps "rejected", "model" and copies of its inputs
    sql: str | None
    built_at: float
    metadata: dict[str, Any]
    inputs: dict[str, str] = field(default_factory=dict)  # the data version of each input that it read
    outside: str | None = None  # and of what it read outside the graph, if that can be told
    row_count: int = 0
    columns: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    batch: str = ""  # the command, backfill or run that built it

    @property
    def is_view(self) -> bool:
        return not self.files

    @property
    def parts(self) -> list[str]:
        return [kind for kind in self.files if kind.partition(".")[0] == "rows"]

    @property
    def version(self) -> str:
        names = [self.files[part].split(".")[-2] for part in self.parts]
        return names[0] if len(names) == 1 else digest(names or [self.sql, self.inputs])

    def copy_of(self, name: str) -> "Stage":
        """Itself, or an input as it was when this stage was built from it."""
        copies = {kind.partition("-")[2]: file for kind, file in self.files.items() if kind.startswith(f"{name}-")}
        return self if name == self.table else replace(self, files=copies)


Stages = Mapping[str, Sequence[Stage]]  # by table or view, oldest year first


@dataclass(frozen=True)
class StageStore:
    home: Home
    domain: str

    def folder(self, table: str) -> Path:
        return self.home.folder("stages", self.domain, table)

    def lock(self, table: str, year: int | None) -> BaseFileLock:
        return FileLock(self.folder(table) / f".{year or 'all'}.lock")

    def _draft(self, table: str, year: int | None, kind: str) -> Path:
        return self.folder(table) / f"{year or 'all'}.{kind}.draft"

    def path(self, stage: Stage, part: str = "rows") -> Path:
        return self.home.root.joinpath("stages", self.domain, stage.table, stage.files[part])

    def parts(self, *stages: Stage) -> list[Path]:
        return [self.path(stage, part) for stage in stages for part in stage.parts]

    def get(self, table: str, year: int | None) -> Stage | None:
        return next((stage for stage in self.all(table) if stage.year == year), None)

    def all(self, table: str) -> list[Stage]:
        """Oldest year first."""
        files = {path.name: path for path in self.home.root.joinpath("stages", self.domain, table).glob("*")}
        stages = [_parsed(files[name].read_text()) for name in sorted(files) if name.endswith(".stage.json")]
        return [stage for stage in stages if files.keys() >= set(stage.files.values())]

    def keep(self, table: str, year: int | None, kind: str, write: Callable[[Path], object]) -> Path:
        """Has a file written, and names it by its content."""
        write(draft := self._draft(table, year, kind))
        target = draft.with_suffix(f".{file_sha256(draft)[:16]}.{'pickle' if kind == 'model' else 'parquet'}")
        _put_in_place(draft, target)
        return target

    def keep_copies(
        self, table: str, year: int | None, paths: Mapping[str, list[Path]], last: Stage | None
    ) -> dict[str, str]:
        """Of files whose names end in their version, by kind. Those that `last` holds are not copied again."""
        files, held = {}, set(last.files.values() if last else ())
        for kind, own in paths.items():
            draft = self._draft(table, year, kind)
            for number, path in enumerate(own):
                target = draft.with_suffix(f".{path.name.split('.')[-2]}.parquet")
                if target != path and target.name not in held:
                    _put_in_place(shutil.copyfile(path, draft), target)
                files[f"{kind}.{number}" if number else kind] = target.name
        return files

    def manifest(self, stage: Stage) -> Path:
        return self.folder(stage.table) / f"{stage.year or 'all'}.stage.json"

    def commit(self, stage: Stage) -> None:
        with replacing(self.manifest(stage)) as draft:
            draft.write_text(json.dumps(asdict(stage)))
        self.remove_uncommitted(stage.table, stage.year)

    def remove_uncommitted(self, table: str, year: int | None) -> None:
        stage = self.get(table, year)
        self.remove(table, year, but={self.manifest(stage).name, *stage.files.values()} if stage else ())

    def remove(self, table: str, year: int | None, but: Collection[str] = ()) -> None:
        for path in self.folder(table).glob(f"{year or 'all'}.*"):
            if path.name not in but:
                discard(path)

    def remove_tables(self, but: Collection[str]) -> None:
        for folder in self.home.folder("stages", self.domain).iterdir():
            if folder.name not in but:
                shutil.rmtree(folder, ignore_errors=True)

    def open(self, connection: duckdb.DuckDBPyConnection, views: Stages) -> None:
        for name, stages in views.items():
            if stages[0].is_view:
                self.open(connection, {parent: self.all(parent) for parent in stages[0].inputs})
            connection.execute(f"CREATE VIEW IF NOT EXISTS {quoted(name)} AS {self.query(*stages)}")

    def query(self, *stages: Stage) -> str:
        """Their rows as they were built."""
        return str(stages[0].sql) if stages[0].is_view else f"FROM {scan(self.parts(*stages))}"

    def select(self, stages: Sequence[Stage]) -> str:
        """The rows of some years of a table, each with its `period`."""
        return " UNION ALL BY NAME ".join(
            str(stage.sql)
            if stage.is_view
            else f"SELECT *{f', {stage.year} AS period' if stage.year and 'period' not in stage.columns else ''} "
            f"FROM {scan(self.parts(stage))}"
            for stage in [stage for stage in stages if stage.row_count] or stages[-1:]
        )


def _put_in_place(draft: Path, target: Path) -> None:
    if IS_WINDOWS and target.exists() and filecmp.cmp(draft, target, shallow=False):  # a reader may have it open
        draft.unlink()
    else:
        put_in_place(draft, target)


@lru_cache(1024)
def _parsed(manifest: str) -> Stage:
    fields = json.loads(manifest)
    return Stage(**fields | {"findings": [Finding(**finding) for finding in fields["findings"]]})
