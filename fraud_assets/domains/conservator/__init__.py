"""People under conservatorship, ranked each year from the ledgers that their conservators file."""

from datetime import date

from pydantic import Field

from fraud_assets.cases.tables import decisions_table
from fraud_assets.core.settings import DomainOptions
from fraud_assets.domains.conservator.audits import AUDITS
from fraud_assets.domains.conservator.sources import SOURCES
from fraud_assets.domains.conservator.tables import python_tables
from fraud_assets.quality.checks import in_range, reconciled
from fraud_assets.tables.domain import Casework, Domain
from fraud_assets.tables.raw import raw_tables
from fraud_assets.tables.sql import sql_tables


class Options(DomainOptions):
    first_year: int = Field(
        2000, ge=1901, le=date.today().year, description="The first yearly partition. Earlier rows are rejected."
    )


_CHECKS = {
    "time_on_record": [in_range("days_observed", 1, 366)],
    "budget_comparison": [reconciled("dollars", "sum(dollars)", spending_by_group="sum(dollars)")],
}

_CASEWORK = Casework(
    "person",
    evidence="evidence",
    amount="amount",
    time="day",
    derived=("category_group", "role", "flow"),
    innocent_explanations=(
        "A court order exists but was not marked in the account.",
        "The person's health, home or needs changed during the year.",
        "A spouse or dependant still lives in the person's home.",
        "A new conservator files the same spending under other categories.",
        "Income or a transfer went to an account that the report leaves out, or a benefit ended.",
        "Medical Assistance took over the care bill.",
    ),
    documents=(
        "Bank statements and check images for every account.",
        "Receipts for the questioned payments.",
        "Court orders for gifts, large purchases and fees, and the conservator's time records.",
        "Award letters for each benefit and pension.",
        "The care facility's or landlord's statement of account.",
    ),
)


def declare(options: Options) -> Domain:
    tables = [
        *raw_tables(SOURCES, options, options.first_year),
        *sql_tables("conservator", _CHECKS),
        *python_tables(options.review_budget, options.max_rejected_share),
        *AUDITS,
        decisions_table(),
    ]
    return Domain(
        "conservator", "People under conservatorship", options, SOURCES, tables, _CASEWORK, options.first_year
    )
