"""The shared audits, over a year's amounts and features."""

import pandas as pd

from fraud_assets.domains.conservator.signals import SPENDING
from fraud_assets.models.audits import audit_table
from fraud_assets.quality.correlation import correlation
from fraud_assets.quality.drift import drift
from fraud_assets.quality.findings import Finding
from fraud_assets.quality.uniformity import uniformity
from fraud_assets.tables.table import Build, Output

_CIRCUMSTANCES = ("days_observed", "transactions", "means", "care_share")
_NO_LEAKS = (
    "Not tested: there are no labels to leak. Ids and row order are not features, and a year sees neither later rows "
    "nor decisions on itself."
)


def _features(build: Build, years_back: int, columns: tuple[str, ...]) -> pd.DataFrame:
    rows = build.connection.sql(
        "FROM features_to_date WHERE is_scored AND means IS NOT NULL AND period = ? - ? ORDER BY entity_id",
        params=[build.year, years_back],
    ).df()
    return rows[list(columns)]


def _uniformity(build: Build) -> Output:
    amounts = build.connection.sql("SELECT amount::DOUBLE FROM evidence WHERE flow = 'spending' ORDER BY 1").pl()
    return Output(*uniformity({"evidence.amount": amounts.to_series().to_numpy()}))


def _correlation(build: Build) -> Output:
    rows, findings = correlation(_features(build, 0, (*_CIRCUMSTANCES, *SPENDING)))
    return Output(rows, [*findings, Finding("leakage", "features", True, _NO_LEAKS)])


def _drift(build: Build) -> Output:
    """Signals are measured afresh against each year's peers, so only circumstances can drift."""
    rows, findings = drift(_features(build, 1, _CIRCUMSTANCES), _features(build, 0, _CIRCUMSTANCES))
    if rows.height:
        drifted = rows.filter("drifted")["feature"]
        detail = f"{len(drifted)} of {rows.height} circumstances differ from the year before"
        detail += f": {', '.join(drifted)}. A part year or a changed export can cause that." if len(drifted) else "."
        findings = [Finding("drift", "features", drifted.is_empty(), detail)]
    return Output(rows, findings)


_FEATURES = ("features_to_date",)
AUDITS = (
    audit_table(
        "uniformity", "The year's amounts against uniform, log-normal and Benford's digits.", _uniformity, ("evidence",)
    ),
    audit_table(
        "correlation", "One row a pair of features: how they move together.", _correlation, _FEATURES, "leakage"
    ),
    audit_table("drift", "One row a circumstance: how far it has moved since the year before.", _drift, _FEATURES),
)
