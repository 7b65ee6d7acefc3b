"""What reviewers wrote in a workbook or a CSV."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from fraud_assets.cases.formulas import formulas_as_text
from fraud_assets.cases.log import OUTCOMES, Key
from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SharedOptions
from fraud_assets.core.versions import digest
from fraud_assets.ingest.columns import Column, Source, plain_name
from fraud_assets.ingest.extract import Extract, extract_rows
from fraud_assets.ingest.files import unpack
from fraud_assets.ingest.grid import Grid, Unrecognised, read_grids
from fraud_assets.ingest.header import Recogniser

_MOST_FAULTS = 10
_LONGEST_NOTE = 30_000  # a workbook's cell holds little more
_SOURCE = Source(
    "decisions",
    "Reviewers' outcomes.",
    (
        Column("entity_id", "id", "The case."),
        Column("period", "id", "Its year, in a yearly domain.", aliases=("year",), required=False),
        Column("outcome", "text", "What the reviewer found."),
        Column("note", "text", "Why.", aliases=("notes",), required=False),
        Column("reviewer", "text", "Who decided.", required=False),
        Column("stamp", "text", "Written by the report, in a hidden column.", required=False),
    ),
)
_RECOGNISER = Recogniser((_SOURCE,), {})
_SPELT = {plain_name(outcome): outcome for outcome in OUTCOMES}


@dataclass(frozen=True)
class Stamp:
    """What the reviewer was shown. It travels with its row, through sorting, pasting and saving as CSV."""

    edition: int  # how many imports the workbook knew of
    lane: str
    evidence: str
    case: str  # tells when a row was copied and given another id

    def __str__(self) -> str:
        return f"v1:{self.edition}:{self.lane}:{self.evidence}:{self.case}"

    @staticmethod
    def tag(key: Key) -> str:
        return digest(key)[:8]

    def is_of(self, key: Key) -> bool:
        return self.case == self.tag(key)

    @classmethod
    def parse(cls, text: str | None) -> "Stamp | None":
        match = re.fullmatch(r"v1:(\d+):(\w+):(\w*):(\w+)", text or "")
        return cls(int(match[1]), match[2], match[3], match[4]) if match else None


@dataclass(frozen=True)
class Entry:
    where: str
    entity_id: str
    period: str | None
    outcome: str | None  # None where there is only a note
    note: str
    reviewer: str | None
    stamp: Stamp | None


def read_entries(path: Path) -> list[Entry]:
    """The rows with an outcome or a note."""
    grids = list(_grids(path))
    if not grids:
        raise UserError(
            f"{path.name} lacks the column entity_id or outcome. It needs entity_id, period, outcome, note."
        )
    entries, faults = [], []
    for grid in grids:
        extract = _extract(grid)
        sheet = f"sheet {grid.name.removeprefix(path.name + '/')}, " * (grid.name != path.name)
        for row in extract.rejected.to_dicts():
            if row["bad"] or any(outcome in plain_name(row["cells"]) for outcome in _SPELT):
                faults.append(f"{sheet}row {row['line']}: {row['reason']}")
        for row in extract.rows.to_dicts():
            where, outcome = f"{sheet}row {row['line']}", _SPELT.get(plain_name(row["outcome"] or ""))
            note = re.sub(r"[\x00-\x08\x0b-\x1f]", "", re.sub(r"\r\n?", "\n", row["note"] or ""))
            if row["outcome"] and not outcome:
                faults.append(f"{where}: outcome is not one of {', '.join(OUTCOMES)}")
            elif outcome and not row["entity_id"]:
                faults.append(f"{where}: entity_id is empty")
            elif len(note) > _LONGEST_NOTE:
                faults.append(f"{where}: the note is longer than the limit of {_LONGEST_NOTE:,} characters")
            elif outcome or note:
                period, stamp = plain_name(row["period"] or "") or None, Stamp.parse(row["stamp"])
                entries.append(Entry(where, row["entity_id"], period, outcome, note, row["reviewer"], stamp))
    refuse(path, faults)
    return entries


def _extract(grid: Grid) -> Extract:
    """A row typed by hand may stop after its outcome."""
    source, positions = _RECOGNISER.recognise(grid.name, grid.header)
    needed = max(positions.get(name, 0) for name in ("entity_id", "period", "outcome"))
    ragged = {line: cells for line, cells in grid.ragged.items() if not needed < cells < len(grid.header)}
    extract = extract_rows(replace(grid, ragged=ragged), source, positions, SharedOptions.model_validate({}))
    # In an extract "n/a" is an empty cell. From a reviewer it is a note, or an unknown outcome.
    places = pl.Series(grid.lines).search_sorted(extract.rows["line"])
    typed = {
        name: pl.Series(grid.cells.column(positions[name])).cast(pl.String).gather(places).str.strip_chars()
        for name in {"outcome", "note"} & positions.keys()
    }
    rows = extract.rows.with_columns(pl.col(name).fill_null(cells) for name, cells in typed.items())
    return replace(extract, rows=rows)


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


def saved_at(path: Path) -> str:
    """Sorts by time. A workbook's own record comes first, because copying or mailing a file resets its date."""
    moments = datetime.fromtimestamp(path.stat().st_mtime, UTC), datetime.now(UTC)
    on_disk, now = (moment.strftime("%Y-%m-%dT%H:%M:%S.%f") for moment in moments)
    inside = None
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as book:
            if "docProps/core.xml" in book.namelist():
                with book.open("docProps/core.xml") as core:
                    inside = re.search(rb":modified[^>]*>([\d-]{10}T[\d:]{8})", core.read(2**16))
    # A clock that runs ahead must not let one file outrank all later ones.
    return f"{min(inside[1].decode() if inside else on_disk, now)[:19]} {min(on_disk, now)}"
