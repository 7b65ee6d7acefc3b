"""Each file in `sql/<domain>/` is a table.

Its opening comment is the description, and a line `-- key: a, b` in it states the grain. A comment after
an output column describes that column. `getvariable('year')` is the year being built. A line `-- view` keeps the
query in place of its rows, for a long table that is quicker to work out again than to write and read.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import takewhile
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.scope import traverse_scope

from fraud_assets.core.versions import SQL_ROOT
from fraud_assets.quality.checks import Check
from fraud_assets.quality.suites import Suite
from fraud_assets.tables.table import Build, Output, Table


def sql_tables(
    domain: str, checks: Mapping[str, Sequence[Check]] | None = None, variables: Mapping[str, Any] | None = None
) -> list[Table]:
    """`variables` are read in SQL by `getvariable`, so that settings never become query text."""
    files = {path.stem: path for path in sorted((SQL_ROOT / domain).glob("*.sql"))}
    if unknown := set(checks or ()) - set(files):
        raise ValueError(f"checks for {sorted(unknown)}, which are not in sql/{domain}")
    return [
        replace(sql_table(name, path.read_text("utf-8"), (checks or {}).get(name, ()), variables), file=path)
        for name, path in files.items()
    ]


def sql_table(
    name: str, text: str, checks: Sequence[Check | Suite] = (), variables: Mapping[str, Any] | None = None
) -> Table:
    query, inputs = _parsed(text)
    assert isinstance(query, exp.Query), f"{name} must be one SELECT"
    header = [line[2:].strip() for line in takewhile(lambda line: line.startswith("--"), text.splitlines())]
    description = " ".join(line for line in header if not re.match("key:|view$", line))
    key = tuple(column for line in header if line.startswith("key:") for column in re.findall(r"\w+", line[4:]))
    columns = {
        column.alias_or_name: " ".join(comment.strip() for comment in column.comments or ())
        for column in query.selects
        if isinstance(column, exp.Alias | exp.Column) and not column.is_star
    }
    text, is_view = text.strip().removesuffix(";"), "view" in header
    used = {variable: value for variable, value in (variables or {}).items() if variable in text}
    build = partial(_select, _with_values(query, used) if is_view else text, used)
    return Table(name, description, build, inputs, key, tuple(checks), (), columns, "sql", is_view=is_view, sql=text)


def _select(query: str, variables: Mapping[str, Any], build: Build) -> Output:
    for variable, value in {**variables, "year": build.year}.items():
        build.connection.execute(f"SET VARIABLE {variable} = ?", [value])
    return Output(query)


def _with_values(query: exp.Query, variables: Mapping[str, Any]) -> str:
    """A view outlives its connection's variables, so it takes them as literals."""

    def literal(node: exp.Expr) -> exp.Expr:
        is_variable = isinstance(node, exp.Anonymous) and node.name == "getvariable"
        return exp.convert(variables[node.expressions[0].name]) if is_variable else node

    return query.transform(literal).sql("duckdb", comments=False)


@cache
def _parsed(text: str) -> tuple[exp.Expr, tuple[str, ...]]:
    """The query, and the tables that it reads."""
    query = sqlglot.parse_one(text, "duckdb")
    plain = query.copy() if query.find(exp.Pivot) else query
    for pivot in [each for each in plain.find_all(exp.Pivot) if each.this]:  # `PIVOT t ON` has no scope in sqlglot
        pivot.replace(exp.select("*").from_(pivot.this, copy=False))
    sources = [source for scope in traverse_scope(plain) for source in scope.sources.values()]
    return query, tuple(sorted({source.name for source in sources if isinstance(source, exp.Table) and source.name}))
