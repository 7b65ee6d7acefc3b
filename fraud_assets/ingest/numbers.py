"""Numbers as people spell them: `$1,234.50`, `(12.00)`, `1.234,5 zł`, `22.76 DR`, `1E+03`."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache

import polars as pl

from fraud_assets.ingest.columns import Column
from fraud_assets.ingest.cures import format_setting
from fraud_assets.ingest.currencies import is_currency
from fraud_assets.ingest.spelling import Undecided, prevailing

_FIRST_LOOK = 1_000
_EXPONENT = r"([eE][+-]?[0-9]+)?"
# Groups of two are India's lakh and crore.
_SPELT = {
    mark: rf"^-?(([0-9]+|[1-9][0-9]{{0,2}}([{group}][0-9]{{{least},3}})*[{group}][0-9]{{3}})([{mark}][0-9]*)?"
    rf"|[{mark}][0-9]+){_EXPONENT}$"
    for mark, group, least in ((".", ",", 2), (",", ".", 3))
}
_PARTS = (
    r"^(?<before>(?:[^0-9]*?[\p{L}/]\.)?[^0-9]*?)"
    r"(?<digits>[.,]?[0-9](?:[0-9.,'’ ]*[0-9])?[.,]?(?:[eE][+-]?[0-9]+)?)(?<after>[^0-9]{0,16})$"
)
_SPACED = r"^[0-9]{1,3}([ '’][0-9]{3})+([.,][0-9]*)?$"
_SIDES = {"dr": "debit", "db": "debit", "debit": "debit", "cr": "credit", "credit": "credit"}
_SIDE = re.compile(rf"(?i)\(({'|'.join(_SIDES)})\)|\b({'|'.join(_SIDES)})\b\.?")
_LETTERS = {"D": "DR", "C": "CR", "S": "DR", "H": "CR"}  # only after what is known to be money
_NOTATION = {"sign": pl.String, "side": pl.String, "unit": pl.String}


@dataclass(frozen=True)
class Amounts:
    """Each value taken apart. All but `digits` are None where no value has more than digits and a minus."""

    digits: pl.Series  # with a minus where negative; null where the value is no number
    sides: pl.Series | None = None  # debit or credit
    units: pl.Series | None = None  # a currency's mark, or one from the settings


def amounts(
    values: pl.Series, units: Mapping[str, float] | None = None, is_money: bool = False, unit: str | None = None
) -> Amounts:
    """What stands around the digits is read once for each different notation. `unit` is that of unmarked values."""
    if not unit and not values.str.contains(r"[^0-9.,-]|.-").any():
        return Amounts(values)
    parts = (
        values.str.normalize("NFKC")
        .str.replace_all("[−–—]", "-")
        .str.replace(r"^(\p{Sc}\s*)-$|^-(\s*\p{Sc})$", "${1}0${2}")  # zero, in a spreadsheet's accounting format
        .str.replace(r"([0-9][.,])--?|([0-9]) ?/-", "${1}${2}")  # 12,- and 12/- have no cents
        .str.replace(r"(?i)\bU\.?S\.? ?(\$|dollars?)", "US$$")
        .str.replace(r"^<(.+)>$", "(${1})")
        .str.extract_groups(_PARTS)
        .struct.unnest()
    )
    around = parts.select("before", "after").drop_nulls().unique()
    read = pl.DataFrame(
        [
            _notation(before, _LETTERS.get(after.strip(), after) if is_money else after, units or {})
            for before, after in around.rows()
        ],
        _NOTATION,
        orient="row",
    )
    parts = parts.join(around.hstack(read), on=["before", "after"], how="left", maintain_order="left")
    digits = pl.col("digits")
    joined = pl.when(digits.str.contains(_SPACED)).then(digits.str.replace_all("[ '’]", "")).otherwise(digits)
    return Amounts(
        parts.select(pl.col("sign") + joined).to_series(),
        parts["side"],
        parts["unit"].fill_null(pl.lit(unit, pl.String)),
    )


def _notation(before: str, after: str, units: Mapping[str, float]) -> tuple[str | None, str | None, str | None]:
    """The sign, side and unit. No sign means that this is no number."""
    text = f"{before} {after}"
    sides = [_SIDES[(bracketed or bare).lower()] for bracketed, bare in _SIDE.findall(text)]
    signs = "".join(re.findall(r"[-+()]", text := _SIDE.sub(" ", text)))
    marks = re.sub(r"[-+()]", " ", text).split()
    unit = " ".join(marks)
    if unit not in units:
        marks = [mark.removesuffix(".") for mark in marks]
        unit = max(marks, key=len, default="")  # of `$12 USD`, the code says more
        if len(marks) > 2 or not all(is_currency(mark) or mark in units for mark in marks):
            return None, None, None
    if len(sides) > 1 or signs not in ("", "+", "-", "()", "(-)"):
        return None, None, None
    return "-" * (signs not in ("", "+")), next(iter(sides), None), unit or None


def decimal_marks(
    columns: Mapping[Column, pl.Series], separator: str | None, others: Iterable[pl.Series] = ()
) -> dict[Column, str]:
    """Each column's own values decide; then the file's other columns; then what its kind allows.

    `others` gives the values of further columns of the file. It is read only if they are needed.
    """
    fits = {column: _fits(values) for column, values in columns.items()}
    votes = {column: _votes(fit) for column, fit in fits.items()}

    @cache
    def in_file() -> str | None:
        every = [*votes.values(), *(_votes(_fits(values)) for values in others)]
        return prevailing({mark: sum(vote[mark] for vote in every) for mark in _SPELT})

    marks = {}
    for column, values in columns.items():
        if any(votes[column].values()):
            mark = prevailing(votes[column])
        else:
            either = values.filter(fits[column]["."] & fits[column][","] & values.str.contains("[.,]"))
            mark = "." if either.is_empty() else in_file() or _usual_mark(column, values, either, separator)
        if mark is None:
            raise Undecided(
                f"it is unclear whether the point or the comma marks decimals in {column.name}",
                f'{format_setting(column.name, "decimal_mark")} = "." or ","',
            )
        marks[column] = mark
    return marks


def shows_decimal_point(values: pl.Series) -> bool:
    """Some value, such as 12.5, cannot have its point between thousands."""
    return any(_votes(_fits(part))["."] for part in (values.head(_FIRST_LOOK), values))


def _fits(values: pl.Series) -> dict[str, pl.Series]:
    return {mark: values.str.contains(pattern) for mark, pattern in _SPELT.items()}


def _votes(fits: Mapping[str, pl.Series]) -> dict[str, int]:
    return {".": int((fits["."] & ~fits[","]).sum()), ",": int((fits[","] & ~fits["."]).sum())}


def _usual_mark(column: Column, values: pl.Series, either: pl.Series, separator: str | None) -> str | None:
    """For a column with nothing clearer than 1,234 or 1.234."""
    has_comma, has_point = either.str.contains(",").any(), either.str.contains(r"\.").any()
    if has_comma:
        return "." if not has_point and (column.kind != "number" or separator == ",") else None
    may_have_three_decimals = column.kind == "number" and separator != ";"  # semicolons go with decimal commas
    if separator is None or (may_have_three_decimals and len(either) == values.count()):
        return "."
    # Nobody who writes decimals has 9.000 beside a bare 60, and no other form at all.
    others = values.filter(~values.is_in(either.implode())).drop_nulls()
    is_grouped = either.str.ends_with("00").any() and others.str.contains(r"^-?[1-9][0-9]{0,2}$").any()
    if is_grouped and not others.str.contains("[0-9]{4}").any():
        return ","
    return "." if may_have_three_decimals else None


def parse_numbers(values: pl.Series, column: Column, mark: str) -> pl.Series:
    """Null where a value is no number of the column's kind."""
    plain = pl.select(pl.when(values.str.contains(_SPELT[mark])).then(values)).to_series()
    plain = plain.str.replace_all("," if mark == "." else ".", "", literal=True).str.replace(",", ".")
    if column.kind == "money":
        return plain.cast(column.dtype, strict=False)
    floats = plain.cast(pl.Float64, strict=False)
    if column.kind == "number":
        return pl.select(pl.when(floats.is_finite()).then(floats)).to_series()
    whole = pl.when((floats == floats.round()) & (floats.abs() < 2**53)).then(floats)
    return pl.select(pl.coalesce(plain.cast(pl.Int64, strict=False), whole.cast(pl.Int64))).to_series()


def debits_positive(values: pl.Series, sides: pl.Series, is_ledger: bool) -> pl.Series:
    """CR is negative. Where only DR is marked, a ledger's other amounts are credits; elsewhere DR is an overdraft."""
    is_debit, is_bare = sides == "debit", sides.is_null() & (values != 0)
    sign = pl.when(sides == "credit").then(-values.abs()).when(is_debit).then(values.abs()).otherwise(values)
    if is_debit.all() and is_bare.any():
        sign = pl.when(is_bare if is_ledger else is_debit).then(-values.abs()).otherwise(sign)
    return pl.select(sign).to_series()


def converted(values: pl.Series, units: pl.Series, rates: Mapping[str, float]) -> pl.Series:
    if not rates:
        return values
    rate = units.replace_strict(dict(rates), default=1.0, return_dtype=pl.Float64).fill_null(1.0)
    changed = (values.cast(pl.Float64) * rate).round(8).cast(values.dtype, strict=False)
    return pl.select(pl.when(rate == 1).then(values).otherwise(changed)).to_series()
