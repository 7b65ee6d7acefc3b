"""Reads a file into typed rows, and the rows that were set aside."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE, DomainOptions, SharedOptions
from fraud_assets.ingest import ledger
from fraud_assets.ingest.cells import Typed, type_cells
from fraud_assets.ingest.columns import ORIGIN, Column, Source, plain_name, words
from fraud_assets.ingest.cures import format_setting, header_cure
from fraud_assets.ingest.currencies import are_one_currency
from fraud_assets.ingest.feed import about, in_one_order, mixed
from fraud_assets.ingest.grid import BrokenBody, Grid, member_grids, members
from fraud_assets.ingest.header import Recogniser
from fraud_assets.ingest.set_aside import set_aside
from fraud_assets.ingest.sheets import data_sheets

# `bad` is false for rows that lose nothing, such as repeats and totals. `cells` is the row as it was written.
REJECTED = ORIGIN | {"reason": pl.String(), "cells": pl.String(), "bad": pl.Boolean()}

_LABEL_WORD = re.compile(r"fraud|launder|\b(label|flag|flagged|target|class|outcome|poi)\b")
_CURRENCY_WORD = re.compile(r"currency|\b(ccy|curr?)\b")


@dataclass(frozen=True)
class Extract:
    """What one file, sheet or server table gave for one source. All but its frames and `part` can be kept as JSON."""

    name: str
    source: str
    present: list[str]  # the declared columns that it had
    rows: pl.DataFrame
    rejected: pl.DataFrame
    doubt: str | None = None  # sentences, where it may not have been read as its user meant
    date_order: str | None = None  # that its own dates prove
    currencies: dict[str, list[str]] = field(default_factory=dict)  # the marks in each column
    zoned: list[str] = field(default_factory=list)  # the columns whose times gave their zone
    columns: dict[str, dict[str, str]] = field(default_factory=dict)  # each one's `header`, `kind` and `spelling`
    unread: list[str] = field(default_factory=list)  # the rest of its header
    is_empty: bool = False  # it has a header and no rows
    part: Path | None = None  # holds `rows` as they were read


def read_file(path: Path, name: str, sources: tuple[Source, ...], options: DomainOptions) -> Iterator[Extract]:
    recogniser = Recogniser(sources, options.columns)
    _refuse_unknown_formats(recogniser, options)

    def read(grid: Grid, options: DomainOptions) -> list[Extract]:
        source, positions = recogniser.recognise(grid.name, grid.header)
        extract = extract_rows(grid, source, positions, options)
        if len(positions) == 1 < len(grid.header):
            _refuse_other_table(extract, source)
        return [replace(extract, doubt=_joined(extract.doubt, _label_under_another_name(grid, source, positions)))]

    grids: list[Grid] = []
    for member, content in members(path, name, options):
        found = _own_format(member, content, sources) or member_grids(
            member, content, recogniser.known_names(), options
        )
        del content
        try:
            grids += data_sheets(member, list(found), recogniser, options)
        except BrokenBody as error:
            raise about(recogniser.closest(error.header).name, error) from None
    yield from in_one_order(grids, read, options)


def _refuse_unknown_formats(recogniser: Recogniser, options: DomainOptions) -> None:
    known = {*recogniser.known_names(), *ledger.CREDIT} if options.formats else set()
    if unknown := [name for name in options.formats if plain_name(name) not in known]:
        raise UserError(f"{SETTINGS_FILE}: `formats` names {unknown[0]}, which is no column of this domain.")


def _joined(*doubts: str | None) -> str | None:
    return ". ".join(filter(None, doubts)) or None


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


def _refuse_other_table(extract: Extract, source: Source) -> None:
    """One shared column does not make claims a list of providers."""
    if source.key and 2 * extract.rows.select(source.key).n_unique() < extract.rows.height:
        message = (
            f"{extract.name} is not recognised: its only known column is {extract.present[0]}, which repeats too often "
            f"for {source.name}. Map its names under `columns` in the settings. {header_cure(extract.name)}"
        )
        raise about(source.name, UserError(message))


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
    options = options if isinstance(options, DomainOptions) else DomainOptions(**options.model_dump())
    try:
        constants = source.constants(grid.name) if source.constants else {}
    except UserError as error:
        raise about(source.name, error) from None
    try:
        return _extract(grid, source, positions, options, constants)
    except UserError as error:
        error.args = (f"{grid.name}: {error}",)
        raise about(source.name, error) from None


def _extract(
    written: Grid, source: Source, positions: Mapping[str, int], options: DomainOptions, constants: Mapping[str, str]
) -> Extract:
    lacking = {name: value for name, value in constants.items() if name not in positions}
    grid = written.with_constants(lacking)
    positions = {**positions, **{name: len(written.header) + n for n, name in enumerate(lacking)}}
    present = {column: positions[column.name] for column in source.columns if column.name in positions}
    direction = next((column for column in source.columns if column.direction_of in positions), None)
    schema = source.schema
    to_type = ledger.columns_to_type(direction, present, positions) if direction else present
    dtypes = {column.name: column.dtype for column in to_type} | schema
    by_column, date_order = type_cells(grid, to_type, dtypes, options, constants, is_ledger=bool(direction))
    by_name = {column.name: _unmerged(cells, column, grid, to_type[column]) for column, cells in by_column.items()}
    undirected = None
    if direction:
        by_name, undirected = ledger.directed(by_name, direction, grid, positions, options)
    typed = {column: by_name[column.name] for column in source.columns if column.name in by_name}

    origin = pl.DataFrame({"line": grid.lines}, schema={"line": pl.Int64}).with_columns(source=pl.lit(grid.name))
    used = set(positions.values())
    rows = origin.with_columns(
        *(cells.values for cells in typed.values()),
        *(pl.lit(None, schema[c.name]).alias(c.name) for c in source.columns if c not in typed),
    ).select(list(schema))
    rejected, doubts, is_kept = pl.DataFrame(schema=REJECTED), [], pl.Series([True])
    if left_out := set_aside(written, origin, source, typed, used):
        is_kept = ~origin["line"].is_in(left_out.rows["line"].implode())
        rows = rows.filter(is_kept) if left_out.rows.height else rows
        rejected, doubts = left_out.rows.drop_nulls("reason").select(list(REJECTED)), left_out.doubts
    is_empty = rows.is_empty() and rejected.is_empty()
    no_rows = f"{grid.name} has a header and no rows" if is_empty else None
    worded = (_words_doubt(grid, column, cells, is_kept) for column, cells in typed.items())
    return Extract(
        grid.name,
        source.name,
        [column.name for column in typed],
        rows,
        rejected,
        _joined(*grid.doubts, no_rows, undirected, *doubts, *worded, _garbled_doubt(grid, typed)),
        date_order,
        _currencies(typed, is_ledger=bool(direction)),
        [column.name for column, cells in typed.items() if cells.has_zone],
        {column.name: _described(column, cells, written, positions) for column, cells in typed.items()},
        [name.strip() for place, name in enumerate(written.header) if place not in used and name.strip()],
        is_empty,
    )


def _unmerged(cells: Typed, column: Column, grid: Grid, place: int) -> Typed:
    """A name merged over several rows is each one's, but an amount would count several times."""
    if column.kind != "money" or not (lines := grid.copied.get(grid.header[place])):
        return cells
    fault = pl.when(pl.Series(grid.lines).is_in(lines)).then(pl.lit(f"{column.name} is merged with the cell above"))
    return replace(cells, faults=pl.select(fault.otherwise(cells.faults)).to_series())


