"""A domain: its sources, its tables, and what a reviewer needs to know about its cases."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from graphlib import TopologicalSorter

from fraud_assets.core.settings import DomainOptions
from fraud_assets.ingest.columns import Source
from fraud_assets.ingest.extract import Extract
from fraud_assets.tables.table import TO_DATE, Place, Table


@dataclass(frozen=True)
class Casework:
    """Published with the results, so that reports need nothing but the warehouse."""

    noun: str  # what one ranked row is, such as "provider"
    evidence: str  # the table of source rows behind a case: entity_id, source, line and, if yearly, period
    amount: str | None = None  # its column of money
    time: str | None = None  # its column for the timeline
    innocent_explanations: tuple[str, ...] = ()
    documents: tuple[str, ...] = ()
    derived: tuple[str, ...] = ()  # columns of the evidence whose change reopens no decided case
    in_dollars: bool = True  # False where the extracts name no currency
    # The table of every row that a reason cites: entity_id, position (of the reason), source, line and any more.
    reason_rows: str | None = None
    # The table of what cases share, such as a payee: entity_id, kind, party_id, and perhaps amount, note and is_main.
    # Cases that share their main party stand together in the queue, and show each other's rows.
    links: str | None = None
    parties: str | None = None  # the table that names and ranks those: kind, party_id, name, rank, reasons
    details: str | None = None  # the table of related rows behind a case: entity_id, table_name, source, line
    panels: tuple[tuple[str, str], ...] = ()  # the title and name of more tables with an entity_id to show in a case
    former_id: str | None = None  # SQL over the evidence: the id that earlier releases gave, where it was another
    # In a yearly domain, SQL over the evidence: the id and year that a row has before a lookup table gives it others.
    former_key: tuple[str, str] | None = None


@dataclass(frozen=True)
class Domain:
    name: str
    description: str
    options: DomainOptions
    sources: tuple[Source, ...]
    declared: Sequence[Table]
    casework: Casework
    first_year: int | None = None  # of a domain whose sources have a year column
    # For `inspect`, where the sources' columns are not declared: reads the files and stores nothing.
    extracts: Callable[[Place], list[Extract]] | None = None

    @cached_property
    def tables(self) -> dict[str, Table]:
        """Each after those that it reads."""
        named = {table.name: table for table in self.declared}
        unknown = {(t.name, parent) for t in self.declared for parent in t.parents if parent not in named}
        if unknown or len(named) < len(self.declared):
            raise ValueError(f"{self.name} declares a table twice, or reads unknown ones: {sorted(unknown)}")
        order = TopologicalSorter({name: table.parents for name, table in named.items()}).static_order()
        return {name: named[name] for name in order}

    @property
    def source_tables(self) -> list[Table]:
        return [table for table in self.declared if table.kind == "source"]

    @property
    def yearly_sources(self) -> list[Table]:
        return [table for table in self.declared if table.yearly]

    @cached_property
    def yearly(self) -> set[str]:
        names: set[str] = set()
        for table in self.tables.values():
            if table.yearly or names.intersection(table.parents):
                names.add(table.name)
        if views := [name for name in names if self.tables[name].is_view]:
            raise ValueError(f"{views} are yearly, so they cannot be views")
        return names

    @cached_property
    def history(self) -> set[str]:
        """The yearly tables whose earlier years some later table reads."""
        names: set[str] = set()
        for table in reversed(self.tables.values()):
            names.update(view.removesuffix(TO_DATE) for view in table.views if view.endswith(TO_DATE))
            if table.name in names:
                names.update(table.parents)
        return names & self.yearly

    @property
    def years(self) -> range:
        return range(self.first_year, date.today().year + 1) if self.first_year else range(0)
