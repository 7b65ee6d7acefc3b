"""Sums up each case's child rows, as they stood at the case's time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, islice

import duckdb

from fraud_assets.features.clock import Clock
from fraud_assets.features.notes import Note
from fraud_assets.features.query import exact, free_name, select, verbatim
from fraud_assets.features.relations import Child, Relations
from fraud_assets.quality.samples import is_named_like_money
from fraud_assets.store.connection import literal, quoted

_MOST_OF_A_TABLE, _FEW_LEVELS, _FEW_VALUES, _RARE, _MOST_DATES = 100, 8, 20, 0.01, 4
_OVER = "\0"  # stands after each aggregate, for its window if it has one
_NOW = '"time  of the case"'  # two spaces, which no stored name has
_COUNT = f"count(*){_OVER}"


@dataclass(frozen=True)
class Summaries:
    sql: str
    notes: list[Note]
    evidence: list[str]  # its columns that change whenever a case's child rows do


@dataclass(frozen=True)
class _Aggregate:
    name: str
    sql: str
    origins: tuple[str, ...] = ()
    wording: str | None = None  # what is said of the rows, with {0} for the value
    if_none: str = "NULL"  # for a case without such rows


def summarise(connection: duckdb.DuckDBPyConnection, relations: Relations, clock: Clock | None) -> Summaries:
    taken = [*relations.case_columns, *relations.borrowed().values()]
    columns, joins, notes, evidence = ["cases.entity_id"], [], [], []
    for number, child in enumerate(relations.children(clock), start=1):
        table, alias, own = child.join.name, f"summary_{number}", []
        rows = f"{verbatim(table.replace('_', ' '))} row"
        for each in (_checksum(child), *islice(_aggregates(connection, child, clock), _MOST_OF_A_TABLE)):
            taken.append(name := free_name(f"{table}_{each.name}", taken))
            own.append(replace(each, name=name))
            value = f"{alias}.{quoted(name)}"
            columns.append(
                f"{value if each.if_none == 'NULL' else f'coalesce({value}, {each.if_none})'} AS {quoted(name)}"
            )
        checksum, count, *others = own
        evidence += [count.name, checksum.name]
        notes.append(Note(count.name, is_summary=True, sentence=f"It has {{0:{rows}}}", cites=(count.name,)))
        notes += [
            Note(
                each.name,
                origins=() if child.borrowed >= set(each.origins) else each.origins,
                is_summary=child.borrowed >= set(each.origins),
                sentence=f"In its {{1:{rows}}}, {each.wording}",
                cites=(each.name, count.name),
                if_empty=f"It has no {rows} with {verbatim(' and '.join(each.origins))}",
            )
            for each in others
        ]
        if clock and child.is_dated and child.case_key != "entity_id":
            taken.append(name := free_name(f"{table}_since_last", taken))
            columns.append(f"cases.{_NOW} - {alias}.moment AS {quoted(name)}")
            sentence, none = f"Its latest {rows} was {clock.gap} earlier", f"It has no earlier {rows}"
            notes.append(Note(name, is_past=True, is_summary=True, sentence=sentence, cites=(name,), if_empty=none))
        joins.append(_join(child, own, alias))
    moment = f", {clock.moment} AS {_NOW}" if clock and joins else ""
    sql = f"{select(columns)}\nFROM (SELECT *{moment} FROM ({relations.cases_sql()})) AS cases{''.join(joins)}"
    return Summaries(sql, notes, evidence)


def _join(child: Child, aggregates: list[_Aggregate], alias: str) -> str:
    """Running aggregates, and the last of them before each case, spare a join of every case with every row."""
    on = f"cases.{quoted(child.case_key)} = {alias}.case_key"
    over = " OVER (PARTITION BY case_key ORDER BY moment)" if child.is_dated else ""
    columns = [f"{each.sql.replace(_OVER, over)} AS {quoted(each.name)}" for each in aggregates]
    if not child.is_dated:
        return (
            f"\nLEFT JOIN ({select(['case_key', *columns])}\nFROM ({child.sql})\nGROUP BY case_key) AS {alias} ON {on}"
        )
    return (
        f"\nASOF LEFT JOIN ({select(['case_key', 'moment', *columns])}\nFROM ({child.sql})\nWHERE moment IS NOT NULL\n"
        f"QUALIFY row_number() OVER (PARTITION BY case_key, moment) = 1) AS {alias}\n"
        f"    ON {on} AND cases.{_NOW} {child.comparison} {alias}.moment"
    )


def _checksum(child: Child) -> _Aggregate:
    cells = "".join(f", {quoted(name)}::TEXT" for name in sorted(child.types))
    return _Aggregate("checksum", f"left(md5((sum(md5_number_lower(concat_ws('|', ''{cells}))){_OVER})::TEXT), 8)")


def _aggregates(connection: duckdb.DuckDBPyConnection, child: Child, clock: Clock | None) -> Iterator[_Aggregate]:
    """The most telling kinds first, since a wide table gets only so many."""
    yield _Aggregate("count", _COUNT, if_none="0")
    types = {name: child.types[name] for name in sorted(child.types, key=lambda n: (n in child.borrowed, n.lower()))}
    if not types:
        return
    measured = ", ".join(f"[count({name}), count(DISTINCT {name})]" for name in map(quoted, types))
    ((rows, *counts),) = connection.sql(f"SELECT count(*), {measured} FROM ({child.sql})").fetchall()
    filled = {name: count for name, (count, _) in zip(types, counts, strict=True) if count > _RARE * rows}
    distinct = {name: count for name, (_, count) in zip(types, counts, strict=True)}
    numbers = [n for n in filled if types[n] == "number" and distinct[n] > 1 and not (clock and n == clock.column)]
    codes = [name for name in filled if types[name] in ("code", "category") and 1 < distinct[name] < filled[name]]
    dates = [name for name in filled if types[name] in ("date", "timestamp")][:_MOST_DATES]
    for name in numbers:
        if distinct[name] > _FEW_VALUES or is_named_like_money(name):
            yield from _of_a_number(name, quoted(name), (name,), has_sum=name not in child.borrowed)
    yield from _of_dates(connection, child, dates)
    for name in codes:
        if distinct[name] > _FEW_LEVELS:
            count = f"count(DISTINCT {quoted(name)}){_OVER}"
            yield _Aggregate(f"distinct_{name}", count, (name,), f"{_said(name)} has {{0:different value}}", "0")
            wording = f"each {_said(name)} stands {{0}} times on average"
            yield _Aggregate(f"rows_per_{name}", f"count({quoted(name)}){_OVER} / nullif({count}, 0)", (name,), wording)
    for name in codes:
        if distinct[name] <= _FEW_LEVELS:
            yield from _of_levels(connection, child, name)
    for name in numbers:
        if distinct[name] <= _FEW_VALUES and not is_named_like_money(name):
            yield next(_of_a_number(name, quoted(name), (name,)))
    for name, count in filled.items():
        if count < (1 - _RARE) * rows:
            share = f"count({quoted(name)}){_OVER} / {_COUNT}"
            yield _Aggregate(f"share_with_{name}", share, (name,), f"{{0:%}} have a {_said(name)}")


def _of_a_number(name: str, sql: str, origins: tuple[str, ...], has_sum: bool = False) -> Iterator[_Aggregate]:
    total = f"(sum({exact(sql)}){_OVER})::DOUBLE"
    mean = f"{total} / nullif(count({sql}){_OVER}, 0)"
    yield _Aggregate(f"mean_{name}", mean, origins, f"the mean {_said(name)} is {{0}}")
    yield _Aggregate(f"max_{name}", f"max({sql}){_OVER}", origins, f"the largest {_said(name)} is {{0}}")
    if has_sum:
        yield _Aggregate(f"sum_{name}", total, origins, f"{_said(name)} comes to {{0}}", "0")
        yield _Aggregate(f"min_{name}", f"min({sql}){_OVER}", origins, f"the smallest {_said(name)} is {{0}}")


def _of_dates(connection: duckdb.DuckDBPyConnection, child: Child, dates: list[str]) -> Iterator[_Aggregate]:
    """The time that the rows span, and the days between a row's dates, as of a stay."""
    for name in dates[:1]:
        span = f"(epoch(max({quoted(name)}){_OVER}) - epoch(min({quoted(name)}){_OVER})) / 86400"
        yield _Aggregate(f"days_of_{name}", span, (name,), f"{_said(name)} spans {{0:day}}")
    seen = set()
    for pair in combinations(dates, 2):
        days = f"(epoch({quoted(pair[1])}) - epoch({quoted(pair[0])})) / 86400"
        ((total,),) = connection.sql(f"SELECT sum({exact(days)}) FROM ({child.sql})").fetchall()
        if total and abs(total) not in seen:
            seen.add(abs(total))
            early, late = pair if total > 0 else pair[::-1]
            yield from _of_a_number(f"days_from_{early}_to_{late}", days if total > 0 else f"-{days}", pair)


def _of_levels(connection: duckdb.DuckDBPyConnection, child: Child, name: str) -> Iterator[_Aggregate]:
    query = f"SELECT DISTINCT {quoted(name)} FROM ({child.sql}) WHERE {quoted(name)} IS NOT NULL ORDER BY 1"
    levels = [level for (level,) in connection.sql(query).fetchall()]
    for level in levels[len(levels) == 2 :]:
        share = f"count(CASE WHEN {quoted(name)} = {literal(level)} THEN 1 END){_OVER} / {_COUNT}"
        wording = f"{{0:%}} have {_said(name)} “{verbatim(level)}”"
        yield _Aggregate(f"share_{name}_{' '.join(level.split())}", share, (name,), wording)


def _said(name: str) -> str:
    return verbatim(name.replace("_", " "))
