"""The untyped cells of an own domain's files or server tables. Those of ignored columns go no further."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from fraud_assets.core.errors import UserError
from fraud_assets.domains.custom.cache import Cache
from fraud_assets.domains.custom.layout import lay_out
from fraud_assets.domains.custom.options import Options
from fraud_assets.features.entities import is_named_like_an_entity
from fraud_assets.ingest.columns import plain_name
from fraud_assets.ingest.files import settled_hash
from fraud_assets.ingest.grid import Grid, Unrecognised, member_grids, members
from fraud_assets.ingest.sqlserver_table import ServerTable


def server_grids(options: Options) -> dict[str, list[Grid]]:
    grids = {}
    for name in options.sql_tables.values():
        table = ServerTable.described(name)
        fields = lay_out([table.schema.names], options.among(table.schema.names))
        wanted = [field.positions[0] for field in fields if field.role != "ignore"]
        ids = [field.positions[0] for field in fields if field.role == "id"]
        grids[name] = [table.grid([place for place in wanted if table.schema.types[place] != pa.binary()], ids)]
    return grids


def file_grids_of(folder: Path, hashes: Mapping[str, str], options: Options, cache: Cache) -> dict[str, list[Grid]]:
    grids = {name: cache.call(_read, folder, name, sha256, options) for name, sha256 in hashes.items()}
    return {name: each for name, each in grids.items() if each}


def _read(folder: Path, name: str, sha256: str, options: Options) -> list[Grid]:
    grids = [_without_ignored(grid, options) for grid in _grids(folder, name, options)]
    if settled_hash(folder / name) != sha256:
        raise UserError(f"A file in {folder} changed while it was read. Run again when the copy has finished.")
    return grids


def _grids(folder: Path, name: str, options: Options) -> Iterator[Grid]:
    """A header is known by a column that the settings name. A related table's may have none."""
    known = {plain_name(each) for each in (*options.roles.values(), *options.columns.values(), *options.joined_columns)}
    for member, content in members(folder / name, name, options):
        try:
            grids = list(member_grids(member, content, known, options))
        except Unrecognised:
            yield from member_grids(member, content, (), options)
            continue
        keys = {
            plain_name(cell) for grid in grids if grid.sheet for cell in grid.header if is_named_like_an_entity(cell)
        }
        yield from member_grids(member, content, {*known, *keys, "id"}, options) if keys - known else grids


def _without_ignored(grid: Grid, options: Options) -> Grid:
    cells = grid.cells
    for field in lay_out([grid.header], options.among(grid.header)):
        if field.role == "ignore":
            place = field.positions[0]
            cells = cells.set_column(place, cells.column_names[place], pa.nulls(cells.num_rows, pa.string()))
    return replace(grid, cells=cells)
