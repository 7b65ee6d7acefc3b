"""What the bank knows about a transfer's two accounts. It feeds the score, so it is part of the evidence."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fraud_assets.core.versions import SQL_ROOT
from fraud_assets.domains.laundering.options import Options
from fraud_assets.store.connection import quoted
from fraud_assets.tables.sql import sql_table
from fraud_assets.tables.table import Table

_ENDS = {"sender": "from_account", "receiver": "to_account"}


def account_features(options: Options) -> dict[str, str]:
    """Each one's name, and the column of `accounts` behind it."""
    return {f"{end}_account_{name}": f"{end}.{quoted(name)}" for end in _ENDS for name in options.account_columns}


def with_accounts(table: Table, options: Options, variables: Mapping[str, Any]) -> Table:
    if table.name != "evidence" or not options.account_columns:
        return table
    transfers = (SQL_ROOT / "laundering" / "evidence.sql").read_text("utf-8")
    columns = ", ".join(f"{column} AS {quoted(name)}" for name, column in account_features(options).items())
    joins = "\n".join(f"LEFT JOIN accounts AS {end} ON {end}.account_key = own.{key}" for end, key in _ENDS.items())
    query = f'SELECT own.*, {columns}\nFROM (\n{transfers}) AS own\n{joins}\nORDER BY own."at", own.entity_id'
    wider = sql_table(table.name, f"-- {table.description}\n{query}", table.checks, variables)
    return replace(wider, columns=table.columns)
