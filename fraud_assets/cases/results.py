"""A domain's published results, as reviewers' tools read them."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import duckdb
import polars as pl

from fraud_assets.cases.events import Key
from fraud_assets.cases.fingerprints import (
    Evidence,
    Layout,
    Layouts,
    keep_layout,
    layout_of,
    measure_evidence,
    merged,
    read_layouts,
)
from fraud_assets.core.errors import UserError
from fraud_assets.core.home import Home
from fraud_assets.store.connection import literal, quoted
from fraud_assets.store.published import open_published
from fraud_assets.tables.domain import Casework

Row = dict[str, Any]
Value = TypeVar("Value")


@dataclass(frozen=True)
class Results:
    connection: duckdb.DuckDBPyConnection
    home: Home
    domain: str
    _kept: dict[object, Any] = field(default_factory=dict)

    def once(self, work: Callable[["Results"], Value]) -> Value:
        """What that function gives for these results, which never change. It must not hold on to the connection."""
        if work not in self._kept:
            self._kept[work] = work(self)
        return self._kept[work]

    @contextmanager
    def in_this_thread(self) -> Iterator["Results"]:
        with self.connection.cursor() as cursor:
            cursor.execute("USE published; SET enable_progress_bar = false")
            yield replace(self, connection=cursor)

    @property
    def about(self) -> Row:
        return self.once(_about)

    @property
    def version(self) -> str:
        return str(self.about["published_at_utc"])

    @property
    def casework(self) -> Casework:
        return self.once(_casework)

    @property
    def tables(self) -> dict[str, dict[str, str]]:
        """Each table's columns, and what they mean."""
        return self.once(_tables)

    @property
    def periods(self) -> list[int]:
        return self.once(_periods)

    def has(self, table: str | None, *columns: str) -> bool:
        return table is not None and table in self.tables and set(columns) <= set(self.tables[table])

    def keyed(self, table: str) -> str:
        """A FROM item in which every table has a text id and a period."""
        period = "" if self.has(table, "period") else ", NULL::INTEGER AS period"
        return f"(SELECT * REPLACE (entity_id::TEXT AS entity_id){period} FROM {quoted(table)})"

    def frame(self, query: str, *parameters: object) -> pl.DataFrame:
        return self.connection.sql(query, params=parameters or None).pl()

    def rows(self, query: str, *parameters: object) -> list[Row]:
        result = self.connection.execute(query, parameters or None)
        names = [column[0] for column in result.description]
        return [dict(zip(names, cells, strict=True)) for cells in result.fetchall()]

    def of_cases(self, table: str, keys: Iterable[Key]) -> str:
        """A FROM item with those cases' rows. It holds until the next call."""
        if len(keys := list(keys)) == 1:  # a plain filter lets DuckDB skip most of the table
            ((entity_id, period),) = keys
            year = f"= {int(period)}" if period else "IS NULL"
            return f"(FROM {self.keyed(table)} WHERE entity_id = {literal(entity_id)} AND period {year})"
        wanted = pl.DataFrame(keys, {"entity_id": pl.String, "period": pl.Int32}, orient="row")
        self.connection.register("wanted", wanted)
        return f"""(SELECT t.* FROM {self.keyed(table)} t SEMI JOIN wanted w
                    ON t.entity_id = w.entity_id AND t.period IS NOT DISTINCT FROM w.period)"""

    def grouped(self, table: str | None, keys: Iterable[Key], order: str = "ALL") -> dict[Key, list[Row]]:
        """Empty where the domain has no such table."""
        groups: dict[Key, list[Row]] = {}
        if table and self.has(table, "entity_id"):
            for row in self.rows(f"FROM {self.of_cases(table, keys)} ORDER BY {order}"):
                groups.setdefault((row["entity_id"], row["period"]), []).append(row)
        return groups

    def row_order(self, table: str) -> str:
        """Of a table of source rows: by time, and then as they were read."""
        columns = ("table_name", self.casework.time, "source", "line")
        return ", ".join(quoted(name) for name in columns if name and self.has(table, name)) or "ALL"

    @property
    def reason_rows(self) -> str:
        """The table of the rows that reasons cite, if there is one. Earlier releases did not declare theirs."""
        return self.casework.reason_rows or "reason_transactions"

    @property
    def dollars_are(self) -> str:
        """A domain may say how much of a case is in doubt. Otherwise all that we know is its size."""
        return "questioned" if self.has("ranked", "dollars_questioned") else "involved"

    def dollars(self, keys: Iterable[Key]) -> dict[Key, float]:
        table, column = self.casework.evidence, self.casework.amount
        if self.dollars_are == "questioned":
            table, column = "ranked", "dollars_questioned"
        if not column:
            return {}
        query = f"SELECT entity_id, period, sum({quoted(column)})::DOUBLE AS total FROM {self.of_cases(table, keys)}"
        return {(row["entity_id"], row["period"]): row["total"] for row in self.rows(f"{query} GROUP BY ALL")}

    @property
    def layout(self) -> Layout:
        return layout_of(self.tables[self.casework.evidence], self.casework)

    def evidence(self, keys: Iterable[Key], judged: Layouts) -> dict[Key, Evidence]:
        """`judged` holds what those cases' snapshots keep of their fingerprints."""
        if not self.has(self.casework.evidence, "entity_id"):
            return {}
        rows = self.of_cases(self.casework.evidence, keys)
        return measure_evidence(self.connection, rows, self.layout, merged(self.once(_layouts), judged))

    def remember_layout(self, judged: Mapping[Key, str] | None = None) -> None:
        """Before reviewers are shown these results. `judged` holds fingerprints that have no snapshot."""
        if self.has(self.casework.evidence, "entity_id"):
            found = self.evidence(judged, {}) if judged else {}
            standing = {judged[key]: now for key, now in found.items() if judged and now.is_as(judged[key])}
            keep_layout(self.home, self.domain, self.layout, standing)


def _about(results: Results) -> Row:
    return results.rows("FROM about")[0]


def _casework(results: Results) -> Casework:
    return Casework(**json.loads(results.about["casework"]))


def _tables(results: Results) -> dict[str, dict[str, str]]:
    tables: dict[str, dict[str, str]] = {}
    for table, column, meaning in results.connection.execute(
        """SELECT table_name, column_name, comment FROM duckdb_columns()
           WHERE database_name = 'published' ORDER BY table_name, column_index"""
    ).fetchall():
        tables.setdefault(table, {})[column] = meaning or ""
    return tables


def _periods(results: Results) -> list[int]:
    return [row["period"] for row in results.rows("SELECT period FROM periods ORDER BY period")]


def _layouts(results: Results) -> Layouts:
    return read_layouts(results.home, results.domain)


@contextmanager
def open_results(home: Home, domain: str) -> Iterator[Results]:
    require_published(home, domain)
    with open_published(home, domain) as connection:
        connection.execute("SET enable_progress_bar = false")
        yield Results(connection, home, domain)


def require_published(home: Home, domain: str) -> None:
    """Before the name becomes part of any path."""
    if domain not in (published := home.published_domains()):
        others = f" There are results for {', '.join(published)}." if published else ""
        raise UserError(f"{domain} has no published results in {home.root}. Run it first.{others}")
