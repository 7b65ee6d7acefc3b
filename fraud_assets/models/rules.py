"""The user's own rules: SQL conditions that always, or never, queue a case."""

from functools import partial

import duckdb
import polars as pl
import sqlglot
from sqlglot import exp

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE, ModelOptions
from fraud_assets.models.loading import TRAINING_LABELS
from fraud_assets.store.connection import connection_config, literal, lock_down, quoted
from fraud_assets.tables.table import Build, Output, Table

RULE_HITS = "rule_hits"

Rule = tuple[str, str, str]  # its name, always or never, and its condition

_RATES = f"""
    SELECT rule, action, condition, count(entity_id) AS hits, count(label) AS labelled,
        count(*) FILTER (label = 1) AS confirmed, avg(label) AS hit_rate
    FROM declared
    LEFT JOIN {RULE_HITS} USING (rule, action)
    LEFT JOIN {TRAINING_LABELS} USING (entity_id)
    GROUP BY rule, action, condition"""


def rule_tables(options: ModelOptions, evidence: str) -> list[Table]:
    """None without rules."""
    rules = [
        (name, action, _checked(name, action, condition))
        for action, named in (("always", options.always_queue), ("never", options.never_queue))
        for name, condition in named.items()
    ]
    if not rules:
        return []
    return [
        Table(
            RULE_HITS,
            "One row for each of your rules that a case meets.",
            partial(_hits, rules, evidence),
            ("features", evidence),
            key=("entity_id", "action", "rule"),
        ),
        Table(
            "rules",
            "One row a rule of yours: the cases that it meets, and how many of the labelled ones were fraud.",
            partial(_rates, rules),
            (RULE_HITS, TRAINING_LABELS),
            key=("action", "rule"),
        ),
    ]


def _checked(name: str, action: str, condition: str) -> str:
    """A condition reads the case's own columns, and no other table or file."""
    try:
        parsed = sqlglot.parse(condition, "duckdb")
    except sqlglot.errors.SqlglotError:
        parsed = []
    if len(parsed) != 1 or not isinstance(parsed[0], exp.Condition) or parsed[0].find(exp.Query, exp.Table):
        raise _faulty(name, action, "is not one SQL condition without a subquery, such as amount > 1000")
    return parsed[0].sql("duckdb", comments=False)


def _hits(rules: list[Rule], evidence: str, build: Build) -> Output:
    """A case meets a rule if any of its source rows does."""
    connection, table = build.connection, quoted(evidence)
    shown = {name.casefold() for name in connection.table(table).columns}
    others = "".join(f", {quoted(n)}" for n in connection.table("features").columns if n.casefold() not in shown)
    cases = connection.sql(f"FROM {table} JOIN (SELECT entity_id{others} FROM features) USING (entity_id)")
    named = {"entity_id"} | {
        each.name.casefold() for *_, sql in rules for each in sqlglot.parse_one(sql, "duckdb").find_all(exp.Identifier)
    }
    given = cases.select(", ".join(quoted(name) for name in cases.columns if name.casefold() in named))
    # Some functions take a query as text, so only a database that can reach no file is safe.
    with duckdb.connect(config=connection_config()) as locked:
        locked.register("cases", given.to_arrow_table())
        lock_down(locked)
        return Output(pl.concat(_meeting(locked, *rule) for rule in rules).sort(pl.all()))


def _meeting(locked: duckdb.DuckDBPyConnection, name: str, action: str, condition: str) -> pl.DataFrame:
    columns = f"entity_id::TEXT AS entity_id, {literal(name)} AS rule, '{action}' AS action"
    try:
        return locked.sql(f"SELECT DISTINCT {columns} FROM cases WHERE {condition}").pl()
    except (duckdb.BinderException, duckdb.CatalogException) as error:
        raise _faulty(name, action, f"cannot be run: {str(error).splitlines()[0].rstrip('.')}") from None
    except duckdb.Error as error:  # its message may quote a cell
        kind = str(error).partition(":")[0]
        raise _faulty(name, action, f"fails on some case ({kind}). Check that it compares values of one type") from None


def _rates(rules: list[Rule], build: Build) -> Output:
    build.connection.register("declared", pl.DataFrame(rules, ["rule", "action", "condition"], orient="row"))
    return Output(_RATES)


def _faulty(name: str, action: str, fault: str) -> UserError:
    return UserError(f"The rule {name} under `{action}_queue` in {SETTINGS_FILE} {fault}.")
