"""Joins alerts that share an account, within a window of each other, into cases."""

from functools import partial

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fraud_assets.domains.laundering.options import Options
from fraud_assets.domains.laundering.shapes import shape_of
from fraud_assets.quality.checks import reconciled
from fraud_assets.tables.table import Build, Output, Table

_FEWEST_ALERTS = 20  # the top of the queue is drawn, however low its scores
_ALERTS = """
    SELECT entity_id, from_account, to_account, "at", amount_usd, rank, score
    FROM ranked JOIN evidence USING (entity_id)
    WHERE is_scored AND rank <= ceil($budget * (SELECT count(*) FROM ranked)) AND (score >= $score OR rank <= $fewest)
    ORDER BY rank"""


def case_tables(options: Options) -> list[Table]:
    return [
        Table(
            "case_transfers",
            "One row an alert, with its case. Case 1 holds the first-ranked transfer.",
            partial(_case_transfers, options),
            ("ranked", "evidence"),
            key=("entity_id",),
        ),
        Table(
            "cases",
            "One row a group of connected alerts: its shape, size, total and best rank.",
            lambda build: Output(summarise(build.polars("case_transfers"))),
            ("case_transfers",),
            key=("case_id",),
            checks=(reconciled("dollars", "sum(total_usd)", case_transfers="sum(amount_usd)"),),
        ),
    ]


def _case_transfers(options: Options, build: Build) -> Output:
    limits = {"budget": options.review_budget, "score": options.alert_score, "fewest": _FEWEST_ALERTS}
    return Output(connect(build.connection.sql(_ALERTS, params=limits).pl(), options.window_days))


def connect(alerts: pl.DataFrame, window_days: int) -> pl.DataFrame:
    """Each alert is tied to the one before it on each of its accounts."""
    ties = (
        alerts.with_row_index("alert")
        .unpivot(["from_account", "to_account"], index=["alert", "at"], value_name="account")
        .sort("account", "at", "alert")
        .with_columns(before=pl.col("alert").shift())
        .filter(pl.col("account") == pl.col("account").shift(), pl.col("at").diff() <= pl.duration(days=window_days))
    )
    graph = coo_array((np.ones(ties.height), (ties["alert"], ties["before"])), shape=(alerts.height,) * 2)
    return alerts.with_columns(group=pl.Series(connected_components(graph, directed=False)[1])).select(
        pl.col("rank").min().over("group").rank("dense").cast(pl.Int64).alias("case_id"), pl.exclude("group")
    )


def summarise(transfers: pl.DataFrame) -> pl.DataFrame:
    cases = (
        transfers.group_by("case_id")
        .agg(
            "from_account",
            "to_account",
            transfers=pl.len().cast(pl.Int64),
            total_usd=pl.col("amount_usd").sum(),
            best_rank=pl.col("rank").min(),
            first_at=pl.col("at").min(),
            last_at=pl.col("at").max(),
        )
        .sort("case_id")
    )
    shapes = [shape_of(zip(*ends, strict=True)) for ends in cases.select("from_account", "to_account").rows()]
    involved = pl.concat_list("from_account", "to_account").list.unique().list.sort()
    return cases.with_columns(shape=pl.Series(shapes, dtype=pl.String)).select(
        "case_id",
        "shape",
        involved.list.len().cast(pl.Int64).alias("accounts"),
        pl.exclude("case_id", "shape", "from_account", "to_account"),
        account_ids=involved,
    )
