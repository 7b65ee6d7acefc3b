"""Related tables as SQL: parents give columns, and children give the rows that summaries are made of."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from fraud_assets.features.clock import DAY, Clock, first_day
from fraud_assets.features.query import free_name, select
from fraud_assets.ingest.columns import plain_name
from fraud_assets.store.connection import literal, quoted

CASES, RELATED, JOINED, TABLE_NAME = "raw_rows", "raw_related", "joined_rows", "table_name"
_MOST_SHOWN = 20  # of the dated rows that a case shares with others of its entity


@dataclass(frozen=True)
class RelatedColumn:
    name: str  # in its own table
    stored: str  # in `raw_related`, which holds all the tables
    type: str
    is_feature: bool = True


@dataclass(frozen=True)
class Join:
    """`table.column` equals `to_column` of the cases, or of the table that `to` joined."""

    name: str  # the table's, unless that is joined more than once
    table: str
    column: str
    to: "Join | None"
    to_column: str
    is_parent: bool  # its column is its key, so it has at most one row to give

    @property
    def gives_columns(self) -> bool:
        return self.is_parent and (self.to is None or self.to.is_parent)

    @property
    def is_summed_up(self) -> bool:
        return not self.is_parent


@dataclass(frozen=True)
class Child:
    """A child table's rows with their parents' columns, as a SELECT with `case_key` and perhaps `moment`."""

    join: Join
    sql: str
    types: dict[str, str]
    borrowed: set[str]  # the columns that describe someone else, such as a claim's patient
    case_key: str  # the column of the cases that it matches
    is_dated: bool

    @property
    def comparison(self) -> str:
        """A case's own rows count up to its time, and others only before it."""
        return ">=" if self.case_key == "entity_id" else ">"


