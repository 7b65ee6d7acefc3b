"""People under conservatorship, ranked each year from the ledgers that their conservators file."""

from datetime import date

from pydantic import Field

from fraud_assets.cases.tables import decisions_table
from fraud_assets.core.settings import DomainOptions
from fraud_assets.domains.conservator.audits import AUDITS
from fraud_assets.domains.conservator.sources import sources
from fraud_assets.domains.conservator.tables import conservator_tables
from fraud_assets.tables.domain import Casework, Domain
from fraud_assets.tables.raw import raw_tables


class Options(DomainOptions):
    first_year: int = Field(
        2000, ge=1901, le=date.today().year, description="The first yearly partition. Earlier rows are rejected."
    )
    statement_cases: dict[str, str] = Field(
        {}, description='The case of each bank statement, by file name or pattern: `"olson*.ofx" = "1041"`.'
    )


_CASEWORK = Casework(
    "person",
    evidence="evidence",
    amount="amount",
    time="day",
    derived=("category_group", "role", "flow", "accounting_id", "filed_id"),
    former_key=("filed_id", "year(day)"),
    reason_rows="reason_rows",
    links="party_links",
    parties="parties",
    panels=(("Balances", "balances"), ("Payments under a court order", "ordered_payments")),
    innocent_explanations=(
        "A court order exists but was not marked in the account.",
        "The person's health, home or needs changed during the year.",
        "A spouse or dependant still lives in the person's home.",
        "A new conservator files the same spending under other categories.",
        "Income or a transfer went to an account that the report leaves out, or a benefit ended.",
        "Medical Assistance took over the care bill.",
        "A relative bought something for the person and was paid back, or only shares a name with the payee.",
        "A balance was copied wrongly, or an accounting was filed but not entered.",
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
    extracts = sources(options.statement_cases)
    tables = [
        *raw_tables(extracts, options, options.first_year),
        *conservator_tables(options.review_budget, options.max_rejected_share),
        *AUDITS,
        decisions_table(),
    ]
    return Domain(
        "conservator", "People under conservatorship", options, extracts, tables, _CASEWORK, options.first_year
    )
