"""What was delivered to a domain, kept in the home so that it outlives the files.

Rows lie in Parquet files that never change. `accepted.json` lists those behind the last publication, and
`pending.json` those that the run in hand builds on. Renaming the second to the first is the commit.
"""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import BaseFileLock, FileLock

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import Home, discard, replacing
from fraud_assets.core.versions import digest
from fraud_assets.ingest.columns import Source
from fraud_assets.ingest.extract import REJECTED, Extract
from fraud_assets.ingest.grid import Grid
from fraud_assets.ingest.parts import copy_part, is_whole, keep_part, scan_part, write_part
from fraud_assets.ingest.spellings import Aliases

FORMAT_VERSION = 1
ACCEPTED, PENDING = "accepted.json", "pending.json"
FROM_WAREHOUSE = "warehouse"  # in place of the code and settings that read a file


@dataclass(frozen=True)
class Delivery:
    """What one version of a file, a sheet or a server's table gave for one source."""

    name: str  # as in the column `source`
    source: str
    file: str
    sha256: str
    batch: int  # the number of the run that accepted it
    since: int  # and that of the earliest delivery whose rows it took over
    reading: str  # of the code and settings that read it
    present: list[str]
    row_count: int
    years: list[int]
    parts: dict[str, str]  # files of "rows", and perhaps "rejected", "withdrawn" lines and "cells" as written
    is_superseded: bool = False  # its file has changed since
    is_left_over: bool = False  # a corrected file no longer holds these rows
    doubt: str | None = None
    date_order: str | None = None
    grid: dict[str, Any] | None = None  # what goes with "cells"

    def superseded(self) -> "Delivery":
        """Under a name of its own, since its lines are not those of the file as it is now."""
        if self.is_superseded:
            return self
        name = f"{self.file} (delivery {self.batch}){self.name.removeprefix(self.file)}"
        return replace(self, name=name, is_superseded=True)


@dataclass(frozen=True)
class Record:
    deliveries: list[Delivery] = field(default_factory=list)  # oldest first
    aliases: Aliases = field(default_factory=dict)
    folder: dict[str, str] = field(default_factory=dict)  # the hash of each file that was there
    version: str = ""
    # Of a pending record: the accepted one that it follows, how its files were read, and why a source has failed.
    follows: str = ""
    reading: str = ""
    faults: dict[str, str] = field(default_factory=dict)

    def version_with(self, folder: dict[str, str]) -> str:
        """The same before and after that folder's files are accepted."""
        return self.version if folder == self.folder else digest(self.version, folder)

    def of(self, source: str) -> list[Delivery]:
        return [delivery for delivery in self.deliveries if delivery.source == source]

    def holds(self, delivery: Delivery) -> bool:
        """Whether its file is in the folder."""
        return not delivery.is_superseded and self.folder.get(delivery.file) == delivery.sha256


