"""Each source is a table `raw_<name>`: its declared columns, typed, with every row's file and line."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE, DomainOptions
from fraud_assets.core.versions import digest
from fraud_assets.ingest.columns import Source
from fraud_assets.ingest.extract import Extract
from fraud_assets.ingest.files import data_files
from fraud_assets.ingest.folder import Folder, file_hashes
from fraud_assets.ingest.merge import Merged, merge, refuse_many_bad_rows
from fraud_assets.ingest.sqlserver import MissingTable, has_url
from fraud_assets.ingest.sqlserver_source import ServerSource, ServerYears
from fraud_assets.ingest.sqlserver_table import ServerTable
from fraud_assets.ingest.years import without_impossible_dates
from fraud_assets.quality.checks import has_rows
from fraud_assets.quality.findings import Finding
from fraud_assets.tables.domain import Domain
from fraud_assets.tables.table import Build, Output, Place, Table

ORIGIN_COLUMNS = {"source": "The file or server table that the row was read from.", "line": "Its line there."}


def raw_tables(sources: tuple[Source, ...], options: DomainOptions, first_year: int | None = None) -> list[Table]:
    names = [source.name for source in sources]
    if unknown := sorted(set(options.sql_tables) - set(names)):
        raise UserError(f"{SETTINGS_FILE}: sql_tables.{unknown[0]} is no source. There are {', '.join(names)}.")
    readers = [_Reader(source, sources, options, first_year) for source in sources]
    return [
        Table(
            reader.source.table,
            reader.source.description,
            reader.build,
            key=reader.source.key,
            checks=(has_rows(),) if reader.source.required and not reader.source.year_column else (),
            reports=("reading",),
            columns={column.name: column.description for column in reader.source.columns} | ORIGIN_COLUMNS,
            kind="source",
            yearly=reader.source.year_column is not None,
            outside=reader.state,
        )
        for reader in readers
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
    if domain.options.sql_tables or data_files(place.folder):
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
    readers = [_Reader(s, domain.sources, domain.options, domain.first_year) for s in domain.sources if s.year_column]
    return {year for reader in readers for year in reader.years(place) if year in domain.years}


def extract_versions(domain: Domain, place: Place) -> dict[int | None, str]:
    """A digest for each year that has rows, and under None one of all else. Nothing durable is stored."""
    version = digest(file_hashes(place.folder))
    return dict.fromkeys([None, *sorted(years_with_rows(domain, place))], version)


def accept_deliveries(place: Place) -> None:
    """Called just before a publication: what the raw tables were built from now outlives its files."""


def reading_finding(source: Source, merged: Merged) -> Finding:
    read, kept, rejected = sum(merged.read.values()), merged.rows.height, merged.rejected.height
    bad = int(merged.rejected["bad"].sum())
    detail = (
        f"{read:,} rows read from {len(merged.read)} extracts = {kept:,} kept + "
        f"{rejected:,} rejected ({bad:,} bad, {rejected - bad:,} repeats or totals)"
    )
    return Finding("reading", source.table, not bad, detail)


def server_finding(source: Source, table: str, has_files_too: bool) -> Finding:
    detail = f"read from {table} on SQL Server, whose counts and sums agree"
    unread = "; the folder's files of this kind were not read" * has_files_too
    return Finding("reading", source.table, not has_files_too, detail + unread)


@dataclass
class _Reader:
    source: Source
    siblings: tuple[Source, ...]
    options: DomainOptions
    first_year: int | None
    _remembered: dict[str, Merged] = field(default_factory=dict)

    def state(self, place: Place) -> str | None:
        if server_table(self.source, self.options, place):
            return None
        # Rows dated in the future become possible as days pass.
        return digest(file_hashes(place.folder), self.source.year_column and date.today())

    def years(self, place: Place) -> list[int]:
        table = server_table(self.source, self.options, place)
        found = self._from_server(table) if table else self._from_files(place)
        if isinstance(found, ServerYears):
            return [year for year in found.counts if year]
        return found.rows[str(self.source.year_column)].dt.year().unique().to_list()

    def build(self, build: Build) -> Output:
        metadata: dict[str, Any] = {}
        if table := server_table(self.source, self.options, build.place):
            if table not in build.shared:
                build.shared[table] = self._from_server(table)
            found = build.shared[table]
            merged = found.year(build.year or 0) if isinstance(found, ServerYears) else found
            notes = [server_finding(self.source, table, bool(self._files(build.place)))] if merged.read else []
        else:
            merged = self._from_files(build.place)
            notes = [Finding("reading", self.source.table, False, doubt) for doubt in merged.doubts]
            metadata["sha256"] = file_hashes(build.place.folder)
        rows = merged.rows
        if self.source.year_column:
            rows = rows.filter(pl.col(self.source.year_column).dt.year() == build.year)
        metadata["rows_rejected"] = merged.rejected.height
        return Output(rows, [reading_finding(self.source, merged), *notes], merged.rejected, metadata)

    def _files(self, place: Place) -> list[Extract]:
        return Folder(place.folder, self.siblings, self.options, place.cache("files")).extracts(self.source)

    def _from_files(self, place: Place) -> Merged:
        state = digest(place, self.state(place))
        if state in self._remembered:
            return self._remembered[state]
        extracts = self._files(place)
        if self.source.required and not extracts:
            columns = ", ".join(column.name for column in self.source.columns if column.required)
            server = f" To read it from SQL Server, set sql_tables.{self.source.name} in {SETTINGS_FILE}." * has_url()
            raise UserError(f"No file in {place.folder} holds {self.source.name}, with the columns {columns}.{server}")
        merged = self._merged(extracts)
        if self.source.year_column:
            self._remembered = {state: merged}  # each year is cut from the same rows
        return merged

    def _from_server(self, table: str) -> Merged | ServerYears:
        try:
            server = ServerSource.opened(table, self.source, self.options)
        except MissingTable:
            if self.source.required or self.source.name in self.options.sql_tables:
                raise
            return self._merged([])
        if server.day is not None and self.first_year:
            return ServerYears(server, self.first_year)
        return self._merged([server.whole()])

    def _merged(self, extracts: list[Extract]) -> Merged:
        merged = merge(self.source, extracts)
        if self.source.year_column and self.first_year:
            merged = without_impossible_dates(merged, self.source.year_column, self.first_year)
        refuse_many_bad_rows(merged, self.options.max_rejected_share)
        return merged
