"""A source's columns, declared once for the reader, the checks and the docs."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import polars as pl

Kind = Literal["id", "text", "category", "integer", "number", "money", "date", "timestamp", "flag"]
NUMERIC, TEMPORAL = ("integer", "number", "money"), ("date", "timestamp")

# Every raw table ends with these two, so that any row can be traced to where it was read.
ORIGIN = {"source": pl.String(), "line": pl.Int64()}


@dataclass(frozen=True)
class Column:
    """`id` and `text` stay as written; a `category` is also matched across letter case; a `flag` is 0 or 1."""

    name: str
    kind: Kind
    description: str
    aliases: tuple[str, ...] = ()
    required: bool = True  # the extract must have this column
    nullable: bool = True  # a row may leave it empty
    choices: tuple[str, ...] = ()  # a category's only values
    nulls: tuple[str, ...] = ()  # further spellings of "unknown"
    minimum: float | None = None
    maximum: float | None = None
    digits: tuple[int, int] = (18, 4)  # of money: in all, and after the point
    unpadded: bool = False  # an id whose leading zeros mean nothing
    same_ids_as: str | None = None  # another column that names the same things
    is_code: bool = False  # text that is matched across files as an id is
    needs_century: bool = False  # as a date of birth does
    beside: str | None = None  # tells two columns of one name apart by their neighbour
    is_label: bool = False  # a row that gains a label is still the same row
    # Makes the source a ledger: this column says debit or credit, and the money column that it names is positive for
    # a debit. It is empty, and the money is as written, where a file states no direction.
    direction_of: str | None = None

    @property
    def dtype(self) -> pl.DataType:
        types: dict[str, pl.DataType] = {
            "integer": pl.Int64(),
            "number": pl.Float64(),
            "money": pl.Decimal(*self.digits),
            "date": pl.Date(),
            "timestamp": pl.Datetime("us"),
            "flag": pl.Int8(),
        }
        return types.get(self.kind, pl.String())


@dataclass(frozen=True)
class Source:
    """One kind of extract. It becomes the table `raw_<name>`."""

    name: str
    description: str
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()  # without one, identical rows within a file are all kept
    own_id: str | None = None  # an optional column that is the key of the rows that have it
    # Without a key: the columns that say whose row it is. A corrected file never takes all of one's rows out.
    subject: tuple[str, ...] = ()
    # Without a key: enough to know a row again in an export from another system, perhaps in another time zone.
    identity: tuple[str, ...] = ()
    # Gives the rows as they are compared between files, such as with a category's name in place of its id: the same
    # rows in the same order, with the same columns. It also gets the rows of the sources in `looks_up`, by name.
    meaning: Callable[[pl.DataFrame, Mapping[str, pl.DataFrame]], pl.DataFrame] | None = None
    looks_up: tuple[str, ...] = ()
    stands_in_for: str | None = None  # a required source that may be absent where this one is delivered
    required: bool = True
    year_column: str | None = None  # partitions the table, and all that follows, by this date's year
    sql_table: str | None = None  # its usual name on SQL Server, used when the folder has no files
    # For a format of its own: gives the rows of a file that it knows, perhaps with their `line`; else None.
    parse: Callable[[bytes], pl.DataFrame | None] | None = None
    # From a file's name, text for the columns that the file lacks or leaves empty.
    constants: Callable[[str], Mapping[str, str]] | None = None

    @property
    def table(self) -> str:
        return f"raw_{self.name}"

    @property
    def schema(self) -> dict[str, pl.DataType]:
        return {column.name: column.dtype for column in self.columns} | ORIGIN


@lru_cache(4096)
def plain_name(text: str) -> str:
    """What is left of a name without letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


def words(name: str) -> str:
    """`PolicyNumber` and `policy_number` are both "policy number"."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().strip()
