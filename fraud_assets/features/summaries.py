"""Sums up each case's child rows, as they stood at the case's time."""

import hashlib
import re
import string
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import combinations, islice
from typing import Any

import duckdb

from fraud_assets.features.clock import Clock
from fraud_assets.features.notes import Note
from fraud_assets.features.query import exact, free_name, select, verbatim
from fraud_assets.features.relations import Child, Relations
from fraud_assets.ingest.columns import plain_name, words
from fraud_assets.quality.protected import protected_kind
from fraud_assets.quality.samples import is_named_like_money
from fraud_assets.store.connection import quoted

_MOST_OF_A_TABLE, _FEW_LEVELS, _FEW_VALUES, _RARE, _MOST_DATES = 100, 8, 20, 0.01, 4
_MOST_RATES, _NEARLY_ALWAYS = 2, 0.9
_NAMES_PIECES = re.compile(r"\b(quantity|quant|qty|units|pieces|hours|days|nights|miles|km)\b")
_OVER = "\x01"  # stands after each aggregate, for its window if it has one
_NOW = '"time  of the case"'  # two spaces, which no stored name has
_COUNT = f"count(*){_OVER}"


@dataclass(frozen=True)
class Summaries:
    sql: str
    notes: list[Note]
    evidence: list[str]  # its columns that change whenever a case's child rows do
    choices: dict[str, list[dict[str, Any]]]  # each table's aggregates, as JSON


@dataclass(frozen=True)
class _Aggregate:
    name: str
    sql: str
    origins: tuple[str, ...] = ()
    wording: str | None = None  # what is said of the rows, with {0} for the value
    if_none: str = "NULL"  # for a case without such rows


@dataclass(frozen=True)
class _Quantity:
    name: str
    sql: str
    origins: tuple[str, ...]

    def aggregates(self, *kinds: str) -> Iterator[_Aggregate]:
        total, said = f"(sum({exact(self.sql)}){_OVER})::DOUBLE", _said(self.name)
        known = {
            "mean": (f"{total} / nullif(count({self.sql}){_OVER}, 0)", f"{said} is {{0}} on average", "NULL"),
            "max": (f"max({self.sql}){_OVER}", f"{said} is up to {{0}}", "NULL"),
            "min": (f"min({self.sql}){_OVER}", f"{said} is at least {{0}}", "NULL"),
            "sum": (total, f"{said} comes to {{0}}", "0"),
        }
        for kind in kinds:
            sql, wording, if_none = known[kind]
            yield _Aggregate(f"{kind}_{self.name}", sql, self.origins, wording, if_none)


def summarise(
    connection: duckdb.DuckDBPyConnection,
    relations: Relations,
    clock: Clock | None,
    kept: Mapping[str, list[dict[str, Any]]],
) -> Summaries:
    """`kept` are the choices of an earlier run. They are made again, as far as their columns remain."""
    choices = {}
    taken = [*relations.case_columns, *relations.borrowed().values()]
    columns, joins, notes, evidence = ["cases.entity_id"], [], [], []
    for number, child in enumerate(relations.children(clock), start=1):
        table, alias, own = child.join.name, f"summary_{number}", []
        rows = f"{verbatim(table.replace('_', ' '))} row"
        chosen = {each.name: each for each in islice(_aggregates(connection, child, clock), _MOST_OF_A_TABLE)}
        for old in (old for old in kept.get(table, ()) if set(old["origins"]) <= set(child.types)):
            chosen.setdefault(old["name"], replace(_Aggregate(**old), origins=tuple(old["origins"])))
        choices[table] = [asdict(each) for each in chosen.values()]
        for each in (_checksum(child), *chosen.values()):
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
    return Summaries(sql, notes, evidence, choices)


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
    types = _usable(child, clock)
    types = {name: kind for name, kind in types.items() if not _is_protected(connection, child, name)}
    if not types:
        return
    measured = ", ".join(f"[count({name}), count(DISTINCT {name})]" for name in map(quoted, types))
    ((rows, *counts),) = connection.sql(f"SELECT count(*), {measured} FROM ({child.sql})").fetchall()
    filled = {name: count for name, (count, _) in zip(types, counts, strict=True) if count > _RARE * rows}
    distinct = {name: count for name, (_, count) in zip(types, counts, strict=True)}
    numbers = [
        _Quantity(name, quoted(name), (name,)) for name in filled if types[name] == "number" and distinct[name] > 1
    ]
    codes = [name for name in filled if types[name] in ("code", "category") and 1 < distinct[name] < filled[name]]
    dates = [name for name in filled if types[name] in ("date", "timestamp") and name not in child.borrowed]
    own = [each for each in numbers if each.name not in child.borrowed]
    money = sorted((each for each in own if is_named_like_money(each.name)), key=lambda each: -distinct[each.name])
    pieces = [each for each in own if _NAMES_PIECES.search(words(each.name))]
    durations = list(_durations(connection, child, dates[:_MOST_DATES]))
    sizes = [
        each
        for each in numbers
        if distinct[each.name] > _FEW_VALUES or is_named_like_money(each.name) or each in pieces
    ]
    for each in (*sizes, *durations):
        yield from each.aggregates("mean", "max", *("sum", "min") * (each.name not in child.borrowed))
    for each in _rates(money[0], durations, pieces) if money else ():
        yield from each.aggregates("mean", "max", "min")
    for name in dates[:1]:
        span = f"(epoch(max({quoted(name)}){_OVER}) - epoch(min({quoted(name)}){_OVER})) / 86400"
        yield _Aggregate(f"days_of_{name}", span, (name,), f"{_said(name)} spans {{0:day}}")
    for name in (name for name in codes if distinct[name] > _FEW_LEVELS):
        count = f"count(DISTINCT {quoted(name)}){_OVER}"
        yield _Aggregate(f"distinct_{name}", count, (name,), f"{_said(name)} has {{0:different value}}", "0")
        wording = f"each {_said(name)} stands {{0}} times on average"
        yield _Aggregate(f"rows_per_{name}", f"count({quoted(name)}){_OVER} / nullif({count}, 0)", (name,), wording)
    for name in (name for name in codes if distinct[name] <= _FEW_LEVELS):
        yield from _of_levels(connection, child, name)
    for each in (each for each in numbers if each not in sizes):
        yield from each.aggregates("mean")
    for name in (name for name, count in filled.items() if count < (1 - _RARE) * rows):
        share = f"count({quoted(name)}){_OVER} / {_COUNT}"
        yield _Aggregate(f"share_with_{name}", share, (name,), f"{{0:%}} have a {_said(name)}")


