"""A ledger's direction, however a bank writes it: CR and DR, a column of its own, or two columns of amounts."""

import re
from collections.abc import Mapping
from dataclasses import replace

import polars as pl
import pyarrow as pa

from fraud_assets.core.settings import DomainOptions
from fraud_assets.ingest import numbers
from fraud_assets.ingest.cells import Distinct, Typed, distinct_cells
from fraud_assets.ingest.columns import Column, plain_name
from fraud_assets.ingest.cures import format_setting
from fraud_assets.ingest.grid import TEXT_TYPES, Grid
from fraud_assets.ingest.remarks import remarks_in


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


DEBIT = _names("""debit debits debitamount amountdebit debitamt dr withdrawal withdrawals withdrawalamount withdrawalamt
withdrawalsdebits moneyout paidout amountout outflow outflows outgoing outgoings out payment payments disbursement
disbursements expense expenses expenditure spent charges soll débit debet debe""")
CREDIT = _names("""credit credits creditamount amountcredit creditamt cr deposit deposits depositamount depositamt
depositscredits moneyin paidin amountin inflow inflows incoming in receipt receipts income received refunds haben crédit
haber""")
_TWO_SIDES = _names("""debitcredit creditdebit debitorcredit creditordebit drcr crdr dbcr dc cd inout sollhaben afbij
depositwithdrawal withdrawaldeposit""")
DIRECTION = (*_TWO_SIDES, *(name + end for name in _TWO_SIDES for end in ("indicator", "ind", "flag", "code")))
CREDIT_COLUMN = "(credit)"

# Columns that are looked at, though no source declares them.
_KIND = re.compile(r"((transaction|trans?|txn|trx|entry|posting)?type|details|indicator|side|flow|sign|sh)")
_MEANS_OF_PAYMENT = re.compile("card|pay|method|tender|funding|account")
_CURRENCY = re.compile("(currency|ccy|curr?|währung|waehrung|devise|moneda)(code|name|iso)?")


def _words(debit: str, credit: str) -> dict[str, str]:
    return dict.fromkeys(debit.split(), "debit") | dict.fromkeys(credit.split(), "credit")


# The first say which side they are under any name, and the rest only in a column such as Type.
_PLAIN_WORDS = _words(
    "debit debits dr dbit withdrawal withdrawals outflow expense expenses disbursement moneyout paidout soll",
    "credit credits cr crdt deposit deposits inflow income moneyin paidin haben",
)
_WORDS = _PLAIN_WORDS | _words(
    "db d out outgoing purchase sent s af -", "c in incoming receipt received refund h bij +"
)
# Words whose side only their partner shows.
_PAIRS = (_words("w", "d"), _words("e", "i"), *(_words("payment", each) for each in ("deposit", "receipt", "income")))
_FIRST_ROWS = 200
_NO_AMOUNT = ("-", "--", "–", "—")


def columns_to_type(
    direction: Column, present: Mapping[Column, int], positions: Mapping[str, int]
) -> dict[Column, int]:
    """The direction is read as words first, and either of two columns of amounts may be empty."""
    columns = {replace(c, kind="text", choices=()) if c == direction else c: place for c, place in present.items()}
    if CREDIT_COLUMN in positions:
        money = next(column for column in columns if column.name == direction.direction_of)
        debit = replace(money, nullable=True, nulls=(*money.nulls, *_NO_AMOUNT))
        columns |= {debit: columns.pop(money), replace(debit, name=CREDIT_COLUMN): positions[CREDIT_COLUMN]}
    return columns


def directed(
    typed: Mapping[str, Typed], direction: Column, grid: Grid, positions: Mapping[str, int], options: DomainOptions
) -> tuple[dict[str, Typed], str | None]:
    """With the money positive for a debit, and the direction as `debit` or `credit`, where the file states one.

    The sentence, if any, is of rows whose direction the file leaves open.
    """
    name, result = str(direction.direction_of), dict(typed)
    money, sides, doubt, given = result[name], None, None, options.format_of(direction.name)
    stated = result.pop(direction.name, None)
    if CREDIT_COLUMN in result:
        money = _netted(money, result.pop(CREDIT_COLUMN), name)
    elif not given.verbatim and stated:
        sides = _stated(stated.values, direction.name)
    elif not given.verbatim:
        sides, doubt = _implied(grid, positions, money.values, direction.name, given.means)
    if sides and sides.values.count():
        is_credit = sides.values == "credit"
        debits, credits = (_unsigned(money.values.set(other, None)) for other in (is_credit, ~is_credit))
        signed = pl.when(is_credit).then(-credits).when(~is_credit).then(debits).otherwise(money.values)
        money = replace(money, values=pl.select(signed.alias(name)).to_series())
    elif money.has_sides:
        sides = Typed((money.values < 0).replace_strict({True: "credit", False: "debit"}, return_dtype=pl.String))
    if sides:
        result[direction.name] = replace(sides, values=sides.values.alias(direction.name))
    if place := [n for n, header in enumerate(_plain_names(grid)) if _CURRENCY.fullmatch(header)]:
        money = _in_currencies(money, distinct_cells(grid.cells.column(place[0])), options.format_of(name).units)
    return result | {name: money}, doubt


def _unsigned(values: pl.Series) -> pl.Series:
    """Where most amounts of one side have a minus, it only repeats the side. A rare one is a reversal."""
    return -values if (values < 0).sum() > (values > 0).sum() else values