def _words_doubt(grid: Grid, column: Column, cells: Typed, is_kept: pl.Series) -> str | None:
    if cells.worded is None or (places := (cells.worded & is_kept).arg_true()).is_empty():
        return None
    return (
        f"{grid.name}: {len(places):,} cells of {column.name} hold a word, first on line {grid.lines[places[0]]}, and "
        f"count as empty. If that is right, name the word in {format_setting(column.name, 'empty')}"
    )


def _garbled_doubt(grid: Grid, typed: Mapping[Column, Typed]) -> str | None:
    if not (names := [column.name for column, cells in typed.items() if cells.is_garbled]):
        return None
    return f"{grid.name}: {names[0]} has garbled letters. If they are not so in the file, name its `encoding`"


def _currencies(typed: Mapping[Column, Typed], is_ledger: bool) -> dict[str, list[str]]:
    """Marks may differ where a column of the table tells the currencies apart, but a ledger adds its amounts up."""
    if not is_ledger and any(_CURRENCY_WORD.search(words(column.name)) for column in typed):
        return {}
    found = {column.name: sorted(set(cells.currencies)) for column, cells in typed.items() if cells.currencies}
    for name, marks in found.items():
        if not are_one_currency(marks):
            raise UserError(mixed(name, marks))
    return found


def _described(column: Column, cells: Typed, grid: Grid, positions: Mapping[str, int]) -> dict[str, str]:
    places = [positions.get(column.name), positions.get(ledger.CREDIT_COLUMN) if cells.has_sides else None]
    header = " and ".join(grid.header[p].strip() for p in places if p is not None and p < len(grid.header))
    spelling = [cells.spelling, *cells.currencies, "credits negative" * cells.has_sides, "in UTC" * cells.has_zone]
    return {"header": header, "kind": column.kind, "spelling": ", ".join(filter(None, dict.fromkeys(spelling)))}
