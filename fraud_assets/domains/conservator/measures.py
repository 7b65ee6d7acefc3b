"""The tables `signals` and `features`: the assessment of a year, long and wide."""

import numpy as np
import polars as pl

from fraud_assets.domains.conservator.scoring.assessment import FEWEST_TO_REHEARSE, SIGNALS, Assessment, assess
from fraud_assets.domains.conservator.scoring.signals import Reading
from fraud_assets.domains.conservator.scoring.years import Year
from fraud_assets.quality.findings import Finding

PERSON_COLUMNS = {
    "is_scored": "False where the year holds too little data.",
    "days_observed": "Time on record.",
    "transactions": "Rows in the year, less refunded ones and adjustments.",
    "means": "A year's income; without recorded income, a year's spending.",
    "has_income": "Whether `means` is income.",
    "care_share": "The part of the year lived in care.",
    "has_past": "Whether an earlier year holds enough to compare with.",
    "suspicion": "All signals weighed together, before reviewers' decisions are heard.",
}
SIGNAL_COLUMNS = {
    "strength": "About standard deviations above the usual, scaled down where few dollars are at stake.",
    "weight": "The signal's part in the suspicion.",
    "subject": "The category or kind of payment that stands out most.",
    "questioned": "Dollars above the usual, or missing.",
    "usual": "Dollars that peers and the person's own past lead one to expect.",
    "entries": "The rows behind it, as places in the year's sorted evidence.",
}


def signals(year: Year, budget: float) -> tuple[pl.DataFrame, Finding]:
    assessment, now = assess(year), year.now
    people = year.people.with_columns(
        is_scored=now.has_enough,
        transactions=np.bincount(now.rows.person, minlength=len(now)),
        means=now.means.round(2),
        has_income=now.has_income,
        care_share=now.care_share.round(4),
        has_past=year.past.is_a_precedent,
        suspicion=assessment.suspicion.round(5),
    )
    parts = [
        _signal(year, people, name, reading, weight)
        for (name, reading), weight in zip(assessment.readings.items(), assessment.weights.T, strict=True)
    ]
    return pl.concat(parts).sort("entity_id", "signal"), _verdict(assessment, now.has_enough, budget)


def _signal(year: Year, people: pl.DataFrame, name: str, reading: Reading, weight: np.ndarray) -> pl.DataFrame:
    rows = year.now.rows.take(reading.rows)
    rows = rows.take(reading.questioned[rows.person] >= 1)
    entries = pl.DataFrame({"person": rows.person, "entries": rows.position}).group_by("person").agg("entries")
    return (
        people.with_columns(
            signal=pl.lit(name),
            strength=reading.strength.round(4),
            weight=weight.round(4),
            subject=pl.Series(reading.subject.tolist(), dtype=pl.String),
            questioned=reading.questioned.astype(float).round(2),
            usual=reading.usual.astype(float).round(2),
            person=np.arange(people.height),
        )
        .join(entries, on="person", how="left")
        .select("entity_id", "signal", *SIGNAL_COLUMNS, *PERSON_COLUMNS)
    )


def _verdict(assessment: Assessment, is_scored: np.ndarray, budget: float) -> Finding:
    detail = "There are no labels, so the ranking shows what is unusual in a harmful direction, not what is proven. "
    found = 0.0
    if not len(assessment.rehearsed):
        detail += (
            f"There is enough data on only {is_scored.sum():,} of the people; below {FEWEST_TO_REHEARSE}, peers say "
            "little and signals are weighed by a fixed rule."
        )
    else:
        found = float(np.mean(assessment.rehearsed > np.quantile(assessment.suspicion[is_scored], 1 - budget)))
        detail += (
            f"Of {len(assessment.rehearsed):,} synthetic schemes planted in copies of these ledgers, {found:.0%} "
            f"would have reached the top {100 * budget:g}%. Real schemes may be better hidden."
        )
    return Finding("signal", "ranked", found >= min(3 * budget, (1 + budget) / 2), detail)


def features(signals: pl.DataFrame) -> pl.DataFrame:
    strengths = (
        pl.col("strength").filter(pl.col("signal") == name).first().fill_null(0).alias(name) for name in SIGNALS
    )
    return signals.group_by("entity_id").agg(pl.col(PERSON_COLUMNS).first(), *strengths).sort("entity_id")
