"""Writes a SELECT of generated columns, and keeps a note on each. Every name in it is quoted."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from fraud_assets.features.notes import Note
from fraud_assets.store.connection import quoted

RESERVED = ("entity_id", "source", "line", "period")
_PATTERN = re.compile(r"\*|\^.*\$")  # names that Polars would take for several columns


def free_name(name: str, taken: Collection[str]) -> str:
    """DuckDB does not tell names apart by letter case."""
    folded = {each.casefold() for each in (*RESERVED, *taken)}
    while name.casefold() in folded or _PATTERN.fullmatch(name):
        name += "_"
    return name


def exact(number: str) -> str:
    """For sums. Those of doubles differ in their last bits from run to run."""
    return f"TRY_CAST({number} AS DECIMAL(38, 6))"


def verbatim(text: str) -> str:
    """A user's words inside a note's sentence."""
    return text.replace("{", "{{").replace("}", "}}")


def select(columns: Iterable[str]) -> str:
    return "SELECT\n    " + ",\n    ".join(columns)


@dataclass
class Query:
    """One row an `entity_id`. A column may use those of earlier steps."""

    source: str
    taken: list[str]  # shared by the queries whose columns end up in one table
    steps: dict[int, list[str]] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    def helper(self, name: str, sql: str, step: int = 1) -> str:
        """A column for later steps only. Gives its name."""
        self.taken.append(name := free_name(name, self.taken))
        self.steps.setdefault(step, []).append(f"{sql} AS {quoted(name)}")
        return name

    def add(self, name: str, sql: str, step: int = 1, cites: tuple[str, ...] = (), **note: Any) -> str:
        """In its sentence, {0} is the column itself and `cites` follow."""
        name = self.helper(name, sql, step)
        self.notes.append(Note(name, cites=(name, *cites) if note.get("sentence") else (), **note))
        return name

    @property
    def sql(self) -> str:
        source, parts = quoted(self.source), []
        for step, columns in sorted(self.steps.items()):
            parts.append(f"step_{step} AS (\n{select(['*', *columns])}\nFROM {source}\n)")
            source = f"step_{step}"
        last = select(["entity_id", *(quoted(note.feature) for note in self.notes)])
        return ("WITH " + ",\n".join(parts) + "\n") * bool(parts) + f"{last}\nFROM {source}"
