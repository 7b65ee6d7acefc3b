"""Infers the type of a column that nobody declared, with the parsers that will then read it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
import pyarrow as pa

from fraud_assets.core.settings import ColumnFormat
from fraud_assets.ingest import dates, numbers
from fraud_assets.ingest.cells import ROUNDED, distinct_cells
from fraud_assets.ingest.columns import Column, Kind, words

Type = Literal["number", "date", "timestamp", "category", "code", "text"]

PERCENT = r"\s*%\s*$"
_UNKNOWN_WORDS = ("?", "-", "--", ".", "#n/a", "n.a.", "unknown", "none", "missing", "inf", "-inf")
_UNKNOWN = tuple(sorted({spell(word) for word in _UNKNOWN_WORDS for spell in (str.lower, str.title, str.upper)}))
_CODE_NAME = re.compile(r"(^| )(id|code|zip|zipcode|postcode|mcc|phone)( [0-9]+)?$")
_DATE_NAME = re.compile(r"\b(date|datetime|timestamp|dob|opened|created)\b| (at|on)$")
_OCTET = "(25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])"
_MOST_DIRTY_SHARE, _FEW_DIRTY_CELLS = 0.05, 2
_FEW_LEVELS, _HABIT = 20, 3
_LONGEST_EXACT_DIGITS, _PROSE_WORDS, _DATE_SAMPLE = 15, 5, 200


@dataclass(frozen=True)
class Guess:
    type: Type
    why: str  # counts only, never a cell
    placeholders: tuple[str, ...] = ()  # words that stand for "unknown" among numbers or dates
    is_doubtful: bool = False

    def column(self, name: str, nullable: bool = True) -> Column:
        kind: Kind = "text" if self.type == "code" else self.type
        nulls = (*_UNKNOWN, *self.placeholders) if kind in ("number", "date", "timestamp") else ()
        return Column(name, kind, self.why, nullable=nullable, nulls=nulls, is_code=self.type == "code")


def count_values(parts: Sequence[pa.ChunkedArray]) -> pl.DataFrame:
    """Each filled `value` of a column, and in how many `rows` it stands."""
    counts = [pl.DataFrame(schema={"value": pl.String, "rows": pl.Int64})]
    for kind in {part.type for part in parts if len(part)}:
        cells = distinct_cells(
            pa.chunked_array([chunk for part in parts if part.type == kind for chunk in part.chunks])
        )
        rows = np.bincount(cells.codes.to_numpy(), minlength=len(cells.values))
        counts.append(pl.DataFrame({"value": cells.values, "rows": rows}))
    return pl.concat(counts).drop_nulls().group_by("value").sum().sort("value")


def infer(name: str, counts: pl.DataFrame, given: ColumnFormat | None = None) -> Guess:
    if guess := _by_format(given):
        return guess
    known = _known(name, counts, given)
    if known.is_empty():
        return Guess("text", "has no values")
    if _is_rounded(name, known):
        return Guess("text", "ids whose last digits a spreadsheet rounded away", is_doubtful=True)
    if why := _why_code(name, known):
        return Guess("code", why)
    is_dated = bool(_DATE_NAME.search(words(name)))
    return _dates_in_digits(known, is_dated) or _measure(known) or _words(counts)


def infer_time(name: str, counts: pl.DataFrame, given: ColumnFormat | None = None) -> Guess:
    """Anything that sorts: dates, years, steps, or months and quarters with the year first."""
    if guess := _by_format(given):
        return guess
    known = _known(name, counts, given)
    if _share(known, known["value"].str.contains(r"^[0-9]{4}-?(Q[1-4]|W[0-9]{2})$|^[0-9]{4}-[0-9]{2}$")) == 1:
        return Guess("code", "periods, with the year first")
    guess = _dates_in_digits(known, is_dated=True) or _measure(known)
    return Guess(guess.type, guess.why) if guess and not guess.is_doubtful else Guess("timestamp", "is the time")


def _by_format(given: ColumnFormat | None) -> Guess | None:
    if given and (given.date or given.time_zone):
        has_time = not given.date or re.search("%[HIXc]", given.date)
        return Guess("timestamp" if has_time else "date", "as the settings say")
    return Guess("number", "as the settings say") if given and (given.units or given.decimal_mark) else None


def _known(name: str, counts: pl.DataFrame, given: ColumnFormat | None) -> pl.DataFrame:
    if given:
        counts = counts.with_columns(pl.col("value").replace(given.means)).filter(~pl.col("value").is_in(given.empty))
    return counts.filter(~pl.col("value").is_in([*_UNKNOWN, name]))


def _is_rounded(name: str, counts: pl.DataFrame) -> bool:
    """No quantity is usually as large as 4.11122E+15."""
    values = counts["value"]
    is_long = values.str.contains(r"\+(1[5-9]|2[0-9])$") | bool(_CODE_NAME.search(words(name)))
    return _share(counts, values.str.contains(ROUNDED) & is_long) > 0.5


def _share(counts: pl.DataFrame, chosen: pl.Series) -> float:
    return int(counts.filter(chosen)["rows"].sum()) / max(int(counts["rows"].sum()), 1)


def _why_code(name: str, counts: pl.DataFrame) -> str | None:
    """Digits that are no quantity."""
    values = counts["value"]
    if _share(counts, values.str.contains(rf"^({_OCTET}\.){{3}}{_OCTET}$")) > 0.5:
        return "IP addresses"
    is_digits = values.str.contains(r"^[0-9]+(\.0)?$")
    if _share(counts, is_digits) < 0.5:
        return None
    padded, lengths = values.str.contains(r"^0[0-9]+$"), values.filter(is_digits).str.len_chars()
    is_habit = counts.filter(padded)["rows"].sum() > 1 and _share(counts, padded) > 0.01
    if is_habit or (padded.any() and lengths.n_unique() == 1):
        return "digits with leading zeros"
    if _share(counts, is_digits & (values.str.len_chars() > _LONGEST_EXACT_DIGITS)) > 0.5:
        return "digits too long for a quantity"
    return "digits under the name of a code" if _CODE_NAME.search(words(name)) else None


def _dates_in_digits(counts: pl.DataFrame, is_dated: bool) -> Guess | None:
    """20240131; and, where the column is said to hold dates, a spreadsheet's day numbers from 1954 to 2064."""
    values, least = counts["value"], 1 - _MOST_DIRTY_SHARE
    if _share(counts, values.str.contains(r"^(19|20)[0-9]{2}(0[1-9]|1[0-2])(0[1-9]|[12][0-9]|3[01])$")) >= least:
        return Guess("date", "dates, as eight digits")
    if is_dated and _share(counts, values.str.contains(r"^[2-5][0-9]{4}([.,][0-9]+)?$")) >= least:
        return Guess(
            "timestamp" if values.str.contains(r"[.,]0*[1-9]").any() else "date", "a spreadsheet's day numbers"
        )
    return None


