"""Writes a SELECT of generated columns, and keeps a note on each. Every name in it is quoted."""

import re
from collections.abc import Collection, Iterable, Mapping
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


def named(columns: Mapping[str, str]) -> list[str]:
    return [f"{sql} AS {quoted(name)}" for name, sql in columns.items()]


@dataclass(frozen=True)
class Frame:
    """The rows that an aggregate covers: those with the same keys and, where there is a time, of a certain age."""

    keys: tuple[str, ...]
    ticks: str | None = None  # SQL for the time, as a whole number
    least_age: int = 1
    greatest_age: int | None = None

    @property
    def sql(self) -> str:
        partition = f"PARTITION BY {', '.join(map(quoted, self.keys))}"
        # A range, since EXCLUDE makes DISTINCT quadratic.
        ages = f"RANGE BETWEEN {self.greatest_age or 'UNBOUNDED'} PRECEDING AND {self.least_age} PRECEDING"
        return f"OVER ({partition} ORDER BY {self.ticks} {ages})" if self.ticks else f"OVER ({partition})"


@dataclass
class Query:
    """One row an `entity_id`. A column may use those of earlier steps."""

    source: str
    taken: list[str]  # names that a new column must not have
    steps: dict[int, dict[str, str]] = field(default_factory=dict)  # each column's SQL
    notes: list[Note] = field(default_factory=list)
    windows: dict[str, tuple[str, Frame]] = field(default_factory=dict)  # the parts of each window function

    def over(self, aggregate: str, frame: Frame) -> str:
        """SQL for a window function of the source or of noted columns. It is not for rows with an empty key."""
        self.windows[sql := f"{aggregate} {frame.sql}"] = aggregate, frame
        return sql

    def helper(self, name: str, sql: str, step: int = 1) -> str:
        """A column for later steps only. Gives its name."""
        self.taken.append(name := free_name(name, self.taken))
        self.steps.setdefault(step, {})[name] = sql
        return name

    def add(self, name: str, sql: str, step: int = 1, cites: tuple[str, ...] = (), **note: Any) -> str:
        """In its sentence, {0} is the column itself and `cites` follow."""
        name = self.helper(name, sql, step)
        self.notes.append(Note(name, cites=(name, *cites) if note.get("sentence") else (), **note))
        return name

    @property
    def columns(self) -> list[str]:
        return ["entity_id", *(quoted(note.feature) for note in self.notes)]

    @property
    def sql(self) -> str:
        source, parts = quoted(self.source), []
        for step, columns in sorted(self.steps.items()):
            parts.append(f"step_{step} AS (\n{select(['*', *named(columns)])}\nFROM {source}\n)")
            source = f"step_{step}"
        return ("WITH " + ",\n".join(parts) + "\n") * bool(parts) + f"{select(self.columns)}\nFROM {source}"
