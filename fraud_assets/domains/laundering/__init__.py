"""Bank transfers, ranked by the graph of earlier transfers around each."""

from fraud_assets.domains.laundering.baseline import baseline_table
from fraud_assets.domains.laundering.cases import case_tables
from fraud_assets.domains.laundering.evaluation import extended
from fraud_assets.domains.laundering.evidence import evidence_table
from fraud_assets.domains.laundering.features import features_table
from fraud_assets.domains.laundering.options import Options
from fraud_assets.domains.laundering.rates import CURRENCIES_TABLE, RATES_TABLE
from fraud_assets.domains.laundering.sources import sources
from fraud_assets.domains.laundering.trees import XGBOOST
from fraud_assets.domains.laundering.trials import forward_fifths
from fraud_assets.domains.laundering.wording import wording
from fraud_assets.models.spec import Scoring
from fraud_assets.models.tables import scoring_tables
from fraud_assets.quality.checks import Check, reconciled, unique_key
from fraud_assets.tables.domain import Casework, Domain
from fraud_assets.tables.raw import raw_tables
from fraud_assets.tables.sql import sql_tables

__all__ = ["Options", "declare", "scoring"]

_FULL_WINDOWS = Check(
    "full_windows",
    "SELECT count(*) FROM checked WHERE is_warm_up AND label IS NOT NULL AND time IS NOT NULL",
    "{} labelled transfers without a full window of history are used, because too few come later; "
    "with any, add earlier days or lower window_days",
    blocking=False,
    column="time",
)
_NEW_WORK_HISTORY = Check(
    "new_work_history",
    """SELECT count(*) FROM checked
       WHERE is_warm_up AND label IS NULL AND EXISTS (FROM checked WHERE label IS NOT NULL AND NOT is_warm_up)""",
    "{} unlabelled transfers lack a full window of history, so regular payments look new and scores mislead; "
    "add the days before them, with or without labels",
    blocking=False,
    column="time",
)

_CASEWORK = Casework(
    "transfer",
    evidence="evidence",
    amount="amount_usd",
    time="at",
    derived=("amount_usd", "currency", "changes_currency"),
    links="links",
    former_id="source || ':' || line",
    innocent_explanations=(
        "A payroll, a refund run or an estate pays many new accounts at once.",
        "A landlord, a club or a fundraiser collects from many.",
        "An agent, an escrow or a treasury account passes money straight on.",
        "A person or a group moves money among its own accounts.",
    ),
    documents=(
        "Customer due diligence files and beneficial owners of the accounts.",
        "Statements of the accounts for the months before and after.",
        "Invoices or contracts behind the largest transfers.",
        "Payment messages, with their originator and purpose fields.",
    ),
)


def scoring(options: Options) -> Scoring:
    return Scoring(
        "transfer",
        wording(options),
        (XGBOOST,),
        forward_fifths,
        judged=_CASEWORK,
        merges_copies=False,
        amounts=("evidence.amount_usd",),
        unscored_reason="Not scored: too early for a model trained only on earlier transfers",
    )


def declare(options: Options) -> Domain:
    declared, spec, budget = sources(options), scoring(options), options.review_budget
    all_rows = [] if options.banks else [reconciled("rows", "count(*)", raw_transfers="count(*)")]
    checks = {"evidence": [unique_key("entity_id"), *all_rows], "labels": [_FULL_WINDOWS, _NEW_WORK_HISTORY]}
    variables = {"banks": options.own_banks, "window_days": options.window_days, "budget": budget}
    queries = {table.name: table for table in sql_tables("laundering", checks, variables)}
    tables = [
        *raw_tables(declared, options),
        CURRENCIES_TABLE,
        RATES_TABLE,
        evidence_table(queries.pop("evidence"), options, variables),
        *queries.values(),
        features_table(options),
        baseline_table(budget),
        *(extended(t, spec, budget) if t.name == "evaluation" else t for t in scoring_tables(spec, options, _CASEWORK)),
        *case_tables(options),
    ]
    return Domain("laundering", "Bank transfers", options, declared, tables, _CASEWORK)
