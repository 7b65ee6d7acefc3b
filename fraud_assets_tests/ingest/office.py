"""A folder that files come to and leave, run after run, without the tables that follow the raw ones."""

import tarfile
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from fraud_assets.core.home import Home
from fraud_assets.core.settings import DomainOptions
from fraud_assets.ingest.columns import Source
from fraud_assets.tables.deliveries import accept_deliveries
from fraud_assets.tables.raw import raw_tables
from fraud_assets.tables.table import Build, Place


@dataclass
class Office:
    root: Path
    sources: tuple[Source, ...]
    header: str
    settings: dict = field(default_factory=dict)
    outputs: dict = field(default_factory=dict)  # of the last run, by source and year

    @property
    def place(self):
        return Place("toy", self.root / "data", Home(self.root / "home"))

    def tables(self):
        return raw_tables(self.sources, DomainOptions(**self.settings), 2018)

    def put(self, **files):
        """Each file's rows, or its whole text, or None to take it away."""
        self.place.folder.mkdir(parents=True, exist_ok=True)
        for name, rows in files.items():
            path = self.place.folder / f"{name}.csv"
            if rows is None:
                path.unlink()
            else:
                path.write_text(rows if isinstance(rows, str) else "\n".join([self.header, *rows, ""]), "utf-8")

    def run(self, publishes=True, **files):
        """The first source's rows, as a sorted list of lines."""
        self.put(**files)
        self.outputs = {}
        for source, table in zip(self.sources, self.tables(), strict=True):
            version = table.outside(self.place)
            for year in version if table.yearly else [None]:
                self.outputs[source.name, year] = table.build(Build(self.place, None, year, {}))
        if publishes:
            accept_deliveries(self.place)
        cells = [column.name for column in self.sources[0].columns]
        rows = [row for frame in self.frames() for row in frame.select(cells).rows()]
        return sorted(",".join(map(_written, row)).rstrip(",") for row in rows)

    def frames(self, source=None):
        found = [out.rows for (name, _), out in self.outputs.items() if name == (source or self.sources[0].name)]
        return [pl.read_parquet(rows) if isinstance(rows, list) else rows for rows in found]

    @property
    def rejected(self):
        return pl.concat([output.rejected for output in self.outputs.values()], how="diagonal")

    @property
    def failed(self):
        return [each.detail for output in self.outputs.values() for each in output.findings if not each.passed]


def _written(cell):
    return "" if cell is None else f"{cell.normalize():f}" if hasattr(cell, "normalize") else str(cell)


def unpack_home(archive, folder):
    with tarfile.open(archive) as members:
        for member in members:
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(members.extractfile(member).read())