def _netted(debit: Typed, credit: Typed, name: str) -> Typed:
    out, into = _unsigned(debit.values), _unsigned(credit.values)
    net = pl.when(out.is_not_null() | into.is_not_null()).then(out.fill_null(0) - into.fill_null(0))
    faults = pl.coalesce(
        *(
            pl.when(each.faults.is_not_null()).then(pl.lit(f"{name} is not an amount"))
            for each in (debit, credit)
            if each.faults is not None
        ),
        *(
            pl.when(each.worded).then(pl.lit(f"{name} is not an amount"))
            for each in (debit, credit)
            if each.worded is not None
        ),
        pl.when(net.is_null()).then(pl.lit(f"{name} is empty")),
    )
    values, reasons = pl.select(net.cast(out.dtype).alias(name), faults.alias("(faults)"))
    return Typed(values, reasons, currencies=(*debit.currencies, *credit.currencies), has_sides=True)


def _plain_names(grid: Grid) -> list[str]:
    """A column of lists or records has none that is looked for."""
    kinds = grid.cells.schema.types
    return ["(nested)" if pa.types.is_nested(k) else plain_name(c) for c, k in zip(grid.header, kinds, strict=True)]


def _folded(values: pl.Series) -> pl.Series:
    return values.cast(pl.String).str.to_lowercase().str.replace_all(r"[\s._]", "")


def _sides(words: pl.Series, known: Mapping[str, str]) -> pl.Series:
    said = set(words.drop_nulls().unique())
    pair = next((pair for pair in _PAIRS if known is _WORDS and set(pair) <= said), {})
    return words.replace_strict({**known, **pair}, default=None, return_dtype=pl.String)


def _stated(values: pl.Series, name: str) -> Typed:
    sides = _sides(_folded(values), _WORDS)
    fault = pl.when(values.is_not_null() & sides.is_null()).then(pl.lit(f"{name} is not one of: debit, credit"))
    return Typed(sides, pl.select(fault).to_series())


def _implied(
    grid: Grid, positions: Mapping[str, int], amounts: pl.Series, name: str, means: Mapping[str, str]
) -> tuple[Typed | None, str | None]:
    """From a column that holds nothing but sides; else, for amounts without signs, from a Type that holds both."""
    partial: tuple[Typed | None, str | None] = None, None
    names = _plain_names(grid)
    for place, header in enumerate(names):
        is_kind = not header or bool(_KIND.fullmatch(header))
        is_other = place in positions.values() or _MEANS_OF_PAYMENT.search(header)
        if (is_other and not is_kind) or grid.cells.column(place).type not in TEXT_TYPES:
            continue
        stored = grid.cells.column(place)
        if not is_kind:  # a column of notes is told by its first rows
            _, words = _words_in(stored.slice(0, _FIRST_ROWS), grid.header[place], means)
            if _sides(words, _PLAIN_WORDS).count() < words.count():
                continue
        cells, words = _words_in(stored, grid.header[place], means)
        sides = _sides(words, _WORDS if is_kind else _PLAIN_WORDS)
        has_both, is_whole = sides.drop_nulls().n_unique() == 2, sides.count() == words.count() > 0
        # A lone C or S may be anything, and so may a few words in a column of notes.
        is_usual = 2 * words.gather(cells.codes).count() > len(amounts)
        is_clear = has_both or words.str.len_chars().gt(1).any() if is_kind else has_both and is_usual
        if is_whole and is_clear:
            return Typed(sides.gather(cells.codes)), None
        if is_kind and has_both and not (amounts < 0).any() and not words.str.contains("cash$|card").any():
            is_open = (words.is_not_null() & sides.is_null()).gather(cells.codes)
            partial = (
                Typed(sides.gather(cells.codes)),
                f"{grid.name}: {grid.header[place]} says debit or credit, but not on {is_open.sum():,} rows, first on "
                f"line {grid.lines[is_open.arg_true()[0]]}, whose amounts stay as written. Give their words' sides "
                f"in {format_setting(name, 'means')}",
            )
    return partial if partial[0] else (_by_filled_side(grid, names), None)


def _words_in(stored: pa.ChunkedArray, header: str, means: Mapping[str, str]) -> tuple[Distinct, pl.Series]:
    """Each distinct value as a word that may be a side. Rules, totals and balances are none."""
    cells = distinct_cells(stored, (header,))
    values = cells.values.replace(dict(means))
    is_remark = values.str.contains("^(-{2,})?$")
    if (remarks := remarks_in(values)) is not None:
        is_remark |= remarks
    return cells, _folded(pl.select(pl.when(~is_remark).then(values)).to_series())


def _by_filled_side(grid: Grid, names: list[str]) -> Typed | None:
    """Beside the amount, a column of debits and one of credits, of which no row fills both."""
    places = [[names.index(name) for name in side if name in names] for side in (DEBIT, CREDIT)]
    if not all(places):
        return None
    debit, credit = (
        cells.values.str.contains("[1-9]").fill_null(False).gather(cells.codes)
        for cells in (distinct_cells(grid.cells.column(side[0])) for side in places)
    )
    sides = pl.when(debit & ~credit).then(pl.lit("debit")).when(credit & ~debit).then(pl.lit("credit"))
    return Typed(pl.select(sides).to_series()) if (debit ^ credit).sum() > (debit & credit).sum() else None


def _in_currencies(money: Typed, cells: Distinct, rates: Mapping[str, float]) -> Typed:
    """A column of currencies counts as marks beside the amounts would."""
    units = cells.values.gather(cells.codes)
    marks = set(units.filter(money.values.is_not_null()).drop_nulls().unique()) - {*rates, *_NO_AMOUNT}
    values = numbers.converted(money.values, units, rates).alias(money.values.name)
    return replace(money, values=values, currencies=(*money.currencies, *marks))
