"""Which columns feed each column of a table."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from weakref import WeakKeyDictionary

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, build_scope, walk_in_scope

from fraud_assets.core.versions import code_version, digest
from fraud_assets.store.stages import Stage
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.table import TO_DATE, Lineage

Origin = tuple[str, str]  # a table and one of its columns
_UNKNOWN = ("", "")
_origins: WeakKeyDictionary[Engine, dict] = WeakKeyDictionary()  # weak, since an engine may hold a source's rows


def raw_origins(engine: Engine, stage: Stage) -> dict[str, set[Origin]]:
    """Each column, followed back to the tables that read no other."""
    if not (table := engine.domain.tables[stage.table]).inputs:
        return {column: {(stage.table, column)} for column in stage.columns}
    if stage not in (known := _origins.setdefault(engine, {})):
        latest = [each[-1] for each in engine.inputs(table, stage.year).values() if each]
        parents = {parent.table: raw_origins(engine, parent) for parent in latest}
        known[stage] = {
            column: set().union(*(parents[parent].get(source, ()) for parent, source in sources))
            for column, sources in column_lineage(engine, stage).items()
        }
    return known[stage]


def column_lineage(engine: Engine, stage: Stage) -> Lineage:
    """From the SQL where it tells. Else a column comes from its namesakes, or from all that was read."""
    table = engine.domain.tables[stage.table]
    inputs = engine.inputs(table, stage.year)
    schemas = {view: inputs[view][-1].columns for view in table.inputs if inputs[view]}
    read = [(view, column) for view, columns in schemas.items() for column in columns]
    spelt = {(view.lower(), column.lower()): (view, column) for view, column in read}
    sql, declared = stage.sql or table.sql, table.lineage(schemas) if table.lineage else {}
    traced = _traced_before(engine, sql, read) if sql else {}
    lineage = {}
    for name in stage.columns:
        found = traced.get(name.lower(), {_UNKNOWN})
        origins = [spelt[origin] for origin in found if origin in spelt]
        if len(origins) < len(found):
            origins += [origin for origin in read if origin[1] == name] or read
        origins = declared.get(name.lower(), origins)
        lineage[name] = sorted({(view.removesuffix(TO_DATE), column) for view, column in origins})
    return lineage


def _traced_before(engine: Engine, sql: str, read: list[Origin]) -> dict[str, set[Origin]]:
    """Following a long query takes longer than a day's rows do."""
    path = engine.place.cache("lineage") / digest(sql, read, code_version(__name__))
    with suppress(OSError, ValueError):
        return {name: set(map(tuple, origins)) for name, origins in json.loads(path.read_bytes()).items()}
    path.write_text(json.dumps(traced := _traced(sql, tuple(read)), default=list), "utf-8")
    return traced


def columns_behind(sql: str, read: Sequence[Origin], outputs: Sequence[str]) -> dict[str, set[Origin]]:
    """All that can decide each output: its lineage, and whatever picks, joins or groups the query's rows."""
    query, traced = sqlglot.parse_one(sql, "duckdb"), _traced(sql, tuple(read))
    clauses = query.find_all(exp.Where, exp.Join, exp.Group, exp.Having, exp.Qualify, exp.Pivot)
    picking = {name.name.lower() for clause in clauses for name in clause.find_all(exp.Identifier)}
    # A clause may name an alias.
    for alias in [*query.find_all(exp.Alias)] * 2:
        if alias.alias.lower() in picking:
            picking |= {name.name.lower() for name in alias.find_all(exp.Identifier)}
    spelt = {(view.lower(), column.lower()): (view, column) for view, column in read}
    named = {name.name.lower() for name in query.find_all(exp.Identifier)}
    behind = {}
    for name in outputs:
        found = traced.get(name.lower(), {_UNKNOWN})
        also = picking if found <= set(spelt) else {*named, name.lower()}
        behind[name] = {origin for key, origin in spelt.items() if key in found or key[1] in also}
    return behind


@lru_cache(256)
def _traced(sql: str, read: tuple[Origin, ...]) -> dict[str, set[Origin]]:
    """sqlglot's own lineage is silently wrong for UNION BY NAME, and gives count(*) no origin."""
    schema: dict[str, dict[str, str]] = {}
    for view, column in read:
        schema.setdefault(view, {})[column] = "UNKNOWN"
    try:
        query = qualify(sqlglot.parse_one(sql, "duckdb"), "duckdb", schema=dict(schema), validate_qualify_columns=False)
    except Exception:  # a query that sqlglot cannot follow must still run
        return {}
    root = build_scope(query)
    known: dict[tuple[Scope, str], set[Origin]] = {}
    return {name: _of_output(root, name, known) for name in _outputs(root)} if root else {}


def _outputs(scope: Scope) -> list[str]:
    if scope.set_operation_scopes and scope.expression.args.get("by_name"):
        return list(dict.fromkeys(name for branch in scope.set_operation_scopes for name in _outputs(branch)))
    if scope.set_operation_scopes:
        return _outputs(scope.set_operation_scopes[0])
    return scope.expression.named_selects if isinstance(scope.expression, exp.Query) else []


def _of_output(scope: Scope, name: str, known: dict[tuple[Scope, str], set[Origin]]) -> set[Origin]:
    if (scope, name) in known:
        return known[scope, name]
    origins = known[scope, name] = set()  # entered first, so that a recursive query ends
    query, names = scope.expression, _outputs(scope)
    if not isinstance(query, exp.Query):  # such as unnest(...)
        origins.update(_of_expression(scope.parent or scope, query, known))
    elif name not in names:
        origins.add(_UNKNOWN)
    elif not scope.set_operation_scopes:
        origins.update(_of_expression(scope, query.selects[names.index(name)], known))
    for branch in scope.set_operation_scopes if name in names else ():
        own, place = _outputs(branch), names.index(name)
        for each in {name}.intersection(own) if query.args.get("by_name") else own[place : place + 1]:
            origins.update(_of_output(branch, each, known))
    return origins


def _of_expression(scope: Scope, expression: exp.Expr, known: dict) -> Iterator[Origin]:
    query = scope.expression
    for node in walk_in_scope(expression):
        if isinstance(node, exp.Column):
            yield from _of_column(scope, node, known)
        elif isinstance(node, exp.Columns):
            yield _UNKNOWN
        elif isinstance(node, exp.Window) and node.alias:
            for window in query.args.get("windows") or ():
                yield from _of_expression(scope, window, known) if window.name == node.alias else ()
        elif isinstance(node, exp.Count) and not isinstance(node.parent, exp.Window) and node.find(exp.Star):
            # A count of rows depends on what groups them, or else on what picks them.
            group, where = query.args.get("group"), query.args.get("where")
            keys = [each for each in getattr(query, "selects", ()) if not each.find(exp.AggFunc)]
            parts = keys if group and group.args.get("all") else [part for part in [group or where] if part]
            origins = [origin for part in parts for origin in _of_expression(scope, part, known)]
            yield from origins or [_UNKNOWN]
    for inner in scope.subquery_scopes:
        if any(node is inner.expression for node in expression.walk()):
            yield from (origin for name in _outputs(inner) for origin in _of_output(inner, name, known))


def _of_column(scope: Scope, column: exp.Column, known: dict) -> set[Origin]:
    source = scope.sources.get(column.table)
    if source is None:
        return _of_column(scope.parent, column, known) if scope.parent else {_UNKNOWN}
    return _of_output(source, column.name, known) if isinstance(source, Scope) else {(source.name, column.name)}
