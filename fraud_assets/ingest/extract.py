"""Sorts a grid's rows into kept, rejected, and furniture that was never a row."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE, DomainOptions, SharedOptions
from fraud_assets.ingest.cells import Typed, type_cells
from fraud_assets.ingest.columns import ORIGIN, Column, Source, plain_name, words
from fraud_assets.ingest.files import unpack
from fraud_assets.ingest.furniture import FURNITURE, TOTAL
from fraud_assets.ingest.grid import Grid, read_grids
from fraud_assets.ingest.header import Recogniser

# `bad` is false for rows that lose nothing, such as repeats and totals. `cells` is the row as it was written.
REJECTED = ORIGIN | {"reason": pl.String(), "cells": pl.String(), "bad": pl.Boolean()}

_EDGE_ROWS = 5
_LABEL_WORD = re.compile(r"fraud|launder|\b(label|flag|flagged|target|class|outcome|poi)\b")


@dataclass(frozen=True)
class Extract:
    """What one file, sheet or server table gave for one source."""

    name: str
    source: str
    present: list[str]  # the declared columns that it had
    rows: pl.DataFrame
    rejected: pl.DataFrame
    doubt: str | None = None  # a sentence, where it may not have been read as its user meant


def read_file(path: Path, name: str, sources: tuple[Source, ...], options: DomainOptions) -> Iterator[Extract]:
    recogniser = Recogniser(sources, options.columns)
    for member, content in unpack(path, name):
        grids = _own_format(member, content, sources) or read_grids(
            member, content, recogniser.known_names(), options.encoding
        )
        del content
        for grid in _without_notes(list(grids), recogniser):
            source, positions = recogniser.recognise(grid.name, grid.header)
            extract = extract_rows(grid, source, positions, options)
            if extract.rows.is_empty() and extract.rejected.is_empty():
                raise UserError(f"{grid.name} is empty: it has a header and no rows.")
            if len(positions) == 1 < len(grid.header):
                _refuse_other_table(extract, source)
            yield replace(extract, doubt=_label_under_another_name(grid, source, positions))


def _label_under_another_name(grid: Grid, source: Source, positions: Mapping[str, int]) -> str | None:
    missing = [column.name for column in source.columns if column.is_label and column.name not in positions]
    unread = [name.strip() for position, name in enumerate(grid.header) if position not in positions.values()]
    alike = [name for name in unread if _LABEL_WORD.search(words(name))]
    if not missing or not alike:
        return None
    return (
        f"{grid.name} lacks {missing[0]}, so its rows are new work. "
        f"If its column {alike[0]} is the label, map it under `columns` in {SETTINGS_FILE}"
    )


def _without_notes(grids: list[Grid], recogniser: Recogniser) -> list[Grid]:
    """Beside a sheet of data, one that only mentions a column, as a data dictionary does, is passed over."""
    known = recogniser.known_names()
    enough = [
        {name for column in source.columns for name in recogniser.spellings(column)}
        for source in recogniser.sources
        if sum(column.required for column in source.columns) <= 1
    ]
    names = [known.intersection(map(plain_name, grid.header)) for grid in grids]
    data = [g for g, own in zip(grids, names, strict=True) if len(own) > 1 or any(own <= each for each in enough)]
    return data or grids


def _refuse_other_table(extract: Extract, source: Source) -> None:
    """One shared column does not make claims a list of providers."""
    if source.key and 2 * extract.rows.select(source.key).n_unique() < extract.rows.height:
        raise UserError(
            f"{extract.name} is not recognised: its only known column is {extract.present[0]}, which repeats too often "
            f"for {source.name}. Move it out of the folder, or map its names under `columns` in the settings."
        )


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
    schema = source.schema
    typed = type_cells(grid, present, schema, options)
    origin = pl.DataFrame({"line": grid.lines}, schema={"line": pl.Int64}).with_columns(source=pl.lit(grid.name))
    ragged = {
        line: f"has {count} cells where the header has {len(grid.header)}" if count else "has an unclosed quote"
        for line, count in grid.ragged.items()
    }
    faults = [cells.faults for cells in typed.values() if cells.faults is not None]
    shape = pl.col("line").replace_strict(ragged, default=None, return_dtype=pl.String) if ragged else None
    judged = origin.with_columns(reason=pl.coalesce(shape, *faults, pl.lit(None, pl.String)))
    set_aside = _set_aside(grid, judged, typed)
    rows = origin.with_columns(
        *(cells.values for cells in typed.values()),
        *(pl.lit(None, schema[c.name]).alias(c.name) for c in source.columns if c not in typed),
    ).select(list(schema))
    if set_aside.height:
        rows = rows.filter(~pl.col("line").is_in(set_aside["line"].implode()))
    rejected = set_aside.drop_nulls("reason").select(list(REJECTED))
    return Extract(grid.name, source.name, [column.name for column in present], rows, rejected)


def _is_particular(column: Column, values: pl.Series) -> pl.Series:
    """Whether each cell says more than a row of totals would, with its dashes and its sums of numeric codes."""
    if column.dtype == pl.String and column.nullable:
        return values.cast(pl.String).str.contains(r"\p{L}").fill_null(False)
    return values.is_not_null() & (not values.dtype.is_numeric())


def _set_aside(grid: Grid, judged: pl.DataFrame, typed: Mapping[Column, Typed]) -> pl.DataFrame:
    """Rows to drop; those without a reason are furniture. Only faulty rows and the table's edges can be."""
    index = pl.col("index")
    at_edge = (index < _EDGE_ROWS) | (index >= judged.height - _EDGE_ROWS)
    marked = judged.with_row_index().with_columns(is_suspect=pl.col("reason").is_not_null() | at_edge)
    suspects, written = marked.filter("is_suspect"), grid.rows_where(marked["is_suspect"])
    filled = [
        pl.col(name).cast(pl.String).str.strip_chars(" \t\ufeff\x00\x1a").replace("", None)
        for name, dtype in written.schema.items()
        if not dtype.is_nested() and dtype != pl.Binary
    ]
    text = pl.col("cells")
    header = " | ".join(cell.strip() for cell in grid.header if cell.strip())
    furniture = text.str.contains(FURNITURE) | (text == header)
    # A sound row with a date, an id or a name beside the word is a payment to a firm called Total.
    particulars = [_is_particular(column, cells.values.gather(suspects["index"])) for column, cells in typed.items()]
    is_bare = pl.sum_horizontal(0, *particulars) <= 1
    at_end = index >= judged.height - _EDGE_ROWS
    total = text.str.contains(TOTAL) & (pl.col("reason").is_not_null() | (at_end & is_bare))
    units = (index == 0) & pl.col("reason").is_not_null() & ~text.str.contains(r"\d")
    return (
        suspects.with_columns(written.select(cells=pl.concat_str(filled, separator=" | ", ignore_nulls=True)))
        .with_columns(total=total)
        .filter(furniture | pl.col("total") | pl.col("reason").is_not_null())
        .with_columns(
            bad=~(pl.col("total") | units),
            reason=pl.when(furniture)
            .then(None)
            .when("total")
            .then(pl.lit("a row of totals"))
            .when(units)
            .then(pl.lit("a row of units or notes"))
            .otherwise("reason"),
        )
    )
