"""The table `ranked`: the year's queue."""

import polars as pl
from scipy.special import expit

from fraud_assets.core.versions import code_version, digest
from fraud_assets.domains.conservator.feedback import learn_from_decisions
from fraud_assets.domains.conservator.signals import SIGNALS
from fraud_assets.tables.table import Build, Output

COLUMNS = {
    "entity_id": "The person, or the report where the extract names no person.",
    "period": "The year in which the accounting ends, or else the calendar year.",
    "rank": "1 is looked at first, within the year.",
    "score": "Between 0 and 1, higher is more unusual in a harmful direction. Not a probability.",
    "reasons": "Sentences that say why, for cases near the top.",
    "label": "1 if a reviewer confirmed the case, 0 if one cleared it.",
    "model_version": "Changes whenever the code or the decisions learned from do.",
    "dollars_questioned": "Over all reasons, each dollar counted once.",
    "is_scored": "False where there is too little data to judge, which is not low risk.",
}
_TOO_LITTLE = "Not scored: too little data (transactions: {}, days on record: {}). This does not mean low risk."
_SCORE_SCALE = 2  # keeps the strongest cases apart, short of 1


def build_ranked(build: Build) -> Output:
    decided = build.connection.sql(
        """SELECT earlier.*, label FROM features_to_date AS earlier JOIN decisions USING (entity_id, period)
           WHERE period < ? AND is_scored AND label IS NOT NULL ORDER BY period, entity_id""",
        params=[build.year],
    ).pl()
    features = build.polars("features").sort("entity_id")
    feedback = learn_from_decisions(decided, features)
    version = digest(code_version("fraud_assets.domains.conservator"), decided.rows() if feedback.is_used else None)[
        :12
    ]
    reasons = build.polars("reasons").sort("entity_id", "position")
    people = (
        features.with_columns(reviewed=feedback.suspicion)
        .join(reasons.group_by("entity_id").agg(reasons="sentence"), on="entity_id", how="left")
        .join(_dollars_questioned(reasons, build.polars("reason_transactions")), on="entity_id", how="left")
        .join(build.polars("decisions").select("entity_id", "period", "label"), on=["entity_id", "period"], how="left")
    )
    # Decisions may reorder the explained cases, but lift no case that has no reason to show.
    own = pl.col("suspicion")
    suspicion = pl.when(pl.col("reasons").is_null()).then(pl.min_horizontal(own, "reviewed")).otherwise("reviewed")
    people = people.with_columns(score=expit(people.select(suspicion).to_series().to_numpy() / _SCORE_SCALE))
    too_little = pl.concat_list(pl.format(_TOO_LITTLE, "transactions", "days_observed"))
    ranked = (
        people.with_columns(score=pl.col("score").round(9) * pl.col("is_scored"))
        .sort("is_scored", "score", "entity_id", descending=[True, True, False])
        .with_columns(
            rank=pl.int_range(1, pl.len() + 1),
            reasons=pl.when("is_scored").then(pl.col("reasons").fill_null([])).otherwise(too_little),
            model_version=pl.lit(f"{'reviewed' if feedback.is_used else 'unlabelled'}-{version}"),
            dollars_questioned=pl.col("dollars_questioned").fill_null(0),
        )
    )
    return Output(ranked.select(list(COLUMNS)), [feedback.finding])


def _dollars_questioned(reasons: pl.DataFrame, links: pl.DataFrame) -> pl.DataFrame:
    """A payment counts by the reason that questions most of it, and of the sums that are missing only the largest.

    Unpaid bills may be the very money that was spent elsewhere.
    """
    payments = links.group_by("entity_id", "source", "line").agg(pl.col("questioned").max())
    spent = payments.group_by("entity_id").agg(spent=pl.col("questioned").sum().cast(pl.Float64))
    dollars, is_bills = pl.col("dollars").cast(pl.Float64), pl.col("signal") == "stopped_bills"
    is_absent = pl.col("signal").is_in([name for name, signal in SIGNALS.items() if signal.is_absent])
    total = pl.col("missing").fill_null(0) + pl.max_horizontal("bills", "spent")
    return (
        reasons.group_by("entity_id")
        .agg(missing=dollars.filter(is_absent & ~is_bills).max(), bills=dollars.filter(is_bills).sum())
        .join(spent, on="entity_id", how="left")
        .select("entity_id", dollars_questioned=total.round(2).cast(pl.Decimal(18, 2)))
    )
