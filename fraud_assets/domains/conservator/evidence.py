"""Gives each raw row its person, category and direction."""

from dataclasses import astuple

import polars as pl

from fraud_assets.domains.conservator.categories import Catalogue
from fraud_assets.tables.table import Build, Output

_CATEGORY = dict.fromkeys(("category", "category_group", "role"), pl.String) | dict.fromkeys(
    ("usually_income", "is_guessed"), pl.Boolean
)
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
    rows = _without_signs(raw.join(lookup, on=_AS_WRITTEN, nulls_equal=True).with_columns(flow=_flow()))
    report = pl.col("ReportId")
    is_someone_else = report.is_in(raw["CaseFileId"].drop_nulls().unique().implode())
    return rows.select(
        entity_id=pl.coalesce("CaseFileId", pl.when(is_someone_else).then("report " + report).otherwise(report)),
        day="TransactionDate",
        amount="Amount",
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


def _without_signs(rows: pl.DataFrame) -> pl.DataFrame:
    """A bank's export writes money going out as negative; nobody's spending is nearly all refunds."""
    amount, goes_out = pl.col("Amount"), pl.col("flow").is_in(["spending", "transfer_out"])
    is_negative = goes_out & (amount < 0)
    if rows.select(is_negative.sum()).item() < _FEWEST_SIGNED:
        return rows
    signed = (is_negative.sum() >= _FEWEST_SIGNED) & (is_negative.sum() > _SIGNED_SHARE * goes_out.sum())
    # A month's statement is too short to tell, so it follows its person's other rows, or everyone's.
    may_follow = (2 * is_negative.sum() >= goes_out.sum()).over("source")
    person = pl.coalesce("CaseFileId", "ReportId")
    follows = may_follow & (
        signed.over(person) | (signed & ((goes_out & ~is_negative).sum().over(person) < _FEWEST_SIGNED))
    )
    rows = rows.with_columns(is_signed=goes_out & (signed.over("source") | follows))
    is_signed, is_transfer = pl.col("is_signed"), pl.col("flow") == "transfer_out"
    is_unknown = pl.col("is_guessed") & (pl.col("IsIncome").fill_null(0) == pl.col("IsExpense").fill_null(0))
    gains = amount.filter(is_signed).sum() > 0
    brings_more = gains.over("category") & gains.over(person, "category")
    arrives = is_signed & is_unknown & (amount > 0) & (is_transfer | brings_more)
    return rows.with_columns(
        Amount=pl.when(is_signed & ~arrives).then(-amount).otherwise(amount),
        role=pl.when(arrives & ~is_transfer).then(pl.lit("other_income")).otherwise("role"),
        flow=pl.when(arrives)
        .then(pl.col("flow").replace({"spending": "income", "transfer_out": "transfer_in"}))
        .otherwise("flow"),
    )
