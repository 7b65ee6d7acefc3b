"""A table: what it reads, how it is built, and what must hold before anything may read it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa

from fraud_assets.core.home import Home
from fraud_assets.core.versions import fingerprint
from fraud_assets.quality.checks import Check, has_columns, unique_key
from fraud_assets.quality.findings import Finding
from fraud_assets.quality.suites import Suite
from fraud_assets.store.connection import quoted

TO_DATE = "_to_date"  # while a year is built, `ledger` holds that year, and `ledger_to_date` every year up to it
PREVIOUS = "previous_"  # `previous_ledger` is `ledger` as it was at the last build of a table that remembers it

Schemas = Mapping[str, Mapping[str, str]]
Lineage = dict[str, list[tuple[str, str]]]  # each column, and the tables and columns that feed it


@dataclass(frozen=True)
class Place:
    """Where one domain's extracts and results are."""

    domain: str
    data: Path
    home: Home

    @property
    def folder(self) -> Path:
        return self.data / self.domain

    def cache(self, name: str) -> Path:
        """A folder for what is costly to make again. It may be deleted at any time between runs."""
        return self.home.folder("cache", self.domain, name)


@dataclass(frozen=True)
class Build:
    """What a table's function works with. Each input is a view on `connection`."""

    place: Place
    connection: duckdb.DuckDBPyConnection
    year: int | None
    versions: Mapping[str, str]  # of each input's content
    models: Mapping[str, Path] = field(default_factory=dict)  # of each input that holds a fitted model
    parts: Mapping[str, list[Path]] = field(default_factory=dict)  # the Parquet files behind each view
    has_previous: bool = False  # whether what the table remembers is there; never when forced or with new code

    def model(self, table: str) -> Any:
        return pd.read_pickle(self.models[table])

    def polars(self, table: str) -> pl.DataFrame:
        return self.connection.sql(f"FROM {quoted(table)}").pl()


@dataclass(frozen=True)
class Output:
    # A SELECT on the build's connection, a frame, or Parquet files whose names end in the version of their rows.
    rows: str | pl.DataFrame | pd.DataFrame | pa.Table | list[Path]
    findings: Sequence[Finding] = ()
    rejected: pl.DataFrame | None = None  # needs source, line and reason
    metadata: Mapping[str, Any] = field(default_factory=dict)  # JSON for Dagster's UI; never a cell
    model: object = None  # a fitted model, stored beside the rows; the rows must change whenever it does
    shortcut: str | None = None  # a quicker SELECT of the same rows; `rows` stays the one that is shown and traced
    adds: bool = False  # the shortcut gives only the rows to add to the last build's, whose files are kept


UNCHANGED = Output([])  # from a table that remembers itself: its last stage still holds


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    build: Callable[[Build], Output]
    inputs: tuple[str, ...] = ()
    key: tuple[str, ...] = ()  # checked to be unique; a SELECT's rows are stored in its order
    checks: tuple[Check | Suite, ...] = ()
    reports: tuple[str, ...] = ()  # the check names of the findings that `build` returns
    columns: Mapping[str, str] = field(default_factory=dict)  # that it must have, and what they mean
    kind: Literal["source", "sql", "python", "model", "audit"] = "python"
    yearly: bool = False  # whatever reads a yearly table is yearly too
    # For what it reads outside the pipeline: text that changes when that does, or None if one cannot tell.
    # A yearly table gives that for each year with rows.
    outside: Callable[[Place], str | Mapping[int, str | None] | None] | None = None
    lineage: Callable[[Schemas], Lineage] | None = None
    is_view: bool = False  # its SELECT is checked and kept, in place of its rows
    sql: str | None = None  # its query, where that is known before it is built
    file: Path | None = None  # that holds the query
    remembers: tuple[str, ...] = ()  # itself or stored inputs, to work out only what changed; the rows are the same
    checks_key: bool = True  # false where it cannot repeat, as in a view that keeps the key of its inputs

    @cached_property
    def code_version(self) -> str:
        """Of the code and settings that make and check its rows."""
        return fingerprint([self.build, self.sql, self.is_view, self.remembers, self.all_checks])

    @cached_property
    def all_checks(self) -> tuple[Check | Suite, ...]:
        """A query's declared columns are read from the query itself, so it cannot lack one."""
        schema = [has_columns(*self.columns)] if self.columns and not self.sql else []
        return *schema, *[unique_key(*self.key)] * bool(self.key and self.checks_key), *self.checks

    @cached_property
    def views(self) -> tuple[str, ...]:
        """The inputs of the table and of its checks."""
        return tuple(dict.fromkeys([*self.inputs, *(name for check in self.checks for name in check.inputs)]))

    @cached_property
    def parents(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(view.removesuffix(TO_DATE) for view in self.views))
