"""How ledger rows are compared between files."""

from collections.abc import Mapping

import polars as pl

from fraud_assets.domains.conservator.categories import Catalogue
from fraud_assets.ingest.columns import plain_name

_AS_WRITTEN = ["TransactionCategoryId", "CategoryName"]


def ledger_meaning(rows: pl.DataFrame, lookups: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """A category is the same by its id or by its name."""
    rows = rows.with_columns(pl.col(_AS_WRITTEN).cast(pl.String))
    written = rows.select(_AS_WRITTEN).unique()
    found = Catalogue(lookups["categories"].with_columns(pl.col(pl.Categorical).cast(pl.String))).resolve(
        written.rows()
    )
    names = written.with_columns(
        name=pl.Series([plain_name(each.name) or each.name for each in found], dtype=pl.String)
    )
    named = rows.join(names, on=_AS_WRITTEN, how="left", nulls_equal=True, maintain_order="left")
    return named.with_columns(TransactionCategoryId="name", CategoryName=None).drop("name")
