"""Vehicle insurance claims, ranked by models that are chosen for how they do on a later year."""

from fraud_assets.core.settings import ModelOptions
from fraud_assets.domains.vehicle.models import CANDIDATES, YEAR, yearly_trials
from fraud_assets.domains.vehicle.sources import CLAIMS, MONTHS, RANGES, WEEKDAYS, midpoint
from fraud_assets.domains.vehicle.wording import NOTES, WORDING
from fraud_assets.models.spec import Scoring
from fraud_assets.models.tables import scoring_tables
from fraud_assets.quality.checks import has_rows, no_rows_where, reconciled
from fraud_assets.tables.domain import Casework, Domain
from fraud_assets.tables.raw import raw_tables
from fraud_assets.tables.sql import sql_tables

Options = ModelOptions

_CASEWORK = Casework(
    "claim",
    evidence="evidence",
    innocent_explanations=(
        "Most holders who are at fault and fully covered claim honestly.",
        "Ice, floods or holidays bring a surge of genuine accidents.",
        "Minor accidents often have no witness and no police report.",
        "A holder who moves house may change cover and deductible at the same time.",
    ),
    documents=(
        "The claim form, and the other party's account.",
        "Dated photographs, the assessor's report and repair invoices.",
        "The policy's history of cover, deductible and address.",
        "The police report and witnesses' statements, if any.",
    ),
)

SCORING = Scoring(
    "claim",
    WORDING,
    CANDIDATES,
    yearly_trials,
    fixed_notes=NOTES,
    context=(YEAR,),
    judged=_CASEWORK,
    recall_targets=(0.91,),
)

_RANGES = sorted({words for choices in RANGES.values() for words in choices})
_VARIABLES = {
    "months": [name[:3] for name in MONTHS],
    "weekdays": [name[:3] for name in WEEKDAYS],
    "month_names": list(MONTHS),
    "weekday_names": list(WEEKDAYS),
    "midpoints": {"key": _RANGES, "value": [midpoint(words) for words in _RANGES]},
}
_CHECKS = {
    "features": [
        has_rows(),
        reconciled("rows", "count(*)", raw_claims="count(*)"),
        no_rows_where(
            "claim_before_accident = 1",
            "{} claims are dated before their accident",
            column="claim_before_accident",
            blocking=False,
        ),
    ]
}


def declare(options: Options) -> Domain:
    tables = [
        *raw_tables((CLAIMS,), options),
        *sql_tables("vehicle", _CHECKS, _VARIABLES),
        *scoring_tables(SCORING, options, _CASEWORK),
    ]
    return Domain("vehicle", "Vehicle insurance claims", options, (CLAIMS,), tables, _CASEWORK)
