"""Sorts a folder's extracts into tables by their columns, and finds the table of cases."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE
from fraud_assets.domains.custom.layout import Field, line_up
from fraud_assets.domains.custom.options import Options
from fraud_assets.ingest.cells import distinct_cells
from fraud_assets.ingest.columns import plain_name, words
from fraud_assets.ingest.cures import header_cure
from fraud_assets.ingest.grid import Grid

CASES = "rows"  # the name of the table of cases in the settings
_FEW_REPEATS, _MOST_ATTRIBUTES = 0.01, 200
_SAYS_NOTHING = re.compile(
    "(train|test)?(data)?|new|old|part|copy|delivery|final|export|extract|dbo|csv|tsv|txt|gz|zip|xlsx|snappy|parquet"
)
_NAMES_AN_ATTRIBUTE = re.compile(r"\b(attribute|attr|field|property|variable|metric|feature|parameter)\b|^(key|name)$")


@dataclass(eq=False)
class Group:
    """The extracts of one table."""

    name: str
    grids: list[Grid]
    options: Options
    _values: dict[str, list[pl.Series]] = field(default_factory=dict)

    @cached_property
    def fields(self) -> dict[str, Field]:
        """By plain name."""
        fields = line_up([grid.header for grid in self.grids], self.options.columns)
        named = set(map(_key, self.options.roles.values()))
        return {
            _key(each.written): each for each in reversed(fields) if not each.is_unnamed or _key(each.written) in named
        }

    def has(self, name: str | None) -> bool:
        return name is not None and _key(name) in self.fields

    def column(self, name: str) -> Field:
        return self.fields[_key(name)]

    @property
    def data_columns(self) -> set[str]:
        """All but the id, the label and those that are ignored."""
        return set(self.fields) - set(map(_key, (self.options.id, self.options.label or "", *self.options.ignore)))

    def cells(self, name: str) -> list[pl.Series]:
        """A column's text, for each extract that has it."""
        if name not in self._values:
            places = self.column(name).positions
            self._values[name] = [_text(self.grids[number], place) for number, place in places.items()]
        return self._values[name]

    def is_key(self, name: str) -> bool:
        """Within an extract; and rows that are wholly alike, or a few slips, do not count against it."""
        if not self.has(name):
            return False
        numbers = self.column(name).positions
        return all(_is_key(self.grids[n], cells) for n, cells in zip(numbers, self.cells(name), strict=True))


def _key(name: str) -> str:
    return plain_name(name) or name


def group_extracts(grids: Sequence[Grid], options: Options) -> list[Group]:
    """Extracts that share most of their columns are one table. One with only ids and labels is a table of its own."""
    found: list[tuple[Group, list[Grid]]] = []
    for grid in grids:
        alone = Group("", [grid], options)
        for first, members in found:
            if _are_alike(alone, first) or _continues(alone, first) or _continues(first, alone):
                members.append(grid)
                break
        else:
            found.append((alone, [grid]))
    groups: list[Group] = []
    for _, members in found:
        groups.append(Group(table_name(members[0].name, [group.name for group in groups]), members, options))
    return groups


def _are_alike(one: Group, other: Group) -> bool:
    fewer, more = sorted((one.data_columns, other.data_columns), key=len)
    shares_most = 2 * len(fewer & more) > len(more) or (2 * len(fewer) == len(more) and fewer <= more)
    return shares_most and one.has(one.options.id) == other.has(one.options.id)


def _continues(extract: Group, main: Group) -> bool:
    """A smaller extract with all the columns of the main one, and other ids, is more cases, whatever else it has."""
    key = main.options.id
    if not (main.has(key) and extract.has(key) and set() < main.data_columns < extract.data_columns):
        return False
    (ids,), (known,) = extract.cells(key), main.cells(key)
    return len(ids) <= len(known) and 2 * ids.is_in(known.implode()).sum() < len(ids)


def table_name(extract: str, taken: Sequence[str]) -> str:
    """From the name of its first file, sheet or server table, less what changes between deliveries."""
    parts = [words(re.sub(r"\d+", " ", part)).split() for part in reversed(extract.split("/"))]
    telling = ([word.removesuffix("data") for word in part if not _SAYS_NOTHING.fullmatch(word)] for part in parts)
    name = next(filter(None, map("_".join, telling)), "table")
    names = (name, *(f"{name}_{number}" for number in range(2, len(taken) + 3)))
    return next(each for each in names if each not in (CASES, *taken))


