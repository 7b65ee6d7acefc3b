"""Gives each raw row its case, year, category and direction."""

from dataclasses import astuple

import polars as pl

from fraud_assets.domains.conservator.categories import UNCATEGORISED, Catalogue, guess
from fraud_assets.domains.conservator.signs import has_minus_signs, money_out, with_flow
from fraud_assets.quality.findings import Finding
from fraud_assets.tables.table import Build, Output

COLUMNS = {
    "entity_id": "The person, or the report where the row names no person.",
    "day": "Day of the payment.",
    "amount": "Negative for a refund.",
    "category": "The category's name.",
    "category_group": "Its group; an unknown category is a group of its own.",
    "role": "What the category means to an auditor.",
    "flow": "spending, income, transfer_out, transfer_in or adjustment.",
    "accounting_id": "The accounting that it belongs to, where periods are known.",
    "filed_id": "The id by the ledger alone. Where that is a report's, `reports` gives the person.",
    "period": "The year in which that accounting ends, or else the payment's.",
}
INPUTS = ("raw_transactions_to_date", "raw_statements_to_date", "raw_categories", "accountings")

_CATEGORY = dict.fromkeys(("category", "category_group", "role"), pl.String) | dict.fromkeys(
    ("usually_income", "is_guessed"), pl.Boolean
)
_AS_WRITTEN = ["TransactionCategoryId", "CategoryName"]

# Each row with its case and accounting: the one that it names, else the one whose period holds its day.
# A row that is dated after its accounting's year stays in its own, since no year reads later rows.
_PLACED = """
    WITH recent AS (
        FROM {rows} WHERE TransactionDate >= least(
            make_date($year, 1, 1), (SELECT min(starts_on) - 366 FROM accountings WHERE period = $year)
        ) OR ReportId IN (SELECT report_id FROM accountings WHERE period = $year)
          OR CaseFileId IN (SELECT report_id FROM accountings WHERE period = $year)
    ),
    -- In an export that names no person, CaseFileId holds the report. One number may be a case's and a report's.
    naming_reports AS (
        SELECT filed.source FROM {rows} AS filed LEFT JOIN accountings ON report_id = CaseFileId
        GROUP BY filed.source
        HAVING count(*) FILTER (TransactionDate BETWEEN starts_on AND ends_on)
            > count(*) FILTER (CaseFileId IN (SELECT entity_id FROM accountings))
    ),
    named AS (
        SELECT
            recent.*, coalesce(by_id.entity_id, by_report.entity_id) AS reports_case,
            coalesce(by_id.entity_id, CaseFileId, by_report.entity_id) AS known_case,
            coalesce(by_id.report_id, by_report.report_id) AS named_id,
            coalesce(by_id.period, by_report.period) AS named_period
        FROM recent
        LEFT JOIN accountings AS by_report ON by_report.report_id = recent.ReportId
        LEFT JOIN naming_reports ON naming_reports.source = recent.source
        LEFT JOIN accountings AS by_id
            ON by_id.report_id = CASE WHEN naming_reports.source IS NOT NULL THEN recent.CaseFileId END
    ),
    placed AS (
        SELECT
            named.* EXCLUDE (reports_case, named_id, named_period),
            coalesce(reports_case <> known_case, false) AS is_misfiled,
            CASE WHEN reports_case = known_case THEN named_id ELSE report_id END AS accounting_id,
            greatest(
                year(TransactionDate), CASE WHEN reports_case = known_case THEN named_period ELSE by_day.period END
            )::INTEGER AS period
        FROM named LEFT JOIN accountings AS by_day
            ON by_day.entity_id = known_case AND TransactionDate BETWEEN starts_on AND ends_on
    )
    FROM placed WHERE period = $year OR year(TransactionDate) = $year"""


def build_evidence(build: Build) -> Output:
    def placed(rows: str) -> pl.DataFrame:
        return build.connection.sql(_PLACED.format(rows=rows), params={"year": build.year}).pl()

    filed = placed("raw_transactions_to_date")
    build.connection.register("statement_rows", _as_ledger(build.polars("raw_statements_to_date")))
    is_now, has_id = pl.col("period") == build.year, pl.coalesce("CaseFileId", "ReportId").is_not_null()
    # A statement is the ledger of a case that filed none for the year.
    bank = placed("statement_rows").filter(is_now).join(filed.filter(is_now), on="known_case", how="anti")
    rows = pl.concat([filed.filter(is_now, has_id), bank], how="diagonal")
    rejected = filed.filter(is_now, ~has_id).select(
        "source",
        "line",
        reason=pl.lit("CaseFileId is empty"),
        cells=pl.concat_str("TransactionDate", "Amount", "TransactionCategoryId", separator=" | ", ignore_nulls=True),
        period="period",
    )
    findings = [_periods_finding(filed, bank, is_now), _misfiled_finding(filed.filter(is_now, "is_misfiled"))]
    return Output(evidence(rows, build.polars("raw_categories")), findings, rejected)


