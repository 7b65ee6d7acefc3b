"""What reviewers wrote in a workbook or a CSV."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from fraud_assets.cases.events import (
    ASSIGNEE,
    CLEARED,
    CONFIRMED,
    DUE,
    LARGEST_LOSS,
    LONGEST_NAME,
    LONGEST_NOTE,
    LOSS_FOUND,
    LOSS_RECOVERED,
    NEEDS_DOCUMENTS,
    WITHDRAWN,
    plain_text,
)
from fraud_assets.cases.formulas import formulas_as_text
from fraud_assets.cases.results import Row
from fraud_assets.cases.shown import Stamp
from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SharedOptions
from fraud_assets.ingest.columns import Column, Source, plain_name
from fraud_assets.ingest.extract import Extract, extract_rows
from fraud_assets.ingest.files import unpack
from fraud_assets.ingest.grid import Grid, Unrecognised, read_grids
from fraud_assets.ingest.header import Recogniser

OUTCOMES = (CONFIRMED, CLEARED, NEEDS_DOCUMENTS, WITHDRAWN)
_MOST_FAULTS = 10
_LOSS = {"required": False, "minimum": 0, "maximum": LARGEST_LOSS}
_SOURCE = Source(
    "decisions",
    "Reviewers' outcomes.",
    (
        Column("entity_id", "id", "The case."),
        Column("period", "id", "Its year, in a yearly domain.", aliases=("year",), required=False),
        Column("outcome", "text", "What the reviewer found."),
        Column("note", "text", "Why.", aliases=("notes",), required=False),
        Column("reviewer", "text", "Who decided.", required=False),
        Column(ASSIGNEE, "text", "Whose case it is.", aliases=("assigned_to",), required=False),
        Column(DUE, "date", "When it is due.", aliases=("due_date",), required=False),
        Column(LOSS_FOUND, "money", "The loss established.", aliases=("loss",), **_LOSS),  # type: ignore[arg-type]
        Column(LOSS_RECOVERED, "money", "What came back.", aliases=("recovered",), **_LOSS),  # type: ignore[arg-type]
        Column("reasons", "text", "Written by the report.", required=False),
        Column("stamp", "text", "Written by the report, in a hidden column.", required=False),
    ),
)
_RECOGNISER = Recogniser((_SOURCE,), {})
_SPELT = {plain_name(outcome): outcome for outcome in OUTCOMES}
_WRITTEN_BY_REPORT = re.compile(r"rank|casefile|status|onrecord|(dollars|amount)(questioned|involved)")


@dataclass(frozen=True)
class Entry:
    where: str
    entity_id: str
    period: str | None
    outcome: str | None
    note: str
    reviewer: str | None
    fields: dict[str, str]  # those that the file has a column for
    remarks: str  # the cells of columns that the reviewer added
    reasons: list[str]
    stamp: Stamp | None


def read_entries(path: Path) -> list[Entry]:
    """The rows that may hold work."""
    try:
        sheets = [(grid.name, *_extract(grid)) for grid in _grids(path)]
    except UserError as error:  # the reader advises settings, which a reviewer's file has none of
        message = re.sub(r" Set .* settings\.", " Write dates as 2031-12-31, and amounts as 1200.50.", str(error))
        raise UserError(re.sub(r", or set .* settings\.", ".", message)) from None
    if not sheets:
        raise UserError(
            f"{path.name} lacks the column entity_id or outcome. It needs entity_id, period, outcome, note."
        )
    entries, faults = [], []
    for name, extract, fields in sheets:
        sheet = f"sheet {name.removeprefix(path.name + '/')}, " * (name != path.name)
        for row in extract.rejected.to_dicts():
            if row["bad"] or any(outcome in plain_name(row["cells"]) for outcome in _SPELT):
                faults.append(f"{sheet}row {row['line']}: {row['reason']}")
        for row in extract.rows.to_dicts():
            entry = _entry(f"{sheet}row {row['line']}", row, fields)
            if row["outcome"] and not entry.outcome:
                faults.append(f"{entry.where}: outcome is not one of {', '.join(OUTCOMES)}")
            elif entry.outcome and not entry.entity_id:
                faults.append(f"{entry.where}: entity_id is empty")
            elif row["unread"]:
                faults.append(
                    f"{entry.where}: {row['unread']} is not {'a date' if row['unread'] == DUE else 'an amount'}"
                )
            elif max(len(entry.note), len(entry.remarks)) > LONGEST_NOTE:
                faults.append(f"{entry.where}: the note is longer than the limit of {LONGEST_NOTE:,} characters")
            elif max(len(row["reviewer"] or ""), len(row[ASSIGNEE] or "")) > LONGEST_NAME:
                faults.append(f"{entry.where}: a name is longer than the limit of {LONGEST_NAME} characters")
            elif entry.outcome or entry.note or (entry.entity_id and (entry.stamp or any(entry.fields.values()))):
                entries.append(entry)
    refuse(path, faults)
    return entries


def _entry(where: str, row: Row, fields: Sequence[str]) -> Entry:
    def written(name: str) -> str:
        value = row[name]
        return (
            "" if value is None else f"{value:.2f}" if name in (LOSS_FOUND, LOSS_RECOVERED) else plain_text(str(value))
        )

    return Entry(
        where,
        row["entity_id"] or "",
        plain_name(row["period"] or "") or None,
        _SPELT.get(plain_name(row["outcome"] or "")),
        plain_text(row["note"]),
        plain_text(row["reviewer"]) or None,
        {name: written(name) for name in fields},
        plain_text(row["remarks"]),
        [line.removeprefix("• ") for line in plain_text(row["reasons"]).splitlines()],
        Stamp.parse(row["stamp"]),
    )


def _extract(grid: Grid) -> tuple[Extract, list[str]]:
    """Its rows, and the fields that it has. A row typed by hand may stop after its outcome."""
    source, positions = _RECOGNISER.recognise(grid.name, grid.header)
    needed = max(positions.get(name, 0) for name in ("entity_id", "period", "outcome"))
    ragged = {line: cells for line, cells in grid.ragged.items() if not needed < cells < len(grid.header)}
    extract = extract_rows(replace(grid, ragged=ragged), source, positions, SharedOptions.model_validate({}))
    places = pl.Series(grid.lines).search_sorted(extract.rows["line"])

    def typed(position: int) -> pl.Series:
        return pl.Series(grid.cells.column(position)).cast(pl.String).gather(places).str.strip_chars()

    added = [
        f"{name or 'Column ' + str(position + 1)}: " + pl.lit(typed(position).replace("", None))
        for position, name in enumerate(grid.header)
        if position not in positions.values() and not _WRITTEN_BY_REPORT.fullmatch(plain_name(name))
    ]
    # In an extract "n/a" is an empty cell. From a reviewer it is a note, or else a fault.
    unread = [
        pl.when(pl.col(name).is_null() & (typed(positions[name]) != "")).then(pl.lit(name))
        for name in (DUE, LOSS_FOUND, LOSS_RECOVERED)
        if name in positions
    ]
    rows = extract.rows.with_columns(
        *(pl.col(name).fill_null(typed(positions[name])) for name in {"outcome", "note"} & positions.keys()),
        remarks=pl.concat_str(added, separator="\n", ignore_nulls=True) if added else pl.lit(""),
        unread=pl.coalesce(*unread, pl.lit(None, pl.String)),
    )
    fields = [name for name in (ASSIGNEE, DUE, LOSS_FOUND, LOSS_RECOVERED) if name in positions]
    return replace(extract, rows=rows), fields


def _grids(path: Path) -> Iterator[Grid]:
    """A reviewer's own sheets are passed over."""
    for name, content in unpack(path, path.name):
        try:
            grids = list(read_grids(name, formulas_as_text(name, content), _RECOGNISER.known_names(), None))
        except Unrecognised:
            continue  # the reader's advice is for extracts, which have folders and settings
        yield from (grid for grid in grids if {"entityid", "outcome"} <= set(map(plain_name, grid.header)))


def refuse(path: Path, faults: Sequence[str]) -> None:
    if faults:
        more = [f"and {len(faults) - _MOST_FAULTS:,} more"] * (len(faults) > _MOST_FAULTS)
        raise UserError(
            "\n  ".join([f"{path.name} was refused, and nothing was recorded:", *faults[:_MOST_FAULTS], *more])
        )
