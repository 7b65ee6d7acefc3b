"""The columns behind each feature of a user's query, so that the audits can bar it with them."""

from collections.abc import Iterator, Sequence

import sqlglot
from sqlglot import exp

from fraud_assets.tables.lineage import UNKNOWN, Origin, trace

_PICKING = (exp.Where, exp.Join, exp.Having, exp.Qualify, exp.Pivot)


def columns_behind(sql: str, read: Sequence[Origin], outputs: Sequence[str]) -> dict[str, set[Origin]]:
    """All that can decide each output: its lineage, and whatever picks, joins, groups or sorts the query's rows."""
    query, traced = sqlglot.parse_one(sql, "duckdb"), trace(sql, read)
    if _reads_unnamed_columns(query, read):
        return {name: set(read) for name in outputs}
    picking = _names(*query.find_all(*_PICKING), *_keys(query))
    for alias in [*query.find_all(exp.Alias)] * 2:  # a clause may name an alias
        if alias.alias.lower() in picking:
            picking |= _names(alias)
    behind = {}
    for name in outputs:
        found = traced.get(name.lower()) or {UNKNOWN}
        also = {*_names(query), name.lower()} if UNKNOWN in found else picking
        behind[name] = {origin for origin in read if origin in found or origin[1].lower() in also}
    return behind


def _keys(query: exp.Expr) -> Iterator[exp.Expr]:
    """What it groups or sorts by. A position or ALL stands for the selected columns."""
    for clause in query.find_all(exp.Group, exp.Distinct, exp.Order):
        if isinstance(select := clause.parent, exp.Query):
            yield clause
            keys = [key for key in clause.walk() if isinstance(key.parent, exp.Group | exp.Ordered | exp.Tuple)]
            if clause.args.get("all") or any(key.is_int or isinstance(key, exp.Var) for key in keys):
                is_group = isinstance(clause, exp.Group)
                yield from (each for each in select.selects if not (is_group and each.find(exp.AggFunc)))


def _reads_unnamed_columns(query: exp.Expr, read: Sequence[Origin]) -> bool:
    """By a pattern, by position, by a natural join, or as a whole row."""
    columns = {column.lower() for _, column in read} | {alias.alias.lower() for alias in query.find_all(exp.Alias)}
    tables = {table.name.lower() for table in query.find_all(exp.Table, exp.TableAlias)} - columns
    renamed = [alias.parent for alias in query.find_all(exp.TableAlias) if alias.parent and alias.columns]
    return (
        bool(query.find(exp.Columns, exp.PositionalColumn))
        or any(not column.table and column.name.lower() in tables for column in query.find_all(exp.Column))
        or any(join.method == "NATURAL" for join in query.find_all(exp.Join))
        or any(table.name for part in renamed for table in part.find_all(exp.Table))
        or any(key.is_star for key in _keys(query))
    )


def _names(*parts: exp.Expr) -> set[str]:
    return {name.name.lower() for part in parts for name in part.find_all(exp.Identifier)}
