"""Digital payments, each judged against its user's other payments."""

from functools import partial

from fraud_assets.core.settings import ModelOptions
from fraud_assets.domains.payments.departures import HABIT_WORDS, departures
from fraud_assets.domains.payments.models import CANDIDATES
from fraud_assets.domains.payments.sources import PAYMENTS
from fraud_assets.features.notes import Note
from fraud_assets.models.spec import Scoring
from fraud_assets.models.tables import scoring_tables
from fraud_assets.models.trials import random_trials
from fraud_assets.models.wording import Wording
from fraud_assets.quality.checks import has_rows, reconciled
from fraud_assets.tables.domain import Casework, Domain
from fraud_assets.tables.raw import raw_tables
from fraud_assets.tables.sql import sql_tables

Options = ModelOptions

_CHECKS = {
    "features": [
        has_rows(),
        reconciled("amounts", "sum(transaction_amount)", raw_payments="sum(transaction_amount)"),
    ]
}

# The extract names no currency, so amounts are plain numbers.
_WORDING = {
    "transaction_amount": Wording("The amount is {}", peer="is for {}"),
    "avg_transaction_amount": Wording("The user's average amount is {}"),
    "transaction_type": Wording(HABIT_WORDS["transaction_type"], peer="is {}"),
    "payment_mode": Wording(HABIT_WORDS["payment_mode"], peer="is paid by {}"),
    "device_type": Wording(HABIT_WORDS["device_type"], peer="is made on {}"),
    "device_location": Wording(HABIT_WORDS["device_location"], peer="is made from {}"),
    "account_age_days": Wording("The account is {} days old", peer="is from one of {} days"),
    "transaction_hour": Wording("Made in hour {} of the day", peer="is made in hour {}"),
    "previous_failed_attempts": Wording("Failed attempts before it: {}"),
    "login_attempts_last_24h": Wording("Login attempts in the 24 hours before: {}"),
    "is_international": Wording("International: {}", "flag"),
    "ip_risk_score": Wording("Its IP address has a risk score of {}"),
}

_CASEWORK = Casework(
    "payment",
    evidence="evidence",
    amount="transaction_amount",
    in_dollars=False,
    innocent_explanations=(
        "Travel, a new phone or a VPN changes the place, the device and the IP address's risk.",
        "A forgotten password causes failed attempts and many logins.",
        "Rent, a deposit or a one-off purchase is far above anyone's average.",
    ),
    documents=(
        "The user's confirmation, by a channel that was on file before the payment.",
        "Login, device and password-reset logs for the days around it.",
        "The payee's details, and any dispute or chargeback.",
    ),
)

SCORING = Scoring(
    "payment",
    _WORDING,
    CANDIDATES,
    partial(random_trials, holdout=0.3),
    departures=departures,
    context=("user_id",),
    fixed_notes=(Note("user_id", is_entity=True),),
    judged=_CASEWORK,
    amounts=("features.transaction_amount", "features.avg_transaction_amount"),
)


def declare(options: Options) -> Domain:
    tables = [
        *raw_tables((PAYMENTS,), options),
        *sql_tables("payments", _CHECKS),
        *scoring_tables(SCORING, options, _CASEWORK),
    ]
    return Domain("payments", "Digital payments", options, (PAYMENTS,), tables, _CASEWORK)
