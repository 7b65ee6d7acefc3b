"""A ledger's direction, however a bank writes it: CR and DR, a column of its own, or two columns of amounts."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from fraud_assets.core.settings import DomainOptions
from fraud_assets.ingest import numbers
from fraud_assets.ingest.cells import Typed, distinct_cells
from fraud_assets.ingest.columns import Column, plain_name
from fraud_assets.ingest.currencies import is_currency
from fraud_assets.ingest.grid import Grid
from fraud_assets.ingest.remarks import BALANCE


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


DEBIT = _names("""debit debits debitamount amountdebit debitamt dr withdrawal withdrawals withdrawalamount withdrawalamt
moneyout paidout amountout outflow out payment payments disbursement disbursements expense expenses spent
charges soll""")
CREDIT = _names("""credit credits creditamount amountcredit creditamt cr deposit deposits depositamount depositamt
moneyin paidin amountin inflow in receipt receipts income received refunds haben""")
_TWO_SIDES = _names("debitcredit creditdebit debitorcredit creditordebit drcr crdr dbcr dc cd inout sollhaben afbij")
DIRECTION = (*_TWO_SIDES, *(name + end for name in _TWO_SIDES for end in ("indicator", "ind", "flag", "code")))

# Columns that are looked at, though no source declares them.
_KINDS = _names("type transactiontype transtype txntype entrytype details indicator side flow sign")
_CURRENCY = _names("currency currencycode ccy")
_NOTES = _names("memo narrative narration particulars payee note notes reference remarks text")
HINTS = (*_KINDS, *_CURRENCY, *_NOTES)
HINT, CREDIT_COLUMN = "(hint) ", "(credit)"

_WORDS = dict.fromkeys(
    _names("debit debits dr db d dbit withdrawal out outgoing outflow expense disbursement purchase s soll af -"),
    "debit",
) | dict.fromkeys(
    _names("credit credits cr c crdt deposit in incoming inflow income receipt refund h haben bij +"), "credit"
)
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
) -> dict[str, Typed]:
    """With the money positive for a debit, and the direction as `debit` or `credit`, where the file states one."""
    name, result = str(direction.direction_of), dict(typed)
    hints = {plain_name(grid.header[place]): place for key, place in positions.items() if key.startswith(HINT)}
    money, sides = result[name], None
    if CREDIT_COLUMN in result:
        money = _netted(money, result.pop(CREDIT_COLUMN), name)
    elif direction.name in result:
        sides = _stated(result[direction.name].values, direction.name)
    else:
        sides = next(filter(None, (_implied(grid, hints[kind]) for kind in _KINDS if kind in hints)), None)
    if sides and sides.values.count():
        is_credit = sides.values == "credit"
        debits, credits = (_unsigned(money.values.set(other, None)) for other in (is_credit, ~is_credit))
        signed = pl.when(is_credit).then(-credits).when(~is_credit).then(debits).otherwise(money.values)
        money = replace(money, values=pl.select(signed.alias(name)).to_series())
    elif money.has_sides:
        sides = Typed((money.values < 0).replace_strict({True: "credit", False: "debit"}, return_dtype=pl.String))
    if sides:
        result[direction.name] = replace(sides, values=sides.values.alias(direction.name).cast(pl.Categorical))
    for hint, place in hints.items():
        money = _with_hint(money, hint, grid, place, options.format_of(name).units)
    return result | {name: money}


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


def _sides(values: pl.Series) -> pl.Series:
    return (
        values.cast(pl.String)
        .str.to_lowercase()
        .str.strip_chars_end(".")
        .replace_strict(_WORDS, default=None, return_dtype=pl.String)
    )


def _stated(values: pl.Series, name: str) -> Typed:
    sides = _sides(values)
    fault = pl.when(values.is_not_null() & sides.is_null()).then(pl.lit(f"{name} is not one of: debit, credit"))
    return Typed(sides, pl.select(fault).to_series())


def _implied(grid: Grid, place: int) -> Typed | None:
    """A column such as Type gives the direction only if that is all that it says. A lone C or S may be anything."""
    cells = distinct_cells(grid.cells.column(place), (grid.header[place],))
    said = cells.values.filter(~cells.values.str.contains(f"{BALANCE}|^-{{2,}}$")).drop_nulls()
    sides = _sides(said)
    if said.is_empty() or sides.null_count() or (sides.n_unique() == 1 and said.str.len_chars().eq(1).all()):
        return None
    return Typed(_sides(cells.values).gather(cells.codes))


def _with_hint(money: Typed, hint: str, grid: Grid, place: int, rates: Mapping[str, float]) -> Typed:
    """A currency's column counts as its mark would, and a note may call the row a balance."""
    cells = distinct_cells(grid.cells.column(place))
    if hint in _CURRENCY:
        marks = {mark for mark in cells.values.drop_nulls() if is_currency(mark)} - set(rates)
        values = numbers.converted(money.values, cells.values.gather(cells.codes), rates).alias(money.values.name)
        return replace(money, values=values, currencies=(*money.currencies, *marks))
    remarks = cells.values.str.contains(BALANCE).fill_null(False).gather(cells.codes)
    return replace(money, remarks=remarks if money.remarks is None else remarks | money.remarks)
