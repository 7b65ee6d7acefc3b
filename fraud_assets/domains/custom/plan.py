"""Decides how each of the user's columns is read, and whether models may see it."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl
import pyarrow as pa

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import ColumnFormat
from fraud_assets.domains.custom.cache import Cache
from fraud_assets.domains.custom.layout import Field, find, lay_out
from fraud_assets.domains.custom.options import Options
from fraud_assets.features.entities import is_named_like_a_party_number, is_named_like_an_entity
from fraud_assets.ingest.cells import distinct_cells
from fraud_assets.ingest.columns import Column, words
from fraud_assets.ingest.grid import Grid
from fraud_assets.ingest.infer import Guess, count_values, infer, infer_time

FEATURE, SHOWN, LEFT_OUT = "feature", "evidence only", "left out"
FEWEST_NEW_ROWS, NEARLY_ALWAYS = 20, 0.9
FILLED_LATER = "is filled in labelled rows and empty in all new work, so it is probably recorded with the label"
_GLANCE, _MANY_VALUES, _PROSE_WORDS = 100, 20, 5
_NAMES_NO_PROSE = re.compile(r"\b(name|address|street|agent)\b")  # they tell who someone is, not what they did


@dataclass(frozen=True)
class Planned:
    field: Field
    role: str  # id, label, time, or one of the three above
    guess: Guess

    @property
    def column(self) -> Column:
        name = self.field.stored
        if self.role == "id":
            return Column(name, "id", self.guess.why, nullable=False)
        if self.role == FEATURE and self.guess.type == "code" and is_named_like_an_entity(name):
            return Column(name, "id", self.guess.why)  # two cards that a spreadsheet rounded must not become one
        if self.role == "time":  # `?` is no period, as it is no date
            return replace(self.guess.column(name, False), nulls=replace(self.guess, type="date").column(name).nulls)
        return self.guess.column(name)

    @property
    def record(self) -> dict[str, str | bool | None]:
        return {
            "column_name": self.field.written,
            "stored_as": {"id": "entity_id", LEFT_OUT: None}.get(self.role, self.field.stored),
            "type": {"label": "flag", LEFT_OUT: None}.get(self.role, self.guess.type),
            "role": self.role,
            "why": self.guess.why,
            "is_doubtful": self.guess.is_doubtful,
        }


@dataclass(frozen=True)
class Plan:
    columns: list[Planned]
    label_lists: set[int]  # the grids that hold only ids and labels, for the rows of the others


def plan_cases(grids: Sequence[Grid], options: Options, keys: Collection[str], cache: Cache) -> Plan:
    """`keys` are the columns that other tables are joined by."""
    fields = lay_out([grid.header for grid in grids], options)
    by_role = {field.role: field for field in fields}
    label_places = by_role["label"].positions if options.label else {}
    data_fields = [field for field in fields if field.role not in ("id", "label", "ignore") and not field.is_unnamed]
    with_data = {number for field in data_fields for number in field.positions}
    label_lists = label_places.keys() - with_data if with_data else set()
    tables = set(range(len(grids))) - label_lists
    labelled = tables & label_places.keys()
    for role, needed in (("id", tables | label_lists), ("time", tables), ("amount", tables)):
        if role in by_role and (lacking := needed - set(by_role[role].positions)):
            raise UserError(f"{grids[min(lacking)].name} lacks the column {by_role[role].written}, the table's {role}.")
    for name in options.trust:
        find(fields, name, "trust")
    given = _given_types(fields, options, keys)
    # New work has no say in types or in how names are spelt, so adding some changes no model.
    teaching = sorted(labelled or tables)
    fields.sort(key=lambda field: min(((n not in teaching, n, place) for n, place in field.positions.items())))
    is_new = {n: _is_unlabelled(grids[n], label_places.get(n)) for n in tables if labelled}

    def decide(field: Field) -> Planned:
        if field.role in ("id", "label"):
            return Planned(field, field.role, Guess("code", f"is the {field.role}"))
        if why := _why_left_out(field, grids):
            return Planned(field, LEFT_OUT, Guess("text", why))
        if lacking := tables - set(field.positions):
            return Planned(field, SHOWN, Guess("text", f"is not in {grids[min(lacking)].name}", is_doubtful=True))
        if not field.role and _is_filled_later(field, grids, is_new):
            return Planned(field, SHOWN, Guess("text", FILLED_LATER, is_doubtful=True))
        cells = [grids[number].cells.column(field.positions[number]) for number in teaching]
        if field.role == "time" and field.stored not in given:
            return Planned(field, "time", _time_of(field.written, cells, options, cache))
        return _planned(field, cells, given, options)

    return Plan([decide(field) for field in fields], label_lists)


def plan_related(grids: Sequence[Grid], options: Options, keys: Collection[str]) -> list[Planned]:
    """The label is left out, since no feature may be made of it."""
    own = options.among([cell for grid in grids for cell in grid.header])
    labels = [own.label] if own.label else []
    own = own.model_copy(update=dict.fromkeys(own.roles) | {"ignore": (*own.ignore, *labels)})
    fields = lay_out([grid.header for grid in grids], own)
    given = _given_types(fields, own, keys)
    return [
        Planned(
            field,
            LEFT_OUT,
            Guess("text", "is the label" if field in [find(fields, n, "label") for n in labels] else why),
        )
        if (why := _why_left_out(field, grids))
        else _planned(
            field, [grids[number].cells.column(place) for number, place in field.positions.items()], given, options
        )
        for field in fields
    ]


def _given_types(fields: Sequence[Field], options: Options, keys: Collection[str]) -> dict[str, tuple[str, Guess]]:
    """The role and type of each column that is not left to inference."""
    said = "as the settings say"
    given = {find(fields, name, "text").stored: (FEATURE, Guess("text", said)) for name in options.text}
    given |= {find(fields, name, "entities").stored: (FEATURE, Guess("code", said)) for name in options.entities or ()}
    for name, kind in options.types.items():
        given[find(fields, name, "types").stored] = SHOWN if kind == "text" else FEATURE, Guess(kind, said)
    given |= {field.stored: (FEATURE, Guess("number", said)) for field in fields if field.role == "amount"}
    return given | {find(fields, name, "joins").stored: (FEATURE, Guess("code", "joins two tables")) for name in keys}


def _planned(
    field: Field, cells: Sequence[pa.ChunkedArray], given: Mapping[str, tuple[str, Guess]], options: Options
) -> Planned:
    role, guess = given.get(field.stored) or _inferred(field, count_values(cells), options)
    if guess.is_doubtful:
        guess = replace(guess, why=f"{guess.why}. If that is wrong, name its type under `types`")
    return Planned(field, "time" if field.role == "time" else role, guess)


def _time_of(name: str, cells: Sequence[pa.ChunkedArray], options: Options, cache: Cache) -> Guess:
    """File by file as long as they agree, since a time has about as many values as there are rows."""
    given = options.format_of(name)
    guesses = {cache.call(_infer_time, name, given, part) for part in cells}
    return guesses.pop() if len(guesses) == 1 else _infer_time(name, given, *cells)


def _infer_time(name: str, given: ColumnFormat | None, *cells: pa.ChunkedArray) -> Guess:
    return infer_time(name, count_values(cells), given)


def _inferred(field: Field, counts: pl.DataFrame, options: Options) -> tuple[str, Guess]:
    guess, has_many = infer(field.written, counts, options.format_of(field.written)), counts.height > _MANY_VALUES
    if guess.type == "number" and has_many and is_named_like_a_party_number(field.written) and _are_digits(counts):
        return FEATURE, Guess("code", "digits under the name of a party")
    if guess.type in ("text", "category") and has_many and not _NAMES_NO_PROSE.search(words(field.written)):
        lengths = counts["value"].str.count_matches(r"\S+")
        if guess.type == "text" or (
            counts.height > 5 * _MANY_VALUES and 2 * (lengths >= _PROSE_WORDS).sum() > len(lengths)
        ):
            return FEATURE, Guess("text", "free text")
    return SHOWN if guess.type == "text" else FEATURE, guess


def _are_digits(counts: pl.DataFrame) -> bool:
    """A column `phone` of 23.45 holds bills."""
    return 2 * counts["value"].str.contains(r"^[0-9]+(\.0)?$").sum() > counts.height


def _is_unlabelled(grid: Grid, label: int | None) -> pl.Series:
    return pl.repeat(True, grid.cells.num_rows, eager=True) if label is None else _is_empty(grid.cells.column(label))


def _is_empty(cells: pa.ChunkedArray) -> pl.Series:
    if not len(cells):
        return pl.Series(dtype=pl.Boolean)
    distinct = distinct_cells(cells)
    return distinct.values.is_null().gather(distinct.codes)


def _is_filled_later(field: Field, grids: Sequence[Grid], is_new: Mapping[int, pl.Series]) -> bool:
    if sum(new.sum() for new in is_new.values()) < FEWEST_NEW_ROWS:
        return False
    parts = [(grids[number].cells.column(field.positions[number]), new) for number, new in is_new.items()]
    # A glance at a few new rows settles nearly every column.
    if not all(_is_empty(cells.take(new.arg_true()[:_GLANCE].to_arrow())).all() for cells, new in parts):
        return False
    empty, new = pl.concat([_is_empty(cells) for cells, _ in parts]), pl.concat(list(is_new.values()))
    return bool(empty.filter(new).all() and (~empty).sum() > NEARLY_ALWAYS * int((~new).sum()))


def _why_left_out(field: Field, grids: Sequence[Grid]) -> str | None:
    if field.role == "ignore":
        return "as the settings say"
    if field.is_unnamed and not field.role:
        return "has no name"
    types = [pl.Series(pa.nulls(0, grids[n].cells.field(place).type)).dtype for n, place in field.positions.items()]
    return "holds lists or bytes" if any(dtype.is_nested() or dtype == pl.Binary for dtype in types) else None