def _as_ledger(statements: pl.DataFrame) -> pl.DataFrame:
    is_signed = pl.col("Direction").is_not_null() | has_minus_signs()
    return statements.with_columns(
        Amount=money_out(),
        Direction=pl.when(is_signed).then(pl.when(money_out() < 0).then(pl.lit("credit")).otherwise(pl.lit("debit"))),
        ReportId=pl.lit(None, pl.String),
        is_from_bank=True,
    ).rename(
        {"StatementCase": "CaseFileId", "Category": "TransactionCategoryId", "PaymentType": "TransactionPaymentTypeId"}
    )


def _periods_finding(filed: pl.DataFrame, bank: pl.DataFrame, is_now: pl.Expr) -> Finding:
    now = filed.filter(is_now)
    known = now["accounting_id"].is_not_null().sum()
    detail = (
        f"{known:,} rows are in accountings that end in this year, and {now.height - known:,} are here by their date "
        f"alone. {filed.height - now.height:,} of this calendar year's rows are in accountings that end later."
    )
    if bank.height:
        detail += f" {bank['CaseFileId'].n_unique():,} cases filed no ledger, so their bank statements stand in."
    return Finding("periods", "evidence", True, detail)


def _misfiled_finding(misfiled: pl.DataFrame) -> Finding:
    detail = f"{misfiled.height:,} rows name an accounting of another case"
    if misfiled.height:
        detail += ", as in {} on line {}. They are placed by their date".format(
            *misfiled.select("source", "line").sort(pl.all()).row(0)
        )
    return Finding("contradictions", "evidence", misfiled.is_empty(), detail + ".")


def evidence(raw: pl.DataFrame, categories: pl.DataFrame) -> pl.DataFrame:
    """Sorted by content, so that no result depends on the order in which a file or a server gave the rows."""
    report = pl.col("ReportId")
    is_someone_else = report.is_in(raw["CaseFileId"].drop_nulls().unique().implode())
    filed_id = pl.coalesce("CaseFileId", pl.when(is_someone_else).then("report " + report).otherwise(report))
    rows = _with_categories(raw, categories).with_columns(entity_id=pl.coalesce("known_case", filed_id))
    return (
        with_flow(rows)
        .select(
            "entity_id",
            day="TransactionDate",
            amount="Amount",
            category="category",
            payee="Payee",
            description="Description",
            category_group="category_group",
            role="role",
            flow="flow",
            court_ordered=pl.col("CourtOrderTransaction").fill_null(0) == 1,
            lives_in_care=pl.col("ProtectedPersonLivesAtCareFacility") == 1,
            amended=pl.col("Amended").fill_null(0) == 1,
            payment_type="TransactionPaymentTypeId",
            check_number="CheckNumber",
            invoice_number="InvoiceNumber",
            account_id="AccountId",
            report_id=report,
            conservator_id="ConservatorId",
            accounting_id="accounting_id",
            filed_id=filed_id,
            period="period",
            source="source",
            line="line",
        )
        .sort(pl.all(), nulls_last=True)
    )


def _with_categories(raw: pl.DataFrame, categories: pl.DataFrame) -> pl.DataFrame:
    """Where a row has no category, or only a bank's label, the words of its payee or description give its role."""
    written = raw.select(_AS_WRITTEN).unique()
    found = Catalogue(categories).resolve(written.rows())
    lookup = written.hstack(pl.DataFrame(list(map(astuple, found)), _CATEGORY, orient="row"))
    is_a_banks_label = pl.col("is_from_bank").is_not_null() & pl.col("is_guessed") & (pl.col("role") == "ordinary")
    is_uncategorised = (pl.col("category") == UNCATEGORISED) | is_a_banks_label
    rows = raw.join(lookup, on=_AS_WRITTEN, nulls_equal=True).with_columns(
        is_uncategorised=is_uncategorised, words=pl.when(is_uncategorised).then(pl.coalesce("Payee", "Description"))
    )
    guesses = {words: guess(words) for words in rows["words"].drop_nulls().unique()}
    roles, comes_in = (
        {words: getattr(each, name) for words, each in guesses.items()} for name in ("role", "is_income")
    )
    return rows.with_columns(
        role=pl.col("words").replace_strict(roles, default=pl.col("role"), return_dtype=pl.String),
        usually_income=pl.col("words").replace_strict(
            comes_in, default=pl.col("usually_income"), return_dtype=pl.Boolean
        ),
    )
