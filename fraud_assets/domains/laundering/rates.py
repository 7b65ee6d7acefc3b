"""The rate of each currency in use: the user's, or else the one that IBM's files imply."""

from functools import cache
from pathlib import Path

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.ingest.columns import plain_name
from fraud_assets.tables.table import Build, Output, Table

_BUILT_IN = Path(__file__).with_name("rates.csv")
_MOST_DOLLARS, _NAMED = 1e15, 5


@cache
def _built_in() -> list[tuple[str, str, float]]:
    return pl.read_csv(_BUILT_IN).rows()


def currency_key(spelling: str) -> str:
    """The same for a built-in currency's name and its code."""
    plain = plain_name(spelling) or spelling
    return next((name for name, code, _ in _built_in() if plain in (plain_name(name), plain_name(code))), plain)


def _currencies(build: Build) -> Output:
    used = build.connection.sql(
        """SELECT "Payment Currency" AS spelling FROM raw_transfers
           UNION SELECT "Receiving Currency" FROM raw_transfers WHERE "Receiving Currency" IS NOT NULL ORDER BY ALL"""
    ).pl()["spelling"]
    names = {currency_key(spelling): spelling for spelling in reversed(used)} | {name: name for name, *_ in _built_in()}
    return Output(used.to_frame().with_columns(currency=pl.Series([names[currency_key(each)] for each in used])))


def _rates(build: Build) -> Output:
    known = {name: (rate, "built in") for name, _, rate in _built_in()}
    known |= {currency_key(name): (rate, source) for name, rate, source, _ in build.polars("raw_rates").rows()}
    used = build.connection.execute(
        'SELECT "Payment Currency", max("Amount Paid")::DOUBLE FROM raw_transfers GROUP BY ALL ORDER BY ALL'
    ).fetchall()
    if unknown := [currency for currency, _ in used if currency_key(currency) not in known]:
        raise UserError(
            f"There is no exchange rate for {', '.join(unknown[:_NAMED])}. "
            f"Add a CSV with the columns Currency and Per US Dollar to {build.place.folder}."
        )
    for currency, largest in used:
        if largest / known[currency_key(currency)][0] >= _MOST_DOLLARS:
            ((where,),) = build.connection.execute(
                """SELECT arg_max(source || ' line ' || line, "Amount Paid") FROM raw_transfers
                   WHERE "Payment Currency" = ?""",
                [currency],
            ).fetchall()
            raise UserError(f"{where} pays more than the limit of ${_MOST_DOLLARS:,.0f}. Check it and its rate.")
    rows = [(currency, *known[currency_key(currency)]) for currency, _ in used]
    return Output(pl.DataFrame(rows, schema=["currency", "per_usd", "origin"], orient="row"))


RATES_TABLE = Table(
    "rates",
    "One row a currency that transfers are paid in: how much of it a dollar buys, and who says so.",
    _rates,
    ("raw_transfers", "raw_rates"),
    key=("currency",),
)

CURRENCIES_TABLE = Table(
    "currencies",
    "One row a spelling of a currency in the transfers, with that currency's usual name.",
    _currencies,
    ("raw_transfers",),
    key=("spelling",),
)