def split_cases(groups: Sequence[Group], options: Options) -> tuple[Group, list[Group]]:
    """The cases, with any lists of labels; and the other tables.

    The cases are a table with one row an id: that with the time, else the amount, else the largest.
    """
    with_id = [group for group in groups if group.has(options.id)]
    if not with_id:
        name = groups[0].grids[0].name
        raise UserError(
            f"{name} is not recognised: it lacks the column {options.id}. Correct `id` in {SETTINGS_FILE}. "
            + header_cure(name)
        )
    if len(groups) == 1:
        return groups[0], []
    keyed = [group for group in with_id if group.is_key(options.id)] or with_id

    def merit(group: Group) -> tuple[object, ...]:
        cells = sum(grid.cells.num_rows * grid.cells.num_columns for grid in group.grids)
        return bool(group.data_columns), group.has(options.time), group.has(options.amount), cells

    cases = max(keyed, key=merit)
    others = [group for group in groups if group is not cases]
    for role in ("time", "amount"):
        name = getattr(options, role)
        if not cases.has(name) and (holder := next((group for group in others if group.has(name)), None)):
            raise UserError(
                f"{holder.grids[0].name} has the {role}, {name}, but the cases are the rows of {cases.grids[0].name}, "
                f"which has one row for each {options.id}. Name a column of that file as `{role}`, or none."
            )
    lists = [
        _ids_and_labels(grid, options) if group.data_columns else grid
        for group in others
        if group in keyed or not group.data_columns
        for grid in group.grids
        if Group("", [grid], options).has(options.label)
    ]
    others = [group for group in others if any(len(grid.lines) or not grid.sheet for grid in group.grids)]
    related = [_pivoted(group) for group in others if group.data_columns or not group.has(options.label)]
    return Group(cases.name, [*cases.grids, *lists], options), related


def _ids_and_labels(grid: Grid, options: Options) -> Grid:
    alone = Group("", [grid], options)
    places = [alone.column(name).positions[0] for name in (options.id, str(options.label))]
    return replace(
        grid,
        name=f"{grid.name}/labels",
        header=[grid.header[p] for p in places],
        cells=grid.cells.select(places),
        ragged={},
    )


def _text(grid: Grid, place: int) -> pl.Series:
    column = grid.cells.column(place)
    if not len(column) or column.type.num_fields:
        return pl.repeat(None, len(column), dtype=pl.String, eager=True)
    distinct = distinct_cells(column)
    return distinct.values.gather(distinct.codes)


def _is_key(grid: Grid, cells: pl.Series) -> bool:
    repeated = cells.is_duplicated() & cells.is_not_null()
    if not repeated.any():
        return True
    versions = grid.rows_where(repeated).hash_rows().n_unique()
    return versions - cells.filter(repeated).n_unique() <= _FEW_REPEATS * cells.n_unique()


def _pivoted(group: Group) -> Group:
    """A table of key, attribute and value gets a column for each attribute, so that each has a type of its own."""
    if len(group.fields) != 3 or any(len(each.positions) < len(group.grids) for each in group.fields.values()):
        return group
    value, attribute, key = group.fields  # from the last column to the first
    is_named_so = bool(_NAMES_AN_ATTRIBUTE.search(words(group.fields[attribute].written)))
    parts = [
        pl.DataFrame({"key": keys, "attribute": names, "value": values, "line": grid.lines})
        for grid, keys, names, values in zip(group.grids, *map(group.cells, (key, attribute, value)), strict=True)
    ]
    if not all(_holds_attributes(part, is_named_so) for part in parts):
        return group
    grids = [_wide(grid, part, group.fields[key].written) for grid, part in zip(group.grids, parts, strict=True)]
    return Group(group.name, grids, group.options)


def _holds_attributes(rows: pl.DataFrame, is_named_so: bool) -> bool:
    """Each key has each attribute once; and the header says so, or some values are numbers and others words."""
    filled = rows.drop_nulls(["key", "attribute"]).unique(["key", "attribute", "value"])
    keys, names, pairs = filled["key"].n_unique(), filled["attribute"].unique(), filled.n_unique(["key", "attribute"])
    are_names = 1 < len(names) <= _MOST_ATTRIBUTES and names.str.contains(r"^\p{L}").all()
    is_mixed = (
        filled.group_by("attribute").agg(pl.col("value").str.contains(r"\p{L}").mean() > 0.5)["value"].n_unique() > 1
    )
    is_once = keys < pairs and filled.height - pairs <= _FEW_REPEATS * keys
    return are_names and is_once and (is_named_so or is_mixed)


def _wide(grid: Grid, rows: pl.DataFrame, key: str) -> Grid:
    """A second value of an attribute makes a second row, which is then rejected like any other repeat of a key."""
    rows = rows.drop_nulls("attribute").unique(["key", "attribute", "value"], keep="first", maintain_order=True)
    rows = rows.with_columns(again=pl.int_range(pl.len()).over("key", "attribute"))
    names = rows["attribute"].unique().sort().to_list()
    cells = [pl.col("value").filter(pl.col("attribute") == name).first().alias(str(n)) for n, name in enumerate(names)]
    wide = rows.group_by("key", "again").agg(*cells, pl.col("line").min()).sort("line")
    table = wide.drop("again", "line").to_arrow(compat_level=pl.CompatLevel.oldest())
    return replace(grid, header=[key, *names], cells=table, lines=wide["line"].to_numpy())
