"""Which columns feed each column of a table."""

import json
import logging
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import sqlglot
from sqlglot import exp
from sqlglot.lineage import Node, lineage
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import traverse_scope
from sqlglot.transforms import eliminate_window_clause

from fraud_assets.core.versions import code_version, digest
from fraud_assets.ingest.parts import read_note
from fraud_assets.store.stages import Stage
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.table import TO_DATE, Lineage

Origin = tuple[str, str]  # a table and one of its columns
UNKNOWN = ("", "")
_UNTRACEABLE = (exp.Placeholder, exp.Columns, exp.PositionalColumn, exp.TableColumn)
_origins: WeakKeyDictionary[Engine, dict] = WeakKeyDictionary()  # weak, since an engine may hold a source's rows
logging.getLogger("sqlglot").setLevel(logging.ERROR)  # else it prints each query that it cannot follow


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
    sql, declared = stage.sql or table.sql, table.lineage(schemas) if table.lineage else {}
    traced = (_traced_before(engine, sql, read) if sql else {}) | declared
    found = {}
    for name in stage.columns:
        origins = set(traced.get(name.lower(), [UNKNOWN]))
        if UNKNOWN in origins:
            origins.update([origin for origin in read if origin[1] == name] or read)
        found[name] = sorted({(view.removesuffix(TO_DATE), column) for view, column in origins - {UNKNOWN}})
    return found


def _traced_before(engine: Engine, sql: str, read: list[Origin]) -> dict[str, set[Origin]]:
    """Following a long query takes longer than a day's rows do."""
    path = engine.place.cache("lineage") / digest(sql, read, code_version(__name__))
    if (noted := read_note(path)) is not None:
        return {name: set(map(tuple, origins)) for name, origins in noted.items()}
    path.write_text(json.dumps(traced := trace(sql, read), default=list), "utf-8")
    return traced


def trace(sql: str, read: Sequence[Origin]) -> dict[str, set[Origin]]:
    """The origins of each output, by its name in lower case. `UNKNOWN` is among them if there may be more."""
    spelt = {(view.lower(), column.lower()): (view, column) for view, column in read}
    schema: dict = {table: {column: "UNKNOWN" for view, column in read if view == table} for table in dict(read)}

    def add_origins(node: Node) -> None:
        origins = node.payload["origins"] = set().union(*(each.payload["origins"] for each in node.downstream))
        if isinstance(node.source, exp.Table):
            origins.add(spelt.get((node.source.name, exp.to_column(node.name).name), UNKNOWN))
        elif isinstance(node.expression, exp.Star | exp.Select) or node.expression.find(*_UNTRACEABLE):
            origins.add(UNKNOWN)

    try:
        query = qualify(sqlglot.parse_one(sql, "duckdb"), "duckdb", schema=schema, validate_qualify_columns=False)
        for part in reversed([*query.find_all(exp.Select, exp.Union, exp.Count, exp.Dot)]):
            _spell_out(part)
        scopes = traverse_scope(query)
        for scope in reversed(scopes):
            scope.sources = (scope.parent or scope).sources | scope.sources  # a subquery may read the tables around it
            scope.pivots.clear()  # left unknown, since sqlglot would miss the columns that pick and group the cells
        nodes = lineage(None, query, schema, scope=scopes[-1], trim_selects=False, on_node=add_origins)
    except Exception:  # a query that sqlglot cannot follow must still run
        return {}
    return {name: node.payload["origins"] for name, node in nodes.items()}


def _spell_out(part: exp.Expr) -> None:
    """Rewrites what sqlglot's lineage would miss or get wrong."""
    eliminate_window_clause(part)
    if isinstance(part, exp.Dot) and isinstance(part.expression, exp.Func):  # it sees no column in `city.lower()`
        part.set("this", exp.Placeholder())
    if isinstance(part, exp.Union) and part.args.get("by_name"):  # which it pairs by position
        names = dict.fromkeys(part.left.named_selects + part.right.named_selects)
        for side, branch in ("this", part.left), ("expression", part.right):
            own = {name: exp.column(name, "branch") for name in branch.named_selects}
            columns = [own.get(name, exp.null()).as_(name) for name in names]
            part.set(side, exp.select(*columns).from_(branch.subquery("branch", copy=False), copy=False))
    if isinstance(part, exp.Count) and part.find(exp.Star) and not isinstance(part.parent, exp.Window):
        # A count of rows depends on what groups them, or else on what picks them.
        select = part.parent_select or exp.Select()
        clause = select.args.get("group") or select.args.get("where") or exp.Placeholder()
        keys = [each for each in select.selects if not each.find(exp.AggFunc)] if clause.args.get("all") else [clause]
        part.set("expressions", [key.copy() for key in keys])