def _measure(counts: pl.DataFrame) -> Guess | None:
    """Numbers or dates, if few enough cells say otherwise."""
    values = counts["value"]
    if _share(counts, values.str.contains(r"^[A-Za-z]+-?[0-9]+$|^[^0-9]*$")) > 0.5:  # R1234 is a code, not rand
        return None
    bare, number = numbers.amounts(values.str.replace(PERCENT, "")).digits, Column("", "number", "")
    parsed = _best_reading(lambda mark: numbers.parse_numbers(bare, number, mark), ".", ",")
    kind: Type = "number"
    if _share(counts, parsed.is_not_null()) <= 0.5:
        if not _moments(values.gather_every(len(values) // _DATE_SAMPLE + 1)).count():
            return None
        parsed = _moments(values)
        kind = "date" if (parsed.dt.truncate("1d") == parsed).all() else "timestamp"
    share = _share(counts, parsed.is_not_null())
    if share <= 0.5:
        return None
    others, what = counts.filter(parsed.is_null()), "numbers" if kind == "number" else "dates"
    is_repeated = pl.col("rows") >= _HABIT
    if counts.height <= _FEW_LEVELS and others.filter(is_repeated).height:
        return Guess("category", f"{counts.height} levels, of which some are no {what}")
    placeholders = others.filter(is_repeated & ~pl.col("value").str.contains("[0-9]"))
    blank = int(placeholders["rows"].sum())
    dirty = int(others["rows"].sum()) - blank
    if dirty > max(_MOST_DIRTY_SHARE * int(counts["rows"].sum()), _FEW_DIRTY_CELLS):
        return Guess("code", f"only {share:.0%} of its cells are {what}", is_doubtful=True)
    why = what + f"; {blank:,} cells hold a word instead, and count as empty" * bool(blank)
    return Guess(kind, why, tuple(placeholders["value"]), is_doubtful=bool(blank))


def _moments(values: pl.Series) -> pl.Series:
    """A date has more than digits, so that a spreadsheet's day numbers stay numbers."""
    spelt = pl.select(pl.when(values.str.contains(r"[^0-9.,]|\..*\.")).then(values)).to_series()

    def parse(order: str) -> pl.Series:
        return dates.read_moments(spelt, Column("", "timestamp", ""), order, time_zone="UTC")["moment"]

    return _best_reading(parse, "dmy", "mdy", "ymd")


def _best_reading(parse: Callable[[str], pl.Series], usual: str, *others: str) -> pl.Series:
    """Files may differ in their spelling, so a value counts if any fits."""
    parsed = parse(usual)
    for other in others:
        parsed = parsed.fill_null(parse(other)) if parsed.null_count() else parsed
    return parsed


def _words(counts: pl.DataFrame) -> Guess:
    if 2 * counts.height <= counts["rows"].sum() or counts.height <= _FEW_LEVELS:
        return Guess("category", f"{counts.height:,} levels")
    if _share(counts, counts["value"].str.count_matches(r"\S+") >= _PROSE_WORDS) > 0.5:
        return Guess("text", "free text")
    return Guess("code", f"{counts.height:,} values, few of them repeated")
