"""Medicare providers, ranked from their claims and their patients."""

from dataclasses import replace
from datetime import date

from pydantic import Field

from fraud_assets.core.settings import ModelOptions
from fraud_assets.domains.medicare.sources import SOURCES
from fraud_assets.domains.medicare.wording import WORDING
from fraud_assets.models.spec import Scoring
from fraud_assets.models.tables import scoring_tables
from fraud_assets.quality.checks import Check, has_rows, in_range, no_orphans, no_rows_where, reconciled
from fraud_assets.tables.domain import Casework, Domain
from fraud_assets.tables.raw import raw_tables
from fraud_assets.tables.sql import sql_table, sql_tables
from fraud_assets.tables.table import Table


class Options(ModelOptions):
    age_on: date | None = Field(
        None,
        description="The day on which patients' ages are taken. Unset: the end of each claim's year, 2009 or later.",
    )


_PAID = "sum(InscClaimAmtReimbursed)"
_CHECKS = {
    "claims": [
        has_rows(),
        reconciled("rows", "count(*)", raw_inpatient_claims="count(*)", raw_outpatient_claims="count(*)"),
        reconciled("dollars", "sum(reimbursed)", raw_inpatient_claims=_PAID, raw_outpatient_claims=_PAID),
        Check(
            "reconciliation",
            """SELECT count(*) FROM raw_outpatient_claims SEMI JOIN (
                   FROM raw_inpatient_claims
                   WHERE AdmissionDt IS NULL AND DischargeDt IS NULL AND DiagnosisGroupCode IS NULL
               ) USING (ClaimID)""",
            "{} visits are in a file of both kinds of claim and in an outpatient file too; keep them in one",
            column="claim_id",
        ),
        no_orphans("patient_id", "patients"),
        no_rows_where("end_date < start_date", "{} claims end before they start", column="end_date", blocking=False),
    ],
    "patient_claims": [in_range("patient_age", 0, 120, blocking=False)],
    "labels": [
        no_orphans("entity_id", "provider_totals", detail="{} listed providers have no claims and are not ranked")
    ],
    "features": [
        has_rows(),
        reconciled("claims", "sum(total_claims)", claims="count(*)"),
        reconciled("dollars", "sum(total_reimbursed)", claims="sum(reimbursed)"),
        in_range("ip_ratio", 0, 1),
        Check(
            "keys",
            "SELECT count(*) - count(DISTINCT ltrim(lower(entity_id), '0')) FROM checked",
            "{} providers differ from another only in leading zeros or letter case, and are ranked apart",
            blocking=False,
            column="entity_id",
        ),
    ],
    "comparable_claims": [
        Check(
            "drift",
            "SELECT (SELECT count(*) FROM patient_claims) - count(*) FROM checked",
            "{} claims are of a kind, inpatient or outpatient, that labelled providers lack; the models leave them out",
            blocking=False,
            column="is_inpatient",
        )
    ],
}

_SCORING = Scoring(
    "provider",
    WORDING,
    inputs="model_inputs",
    unscored_reason="Not scored: all its claims are of a kind, inpatient or outpatient, that labelled providers lack",
)

_CASEWORK = Casework(
    "provider",
    evidence="evidence",
    amount="reimbursed",
    time="start_date",
    links="links",
    innocent_explanations=(
        "A large or teaching hospital bills more, and for sicker patients.",
        "A referral centre draws patients and physicians from other states.",
        "Transfers and planned readmissions make stays overlap or repeat.",
        "A corrected claim can look like a second one.",
    ),
    documents=(
        "Medical records for the largest and the repeated claims.",
        "Admission and discharge logs for overlapping stays.",
        "Physicians' rosters and referral agreements.",
        "Confirmation from a sample of patients that the care was given.",
    ),
)


def _comparable(name: str, description: str, table: Table, old_input: str, new_input: str) -> Table:
    """The same query over another input."""
    _, key, rest = str(table.sql).replace(f"FROM {old_input}", f"FROM {new_input}").partition("-- key:")
    return replace(sql_table(name, f"-- {description}\n{key}{rest}"), file=table.file)


def declare(options: Options) -> Domain:
    queries = {table.name: table for table in sql_tables("medicare", _CHECKS, {"age_on": options.age_on})}
    tables = [
        *raw_tables(SOURCES, options),
        # The views keep the raw tables' keys. That no join doubles a claim is checked once, on `features`.
        *(replace(table, checks_key=not table.is_view) for table in queries.values()),
        _comparable(
            "comparable_totals",
            "One row a provider: the same totals, over its comparable claims.",
            queries["provider_totals"],
            "patient_claims",
            "comparable_claims",
        ),
        _comparable(
            "model_inputs",
            "One row a provider with comparable claims: the features as the models read them.",
            queries["features"],
            "provider_totals",
            "comparable_totals",
        ),
        *scoring_tables(_SCORING, options, _CASEWORK),
    ]
    return Domain("medicare", "Medicare providers", options, SOURCES, tables, _CASEWORK)
