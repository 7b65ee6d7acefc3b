"""Each source is a table `raw_<name>`: its declared columns, typed, with every row's file and line."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE, DomainOptions
from fraud_assets.core.versions import digest
from fraud_assets.ingest.columns import Source
from fraud_assets.ingest.deliveries import PENDING, Delivery, Record
from fraud_assets.ingest.extract import Extract
from fraud_assets.ingest.files import data_files
from fraud_assets.ingest.folder import Folder, file_hashes
from fraud_assets.ingest.intake import Arrival, Intake
from fraud_assets.ingest.merge import Merged, merge, refuse_many_bad_rows
from fraud_assets.ingest.sqlserver import MissingTable, has_url
from fraud_assets.ingest.sqlserver_source import ServerSource, ServerYears
from fraud_assets.ingest.sqlserver_table import ServerTable
from fraud_assets.ingest.years import by_year, without_impossible_dates
from fraud_assets.quality.checks import has_rows
from fraud_assets.quality.findings import Finding
from fraud_assets.tables.deliveries import (
    accepted_record,
    deliveries_version,
    has_deliveries,
    next_batch,
    next_record,
    store_of,
)
from fraud_assets.tables.domain import Domain
from fraud_assets.tables.table import Build, Output, Place, Table

ORIGIN_COLUMNS = {"source": "The file or server table that the row was read from.", "line": "Its line there."}


def raw_tables(sources: tuple[Source, ...], options: DomainOptions, first_year: int | None = None) -> list[Table]:
    names = [source.name for source in sources]
    for setting in ("sql_tables", "deliveries"):
        if unknown := sorted(set(getattr(options, setting)) - set(names)):
            raise UserError(f"{SETTINGS_FILE}: {setting}.{unknown[0]} is no source. There are {', '.join(names)}.")
    reader = _Reader(sources, options, first_year)
    return [
        Table(
            source.table,
            source.description,
            partial(reader.build, source),
            key=source.key,
            checks=(has_rows(),) if source.required and not source.year_column else (),
            reports=("reading",),
            columns={column.name: column.description for column in source.columns} | ORIGIN_COLUMNS,
            kind="source",
            yearly=source.year_column is not None,
            outside=partial(reader.version, source),
        )
        for source in sources
    ]


def server_table(source: Source, options: DomainOptions, place: Place) -> str | None:
    """The one in the settings; else its usual one, if there is a server and there are no files."""
    if source.name in options.sql_tables:
        return options.sql_tables[source.name]
    return source.sql_table if has_url() and not data_files(place.folder) else None


def reads_server(domain: Domain, place: Place) -> bool:
    return any(server_table(source, domain.options, place) for source in domain.sources)


def has_source(domain: Domain, place: Place) -> bool:
    """A URL may be meant for another domain, so a table that no setting names counts only if it is there."""
    if domain.options.sql_tables or data_files(place.folder) or (place.folder.is_dir() and has_deliveries(place)):
        return True
    usual = [server_table(source, domain.options, place) for source in domain.sources if source.required]
    if not usual or not all(usual):
        return False
    try:
        ServerTable.described(str(usual[0]))
    except UserError as error:
        return not isinstance(error, MissingTable)  # the run reports any other fault
    return True


def years_with_rows(domain: Domain, place: Place) -> set[int]:
    reader = _Reader(domain.sources, domain.options, domain.first_year)
    versions = [reader.version(source, place) for source in domain.sources if source.year_column]
    return {year for each in versions if isinstance(each, dict) for year in each}


def reading_finding(source: Source, merged: Merged) -> Finding:
    read, kept, rejected = sum(merged.read.values()), merged.rows.height, merged.rejected.height
    bad = int(merged.rejected["bad"].sum())
    detail = (
        f"{read:,} rows read from {len(merged.read)} extracts = {kept:,} kept + "
        f"{rejected:,} rejected ({bad:,} bad, {rejected - bad:,} repeats, amended rows or totals)"
    )
    return Finding("reading", source.table, not bad, detail)


def server_finding(source: Source, table: str, has_files_too: bool) -> Finding:
    detail = f"read from {table} on SQL Server, whose counts and sums agree"
    unread = "; the folder's files of this kind were not read" * has_files_too
    return Finding("reading", source.table, not has_files_too, detail + unread)


def delivery_findings(intake: Intake, source: Source, merged: Merged) -> list[Finding]:
    """What a user would not expect from the files alone."""
    deliveries = [each for each in intake.record.of(source.name) if each.name in merged.read]
    notes = [(False, doubt) for _, doubt in merged.doubts]
    for each in deliveries:
        notes += [
            (
                True,
                f"{each.name} spells {count:,} ids of {column} in another way. Each is an alias of the first spelling",
            )
            for column, count in intake.aliases_in(each).items()
        ]
    if (left := [each for each in deliveries if each.is_left_over]) and source.name not in intake.options.deliveries:
        rows, last = sum(merged.read[each.name] for each in left), left[-1]
        command = f'fraud-assets remove {intake.store.domain} "{last.name}"'
        notes.append(
            (False, f"{rows:,} rows that a changed file no longer holds were kept. `{command}` takes the latest out")
        )
    return [Finding("reading", source.table, passed, detail) for passed, detail in notes]


def content_version(*frames: pl.DataFrame) -> str:
    return digest([(frame.height, frame.hash_rows().sum()) for frame in frames])


@dataclass
class _Reader:
    """Of all a domain's sources, since only its columns tell whose a file is, and they share their ids."""

    sources: tuple[Source, ...]
    options: DomainOptions
    first_year: int | None
    # What was last worked out for each source, since every year is cut from the same rows.
    _years: dict[str, tuple[str, dict[int, Output], dict[int, str | None]]] = field(default_factory=dict)
    # Of a server's table that was read whole: its count of rows and the store's version, and the years built since.
    _whole: dict[str, tuple[tuple[int, str], set[int]]] = field(default_factory=dict)

    def version(self, source: Source, place: Place) -> str | dict[int, str | None] | None:
        """Of what the table would read; for a yearly one, of each year that has rows. None where one cannot tell."""
        table = server_table(source, self.options, place)
        if table and not source.year_column:
            return None
        server = self._opened(source, table) if table else None
        if isinstance(server, ServerSource):
            self._read_whole(source, place, server, None)
        with self._intake(source, place) as intake:
            if not source.year_column:
                return self._state(intake, source)
            if not server:
                return self._yearly(intake, source)[1]
            stored = {year for each in intake.record.of(source.name) for year in each.years}
            return dict.fromkeys(
                sorted(self._possible(stored).union(server.years if isinstance(server, ServerYears) else ()))
            )

    def build(self, source: Source, build: Build) -> Output:
        place, year, notes = build.place, build.year or 0, []
        table, server = server_table(source, self.options, place), None
        if table:
            server = self._opened(source, table)
            if isinstance(server, ServerYears):
                self._receive_parts(source, place, list(server.parts(year)))
            elif server:
                self._read_whole(source, place, server, year)
            if server:
                has_files = bool(self._folder(place).read({})[0].get(source.name))
                notes.append(server_finding(source, table, has_files))
        with self._intake(source, place) as intake:
            deliveries = intake.record.of(source.name)
            if not source.year_column:
                output = self._output(intake, source, self._merged(intake, source, deliveries))
            elif isinstance(server, ServerYears):
                output = self._server_year(intake, source, year, max(server.years, default=year))
            else:
                output = self._yearly(intake, source)[0].get(year) or self._output(intake, source, merge(source, []))
        return replace(output, findings=[*output.findings, *notes])

    def _output(self, intake: Intake, source: Source, merged: Merged) -> Output:
        read = [each for each in intake.record.of(source.name) if each.name in merged.read]
        hashes = {each.name if each.is_superseded else each.file: each.sha256 for each in read if each.sha256}
        findings = [reading_finding(source, merged), *delivery_findings(intake, source, merged)]
        return Output(
            merged.rows, findings, merged.rejected, {"sha256": hashes, "rows_rejected": merged.rejected.height}
        )

    def _merged(self, intake: Intake, source: Source, deliveries: Sequence[Delivery]) -> Merged:
        merged = intake.merged(source, deliveries)
        if source.year_column and self.first_year:
            merged = without_impossible_dates(merged, source.year_column, self.first_year)
        # A file that has left the folder was judged when it came.
        held = {each.name: merged.read[each.name] for each in deliveries if intake.record.holds(each)}
        refuse_many_bad_rows(replace(merged, read=held), self.options.max_rejected_share)
        return merged

    def _state(self, intake: Intake, source: Source) -> str:
        deliveries = [vars(each) for name in (source.name, *source.looks_up) for each in intake.record.of(name)]
        aliases = [intake.record.aliases.get(column.same_ids_as or column.name) for column in source.columns]
        return digest(deliveries, aliases, intake.record.reading)

    def _possible(self, years: set[int]) -> set[int]:
        return {year for year in years if (self.first_year or year) <= year <= date.today().year}

    def _yearly(self, intake: Intake, source: Source) -> tuple[dict[int, Output], dict[int, str | None]]:
        state = digest(self._state(intake, source), date.today())  # dates in the future become possible as days pass
        if self._years.get(source.name, ("",))[0] != state:
            deliveries = intake.record.of(source.name)
            extracts = [intake.written(each) for each in deliveries]
            parts = by_year(self._merged(intake, source, deliveries), extracts, str(source.year_column))
            outputs = {year: self._output(intake, source, part) for year, part in parts.items()}
            versions: dict[int, str | None] = {
                year: digest(content_version(part.rows, part.rejected), outputs[year].findings)
                for year, part in parts.items()
            }
            self._years[source.name] = state, outputs, versions
        return self._years[source.name][1:]

    def _server_year(self, intake: Intake, source: Source, year: int, last_year: int) -> Output:
        def belongs(delivery: Delivery) -> bool:
            return year in delivery.years or (year == last_year and not self._possible(set(delivery.years)))

        deliveries = [each for each in intake.record.of(source.name) if belongs(each) or each.file.endswith("/undated")]
        extracts = [intake.written(each) for each in deliveries]
        parts = by_year(self._merged(intake, source, deliveries), extracts, str(source.year_column), last_year)
        return self._output(intake, source, parts.get(year) or merge(source, []))

    @contextmanager
    def _intake(self, source: Source, place: Place) -> Iterator[Intake]:
        """All that was delivered, with the folder's files worked in."""
        store, hashes = store_of(place), file_hashes(place.folder)
        served = [each.name for each in self.sources if server_table(each, self.options, place)]
        reading = digest(self._folder(place).reading, served)
        with store.lock():
            accepted, record = accepted_record(store), store.read(PENDING)
            wanted = next_record(accepted, hashes, reading)
            if not record or (record.follows, record.folder, record.reading) != (accepted.version, hashes, reading):
                record = self._with_files(place, accepted, wanted, served)
                store.write(PENDING, record)
            if fault := record.faults.get(source.name):
                raise UserError(fault)
            if source.name not in served:
                self._refuse_absence(source, place, record)
            yield Intake(store, record, self.sources, self.options, self.first_year)

    def _folder(self, place: Place) -> Folder:
        return Folder(place.folder, self.sources, self.options, place.cache("files"))

    def _with_files(self, place: Place, accepted: Record, record: Record, served: Sequence[str]) -> Record:
        def is_read(file: str) -> bool:
            own = [each for each in accepted.deliveries if each.file == file and not each.is_superseded]
            is_current = all(each.reading == record.reading and record.holds(each) for each in own)
            return bool(own) and is_current and accepted.folder.get(file) == record.folder[file]

        unread = [file for file in record.folder if not is_read(file)]
        if not unread:
            return record
        orders = {
            each.source: each.date_order for each in record.deliveries if each.date_order and not record.holds(each)
        }
        found, faults = self._folder(place).read(orders)
        usable = [by_file for name, by_file in found.items() if name not in (*served, *faults)]
        arrivals = [
            Arrival(file, record.folder[file], extracts)
            for file in unread
            if (extracts := [extract for by_file in usable for extract in by_file.get(file, ())])
        ]
        intake = Intake(store_of(place), replace(record, faults=faults), self.sources, self.options, self.first_year)
        intake.receive(arrivals, next_batch(accepted), record.reading)
        return intake.record

    def _refuse_absence(self, source: Source, place: Place, record: Record) -> None:
        others = [each.name for each in self.sources if each.stands_in_for == source.name]
        if source.required and not any(record.of(name) or name in record.faults for name in (source.name, *others)):
            columns = ", ".join(column.name for column in source.columns if column.required)
            server = f" To read it from SQL Server, set sql_tables.{source.name} in {SETTINGS_FILE}." * has_url()
            raise UserError(f"No file in {place.folder} holds {source.name}, with the columns {columns}.{server}")

    def _opened(self, source: Source, table: str) -> ServerSource | ServerYears | None:
        try:
            server = ServerSource.opened(table, source, self.options)
        except MissingTable:
            if source.required or source.name in self.options.sql_tables:
                raise
            return None
        return ServerYears(server, self.first_year) if server.day is not None and self.first_year else server

    def _read_whole(self, source: Source, place: Place, server: ServerSource, year: int | None) -> None:
        """Where only our reader can tell the years, as of dates kept as text, one reading serves each of them once."""
        state = (server.table.count(), deliveries_version(place)) if source.year_column else (0, "")
        known, built = self._whole.get(source.name, (None, set()))
        if state != known or year in built:
            self._receive_parts(source, place, [(server.whole(), 0)])
            built = set()
        self._whole[source.name] = state, built if year is None else built | {year}

    def _receive_parts(self, source: Source, place: Place, parts: Sequence[tuple[Extract, int]]) -> None:
        """A server's table, or a year of it, is delivered as a file of that name would be."""
        for extract, among in parts:
            merged = merge(source, [extract])
            if source.year_column and self.first_year:
                merged = without_impossible_dates(merged, source.year_column, self.first_year)
            read = {extract.name: among or merged.read[extract.name]}
            refuse_many_bad_rows(replace(merged, read=read), self.options.max_rejected_share)
        arrivals = [Arrival(each.name, content_version(each.rows, each.rejected), [each]) for each, _ in parts]
        with self._intake(source, place) as intake:
            accepted, files = accepted_record(intake.store), {each.file for each in arrivals}
            # What a failed run read from these parts was never accepted.
            others = [each for each in intake.record.deliveries if each.file not in files]
            deliveries = others + [each for each in accepted.deliveries if each.file in files]
            intake.record = replace(intake.record, deliveries=deliveries)
            intake.receive(arrivals, next_batch(accepted), intake.record.reading, other_files=False)
            if fault := intake.record.faults.get(source.name):
                raise UserError(fault)
            intake.store.write(PENDING, intake.record)
