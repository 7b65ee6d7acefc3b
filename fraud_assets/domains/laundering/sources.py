"""Transfers in the layout of IBM's AMLworld files, and the three files that may go with them."""

from collections.abc import Mapping

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.domains.laundering.options import Options
from fraud_assets.domains.laundering.patterns import parse_patterns
from fraud_assets.domains.laundering.rates import currency_key
from fraud_assets.ingest.columns import ORIGIN, Column, Source, plain_name

_BITCOIN_DIGITS = (24, 8)
_ID_NAMES = ("Transfer ID", "Txn ID", "Tx ID", "Trans ID", "Payment ID", "UETR")
_WHEN_AND_WHO = ("Timestamp", "From Bank", "From Account", "To Bank", "To Account")


def _meaning(rows: pl.DataFrame, _: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """`USD` is `US Dollar`."""
    names = ("Payment Currency", "Receiving Currency")
    usual = {name: {each: currency_key(each) for each in rows[name].drop_nulls().unique()} for name in names}
    return rows.with_columns(
        pl.col(name).replace_strict(usual[name], default=None, return_dtype=pl.Categorical)
        for name in names
        if usual[name]
    )


def _amount(name: str, description: str, nullable: bool) -> Column:
    return Column(name, "money", description, nullable=nullable, minimum=0, digits=_BITCOIN_DIGITS)


TRANSFERS = Source(
    "transfers",
    "One row a transfer between two accounts.",
    (
        Column("Timestamp", "timestamp", "When it was made.", nullable=False),
        Column("From Bank", "id", "The sender's bank. Leading zeros mean nothing.", nullable=False, unpadded=True),
        Column("From Account", "id", "The sender's account there.", ("Account",), nullable=False, beside="From Bank"),
        Column("To Bank", "id", "The receiver's bank.", nullable=False, unpadded=True),
        Column(
            "To Account",
            "id",
            "The receiver's account there.",
            ("Account.1", "Account_duplicated_0", "Account2", "Account"),
            nullable=False,
            beside="To Bank",
            same_ids_as="From Account",
        ),
        _amount("Amount Received", "In the receiving currency.", nullable=True),
        Column("Receiving Currency", "category", "The currency that arrived."),
        _amount("Amount Paid", "In the payment currency.", nullable=False),
        Column("Payment Currency", "category", "The currency that left.", nullable=False),
        Column("Payment Format", "category", "Such as ACH, Cheque or Wire."),
        Column("Is Laundering", "flag", "1 for laundering; empty for new work.", required=False, is_label=True),
        Column("Transaction ID", "id", "The extract's own id of the transfer.", _ID_NAMES, required=False),
    ),
    own_id="Transaction ID",
    subject=_WHEN_AND_WHO,
    identity=(*_WHEN_AND_WHO, "Amount Paid"),
    meaning=_meaning,
)

RATES = Source(
    "rates",
    "Exchange rates that replace or add to the built-in ones.",
    (
        Column("Currency", "text", "As the transfers spell it.", nullable=False),
        Column(
            "Per US Dollar", "number", "How much of it one dollar buys.", ("per_usd",), nullable=False, minimum=1e-9
        ),
    ),
    key=("Currency",),
    required=False,
)

PATTERNS = Source(
    "patterns",
    "IBM's list of laundering attempts: one row a transfer in one.",
    (
        Column("attempt", "integer", "The attempt's number in its file.", nullable=False),
        Column("shape", "text", "Its shape.", nullable=False),
        Column("made_at", "timestamp", "When the transfer was made.", nullable=False),
        Column("paying_bank", "id", "The sender's bank.", nullable=False, unpadded=True),
        Column("paying_account", "id", "The sender's account.", nullable=False),
        Column("paid_bank", "id", "The receiver's bank.", nullable=False, unpadded=True),
        Column("paid_account", "id", "The receiver's account.", nullable=False),
    ),
    required=False,
    parse=parse_patterns,
)

_ACCOUNT_KEY = (
    Column("Bank", "id", "The account's bank.", ("Bank ID",), nullable=False, unpadded=True),
    Column("Account Number", "id", "Its number there.", ("Account",), nullable=False),
)


def sources(options: Options) -> tuple[Source, ...]:
    keys = {plain_name(name) for column in _ACCOUNT_KEY for name in (column.name, *column.aliases)}
    if reserved := [name for name in options.account_columns if plain_name(name) in {*keys, *ORIGIN}]:
        raise UserError(f"laundering.account_columns: {reserved[0]} identifies a row and cannot be a feature.")
    extra = tuple(Column(name, kind, "A feature of the account.") for name, kind in options.account_columns.items())
    accounts = Source(
        "accounts",
        "One row an account: what its bank knows about it.",
        (*_ACCOUNT_KEY, *extra),
        key=("Bank", "Account Number"),
        required=bool(extra),
    )
    return TRANSFERS, RATES, PATTERNS, accounts
