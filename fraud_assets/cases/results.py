"""A domain's published results, as reviewers' tools read them."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import duckdb
import polars as pl

from fraud_assets.cases.fingerprints import Evidence, Layout, keep_layout, layout_of, measure_evidence, read_layouts
from fraud_assets.cases.log import Key, Log
from fraud_assets.core.errors import UserError
from fraud_assets.core.home import Home
from fraud_assets.store.connection import quoted
from fraud_assets.store.published import open_published
from fraud_assets.tables.domain import Casework

Row = dict[str, Any]


@dataclass(frozen=True)
class Results:
    connection: duckdb.DuckDBPyConnection
    log: Log

    @cached_property
    def about(self) -> Row:
        return self.rows("FROM about")[0]

    @cached_property
    def casework(self) -> Casework:
        return Casework(**json.loads(self.about["casework"]))

    @cached_property
    def tables(self) -> dict[str, dict[str, str]]:
        """Each table's columns, and what they mean."""
        tables: dict[str, dict[str, str]] = {}
        for table, column, meaning in self.connection.execute(
            """SELECT table_name, column_name, comment FROM duckdb_columns()
               WHERE database_name = 'published' ORDER BY table_name, column_index"""
        ).fetchall():
            tables.setdefault(table, {})[column] = meaning or ""
        return tables

    @cached_property
    def periods(self) -> list[int]:
        return [row["period"] for row in self.rows("SELECT period FROM periods ORDER BY period")]

    def has(self, table: str, *columns: str) -> bool:
        return table in self.tables and set(columns) <= set(self.tables[table])

    def keyed(self, table: str) -> str:
        """A FROM item in which every table has a text id and a period."""
        period = "" if self.has(table, "period") else ", NULL::INTEGER AS period"
        return f"(SELECT * REPLACE (entity_id::TEXT AS entity_id){period} FROM {quoted(table)})"

    def frame(self, query: str, *parameters: object) -> pl.DataFrame:
        return self.connection.sql(query, params=parameters or None).pl()

    def rows(self, query: str, *parameters: object) -> list[Row]:
        return self.frame(query, *parameters).to_dicts()

    def of_cases(self, table: str, keys: Iterable[Key]) -> str:
        """A FROM item with those cases' rows. It holds until the next call."""
        wanted = pl.DataFrame(list(keys), {"entity_id": pl.String, "period": pl.Int32}, orient="row")
        self.connection.register("wanted", wanted)
        return f"""(SELECT t.* FROM {self.keyed(table)} t SEMI JOIN wanted w
                    ON t.entity_id = w.entity_id AND t.period IS NOT DISTINCT FROM w.period)"""

    def grouped(self, table: str, keys: Iterable[Key], order: str = "ALL") -> dict[Key, list[Row]]:
        """Empty where the domain has no such table."""
        groups: dict[Key, list[Row]] = {}
        if self.has(table, "entity_id"):
            for row in self.rows(f"FROM {self.of_cases(table, keys)} ORDER BY {order}"):
                groups.setdefault((row["entity_id"], row["period"]), []).append(row)
        return groups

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
    def _layout(self) -> Layout:
        return layout_of(self.tables[self.casework.evidence], self.casework)

    def evidence(self, keys: Iterable[Key]) -> dict[Key, Evidence]:
        if not self.has(self.casework.evidence, "entity_id"):
            return {}
        rows = self.of_cases(self.casework.evidence, keys)
        return measure_evidence(self.connection, rows, self._layout, read_layouts(self.log))

    def remember_layout(self) -> None:
        """Before reviewers are shown these results, and before a run replaces them."""
        if self.has(self.casework.evidence, "entity_id"):
            judged = {decision.key: decision.evidence for decision in self.log.read()}
            standing = {judged[key]: now for key, now in self.evidence(judged).items() if now.is_as(judged[key])}
            keep_layout(self.log, self._layout, standing)


@contextmanager
def open_results(home: Home, domain: str) -> Iterator[Results]:
    require_published(home, domain)
    with open_published(home, domain) as connection:
        connection.execute("SET enable_progress_bar = false")
        yield Results(connection, Log(home, domain))


def require_published(home: Home, domain: str) -> None:
    """Before the name becomes part of any path."""
    if domain not in (published := home.published_domains()):
        others = f" There are results for {', '.join(published)}." if published else ""
        raise UserError(f"{domain} has no published results in {home.root}. Run it first.{others}")
