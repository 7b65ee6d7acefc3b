"""Spending by group, with the published neighbour rank in each."""

import polars as pl

from fraud_assets.domains.conservator.neighbours import neighbour_ranks

COLUMNS = {
    "dollars": "Spent in the group, net of refunds.",
    "share_of_spending": "Of the person's own total.",
    "per_month": "Transactions a month on record.",
    "neighbours": "People within the group's median distance.",
    "neighbour_rank": "1 - neighbours / most neighbours in the group.",
}
_MONTH = 365.25 / 12


def spending_by_group(spending: pl.DataFrame, time_on_record: pl.DataFrame) -> pl.DataFrame:
    spent = pl.col("dollars").clip(lower_bound=0)
    groups = (
        spending.group_by("entity_id", "category_group")
        .agg(transactions=pl.len().cast(pl.Int64), dollars=pl.col("amount").sum())
        .join(time_on_record.select("entity_id", "days_observed"), on="entity_id")
        .with_columns(
            share_of_spending=(spent.cast(pl.Float64) / spent.sum().over("entity_id").cast(pl.Float64)).fill_nan(0),
            per_month=pl.col("transactions") / pl.col("days_observed") * _MONTH,
            neighbours=pl.lit(0, pl.Int64),
            neighbour_rank=0.0,
        )
        .drop("days_observed")
        .sort("entity_id", "category_group")
    )
    ranked = [groups.clear()]
    for group in groups.partition_by("category_group"):
        counts, ranks = neighbour_ranks(group.select("share_of_spending", "per_month").to_numpy())
        ranked.append(group.with_columns(neighbours=counts, neighbour_rank=ranks))
    return pl.concat(ranked).sort("entity_id", "category_group")
