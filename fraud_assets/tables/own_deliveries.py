"""Deliveries of tables whose columns are inferred from all their files, and which are therefore kept as written."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE, DomainOptions
from fraud_assets.core.versions import digest, fingerprint
from fraud_assets.ingest.columns import Source
from fraud_assets.ingest.deliveries import FROM_WAREHOUSE, PENDING, Delivery
from fraud_assets.ingest.extract import Extract
from fraud_assets.ingest.grid import Grid
from fraud_assets.ingest.intake import Arrival, Intake
from fraud_assets.ingest.merge import Merged, refuse_many_bad_rows
from fraud_assets.ingest.overlap import without
from fraud_assets.quality.findings import Finding
from fraud_assets.tables.deliveries import accepted_record, folder_hashes, next_batch, next_record, store_of
from fraud_assets.tables.inbox import content_version
from fraud_assets.tables.raw import delivery_findings
from fraud_assets.tables.table import Place


class OwnDeliveries:
    """Use: `for grids in own.readings(files): ...; merged = own.merged(sources, extracts)`.

    `as_written` turns published rows back into those of a file, for a home that has no record of its deliveries.
    """

    def __init__(
        self, place: Place, options: DomainOptions, as_written: Callable[[pl.DataFrame], pl.DataFrame]
    ) -> None:
        self.store, self.options, self._as_written = store_of(place), options, as_written
        self.folder = folder_hashes(place)
        with self.store.lock():
            self._accepted = accepted_record(self.store)
        self._record = next_record(self._accepted, self.folder, reading="")
        self._files: Mapping[str, Sequence[Grid]] = {}
        self._versions: dict[str, str] = {}
        self._grids: dict[str, Grid] = {}
        self._stored: dict[tuple[str, str | None], Grid] = {}  # of files that have left the folder or changed
        self.findings: list[Finding] = []  # of the last reading, beside each table's count of rows

    @property
    def hashes(self) -> dict[str, str]:
        """Of each file that has rows in the tables."""
        files = [each for each in self._record.deliveries if not each.is_superseded]
        return {each.file: each.sha256 for each in files if each.sha256} | self.folder

    def readings(self, files: Mapping[str, Sequence[Grid]]) -> Iterator[list[Grid]]:
        """Every delivery's grids, oldest first, given those of the folder's files or the server's tables.

        A second time where the first showed that an earlier delivery has no rows left, since it must then have no
        say in the columns' types.
        """
        self._files = files
        self._versions = {file: self.folder.get(file) or _version(grids) for file, grids in files.items()}
        deliveries = [
            each.superseded() if self._versions.get(each.file, each.sha256) != each.sha256 else each
            for each in self._record.deliveries
            if each.grid or self._versions.get(each.file) != each.sha256
        ]
        self._record = replace(self._record, deliveries=deliveries)
        if not files and not deliveries:
            raise UserError(f"There is no extract of {self.store.domain} in the data folder.")
        yield self._all_grids()
        names = set(self._grids)
        if {grid.name for grid in self._all_grids()} != names:
            yield list(self._grids.values())

    def merged(self, sources: Sequence[Source], extracts: Sequence[Extract]) -> dict[str, Merged]:
        """Each extract has its grid's name, or that and a part after a slash."""
        names = [source.name for source in sources]
        if unknown := sorted(set(self.options.deliveries) - set(names)):
            raise UserError(f"{SETTINGS_FILE}: deliveries.{unknown[0]} is no table. There are {', '.join(names)}.")
        with self.store.lock():
            intake = Intake(self.store, self._record, sources, self.options)
            typed = {extract.name: extract for extract in extracts}
            by_file, settings = self._by_file(extracts), fingerprint(self.options)
            self._refuse_other_table(typed, by_file)
            readings = {name: _reading(extract, settings) for name, extract in typed.items()}
            known = [
                self._retyped(intake, each, typed[each.name], readings[each.name])
                for each in intake.record.deliveries
                if each.name in typed
            ]
            intake.record = replace(intake.record, deliveries=known)
            intake.receive(self._arrivals(known, by_file), next_batch(self._accepted), reading="")
            if intake.record.faults:
                raise UserError(next(iter(intake.record.faults.values())))
            deliveries = [
                each if each.reading == FROM_WAREHOUSE else replace(each, reading=readings.get(each.name, ""))
                for each in map(self._with_cells, intake.record.deliveries)
            ]
            self._record = replace(intake.record, deliveries=deliveries)
            merged = {source.name: intake.merged(source, intake.record.of(source.name)) for source in sources}
            for tables in merged.values():
                current = {each.name for each in deliveries if self._is_current(each)}
                read = {name: count for name, count in tables.read.items() if name in current}
                refuse_many_bad_rows(replace(tables, read=read), self.options.max_rejected_share)
            self.findings = [found for each in sources for found in delivery_findings(intake, each, merged[each.name])]
            self.store.write(PENDING, self._record)
        return merged

    def _by_file(self, extracts: Sequence[Extract]) -> dict[str, list[Extract]]:
        files = {grid.name: file for file, grids in self._files.items() for grid in grids}
        found: dict[str, list[Extract]] = {file: [] for file in self._files}
        for extract in extracts:
            if file := files.get(self._grid_of(extract.name).name):
                found[file].append(extract)
        return found

    def _refuse_other_table(self, typed: Mapping[str, Extract], by_file: Mapping[str, Sequence[Extract]]) -> None:
        """Its earlier version would stay as the table, and the new one be joined to it."""
        for file, extracts in by_file.items():
            earlier = [
                each.superseded().name
                for each in self._accepted.deliveries
                if each.file == file and not each.is_superseded and each.sha256 != self._versions[file]
            ]
            before = {typed[name].source for name in earlier if name in typed}
            now = {each.source for each in extracts}
            if before and now and not before & now:
                names = " ".join(f'"{name}"' for name in earlier)
                raise UserError(
                    f"{file} has other columns than its earlier version. If it takes that file's place, run "
                    f"`fraud-assets remove {self.store.domain} {names}`. If it is another table, give it another "
                    f"name. If columns were renamed, map them under `columns` in {SETTINGS_FILE}."
                )

    def _is_current(self, delivery: Delivery) -> bool:
        return not delivery.is_superseded and delivery.file in self._files

    def _all_grids(self) -> list[Grid]:
        now, grids = {grid.name: grid for each in self._files.values() for grid in each}, dict[str, Grid]()
        with self.store.lock():
            for delivery in self._record.deliveries:
                if self._is_current(delivery):
                    grids |= {grid.name: grid for grid in self._files[delivery.file]}
                    continue
                if (key := (delivery.name, delivery.parts.get("cells"))) not in self._stored:
                    self._stored[key] = self.store.grid(delivery) if delivery.grid else self._from_published(delivery)
                grids[self._stored[key].name] = self._stored[key]
        self._grids = grids | now
        return list(self._grids.values())

    def _from_published(self, delivery: Delivery) -> Grid:
        rows = self.store.frame(delivery, "rows")
        return Grid.of_frame(delivery.name, self._as_written(rows.drop("line")), rows["line"].to_numpy())

    def _grid_of(self, name: str) -> Grid:
        while name and name not in self._grids:
            name = name.rpartition("/")[0]
        return self._grids[name]

    def _retyped(self, intake: Intake, delivery: Delivery, extract: Extract, reading: str) -> Delivery:
        """Its grid is whole, so the rows that later files have amended or taken over are left out again."""
        if (delivery.reading, delivery.row_count) == (reading, extract.rows.height):
            return intake.remember(delivery, extract) if self._is_current(delivery) else delivery
        rows, rejected = without(extract.rows, self.store.withdrawn(delivery)), extract.rejected
        if not self._is_current(delivery):
            parts = [
                self.store.frame(delivery, part)["line"] for part in ("rows", "rejected") if part in delivery.parts
            ]
            is_left = pl.col("line").is_in(pl.concat(parts).implode())
            rows, rejected = rows.filter(is_left), rejected.filter(is_left)
        delivery = replace(delivery, source=extract.source, present=extract.present, doubt=extract.doubt)
        if self._is_current(delivery):  # a setting may have changed what is kept of it
            delivery = replace(delivery, grid=None)
        return intake.with_rows(delivery, replace(extract, rows=rows, rejected=rejected))

    def _arrivals(self, known: Sequence[Delivery], by_file: Mapping[str, Sequence[Extract]]) -> list[Arrival]:
        names = {each.name for each in known}
        new = {file: own for file, own in by_file.items() if any(each.name not in names for each in own)}
        return [Arrival(file, self._versions[file], own) for file, own in new.items()]

    def _with_cells(self, delivery: Delivery) -> Delivery:
        return delivery if delivery.grid else self.store.with_grid(delivery, self._grid_of(delivery.name))


def _reading(extract: Extract, settings: str) -> str:
    """While this stands, what is stored of a delivery need not be written again."""
    rows = content_version(extract.rows, extract.rejected), str(extract.rows.schema)
    return digest(rows, extract.source, extract.present, extract.doubt, settings)


def _version(grids: Sequence[Grid]) -> str:
    frames = [grid.rows_where(pl.repeat(True, len(grid.lines), eager=True)) for grid in grids]
    return content_version(*frames)
