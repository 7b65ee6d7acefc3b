"""Gathers the related tables in one, since the asset graph is declared before their names are known."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE
from fraud_assets.domains.custom.grouping import CASES
from fraud_assets.domains.custom.joins import Link
from fraud_assets.domains.custom.layout import find, role_names
from fraud_assets.domains.custom.options import Options
from fraud_assets.domains.custom.plan import FEATURE, LEFT_OUT
from fraud_assets.domains.custom.typed import Typed
from fraud_assets.features.query import free_name
from fraud_assets.features.relations import TABLE_NAME, Join, RelatedColumn, Relations
from fraud_assets.ingest.columns import ORIGIN


@dataclass(frozen=True)
class Related:
    rows: pl.DataFrame
    relations: Relations


def relate(
    case_columns: list[str],
    typed: Sequence[Typed],
    rows: Mapping[str, pl.DataFrame],
    links: Sequence[Link],
    options: Options,
) -> Related:
    tables = {each.source.name: each for each in typed}
    joins = _joins(links, tables, role_names(options)["id"])
    frames = {join.table: rows[join.table].cast({pl.Categorical: pl.String}) for join in joins}
    stored: dict[tuple[str, pl.DataType], str] = {}  # tables share a column where its name and type agree
    columns: dict[str, list[RelatedColumn]] = {}
    parts = [pl.DataFrame(schema={TABLE_NAME: pl.String})]
    for name, frame in frames.items():
        columns[name] = []
        for each in (each for each in tables[name].planned if each.role != LEFT_OUT):
            own = each.field.stored
            place = stored.setdefault((own, frame.schema[own]), free_name(own, [TABLE_NAME, *stored.values()]))
            columns[name].append(RelatedColumn(own, place, each.guess.type, each.role == FEATURE))
        renamed = frame.select(*(frame[c.name].alias(c.stored) for c in columns[name]), *ORIGIN)
        parts.append(renamed.with_columns(pl.lit(name).alias(TABLE_NAME)))
    every = pl.concat([*parts, pl.DataFrame(schema=ORIGIN)], how="diagonal").select(pl.exclude(*ORIGIN), *ORIGIN)
    if unknown := sorted(set(options.times) - set(frames)):
        raise UserError(
            f"`times` in {SETTINGS_FILE} names {unknown[0]}, but the related tables are: {', '.join(frames)}."
        )
    times = {
        name: find([each.field for each in tables[name].planned], column, "times").stored
        for name, column in options.times.items()
    }
    return Related(every, Relations(case_columns, columns, joins, times))


def _joins(links: Sequence[Link], tables: Mapping[str, Typed], id_column: str) -> list[Join]:
    """A table that is joined twice, as accounts are to sender and receiver, is named after what it is joined to."""
    uses, joins = Counter(link.table for link in links), dict[Link, Join]()
    for link in links:
        to, name = joins[link.to] if link.to else None, link.table.name
        to_column = tables[to.table if to else CASES].stored(link.to_column)
        if uses[link.table] > 1:
            name = free_name(f"{to.name if to else to_column}_{name}", [join.name for join in joins.values()])
        if not to and to_column == id_column:
            to_column = "entity_id"
        column = tables[link.table.name].stored(link.column)
        joins[link] = Join(name, link.table.name, column, to, to_column, link.is_parent)
    return list(joins.values())
