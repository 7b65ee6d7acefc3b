"""A company's insiders, ranked from their pay and stock. The label is an investigator's interest, no conviction."""

from functools import partial
from itertools import combinations

from fraud_assets.core.settings import ModelOptions
from fraud_assets.domains.insiders.models import CANDIDATES
from fraud_assets.domains.insiders.people import PEOPLE
from fraud_assets.domains.insiders.published import COLUMNS, PUBLISHED_MODEL
from fraud_assets.domains.insiders.sources import INSIDERS
from fraud_assets.models.spec import Scoring
from fraud_assets.models.tables import scoring_tables
from fraud_assets.models.trials import random_trials
from fraud_assets.models.wording import Wording
from fraud_assets.quality.checks import in_range
from fraud_assets.tables.domain import Casework, Domain
from fraud_assets.tables.raw import raw_tables
from fraud_assets.tables.sql import sql_tables

Options = ModelOptions

_CHECKS = {"features": [in_range(ratio, 0, 1, blocking=False) for ratio in ("ratio_to_poi", "ratio_from_poi")]}
_LABEL_DERIVED = (*COLUMNS, "from_poi_to_this_person", "from_this_person_to_poi")

_RECEIVED = {
    "salary": "salary",
    "bonus": "bonus",
    "long_term_incentive": "long-term incentives",
    "deferral_payments": "income deferred earlier",
    "loan_advances": "loans",
    "other": "other payments",
    "expenses": "repaid expenses",
    "director_fees": "director's fees",
    "total_payments": "payments of all kinds",
    "restricted_stock": "restricted stock",
    "total_stock_value": "stock of all kinds",
    "total_compensation": "payments and stock together",
}
_WORDING = {name: Wording(f"Received {{}} in {what}", "dollars", "received {}") for name, what in _RECEIVED.items()} | {
    "deferred_income": Wording("Deferred income stands at {}", "dollars"),
    "restricted_stock_deferred": Wording("Deferred stock stands at {}", "dollars"),
    "exercised_stock_options": Wording("Exercised {} of stock options", "dollars", "exercised {}"),
    "bonus_to_salary": Wording("The bonus is {} the salary", "times"),
    "to_messages": Wording("E-mails received: {}", peer="received {}"),
    "from_messages": Wording("E-mails sent: {}", peer="sent {}"),
}

SCORING = Scoring(
    "insider",
    _WORDING,
    CANDIDATES,
    partial(random_trials, count=10, left_out=tuple(combinations(range(10), 2))),  # each fit keeps most positives
    barred=dict.fromkeys(_LABEL_DERIVED, "is computed from the labels"),
    amounts=("people.total_payments", "people.total_stock_value"),
)

_CASEWORK = Casework(
    "insider",
    evidence="evidence",
    amount="total_payments",
    innocent_explanations=(
        "A high rank means pay like that of people labelled as of interest. Neither rank nor label shows wrongdoing.",
        "Senior staff are paid more, hold more stock and travel more.",
        "Options are often exercised on a fixed plan, at expiry or on leaving.",
        "Severance, relocation and retention awards are large and happen once.",
    ),
    documents=(
        "The employment contract, and the board's approval of each bonus and loan.",
        "Dates of stock sales, beside trading plans and the company's announcements.",
        "Receipts for expenses, and the breakdown of other payments.",
    ),
)


def declare(options: Options) -> Domain:
    tables = [
        *raw_tables((INSIDERS,), options),
        PEOPLE,
        *sql_tables("insiders", _CHECKS),
        PUBLISHED_MODEL,
        *scoring_tables(SCORING, options, _CASEWORK),
    ]
    return Domain("insiders", "Company insiders", options, (INSIDERS,), tables, _CASEWORK)
