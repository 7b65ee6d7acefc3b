"""What models must know about each generated column: its use, its origins, and how a reason words it."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Literal

import duckdb
import polars as pl

NOTES = "feature_notes"
NOTE_COLUMNS = {
    "feature": "A column of features.",
    "role": "feature; text, which only the text model reads; context, which no model reads; or unused, and not there.",
    "is_entity": "Whether it names a customer, a card or the like, whose rows belong together.",
    "origins": "The user's columns that it is made from. If one is barred, so is this.",
    "reads": "The same for a feature of your own SQL, which is also audited like a column of the extracts.",
    "uses_labels": "Whether it is made from the labels of earlier rows.",
    "is_past": "Whether it rests only on earlier rows, or on a date no later than the row's time.",
    "is_summary": "Whether it sums up related rows, such as a provider's patients, and so is no personal attribute.",
    "sentence": "Its reason. {0}, {1} and so on stand for the values of the cited columns.",
    "cites": "Those columns.",
    "if_empty": "Its reason where one of them has no value.",
}

Role = Literal["feature", "text", "context", "unused"]

_BLANK = re.compile(r"\{\{|\}\}|\{(\d+)(?::([^{}]+))?\}")
_LISTS = ("origins", "reads", "cites")
_UNITS = ((86_400, "day"), (3_600, "hour"), (60, "minute"), (1, "second"))


@dataclass(frozen=True)
class Note:
    feature: str
    role: Role = "feature"
    is_entity: bool = False
    origins: tuple[str, ...] = ()
    uses_labels: bool = False
    is_past: bool = False
    is_summary: bool = False
    sentence: str | None = None  # without one, the reason is the name and the value
    cites: tuple[str, ...] = ()
    if_empty: str | None = None
    reads: tuple[str, ...] = ()

    @property
    def made_from(self) -> tuple[str, ...]:
        return *self.origins, *self.reads

    def reason(self, values: Sequence[object], spell: Callable[[object], str]) -> str:
        """`values` are those of `cites`.

        {0:card} counts cards, {0:%} is a share, {0:s} and {0:d} are times in seconds and days, and {0:no|yes} a flag.
        """
        if self.if_empty and any(value is None or value != value for value in values):
            return self.if_empty

        def fill(blank: re.Match[str]) -> str:
            if not blank[1]:
                return blank[0][0]
            value, form = values[int(blank[1])], blank[2]
            if not form or not isinstance(value, int | float) or value != value:
                return spell(value)
            if "|" in form:
                return form.split("|")[bool(value)]
            if form in ("s", "d"):
                value *= 86_400 if form == "d" else 1
                size, form = next((unit for unit in _UNITS if abs(value) >= 2 * unit[0]), _UNITS[-1])
                value = round(value / size)
            return f"{value:.0%}" if form == "%" else f"{spell(value)} {form if value == 1 else plural(form)}"

        return _BLANK.sub(fill, self.sentence or "")


def plural(noun: str) -> str:
    if re.search(r"[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("ss", "us", "x", "ch", "sh")) else "" if noun.endswith("s") else "s")


def notes_frame(notes: Iterable[Note]) -> pl.DataFrame:
    lists = dict.fromkeys(_LISTS, pl.List(pl.String))
    flags = dict.fromkeys(("is_entity", "uses_labels", "is_past", "is_summary"), pl.Boolean())
    return pl.DataFrame([asdict(note) for note in notes], dict.fromkeys(NOTE_COLUMNS, pl.String()) | lists | flags)


def read_notes(connection: duckdb.DuckDBPyConnection) -> dict[str, Note]:
    rows = connection.table(NOTES).pl().select(*NOTE_COLUMNS).to_dicts()
    return {row["feature"]: Note(**row | {name: tuple(row[name]) for name in _LISTS}) for row in rows}
