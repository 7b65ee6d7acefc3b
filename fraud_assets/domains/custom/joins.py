"""Finds how the other tables are joined to the cases: by the keys that they share, two steps deep."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE
from fraud_assets.domains.custom.grouping import CASES, Group
from fraud_assets.domains.custom.layout import role_names
from fraud_assets.domains.custom.options import JOIN, Options
from fraud_assets.features.entities import is_named_like_an_entity
from fraud_assets.features.notes import plural
from fraud_assets.ingest.columns import plain_name
from fraud_assets.ingest.cures import header_cure

_MOST, _NEARLY_ALL, _MOST_SUGGESTED = 0.5, 0.9, 4


@dataclass(frozen=True, eq=False)
class Link:
    """A join between extracts that are not typed yet. Columns are as they are written."""

    table: Group
    column: str
    to: "Link | None"  # None is the cases
    to_table: Group
    to_column: str

    @cached_property
    def is_parent(self) -> bool:
        """A table with a row for only a minority, as refunds or a blacklist have, holds events, and so is a child."""
        if self.table.name in self.table.options.times or not self.table.is_key(self.column):
            return False
        keys = _keys(self.to_table, self.to_column)
        return 2 * keys.is_in(_distinct(self.table, self.column).implode()).sum() >= len(keys)

    @property
    def setting(self) -> str:
        return f"{self.to_table.name if self.to else CASES}.{self.to_column} = {self.table.name}.{self.column}"


def find_links(cases: Group, others: Sequence[Group], options: Options, domain: str) -> list[Link]:
    """Each after the one that it is joined to."""
    stated = _stated(cases, others, options)
    links: list[Link] = []
    starts: Sequence[Link | None] = [None]
    for _ in range(2):
        found = []
        for table in (table for table in others if table not in [link.table for link in links]):
            for start in starts:
                to = start.table if start else cases
                if table in stated:
                    found += [Link(table, own, start, to, theirs) for at, theirs, own in stated[table] if at is to]
                else:
                    found += _by_name(table, start, to, options, domain)
        links, starts = [*links, *found], found
    for table in (table for table in others if table not in [link.table for link in links]):
        is_a_note = all(grid.sheet for grid in table.grids) and not table.has(options.id) and table not in stated
        if not is_a_note:  # as a workbook's pivot table or list of columns is
            raise _unjoined(table, cases, links, domain)
    return links


def _stated(cases: Group, others: Sequence[Group], options: Options) -> dict[Group, list[tuple[Group, str, str]]]:
    tables = {CASES: cases} | {table.name: table for table in others}
    stated: dict[Group, list[tuple[Group, str, str]]] = {}
    for join in options.joins:
        parts = re.fullmatch(JOIN, join)
        assert parts, "the settings check this"
        sides = [(parts[1], parts[2]), (parts[3], parts[4])]
        for table, column in sides:
            if table not in tables or not tables[table].has(column):
                raise UserError(
                    f"`joins` in {SETTINGS_FILE} names {table}.{column}, but there is no such "
                    + ("column." if table in tables else f"table. There are {', '.join(tables)}.")
                )
        (to, theirs), (table, own) = sides[::-1] if sides[1][0] == CASES else sides
        stated.setdefault(tables[table], []).append(
            (tables[to], tables[to].column(theirs).written, tables[table].column(own).written)
        )
    return stated


def _by_name(table: Group, start: Link | None, to: Group, options: Options, domain: str) -> list[Link]:
    """The best of the names that they share, where it is a key on one side or names an entity."""
    scored = []
    for own, theirs, is_bare in _shared_names(table, to, options):
        link = Link(table, own, start, to, theirs)
        is_id, is_named = plain_name(theirs) == plain_name(options.id), is_named_like_an_entity(f"{own} {theirs}")
        is_key = (table.is_key(own), to.is_key(theirs))
        reaches = any(is_key) or (is_named and (start is None or start.is_parent))
        if reaches and _match(table, own, to, theirs, both_ways=is_bare):
            is_filled = bool(len(_distinct(table, own)) and len(_distinct(to, theirs)))  # an empty column fits any
            scored.append(((is_filled, not is_bare, is_id, is_named, *is_key, plain_name(own).endswith("id")), link))
    best = [link for score, link in scored if score == max(score for score, _ in scored)]
    if len(best) > 1:
        raise UserError(f"{table.grids[0].name} can be joined in several ways. {_advice(best, domain)}")
    return best


def _shared_names(table: Group, to: Group, options: Options) -> Iterator[tuple[str, str, bool]]:
    """`customers.id` is also `customer_id`. Two columns that are both just `id` may number different things."""
    roles = {plain_name(name) for role, name in options.roles.items() if role != "id"} | {
        *map(plain_name, options.ignore)
    }
    for own, field in table.fields.items():
        for theirs, other in to.fields.items():
            if own not in roles and (own == theirs or _refers(own, theirs, to) or _refers(theirs, own, table)):
                yield field.written, other.written, own == theirs == "id"


def _refers(name: str, key: str, table: Group) -> bool:
    thing = name.removesuffix("id")
    return key == "id" and thing not in ("", name) and plain_name(table.name).endswith((thing, plural(thing)))


def _match(table: Group, own: str, to: Group, theirs: str, both_ways: bool = False, least: float = _MOST) -> bool:
    one, other = _distinct(table, own), _distinct(to, theirs)
    shared = one.is_in(other.implode()).sum()
    return shared >= (_NEARLY_ALL * max(len(one), len(other)) if both_ways else least * min(len(one), len(other)))


def _keys(table: Group, name: str) -> pl.Series:
    return pl.select(_folded(pl.lit(pl.concat(table.cells(name)).drop_nulls()))).to_series()


def _distinct(table: Group, name: str) -> pl.Series:
    return pl.select(_folded(pl.lit(pl.concat(table.cells(name)).drop_nulls().unique()))).to_series().unique()


def _folded(key: pl.Expr) -> pl.Expr:
    """A key without the letter case, leading zeros and `.0` that one export may have and another not."""
    return key.cast(pl.String).str.to_lowercase().str.replace(r"^0*([0-9]+)(\.0)?$", "${1}")


def _unjoined(table: Group, cases: Group, links: Sequence[Link], domain: str) -> UserError:
    """Columns of other names that hold the same values are suggested."""
    likely = [
        Link(table, own.written, start, to, theirs.written)
        for start, to in [(None, cases), *((link, link.table) for link in links if link.to is None)]
        for own in reversed(table.fields.values())
        for theirs in reversed(to.fields.values())
        if (table.is_key(own.written) or to.is_key(theirs.written))
        and min(len(_distinct(table, own.written)), len(_distinct(to, theirs.written))) > 2
        and _match(table, own.written, to, theirs.written, least=_NEARLY_ALL)
    ]
    # Small whole numbers match by chance.
    likely = [link for link in likely if _distinct(table, link.column).str.contains(r"\D|\d{5}").any()] or likely
    fault = f"{table.grids[0].name} lacks most columns of {cases.grids[0].name}, and shares no key with it"
    if likely:
        return UserError(f"{fault} by name. {_advice(likely, domain)}")
    return UserError(
        f"{fault} or with a table joined to it. Move the file out, and if it was delivered before, run "
        f'`fraud-assets remove {domain} "{table.grids[0].name}"`. Or map its names under `columns`, or state its key '
        f'in {SETTINGS_FILE}: joins = ["{CASES}.<column> = {table.name}.<column>"]. {header_cure(table.grids[0].name)}'
    )


def _advice(links: Sequence[Link], domain: str) -> str:
    settings = json.dumps([link.setting for link in links[:_MOST_SUGGESTED]], ensure_ascii=False)
    return (
        f"Paste this under [custom.{domain}] in {SETTINGS_FILE}, keeping the joins that you mean:\njoins = {settings}"
    )


def id_kinds(links: Sequence[Link], options: Options) -> dict[tuple[Group, str], str]:
    """One name for all the columns that are joined to each other, so that their ids are spelt alike."""
    kinds: dict[tuple[Group, str], str] = {}
    for link in links:
        own, theirs = (link.table, link.column), (link.to_table, link.to_column)
        is_id = link.to is None and plain_name(link.to_column) == plain_name(options.id)
        kind = kinds.get(theirs) or kinds.get(own) or (role_names(options)["id"] if is_id else link.to_column)
        kinds[own] = kinds[theirs] = kind
    return kinds
