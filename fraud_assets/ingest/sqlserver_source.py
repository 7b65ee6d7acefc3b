"""A declared source on SQL Server. Its rows are typed and rejected as a file's are."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import sqlalchemy as sa

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import DomainOptions
from fraud_assets.ingest.columns import Source
from fraud_assets.ingest.extract import Extract, extract_rows
from fraud_assets.ingest.header import Recogniser
from fraud_assets.ingest.sqlserver_table import Condition, ServerTable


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
        self.years = sorted(year for year in self.counts if year and first_year <= year <= date.today().year)

    def parts(self, year: int) -> Iterator[tuple[Extract, int]]:
        """Each with the number of rows among which its bad ones are judged. Those of no year come with the last.

        A thin year is judged as an average one, since among a file's rows it would not fail either.
        """
        total = sum(self.counts.values())
        if year in self.years:
            within = sa.and_(self.day >= date(year, 1, 1), self.day < min(date(year + 1, 1, 1), self.tomorrow))
            yield self.server.part(within, str(year)), max(self.counts[year], total // len(self.years))
        if year == max(self.years, default=year):
            outside = sa.or_(self.day.is_(None), self.day < date(self.first_year, 1, 1), self.day >= self.tomorrow)
            yield self.server.part(outside, "undated"), total
