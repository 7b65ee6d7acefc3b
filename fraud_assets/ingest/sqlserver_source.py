"""A declared source on SQL Server. Its rows are typed and rejected as a file's are."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Any

import polars as pl
import sqlalchemy as sa

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import DomainOptions
from fraud_assets.ingest.columns import Source
from fraud_assets.ingest.extract import Extract, extract_rows
from fraud_assets.ingest.header import Recogniser
from fraud_assets.ingest.merge import Merged, merge, refuse_many_bad_rows
from fraud_assets.ingest.sqlserver_table import Condition, ServerTable
from fraud_assets.ingest.years import without_impossible_dates


@dataclass(frozen=True)
class ServerSource:
    source: Source
    options: DomainOptions
    table: ServerTable
    positions: Mapping[str, int]
    day: sa.ColumnElement[Any] | None  # None where the server cannot filter by year

    @classmethod
    def opened(cls, name: str, source: Source, options: DomainOptions) -> "ServerSource":
        table = ServerTable.described(name)
        _, positions = Recogniser((source,), options.columns).recognise(name, table.schema.names)
        dated = [column for column in source.columns if column.name == source.year_column]
        day = table.day(positions[dated[0].name], dated[0].kind == "timestamp") if dated else None
        return cls(source, options, table, positions, day)

    def whole(self) -> Extract:
        extract = self.part(None, "")
        self.refuse_empty(extract.rows.height + extract.rejected.height)
        return extract

    def part(self, where: Condition | None, name: str) -> Extract:
        first = [self.positions[each] for each in (self.source.year_column, *self.source.key) if each]
        grid = self.table.grid(self.positions.values(), first, where, name)
        return extract_rows(grid, self.source, self.positions, self.options)

    def refuse_empty(self, rows: int) -> None:
        """Else a table that is being reloaded would wipe the published years."""
        if self.source.required and not rows:
            raise UserError(f"{self.table.name} is empty: it has no rows that this login can see.")


class ServerYears:
    """One query tells which years have rows, so the others cost none."""

    def __init__(self, server: ServerSource, first_year: int) -> None:
        assert server.day is not None
        self.server, self.day, self.first_year = server, server.day, first_year
        self.tomorrow = date.today() + timedelta(days=1)
        self.counts = server.table.rows_by_year(server.day)
        server.refuse_empty(sum(self.counts.values()))

    def year(self, year: int) -> Merged:
        """Its rejected rows carry it as their `period`; those of no year come along without one."""
        within = sa.and_(self.day >= date(year, 1, 1), self.day < min(date(year + 1, 1, 1), self.tomorrow))
        undated = self._undated
        own = merge(self.server.source, [self.server.part(within, str(year))] if year in self.counts else [])
        # A thin year is judged as an average one, since among a file's rows it would not fail either.
        self._refuse_many_bad_rows(own, max(self.counts.get(year, 0), self._total // max(self._years, 1)))
        rejected = [own.rejected.with_columns(period=pl.lit(year, pl.Int32)), undated.rejected]
        return Merged(own.rows, pl.concat(rejected, how="diagonal"), own.read | undated.read)

    @property
    def _total(self) -> int:
        return sum(self.counts.values())

    @property
    def _years(self) -> int:
        return sum(self.first_year <= year <= date.today().year for year in self.counts if year)

    @cached_property
    def _undated(self) -> Merged:
        source = self.server.source
        outside = sa.or_(self.day.is_(None), self.day < date(self.first_year, 1, 1), self.day >= self.tomorrow)
        merged = merge(source, [self.server.part(outside, "undated")])
        merged = without_impossible_dates(merged, str(source.year_column), self.first_year)
        self._refuse_many_bad_rows(merged, self._total)
        return merged

    def _refuse_many_bad_rows(self, merged: Merged, among: int) -> None:
        judged = replace(merged, read=dict.fromkeys(merged.read, among))
        refuse_many_bad_rows(judged, self.server.options.max_rejected_share)
