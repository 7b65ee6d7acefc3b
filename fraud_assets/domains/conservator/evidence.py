"""Gives each raw row its person, category and direction."""

from dataclasses import astuple

import polars as pl

from fraud_assets.domains.conservator.categories import Catalogue
from fraud_assets.pipeline.table import Build, Output

_CATEGORY = {"category": pl.String, "category_group": pl.String, "role": pl.String, "usually_income": pl.Boolean}
_AS_WRITTEN = ["TransactionCategoryId", "CategoryName"]
_SIGNED_SHARE, _FEWEST_SIGNED = 0.8, 10

COLUMNS = {
    "entity_id": "The person, or the report where the row names no person.",
    "day": "Day of the payment.",
    "amount": "Negative for a refund.",
    "category": "The category's name.",
    "category_group": "Its group; an unknown category is a group of its own.",
    "role": "What the category means to an auditor.",
    "flow": "spending, income, transfer_out, transfer_in or adjustment.",
}


def build_evidence(build: Build) -> Output:
    raw = build.polars("raw_transactions")
    has_id = pl.coalesce("CaseFileId", "ReportId").is_not_null()
    rejected = raw.filter(~has_id).select(
        "source",
        "line",
        reason=pl.lit("CaseFileId is empty"),
        cells=pl.concat_str("TransactionDate", "Amount", "TransactionCategoryId", separator=" | ", ignore_nulls=True),
        period=pl.lit(build.year, pl.Int32),
    )
    return Output(evidence(raw.filter(has_id), build.polars("raw_categories")), rejected=rejected)


def evidence(raw: pl.DataFrame, categories: pl.DataFrame) -> pl.DataFrame:
    """Sorted by content, so that no result depends on the order in which a file or a server gave the rows.

    Signals point to rows by their place in this order.
    """
    written = raw.select(_AS_WRITTEN).unique()
    found = Catalogue(categories).resolve(written.rows())
    lookup = written.hstack(pl.DataFrame(list(map(astuple, found)), _CATEGORY, orient="row"))
    rows = raw.join(lookup, on=_AS_WRITTEN, nulls_equal=True).with_columns(flow=_flow())
    report = pl.col("ReportId")
    is_someone_else = report.is_in(raw["CaseFileId"].drop_nulls().unique().implode())
    return rows.select(
        entity_id=pl.coalesce("CaseFileId", pl.when(is_someone_else).then("report " + report).otherwise(report)),
        day="TransactionDate",
        amount=pl.when(_spending_is_signed()).then(-pl.col("Amount")).otherwise("Amount"),
        category="category",
        description="Description",
        category_group="category_group",
        role="role",
        flow="flow",
        court_ordered=pl.col("CourtOrderTransaction").fill_null(0) == 1,
        lives_in_care=pl.col("ProtectedPersonLivesAtCareFacility") == 1,
        amended=pl.col("Amended").fill_null(0) == 1,
        payment_type="TransactionPaymentTypeId",
        check_number="CheckNumber",
        account_id="AccountId",
        report_id=report,
        source="source",
        line="line",
    ).sort(pl.all(), nulls_last=True)


def _flow() -> pl.Expr:
    """The row's own flags decide; where they are absent or contradict each other, its category does."""
    said_in, said_out, role = pl.col("IsIncome"), pl.col("IsExpense"), pl.col("role")
    comes_in = (
        pl.when(said_in.fill_null(0) != said_out.fill_null(0)).then(said_in.eq_missing(1)).otherwise("usually_income")
    )
    is_transfer = role.is_in(["transfer", "trust"])
    return (
        pl.when(role == "adjustment")
        .then(pl.lit("adjustment"))
        .when(is_transfer & comes_in)
        .then(pl.lit("transfer_in"))
        .when(is_transfer)
        .then(pl.lit("transfer_out"))
        .when(comes_in)
        .then(pl.lit("income"))
        .otherwise(pl.lit("spending"))
    )


def _spending_is_signed() -> pl.Expr:
    """A bank's export writes money going out as negative; nobody's spending is nearly all refunds."""
    goes_out = pl.col("flow").is_in(["spending", "transfer_out"])
    negative = (goes_out & (pl.col("Amount") < 0)).sum().over("source")
    return goes_out & (negative >= _FEWEST_SIGNED) & (negative > _SIGNED_SHARE * goes_out.sum().over("source"))
