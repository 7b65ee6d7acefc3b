"""Brings features up to date. They see only the past, so the rows before the earliest change keep theirs."""

from collections.abc import Mapping
from dataclasses import dataclass

import duckdb

from fraud_assets.features.plan import Plan
from fraud_assets.features.query import Frame, Query, named, select
from fraud_assets.store.connection import quoted

# A window function costs about as much for one row as a plain aggregate does for this many.
_PAIRS_A_ROW = 10
_NEVER = 2**126
# With two spaces, which no stored name has.
_CASE, _AGE = '"the  case"', '"its  age"'


@dataclass(frozen=True)
class Previous:
    """The views of the last build."""

    source: str
    features: str


def first_change(connection: duckdb.DuckDBPyConnection, query: Query, plan: Plan, previous: Previous) -> int:
    """The earliest time, in ticks, of a row that came, went or changed. A label changes when it becomes known."""
    assert plan.clock
    label = quoted(plan.label) if plan.label else "NULL"
    cells = ", ".join(map(quoted, [plan.clock.column, *plan.types]))
    rows = f"SELECT entity_id, {plan.clock.ticks} AS ticks, {label} AS label, row({cells}) AS cells FROM"
    ((ticks,),) = connection.execute(
        f"""SELECT min(CASE WHEN new.cells IS DISTINCT FROM old.cells THEN least(new.ticks, old.ticks)
                            WHEN new.label IS DISTINCT FROM old.label THEN new.ticks + {plan.clock.delay_in_ticks} END)
            FROM ({rows} {query.source}) AS new FULL JOIN ({rows} {previous.source}) AS old USING (entity_id)"""
    ).fetchall()
    return _NEVER if ticks is None else int(ticks)


def kept_sql(query: Query, ticks: str, start: int, previous: Previous) -> str:
    """A SELECT of the rows of `query.sql` before `start`."""
    stale = f"(SELECT entity_id FROM {previous.source} WHERE {ticks} >= {start})"
    return f"{select(query.columns)}\nFROM {previous.features} ANTI JOIN {stale} USING (entity_id)"


def due_sql(connection: duckdb.DuckDBPyConnection, query: Query, ticks: str, start: int, previous: Previous) -> str:
    """A SELECT of the others, which works out nothing for an earlier row."""
    is_due = f"{ticks} >= {start}"
    parts, due, every = [f"due AS MATERIALIZED (FROM {query.source} WHERE {is_due})"], "due", query.source
    done, has_few_pairs = ["entity_id"], dict[tuple[str, ...], bool]()
    for step, columns in sorted(query.steps.items()):
        joins = ""
        for keys, windows in _windows_by_keys(query, columns).items():
            if keys not in has_few_pairs:
                has_few_pairs[keys] = _has_few_pairs(connection, query.source, keys, is_due)
            names = {sql: f"window  {list(query.windows).index(sql)}" for sql in windows}
            if has_few_pairs[keys]:
                values = _by_pairs({names[sql]: query.windows[sql] for sql in windows}, keys, ticks, due, every)
            else:
                values = f"{select(['entity_id', *named({names[sql]: sql for sql in windows})])} FROM {every}"
                values += f" QUALIFY {is_due}"
            joins += f"\nJOIN ({values}) USING (entity_id)"
            columns = {name: _replaced(sql, names) for name, sql in columns.items()}
        parts.append(f"step_{step} AS MATERIALIZED ({select([f'{due}.*', *named(columns)])}\nFROM {due}{joins})")
        due = f"step_{step}"
        done += [name for name in map(quoted, columns) if name in query.columns]
        earlier = f"{query.source} JOIN (SELECT {', '.join(done)} FROM {previous.features}) USING (entity_id)"
        every = f"(FROM {earlier} WHERE NOT {is_due} UNION ALL BY NAME FROM {due})"
    return f"WITH {', '.join(parts)}\n{select(query.columns)}\nFROM {due}"


def _windows_by_keys(query: Query, columns: Mapping[str, str]) -> dict[tuple[str, ...], list[str]]:
    used: dict[tuple[str, ...], list[str]] = {}
    for window, (_, frame) in query.windows.items():
        if any(window in sql for sql in columns.values()):
            used.setdefault(frame.keys, []).append(window)
    return used


def _replaced(sql: str, names: Mapping[str, str]) -> str:
    for window, name in names.items():
        sql = sql.replace(window, quoted(name))
    return sql


def _has_few_pairs(connection: duckdb.DuckDBPyConnection, source: str, keys: tuple[str, ...], is_due: str) -> bool:
    """Pairs of a due row and another with its keys. There are many where the groups are large, as categories are."""
    ((is_few,),) = connection.execute(
        f"""SELECT sum(due * every) <= {_PAIRS_A_ROW} * sum(every)
            FROM (SELECT count_if({is_due}) AS due, count(*) AS every FROM {source}
                  GROUP BY {", ".join(map(quoted, keys))})"""
    ).fetchall()
    return bool(is_few)


def _by_pairs(windows: Mapping[str, tuple[str, Frame]], keys: tuple[str, ...], ticks: str, due: str, every: str) -> str:
    """Joins each due row to its earlier rows, so that no window is worked out for a row that is not due."""
    aggregates = {}
    for name, (aggregate, frame) in windows.items():
        is_young = f" AND {_AGE} <= {frame.greatest_age}" if frame.greatest_age else ""
        aggregates[name] = f"{aggregate} FILTER ({_AGE} >= {frame.least_age}{is_young})"
    same = " AND ".join(f"own.{key} = other.{key}" for key in map(quoted, keys))
    timed = f'SELECT *, {ticks} AS "the  time" FROM'
    pairs = f"""SELECT own.entity_id AS {_CASE}, own."the  time" - other."the  time" AS {_AGE}, other.*
                FROM ({timed} {due}) AS own LEFT JOIN ({timed} {every}) AS other ON {same}"""
    return f"{select([f'{_CASE} AS entity_id', *named(aggregates)])}\nFROM ({pairs})\nGROUP BY {_CASE}"
