"""Types each table's extracts with the shared reader, once its columns have been inferred."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from fraud_assets.domains.custom.cache import Cache
from fraud_assets.domains.custom.grouping import CASES, Group
from fraud_assets.domains.custom.joins import Link, id_kinds
from fraud_assets.domains.custom.labels import Label, read_label
from fraud_assets.domains.custom.layout import find, role_names
from fraud_assets.domains.custom.options import Options
from fraud_assets.domains.custom.percentages import has_percent, on_one_scale, without_percent
from fraud_assets.domains.custom.plan import LEFT_OUT, Planned, plan_cases, plan_related
from fraud_assets.ingest.columns import Source
from fraud_assets.ingest.extract import Extract, extract_rows
from fraud_assets.ingest.feed import read_feed
from fraud_assets.ingest.grid import Grid

SOURCE = Source(CASES, "The cases as they were read, typed, with every row's file and line.", ())
LABELS = "label lists"  # with a space, which no other table's name has


@dataclass(frozen=True)
class Typed:
    source: Source
    extracts: list[Extract]
    planned: Sequence[Planned] = ()

    def stored(self, written: str) -> str:
        return find([each.field for each in self.planned], written, "joins").stored


def type_cases(
    cases: Group, others: Sequence[Group], links: Sequence[Link], options: Options, cache: Cache
) -> tuple[list[Typed], Label | None]:
    """The cases, and the lists of labels if there are any."""
    elsewhere = [name for name in options.named_columns if not cases.has(name) and any(t.has(name) for t in others)]
    grids, names = cases.grids, role_names(options)
    keys = [link.to_column for link in links if link.to is None]
    plan = plan_cases(grids, options.without(elsewhere), keys, cache)
    kept = _kept(plan.columns)
    kinds, label = id_kinds(links, options), None
    columns = {
        name: replace(each.column, same_ids_as=kinds.get((cases, each.field.written))) for name, each in kept.items()
    }
    if name := names.get("label"):
        parts = {grids[n].name: grids[n].cells.column(place) for n, place in kept[name].field.positions.items()}
        label = read_label(name, parts, options)
        columns[name] = label.column
    source = replace(SOURCE, columns=tuple(columns.values()), key=(names["id"],))
    numbers = set(range(len(grids))) - plan.label_lists
    typed = [Typed(source, _extracts(grids, numbers, source, kept, options, cache), plan.columns)]
    if label and plan.label_lists:
        lists = replace(source, name=LABELS, columns=(columns[names["id"]], label.column))
        typed.append(Typed(lists, _extracts(grids, plan.label_lists, lists, kept, options, cache)))
    return typed, label


def type_related(table: Group, links: Sequence[Link], options: Options, cache: Cache) -> Typed:
    own = [link for link in links if link.table is table]
    keys = [*(link.column for link in own), *(link.to_column for link in links if link.to_table is table)]
    planned = plan_related(table.grids, options, keys)
    kept, link = _kept(planned), max(own, key=lambda link: link.is_parent)
    key = (find([each.field for each in planned], link.column, "joins").stored,)
    kinds = id_kinds(links, options)
    columns = [
        replace(each.column, same_ids_as=kinds.get((table, each.field.written), f"{table.name}.{name}"))
        for name, each in kept.items()
    ]
    if link.is_parent:
        columns = [replace(c, kind="id", is_code=False, nullable=False) if (c.name,) == key else c for c in columns]
    source = Source(table.name, "", tuple(columns), key * link.is_parent, subject=key * (not link.is_parent))
    return Typed(source, _extracts(table.grids, range(len(table.grids)), source, kept, options, cache), planned)


def _kept(planned: Sequence[Planned]) -> dict[str, Planned]:
    return {each.field.stored: each for each in planned if each.role != LEFT_OUT}


def _extracts(
    grids: Sequence[Grid],
    numbers: Collection[int],
    source: Source,
    kept: Mapping[str, Planned],
    options: Options,
    cache: Cache,
) -> list[Extract]:
    def positions(number: int) -> dict[str, int]:
        places = {column.name: kept[column.name].field.positions.get(number) for column in source.columns}
        return {name: place for name, place in places.items() if place is not None}

    numeric = {column.name for column in source.columns if column.kind == "number"}
    signed = {
        n: {name for name, place in positions(n).items() if name in numeric and has_percent(grids[n].cells[place])}
        for n in sorted(numbers)
    }

    def read(number: int, own: Options) -> list[Extract]:
        return [cache.call(_extract, grids[number], undescribed, positions(number), signed[number], own)]

    # A description counts a column's values, so it changes with every file.
    undescribed = replace(source, columns=tuple(replace(column, description="") for column in source.columns))
    extracts = read_feed(signed, read, options)
    extracts = [
        _with_uses(extract, grids[n], positions(n).values(), kept) for n, extract in zip(signed, extracts, strict=True)
    ]
    return on_one_scale(extracts, list(signed.values()))


def _with_uses(extract: Extract, grid: Grid, read: Collection[int], kept: Mapping[str, Planned]) -> Extract:
    """For `inspect`."""
    columns = {
        name: told | {"use": f"{kept[name].role}; {kept[name].guess.why}"} for name, told in extract.columns.items()
    }
    return replace(
        extract, columns=columns, unread=[name for place, name in enumerate(grid.header) if place not in read]
    )


def _extract(
    grid: Grid, source: Source, positions: Mapping[str, int], percentages: set[str], options: Options
) -> Extract:
    """Columns that are left out go first, so that `rejected` does not hold them either."""
    places = dict(sorted(positions.items(), key=lambda item: item[1]))
    cells = [without_percent(grid.cells[p]) if name in percentages else grid.cells[p] for name, p in places.items()]
    narrow = replace(grid, header=[grid.header[p] for p in places.values()], cells=pa.table(cells, names=list(places)))
    return extract_rows(narrow, source, {name: place for place, name in enumerate(places)}, options)