@dataclass(frozen=True)
class Relations:
    case_columns: Sequence[str]
    tables: Mapping[str, Sequence[RelatedColumn]]
    joins: Sequence[Join]  # each after the one that it is joined to
    times: Mapping[str, str]  # a child's column of time, where the settings name it

    def borrowed(self) -> dict[tuple[Join, RelatedColumn], str]:
        """The name that each parent's column has beside the cases' own."""
        return self._named([join for join in self.joins if join.gives_columns], self.case_columns)

    def cases_sql(self) -> str:
        """The cases with their parents' columns."""
        own = [f"cases.{quoted(name)}" for name in self.case_columns]
        added = [f"{_cell(join, c.name)} AS {quoted(name)}" for (join, c), name in self.borrowed().items()]
        joins = "".join(self._left_join(join) for join in self.joins if join.gives_columns)
        return f"{select([*own[:-2], *added, *own[-2:]])}\nFROM {CASES} AS cases{joins}"

    def children(self, clock: Clock | None) -> Iterator[Child]:
        return (self._child(join, clock) for join in self.joins if join.is_summed_up)

    def _child(self, join: Join, clock: Clock | None) -> Child:
        parents = [each for each in self.joins if each.to == join and each.is_parent]
        own = {(join, c): c.name for c in self.tables[join.table] if c.name != join.column}
        borrowed = self._named(parents, ["case_key", "moment", *own.values()])
        names = {key: name for key, name in (own | borrowed).items() if key[1].is_feature}
        source = f"{self._rows(join)} AS {_alias(join)}" + "".join(map(self._left_join, parents))
        top = join.to if join.to and join.to.is_summed_up else join
        if top != join:  # a child's child reaches its case through that child
            source += f"\nJOIN {self._rows(top)} AS {_alias(top)} ON {_condition(join)}"
        case_key = self._case_key(top)
        moment = clock and self._moment(dict.fromkeys([join, top]), clock, case_key == "entity_id")
        columns = [
            f"{_cell(top, top.column)} AS case_key",
            *([f"{moment} AS moment"] if moment else []),
            *(
                f"{_cell(each, c.name)} AS {quoted(free_name(name, ['case_key', 'moment']))}"
                for (each, c), name in names.items()
            ),
            f"{_alias(join)}.source",
            f"{_alias(join)}.line",
        ]
        types = {free_name(name, ["case_key", "moment"]): c.type for (_, c), name in names.items()}
        return Child(join, f"{select(columns)}\nFROM {source}", types, set(borrowed.values()), case_key, bool(moment))

    def _case_key(self, join: Join) -> str:
        if join.to is None:
            return join.to_column
        if join.to_column == join.to.column:
            return self._case_key(join.to)
        return next(name for (each, c), name in self.borrowed().items() if (each, c.name) == (join.to, join.to_column))

    def _moment(self, joins: Mapping[Join, None], clock: Clock, is_own: bool) -> str | None:
        """A row exists once all its dates have passed. Another's day has passed only when it is over."""
        moments = []
        for join in joins:
            for column in self.tables[join.table]:
                cell, named = _cell(join, column.name), self.times.get(join.table)
                if named not in (None, column.name):
                    continue
                is_the_time = bool(named) or plain_name(column.name) == plain_name(clock.column)
                if clock.type == "number":
                    moments += [cell] * (is_the_time and column.type == "number")
                elif is_the_time and clock.type == "code" and column.type in ("code", "category"):
                    moments.append(f"epoch({first_day(cell)})")
                elif column.type in ("date", "timestamp"):
                    if is_own and clock.type != "timestamp":
                        cell += "::DATE"
                    moments.append(f"epoch({cell})" + f" + {DAY - 1}" * (column.type == "date" and not is_own))
        return f"greatest({', '.join(moments)})" if moments else None

    def _named(self, joins: Sequence[Join], taken: Sequence[str]) -> dict[tuple[Join, RelatedColumn], str]:
        names: dict[tuple[Join, RelatedColumn], str] = {}
        for join in joins:
            for column in self.tables[join.table]:
                if column.name != join.column:
                    used = [*taken, *names.values()]
                    is_clear = join.name == join.table and free_name(column.name, used) == column.name
                    names[join, column] = column.name if is_clear else free_name(f"{join.name}_{column.name}", used)
        return names

    def _rows(self, join: Join) -> str:
        columns = ", ".join(
            quoted(c.stored) + f" AS {quoted(c.name)}" * (c.stored != c.name) for c in self.tables[join.table]
        )
        return f"(SELECT {columns}, source, line FROM {RELATED} WHERE {TABLE_NAME} = {literal(join.table)})"

    def _left_join(self, join: Join) -> str:
        return f"\nLEFT JOIN {self._rows(join)} AS {_alias(join)}\n    ON {_condition(join)}"

    def matches_sql(self, join: Join) -> str:
        """Gives how many rows the table has, how many of them are matched, and the same for the other side."""
        other = self._rows(join.to) if join.to else CASES
        own, theirs = quoted(join.column), quoted(join.to_column)
        return f"""SELECT * FROM
            (SELECT count(*), count(*) FILTER ({own} IN (SELECT {theirs} FROM {other})) FROM {self._rows(join)}),
            (SELECT count(*), count(*) FILTER ({theirs} IN (SELECT {own} FROM {self._rows(join)})) FROM {other})"""

    def details_sql(self, clock: Clock | None) -> str:
        """The child rows behind each case."""
        parts = ["SELECT NULL::TEXT AS entity_id, NULL::TEXT AS source, NULL::BIGINT AS line WHERE false"]
        for child in self.children(clock):
            on = f"cases.{quoted(child.case_key)} = child.case_key"
            rows, cases = f"({child.sql})", JOINED
            if clock and child.is_dated:
                cases = (
                    f"(SELECT entity_id, {quoted(child.case_key)} AS case_key, {clock.moment} AS moment FROM {cases})"
                )
                on = f"cases.case_key = child.case_key AND cases.moment {child.comparison} child.moment"
                if child.case_key != "entity_id":
                    place = "row_number() OVER (PARTITION BY case_key ORDER BY moment, source, line)"
                    rows = f"(SELECT *, {place} AS place FROM (SELECT case_key, moment, source, line FROM {rows}))"
                    last = f"(SELECT case_key, moment, max(place) AS place FROM {rows} GROUP BY ALL)"
                    cases = (
                        f"(SELECT entity_id, cases.case_key, place - unnest(range({_MOST_SHOWN})) AS place "
                        f"FROM {cases} AS cases ASOF JOIN {last} AS child ON {on})"
                    )
                    on = "cases.case_key = child.case_key AND cases.place = child.place"
            parts.append(
                f"SELECT entity_id, child.source, child.line FROM {cases} AS cases JOIN {rows} AS child ON {on}"
            )
        shown = "\nUNION\n".join(parts)
        return (
            f"SELECT shown.entity_id, related.* FROM ({shown}) AS shown JOIN {RELATED} AS related USING (source, line)"
        )


def _alias(join: Join | None) -> str:
    return quoted(f"{join.name} rows") if join else "cases"


def _cell(join: Join | None, column: str) -> str:
    return f"{_alias(join)}.{quoted(column)}"


def _condition(join: Join) -> str:
    return f"{_cell(join, join.column)} = {_cell(join.to, join.to_column)}"
