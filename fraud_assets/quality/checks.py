"""Checks on a table: a number that DuckDB measures over all its rows, and the bounds it must keep."""

from dataclasses import dataclass

import duckdb

from fraud_assets.quality.findings import Finding
from fraud_assets.store.connection import literal, quoted

CHECKED = "checked"  # the view of the table under test, before it is committed


@dataclass(frozen=True)
class Check:
    name: str
    measure: str  # SQL that gives one number
    detail: str  # a sentence, with {} for that number
    low: float | None = 0
    high: float | None = 0
    blocking: bool = True
    column: str | None = None
    inputs: tuple[str, ...] = ()  # other tables that `measure` reads

    @property
    def description(self) -> str:
        low = [f"at least {self.low:g}"] if self.low is not None else []
        high = [f"at most {self.high:g}"] if self.high is not None else []
        bounds = f"{self.low:g}" if self.low == self.high else " and ".join(low + high)
        return f'Passes when N is {bounds} in "{self.detail.replace("{}", "N")}".'

    def verdicts(self, connection: duckdb.DuckDBPyConnection, table: str) -> list[tuple[Finding, bool]]:
        """Its finding, and whether a failure blocks."""
        value = float(connection.execute(self.measure).fetchall()[0][0])
        passed = (self.low is None or value >= self.low) and (self.high is None or value <= self.high)
        detail = self.detail.replace("{}", f"{value:,.2f}".removesuffix(".00"))
        return [(Finding(self.name, f"{table}.{self.column}" if self.column else table, passed, detail), self.blocking)]


def has_columns(*names: str) -> Check:
    declared = f"unnest([{', '.join(map(literal, names))}]) AS declared(column_name)"
    measure = f"SELECT count(*) FROM {declared} ANTI JOIN (DESCRIBE {CHECKED}) USING (column_name)"
    return Check("schema", measure, f"{{}} of the {len(names)} declared columns are missing")


def has_rows(at_least: int = 1) -> Check:
    return Check(
        "row_count", f"SELECT count(*) FROM {CHECKED}", f"{{}} rows; at least {at_least} needed", at_least, None
    )


def unique_key(*columns: str) -> Check:
    key = ", ".join(map(quoted, columns))
    empty = " OR ".join(f"{quoted(column)} IS NULL" for column in columns)
    return Check(
        "keys",
        f"SELECT count(*) FROM (SELECT 1 FROM {CHECKED} GROUP BY {key} HAVING count(*) > 1 OR {empty})",
        f"{{}} values of {', '.join(columns)} are repeated or empty",
    )


def no_rows_where(condition: str, detail: str, *, column: str, blocking: bool = True) -> Check:
    measure = f"SELECT count(*) FROM {CHECKED} WHERE {condition}"
    return Check("ranges", measure, detail, blocking=blocking, column=column)


def in_range(column: str, low: float, high: float, *, blocking: bool = True) -> Check:
    return no_rows_where(
        f"{quoted(column)} NOT BETWEEN {low} AND {high}",
        f"{{}} rows have {column} outside {low:g} to {high:g}",
        column=column,
        blocking=blocking,
    )


def no_orphans(column: str, parent: str, *, detail: str = "", blocking: bool = False) -> Check:
    return Check(
        "orphans",
        f"SELECT count(*) FROM {CHECKED} ANTI JOIN {parent} USING ({quoted(column)})",
        detail or f"{{}} rows have a {column} that is not in {parent}",
        blocking=blocking,
        column=column,
        inputs=(parent,),
    )


def reconciled(what: str, here: str, **upstream: str) -> Check:
    """An aggregate of this table equals the sum of aggregates of others: `reconciled("rows", "count(*)", ...)`."""
    theirs = " - ".join(f"(SELECT coalesce({total}, 0) FROM {table})" for table, total in upstream.items())
    return Check(
        "reconciliation",
        f"SELECT (SELECT coalesce({here}, 0) FROM {CHECKED}) - {theirs}",
        f"{what} differ by {{}} from {' plus '.join(upstream)}",
        inputs=tuple(upstream),
    )