def _is_protected(connection: duckdb.DuckDBPyConnection, child: Child, name: str) -> bool:
    """Where all of a case's rows are one person's, the share of women among them is that person's sex."""
    if child.types[name] != "category":
        return bool(protected_kind(name))
    return bool(protected_kind(name, connection.sql(f"SELECT {quoted(name)} FROM ({child.sql})").df()[name]))


def _usable(child: Child, clock: Clock | None) -> dict[str, str]:
    """Of a numbered series of codes, such as diagnoses 1 to 10, the first stands for all."""
    names, series = {}, set()
    for name in sorted(child.types, key=lambda name: (name in child.borrowed, name.lower())):
        stem = name.rstrip(string.digits)
        is_code = stem != name and child.types[name] != "number"
        is_the_time = clock and clock.type in ("number", "code") and plain_name(name) == plain_name(clock.column)
        if not (is_code and stem in series) and not is_the_time:
            names[name] = child.types[name]
        series.add(stem)
    return names


def _durations(connection: duckdb.DuckDBPyConnection, child: Child, dates: list[str]) -> Iterator[_Quantity]:
    """The days between two of a row's dates, as of a stay. Of pairs that nearly always agree, one stands for all."""
    kept = ["0"]
    for pair in combinations(dates, 2):
        days = f"((epoch({quoted(pair[1])}) - epoch({quoted(pair[0])})) / 86400)"
        agreements = ", ".join(f"avg((abs({days}) = abs({other}))::INTEGER)" for other in kept)
        ((middle, *alike),) = connection.sql(f"SELECT sum(sign({days})), {agreements} FROM ({child.sql})").fetchall()
        if middle and max(each or 0 for each in alike) < _NEARLY_ALWAYS:
            kept.append(days)
            early, late = pair if middle > 0 else pair[::-1]
            yield _Quantity(f"days_from_{early}_to_{late}", days if middle > 0 else f"(-{days})", pair)


def _rates(money: _Quantity, durations: list[_Quantity], counts: list[_Quantity]) -> Iterator[_Quantity]:
    """Money for each day, or for each piece."""
    for each in durations[:_MOST_RATES]:
        sql = f"({money.sql} / nullif({each.sql} + 1, 0))"
        yield _Quantity(f"{money.name}_per_day{each.name.removeprefix('days')}", sql, money.origins + each.origins)
    for each in counts[:_MOST_RATES]:
        sql = f"({money.sql} / nullif({each.sql}, 0))"
        yield _Quantity(f"{money.name}_per_{each.name}", sql, money.origins + each.origins)


def _of_levels(connection: duckdb.DuckDBPyConnection, child: Child, name: str) -> Iterator[_Aggregate]:
    query = f"SELECT DISTINCT {quoted(name)} FROM ({child.sql}) WHERE {quoted(name)} IS NOT NULL ORDER BY 1"
    levels = [level for (level,) in connection.sql(query).fetchall()]
    for level in levels[len(levels) == 2 :]:
        # Names and SQL reach Dagster's log, where no cell may, so a digest stands for the level.
        mark = hashlib.md5(level.encode(), usedforsecurity=False).hexdigest()[:8]
        share = f"count(CASE WHEN left(md5({quoted(name)}), 8) = '{mark}' THEN 1 END){_OVER} / {_COUNT}"
        wording = f"{{0:%}} have {_said(name)} “{verbatim(level)}”"
        yield _Aggregate(f"share_{name}_{mark}", share, (name,), wording)


def _said(name: str) -> str:
    return verbatim(name.replace("_", " "))
