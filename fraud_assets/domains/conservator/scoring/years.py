"""Turns the evidence into each person's year, beside their past."""

from collections.abc import Sequence
from dataclasses import dataclass

import duckdb
import numpy as np
import polars as pl

from fraud_assets.domains.conservator.scoring.ledger import (
    INCOME,
    SPENDING,
    TRANSFER_IN,
    TRANSFER_OUT,
    Categories,
    Ledger,
    Rows,
)

_FLOWS = {"spending": SPENDING, "income": INCOME, "transfer_out": TRANSFER_OUT, "transfer_in": TRANSFER_IN}
_KIND = ("category", "role", "category_group")
_ENTRIES = """
    SELECT entity_id, day, amount::DOUBLE AS amount, category, role, category_group, flow, court_ordered,
        lives_in_care, amended
    FROM evidence_to_date WHERE day BETWEEN make_date($year, 1, 1) AND make_date($year, 12, 31)"""
_MOST_CATEGORIES, _RARE = 200, "rarely used categories"
_SHORTEST_YEAR = 30 / 365


@dataclass(frozen=True)
class Year:
    people: pl.DataFrame  # entity_id and days_observed, in the order of their numbers
    now: Ledger
    past: Ledger  # the same people, earlier


def read_entries(connection: duckdb.DuckDBPyConnection, year: int) -> pl.DataFrame:
    """The year and the two before it. Each is made small before the next is read, as text is most of its size."""
    years = (
        connection.sql(_ENTRIES, params={"year": each})
        .pl()
        .cast({pl.String: pl.Categorical})
        .with_row_index("position")
        for each in range(year - 2, year + 1)
    )
    return pl.concat(years)


def read_year(entries: pl.DataFrame, time_on_record: pl.DataFrame, year: int, doubted: Sequence[str] = ()) -> Year:
    """A person's past is the year before; for the `doubted`, the year before that."""
    listed = time_on_record.filter(pl.col("last_day").dt.year() == year).sort("entity_id")
    precedent = year - 1 - pl.col("entity_id").is_in(list(doubted)).cast(pl.Int32)
    people = listed.select("entity_id").with_row_index("person").with_columns(precedent=precedent)
    rows_year = pl.col("day").dt.year()
    rows, categories = _numbered_categories(
        entries.lazy()
        .join(people.lazy().cast({"entity_id": pl.Categorical}), on="entity_id", maintain_order="left")
        .filter((rows_year == year) | (rows_year == pl.col("precedent")))
        .drop("entity_id")
        .collect()
    )

    def ledger(of_year: pl.Expr, earlier_income: np.ndarray) -> Ledger:
        own = rows.filter(rows_year == of_year)
        facts = (
            people.join(time_on_record, on="entity_id")
            .filter(pl.col("last_day").dt.year() == of_year)
            .join(people.select("person"), on="person", how="right")
            .join(own.group_by("person").agg(pl.col("lives_in_care").mean()), on="person", how="left")
        )
        days, in_care = facts.sort("person").select("days_observed", "lives_in_care").fill_null(0).to_numpy().T
        return Ledger(_payments(own), categories, np.clip(days / 365, _SHORTEST_YEAR, 1), in_care, earlier_income)

    past = ledger(pl.col("precedent"), np.zeros(len(people)))
    now = ledger(pl.lit(year), np.where(past.has_enough & (past.years > 0.5), past.income, 0))
    return Year(listed.select("entity_id", "days_observed"), now, past)


def _numbered_categories(rows: pl.DataFrame) -> tuple[pl.DataFrame, Categories]:
    """Past a limit, the least used categories are pooled by role, which bounds time and memory."""
    used = (
        rows.group_by(_KIND)
        .len()
        .cast({pl.Categorical: pl.String})
        .sort("len", *_KIND, descending=[True, False, False, False])
    )
    is_common = pl.int_range(pl.len()) < _MOST_CATEGORIES
    used = used.with_columns(
        name=pl.when(is_common).then("category").otherwise(pl.lit(_RARE)),
        group=pl.when(is_common).then("category_group").otherwise(pl.lit(_RARE)),
    )
    kept = used.select("name", "role", "group").unique(maintain_order=True).with_row_index("number")
    group_names, groups = np.unique(kept["group"].to_numpy(), return_inverse=True)
    numbers = used.join(kept, on=["name", "role", "group"]).select(pl.col(_KIND).cast(pl.Categorical), "number")
    categories = Categories(kept["name"].to_numpy(), kept["role"].to_numpy(), groups, group_names)
    return rows.join(numbers, on=_KIND, maintain_order="left").drop(_KIND), categories


def _payments(rows: pl.DataFrame) -> Rows:
    """A refund cancels a payment of the same amount. Other refunds, and adjustments, are no payments."""
    cents, twins = pl.col("cents"), ["person", "number", "flow", pl.col("cents").abs()]
    kept = (
        rows.filter(pl.col("flow") != "adjustment")
        .with_columns(cents=(pl.col("amount") * 100).round().cast(pl.Int64))
        .filter((cents > 0) & ((cents > 0).cum_sum(reverse=True) > (cents < 0).sum()).over(twins))
        .sort("person", "day", "position")
    )
    numbers = kept.select(
        "person",
        "day",
        "cents",
        "number",
        pl.col("flow").cast(pl.String).replace_strict(_FLOWS, return_dtype=pl.Int64),
        "position",
    ).cast(pl.Int64)
    person, day, amount, category, flow, position = (column.to_numpy() for column in numbers)
    return Rows(
        person, day, amount, category, flow, kept["court_ordered"].to_numpy(), kept["amended"].to_numpy(), position
    )
