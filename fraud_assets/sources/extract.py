"""Sorts a grid's rows into kept, rejected, and furniture that was never a row."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from fraud_assets.errors import UserError
from fraud_assets.settings import DomainOptions, SharedOptions
from fraud_assets.sources.cells import type_cells
from fraud_assets.sources.columns import ORIGIN, Source
from fraud_assets.sources.files import unpack
from fraud_assets.sources.grid import Grid, read_grids
from fraud_assets.sources.header import Recogniser

# `bad` is false for rows that lose nothing, such as repeats and totals. `cells` is the row as it was written.
REJECTED = ORIGIN | {"reason": pl.String(), "cells": pl.String(), "bad": pl.Boolean()}

_FURNITURE = r"(?i)^([-=\s|]*|\(\d[\d,.]* rows?(\(s\))? affected\)|completion time: .*|```\w*)$"
_TOTAL = r"(?i)^(grand |sub-?)?(totals?|sum|summe):?( \||$)"
_EDGE_ROWS = 5


@dataclass(frozen=True)
class Extract:
    """What one file, sheet or server table gave for one source."""

    name: str
    source: str
    present: list[str]  # the declared columns that it had
    rows: pl.DataFrame
    rejected: pl.DataFrame


def read_file(path: Path, name: str, sources: tuple[Source, ...], options: DomainOptions) -> Iterator[Extract]:
    recogniser = Recogniser(sources, options.columns)
    for member, content in unpack(path, name):
        grids = _own_format(member, content, sources) or list(
            read_grids(member, content, recogniser.known_names(), options.encoding)
        )
        del content
        for grid in grids:
            extract = extract_rows(grid, *recogniser.recognise(grid.name, grid.header), options)
            if extract.rows.is_empty() and extract.rejected.is_empty():
                raise UserError(f"{grid.name} is empty: it has a header and no rows.")
            yield extract


def _own_format(name: str, content: bytes, sources: tuple[Source, ...]) -> list[Grid]:
    for source in sources:
        try:
            frame = source.parse(content) if source.parse else None
        except UserError as error:
            raise UserError(f"{name}: {error}") from None
        if frame is not None:
            lines = frame["line"].to_numpy() if "line" in frame.columns else None
            return [Grid.of_frame(name, frame.drop("line", strict=False), lines)]
    return []


def extract_rows(grid: Grid, source: Source, positions: Mapping[str, int], options: SharedOptions) -> Extract:
    present = {column: positions[column.name] for column in source.columns if column.name in positions}
    typed = type_cells(grid, present, options)
    origin = pl.DataFrame({"line": grid.lines}, schema={"line": pl.Int64}).with_columns(source=pl.lit(grid.name))
    ragged = {
        line: f"has {count} cells where the header has {len(grid.header)}" if count else "has an unclosed quote"
        for line, count in grid.ragged.items()
    }
    faults = [cells.faults for cells in typed.values() if cells.faults is not None]
    shape = pl.col("line").replace_strict(ragged, default=None, return_dtype=pl.String) if ragged else None
    judged = origin.with_columns(reason=pl.coalesce(shape, *faults, pl.lit(None, pl.String)))
    set_aside = _set_aside(grid, judged)
    rows = origin.with_columns(
        *(cells.values for cells in typed.values()),
        *(pl.lit(None, c.dtype).alias(c.name) for c in source.columns if c not in typed),
    ).select(list(source.schema))
    if set_aside.height:
        rows = rows.filter(~pl.col("line").is_in(set_aside["line"].implode()))
    rejected = set_aside.drop_nulls("reason").select(list(REJECTED))
    return Extract(grid.name, source.name, [column.name for column in present], rows, rejected)


def _set_aside(grid: Grid, judged: pl.DataFrame) -> pl.DataFrame:
    """Rows to drop; those without a reason are furniture. Only faulty rows and the table's edges can be."""
    index = pl.col("index")
    at_edge = (index < _EDGE_ROWS) | (index >= judged.height - _EDGE_ROWS)
    suspects = judged.with_row_index().filter(pl.col("reason").is_not_null() | at_edge)
    written = pl.DataFrame(
        grid.cells.take(np.asarray(suspects["index"])).rename_columns(list(map(str, range(len(grid.header)))))
    )
    filled = [
        pl.col(name).cast(pl.String).str.strip_chars(" \t\ufeff\x00\x1a").replace("", None)
        for name, dtype in written.schema.items()
        if not dtype.is_nested() and dtype != pl.Binary
    ]
    text = pl.col("cells")
    header = " | ".join(cell.strip() for cell in grid.header if cell.strip())
    furniture = text.str.contains(_FURNITURE) | (text == header)
    total = text.str.contains(_TOTAL) & (pl.col("reason").is_not_null() | (index >= judged.height - _EDGE_ROWS))
    units = (index == 0) & pl.col("reason").is_not_null() & ~text.str.contains(r"\d")
    return (
        suspects.with_columns(written.select(cells=pl.concat_str(filled, separator=" | ", ignore_nulls=True)))
        .filter(furniture | total | pl.col("reason").is_not_null())
        .with_columns(
            bad=~(total | units),
            reason=pl.when(furniture)
            .then(None)
            .when(total)
            .then(pl.lit("a row of totals"))
            .when(units)
            .then(pl.lit("a row of units or notes"))
            .otherwise("reason"),
        )
    )
