"""Graph features, kept as one file a day. A day is computed again only when it or its look-back changes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import duckdb

from fraud_assets.core.home import replacing
from fraud_assets.core.versions import SQL_ROOT, code_version, digest
from fraud_assets.domains.laundering.options import Options
from fraud_assets.store.connection import literal

FOLLOWED = 8  # counterparties on each side, and trails at each step, that a search goes on with
HOPS = 7  # steps back along a trail, so the longest cycle has eight transfers
ALIKE = 223  # amounts within a factor of 1.25, as a difference in `size`

# Each is a file in sql/laundering/graph, and reads those before it.
_STEPS = (
    *("edges", "pairs", "activity", "returns", "hub_spells", "one_offs", "ends"),
    *("neighbours", "sides", "second_neighbours", "two_steps", "trails", "graph"),
)
_DEFINITIONS = """
    CREATE TYPE IF NOT EXISTS side AS ENUM ('sender_out', 'sender_in', 'receiver_in', 'receiver_out');
    CREATE OR REPLACE MACRO usd(size) AS (exp(size / 1000) - 1)::FLOAT;
    CREATE OR REPLACE MACRO times(difference) AS exp(difference / 1000)::FLOAT;
    CREATE OR REPLACE MACRO gap(difference) AS (1 - exp(-difference / 1000))::FLOAT;
"""
# Days are computed together to share their look-back; these bound the memory and the work on one account.
_BATCH_ROWS, _BATCH_WINDOWS = 1_500_000, 3


@dataclass(frozen=True)
class Day:
    day: date
    rows: int
    file: Path


def daily_features(connection: duckdb.DuckDBPyConnection, options: Options, cache: Path) -> tuple[list[Day], list[Day]]:
    """Brings the files up to date with the table `evidence`. Gives all days, and those computed just now."""
    days = _days(connection, options, cache)
    for stale in set(cache.iterdir()) - {day.file for day in days}:
        stale.unlink()
    missing = [day for day in days if not day.file.exists()]
    for batch in _batches(missing, {day.day: place for place, day in enumerate(days)}, options):
        compute_graph(connection, options, batch[0].day, batch[-1].day)
        for day in batch:
            rows = f"SELECT * EXCLUDE (day) FROM graph WHERE day = {literal(str(day.day))} ORDER BY entity_id"
            with replacing(day.file) as draft:
                connection.execute(f"COPY ({rows}) TO {literal(draft)} (FORMAT parquet, USE_TMP_FILE false)")
        connection.execute("DROP TABLE graph")
    return days, missing


def compute_graph(connection: duckdb.DuckDBPyConnection, options: Options, first: date, last: date) -> None:
    """Leaves the features of those days' transfers in the table `graph`."""
    variables = {
        "first_day": first,
        "last_day": last,
        "span": options.window_minutes,
        "hub_transfers": options.hub_transfers,
        "followed": FOLLOWED,
        "hops": HOPS,
        "alike": ALIKE,
    }
    for name, value in variables.items():
        connection.execute(f"SET VARIABLE {name} = ?", [value])
    connection.execute(_DEFINITIONS)
    for step in _STEPS:
        query = (SQL_ROOT / "laundering" / "graph" / f"{step}.sql").read_text("utf-8")
        connection.execute(f"CREATE OR REPLACE TABLE {step} AS\n{query}")
    for step in _STEPS[:-1]:
        connection.execute(f"DROP TABLE {step}")


def _days(connection: duckdb.DuckDBPyConnection, options: Options, cache: Path) -> list[Day]:
    """Labels are no part of a day's content, so that a new label computes nothing."""
    contents = connection.execute(
        """SELECT "at"::DATE, count(*), sum(hash(concat_ws('|', entity_id, "at", from_account, to_account, amount_usd,
               [payment_format, currency, changes_currency::TEXT])))
           FROM evidence GROUP BY ALL ORDER BY ALL"""
    ).fetchall()
    how = code_version(__name__), options.window_days, options.hub_transfers
    days = []
    for place, (day, rows, _) in enumerate(contents):
        near = contents[max(place - options.window_days, 0) : place + 1]
        seen = [content for content in near if (day - content[0]).days <= options.window_days]
        days.append(Day(day, rows, cache / f"{day}.{digest(how, seen)}.parquet"))
    return days


def _batches(missing: list[Day], places: Mapping[date, int], options: Options) -> Iterator[list[Day]]:
    batch: list[Day] = []
    for day in missing:
        if batch and (
            places[day.day] > places[batch[-1].day] + 1
            or sum(each.rows for each in batch) + day.rows > _BATCH_ROWS
            or (day.day - batch[0].day).days >= _BATCH_WINDOWS * options.window_days
        ):
            yield batch
            batch = []
        batch.append(day)
    if batch:
        yield batch
