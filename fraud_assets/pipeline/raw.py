"""Each source is a table `raw_<name>`: its declared columns, typed, with every row's file and line."""

from dataclasses import dataclass, field
from datetime import date

import polars as pl

from fraud_assets.errors import UserError
from fraud_assets.pipeline.domain import Domain
from fraud_assets.pipeline.table import Build, Output, Place, Table
from fraud_assets.quality.checks import has_rows
from fraud_assets.quality.findings import Finding
from fraud_assets.settings import DomainOptions
from fraud_assets.sources.columns import Source
from fraud_assets.sources.extract import REJECTED
from fraud_assets.sources.files import data_files
from fraud_assets.sources.folder import Folder, file_hashes
from fraud_assets.sources.merge import Merged, merge, refuse_many_bad_rows
from fraud_assets.versions import digest

ORIGIN_COLUMNS = {"source": "The file that the row was read from.", "line": "Its line there."}


def raw_tables(sources: tuple[Source, ...], options: DomainOptions, first_year: int | None = None) -> list[Table]:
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


def has_source(domain: Domain, place: Place) -> bool:
    return bool(domain.options.sql_tables or data_files(place.folder))


def years_with_rows(domain: Domain, place: Place) -> set[int]:
    return {
        year
        for source in domain.sources
        if source.year_column
        for year in _Reader(source, domain.sources, domain.options, domain.first_year).years(place)
    }


def reading_finding(source: Source, merged: Merged) -> Finding:
    read, kept, rejected = sum(merged.read.values()), merged.rows.height, merged.rejected.height
    bad = int(merged.rejected["bad"].sum())
    detail = (
        f"{read:,} rows read from {len(merged.read)} extracts = {kept:,} kept + "
        f"{rejected:,} rejected ({bad:,} bad, {rejected - bad:,} repeats or totals)"
    )
    return Finding("reading", source.table, read == kept + rejected, detail)


@dataclass
class _Reader:
    source: Source
    siblings: tuple[Source, ...]
    options: DomainOptions
    first_year: int | None
    _remembered: dict[str, Merged] = field(default_factory=dict)

    def state(self, place: Place) -> str | None:
        # Rows dated in the future become possible as days pass.
        return digest(file_hashes(place.folder), self.source.year_column and date.today())

    def years(self, place: Place) -> list[int]:
        return self._merged(place).rows[str(self.source.year_column)].dt.year().unique().to_list()

    def build(self, build: Build) -> Output:
        merged = self._merged(build.place)
        rows, finding = merged.rows, reading_finding(self.source, merged)
        if self.source.year_column:
            rows = rows.filter(pl.col(self.source.year_column).dt.year() == build.year)
        metadata = {"rows_rejected": merged.rejected.height, "sha256": file_hashes(build.place.folder)}
        return Output(rows, [finding], merged.rejected, metadata)

    def _merged(self, place: Place) -> Merged:
        state = digest(place, self.state(place))
        if state in self._remembered:
            return self._remembered[state]
        extracts = Folder(place.folder, self.siblings, self.options, place.cache("files")).extracts(self.source)
        if self.source.required and not extracts:
            columns = ", ".join(column.name for column in self.source.columns if column.required)
            raise UserError(f"No file in {place.folder} holds {self.source.name}, with the columns {columns}.")
        merged = merge(self.source, extracts)
        if self.source.year_column:
            merged = self._without_impossible_dates(merged, self.source.year_column)
        refuse_many_bad_rows(merged, self.options.max_rejected_share)
        if self.source.year_column:
            self._remembered = {state: merged}  # each year is cut from the same rows
        return merged

    def _without_impossible_dates(self, merged: Merged, column: str) -> Merged:
        day = pl.col(column).cast(pl.Date)
        reason = (
            pl.when(day.dt.year() < self.first_year)
            .then(pl.lit(f"{column} is before first_year = {self.first_year}"))
            .when(day > date.today())
            .then(pl.lit(f"{column} is in the future"))
        )
        impossible = merged.rows.filter(reason.is_not_null()).with_columns(
            reason=reason, cells=day.cast(pl.String), bad=True
        )
        rejected = pl.concat([merged.rejected, impossible.select(list(REJECTED))])
        return Merged(merged.rows.filter(reason.is_null()), rejected, merged.read)