@dataclass(frozen=True)
class DeliveryStore:
    home: Home
    domain: str

    @property
    def path(self) -> Path:
        return self.home.root / "deliveries" / self.domain

    def lock(self) -> BaseFileLock:
        return FileLock(self.home.folder("deliveries", self.domain) / ".lock", is_singleton=True)

    def read(self, name: str) -> Record | None:
        path = self.path / name
        try:
            content = json.loads(path.read_text("utf-8"))
            if (found := content.pop("format_version")) > FORMAT_VERSION:
                raise UserError(f"{path} has format {found}, from a later release. Upgrade fraud-assets.")
            return Record(**content | {"deliveries": [Delivery(**each) for each in content["deliveries"]]})
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError, AttributeError):
            raise self._damaged(path) from None

    def write(self, name: str, record: Record) -> None:
        """The caller holds the lock. Files that no record names any more are deleted."""
        with replacing(self.path / name) as draft:
            content = {"format_version": FORMAT_VERSION, **vars(record), "deliveries": record.deliveries}
            draft.write_text(json.dumps(content, indent=1, ensure_ascii=False, default=asdict), "utf-8")
        records = filter(None, map(self.read, (ACCEPTED, PENDING)))
        named = {part for each in records for delivery in each.deliveries for part in delivery.parts.values()}
        for path in self.path.glob("*.parquet"):
            if path.name not in named:
                discard(path)

    def keep(self, rows: pl.DataFrame) -> str:
        return write_part(self.path, rows).name

    def frame(
        self, delivery: Delivery, part: str, select: Callable[[pl.LazyFrame], pl.LazyFrame] = lambda rows: rows
    ) -> pl.DataFrame:
        path = self.path / delivery.parts[part]
        try:
            return select(scan_part(path)).collect()
        except (FileNotFoundError, pl.exceptions.PolarsError):
            raise self._damaged(path) from None

    def rows_file(self, delivery: Delivery) -> Path:
        if not is_whole(path := self.path / delivery.parts["rows"]):
            raise self._damaged(path)
        return path

    def holds_raw_rows(self, delivery: Delivery, source: Source) -> bool:
        """Whether its file has the raw table's columns, and the delivery's present name."""
        schema = self.frame(delivery, "rows", lambda rows: rows.head(0)).schema
        return not delivery.is_superseded and schema == pl.Schema(source.schema)

    def withdrawn(self, delivery: Delivery) -> pl.Series:
        if "withdrawn" not in delivery.parts:
            return pl.Series("line", [], pl.Int64)
        return self.frame(delivery, "withdrawn")["line"]

    def with_rows(self, delivery: Delivery, extract: Extract, source: Source, part: Path | None = None) -> Delivery:
        """`part` is a file that holds the extract's rows already."""
        parts = {name: file for name, file in delivery.parts.items() if name != "rejected"}
        parts["rows"] = copy_part(self.path, part).name if part else self.keep(extract.rows)
        if extract.rejected.height:
            parts["rejected"] = self.keep(extract.rejected.drop("source"))
        column = source.year_column
        years: list[int] = extract.rows[column].unique().dt.year().drop_nulls().unique().to_list() if column else []
        return replace(delivery, parts=parts, row_count=extract.rows.height, years=sorted(years))

    def extract(self, delivery: Delivery, source: Source, where: pl.Expr | None = None) -> Extract:
        """In the source's present columns: a later release may have added some."""
        name = pl.lit(delivery.name).alias("source")

        def select(rows: pl.LazyFrame) -> pl.LazyFrame:
            stored = rows.collect_schema()
            rows = rows.with_columns(
                (pl.col(each) if each in stored else pl.lit(None).alias(each)).cast(dtype)
                for each, dtype in source.schema.items()
                if stored.get(each) != dtype
            )
            return (rows if where is None else rows.filter(where)).with_columns(name).select(list(source.schema))

        rejected = pl.DataFrame(schema=REJECTED)
        if "rejected" in delivery.parts:
            rejected = self.frame(delivery, "rejected").with_columns(name).select(list(REJECTED))
        rows = self.frame(delivery, "rows", select)
        return Extract(delivery.name, source.name, delivery.present, rows, rejected, delivery.doubt)

    def with_grid(self, delivery: Delivery, grid: Grid) -> Delivery:
        cells = pa.table(
            [*grid.cells.columns, pa.array(grid.lines)], names=[*map(str, range(len(grid.header))), "line"]
        )
        described = {f.name: getattr(grid, f.name) for f in fields(grid) if f.name not in ("name", "cells", "lines")}
        described |= {"ragged": list(grid.ragged.items()), "suffix": delivery.name.removeprefix(grid.name)}
        parts = delivery.parts | {"cells": keep_part(self.path, lambda draft: pq.write_table(cells, draft)).name}
        return replace(delivery, parts=parts, grid=described)

    def grid(self, delivery: Delivery) -> Grid:
        assert delivery.grid is not None
        path = self.path / delivery.parts["cells"]
        try:
            cells = pq.ParquetFile(path).read()
        except (FileNotFoundError, pa.ArrowException):
            raise self._damaged(path) from None
        described: dict[str, Any] = delivery.grid | {"ragged": dict(delivery.grid["ragged"])}
        name = delivery.name.removesuffix(described.pop("suffix"))
        return Grid(name, cells=cells.drop_columns("line"), lines=cells["line"].to_numpy(), **described)

    def _damaged(self, path: Path) -> UserError:
        return UserError(
            f"{path} is missing or damaged. Restore {self.path} from a backup, or delete that whole folder: "
            "it is then made again from the published rows."
        )
