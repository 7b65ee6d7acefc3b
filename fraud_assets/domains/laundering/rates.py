"""The rate of each currency in use: the user's, or else the one that IBM's files imply."""

from pathlib import Path

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.ingest.columns import plain_name
from fraud_assets.tables.table import Build, Output, Table

_BUILT_IN = Path(__file__).with_name("rates.csv")
_MOST_DOLLARS, _NAMED = 1e15, 5


def _rates(build: Build) -> Output:
    built_in = pl.read_csv(_BUILT_IN).rows()
    codes = {plain_name(name): plain_name(code) for name, code, _ in built_in}

    def code_of(currency: str) -> str:
        return codes.get(plain_name(currency), plain_name(currency))

    known = {code_of(name): (rate, "built in") for name, _, rate in built_in}
    known |= {code_of(name): (rate, source) for name, rate, source, _ in build.polars("raw_rates").rows()}
    used = build.connection.execute(
        """SELECT "Payment Currency", max("Amount Paid")::DOUBLE, arg_max(source || ' line ' || line, "Amount Paid")
           FROM raw_transfers GROUP BY ALL ORDER BY ALL"""
    ).fetchall()
    if unknown := [currency for currency, _, _ in used if code_of(currency) not in known]:
        raise UserError(
            f"There is no exchange rate for {', '.join(unknown[:_NAMED])}. "
            f"Add a CSV with the columns Currency and Per US Dollar to {build.place.folder}."
        )
    for currency, largest, where in used:
        if largest / known[code_of(currency)][0] >= _MOST_DOLLARS:
            raise UserError(f"{where} pays more than the limit of ${_MOST_DOLLARS:,.0f}. Check it and its rate.")
    rows = [(currency, *known[code_of(currency)]) for currency, _, _ in used]
    return Output(pl.DataFrame(rows, schema=["currency", "per_usd", "origin"], orient="row"))


RATES_TABLE = Table(
    "rates",
    "One row a currency that transfers are paid in: how much of it a dollar buys, and who says so.",
    _rates,
    ("raw_transfers", "raw_rates"),
    key=("currency",),
)
