"""What models must know about each generated column: its use, its origins, and how a reason words it."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Literal

import duckdb
import polars as pl

NOTES = "feature_notes"
NOTE_COLUMNS = {
    "feature": "A column of features.",
    "role": "feature; text, which only the text model reads; or context, which no model reads.",
    "is_entity": "Whether it names a customer, a card or the like, whose rows belong together.",
    "origins": "The other columns of features that it is made from. If one is barred, so is this.",
    "uses_labels": "Whether it is made from the labels of earlier rows.",
    "is_summary": "Whether it sums up related rows, such as a provider's patients, and so is no personal attribute.",
    "sentence": "Its reason. {0}, {1} and so on stand for the values of the cited columns.",
    "cites": "Those columns.",
}

Role = Literal["feature", "text", "context"]


@dataclass(frozen=True)
class Note:
    feature: str
    role: Role = "feature"
    is_entity: bool = False
    origins: tuple[str, ...] = ()
    uses_labels: bool = False
    is_summary: bool = False
    sentence: str | None = None  # for `str.format`; without one, the reason is the name and the value
    cites: tuple[str, ...] = ()


def notes_frame(notes: Iterable[Note]) -> pl.DataFrame:
    lists = dict.fromkeys(("origins", "cites"), pl.List(pl.String))
    flags = dict.fromkeys(("is_entity", "uses_labels", "is_summary"), pl.Boolean())
    return pl.DataFrame([asdict(note) for note in notes], dict.fromkeys(NOTE_COLUMNS, pl.String()) | lists | flags)


def read_notes(connection: duckdb.DuckDBPyConnection) -> dict[str, Note]:
    rows = connection.table(NOTES).pl().to_dicts()
    return {
        row["feature"]: Note(**row | {"origins": tuple(row["origins"]), "cites": tuple(row["cites"])}) for row in rows
    }
