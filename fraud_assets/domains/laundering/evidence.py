"""The `evidence` table: its query is run on the days that changed, and transfers that share an id are numbered."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import duckdb
import polars as pl

from fraud_assets.domains.laundering.options import Options
from fraud_assets.domains.laundering.parts import Batch, DailyParts
from fraud_assets.domains.laundering.sources import TRANSFERS
from fraud_assets.store.connection import quoted
from fraud_assets.tables.sql import sql_table
from fraud_assets.tables.table import Build, Output, Table

_ENDS = {"sender": "from_account", "receiver": "to_account"}
# Decisions are stored under these ids, so this order must never change.
_NUMBERED = """
    SELECT twins.place, entity_id || '-' || row_number() OVER in_order AS entity_id
    FROM twins LEFT JOIN currencies AS received ON received.spelling = receiving_currency
    WINDOW in_order AS (
        PARTITION BY entity_id
        ORDER BY twins.currency, lower(payment_format), amount_received, received.currency, label DESC, source, line
    )
    QUALIFY row_number() OVER in_order > 1"""


def account_features(options: Options) -> dict[str, str]:
    """Each one's name, and the column of `accounts` behind it."""
    return {f"{end}_account_{name}": f"{end}.{quoted(name)}" for end in _ENDS for name in options.account_columns}


def evidence_table(query: Table, options: Options, variables: Mapping[str, Any]) -> Table:
    query = _with_accounts(query, options, variables) if options.account_columns else query
    return replace(query, build=partial(_evidence, query.build), remembers=(query.name,))


def _with_accounts(table: Table, options: Options, variables: Mapping[str, Any]) -> Table:
    """What the bank knows about the two accounts feeds the score, so it is part of the evidence."""
    columns = ", ".join(f"{column} AS {quoted(name)}" for name, column in account_features(options).items())
    joins = "\n".join(f"LEFT JOIN accounts AS {end} ON {end}.account_key = own.{key}" for end, key in _ENDS.items())
    query = f"-- {table.description}\nSELECT own.*, {columns}\nFROM (\n{table.sql}\n) AS own\n{joins}"
    return replace(sql_table(table.name, query, table.checks, variables), columns=table.columns, file=table.file)


def _evidence(select: Callable[[Build], Output], build: Build) -> Output:
    query = select(build).rows
    assert isinstance(query, str)

    def make(batch: Batch) -> pl.DataFrame:
        rows = build.connection.sql(f"WITH {TRANSFERS.table} AS ({batch.query}) FROM (\n{query}\n)").pl()
        return _with_unique_ids(build.connection, rows).sort("at", "entity_id").with_columns(day=pl.col("at").dt.date())

    lookups = {name: version for name, version in build.versions.items() if name != TRANSFERS.table}
    return DailyParts("evidence", TRANSFERS.table, "Timestamp", list(TRANSFERS.schema)).build(build, make, lookups)


def _with_unique_ids(connection: duckdb.DuckDBPyConnection, rows: pl.DataFrame) -> pl.DataFrame:
    twins = rows.with_row_index("place").filter(pl.col("entity_id").hash().is_duplicated())
    if twins.is_empty():
        return rows
    connection.register("twins", twins)
    numbered = connection.sql(_NUMBERED).pl()
    return rows.with_columns(rows["entity_id"].scatter(numbered["place"], numbered["entity_id"]))
