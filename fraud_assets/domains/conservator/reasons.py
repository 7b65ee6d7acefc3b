"""Chooses the reasons for the cases near the top, and links each to its transactions."""

import math
from typing import Any

import polars as pl

from fraud_assets.domains.conservator.wording import ABSENT, describe

# The queue refills as cases are decided, so more is explained than is reviewed. The rest are left unremarked.
_EXPLAINED_BUDGETS, _FEWEST_EXPLAINED = 4, 20
_MOST_REASONS, _LEAST_STRENGTH, _LEAST_WEIGHT, _SAME_ROWS = 4, 2.0, 0.2, 0.7

_GENERAL, _CLEAR = ("out_of_character", "beyond_means", "similar_amounts", "surge"), 2.8
SHOWN = ("source", "line", "day", "amount", "category", "description")  # of each transaction behind a reason

REASON_COLUMNS = {
    "position": "1 is the weightiest.",
    "signal": "Its name in `signals`.",
    "sentence": "What is questioned, and against what.",
    "dollars": "Questioned. Reasons may overlap; `ranked.dollars_questioned` counts each dollar once.",
}
_SCHEMA = {
    "entity_id": pl.String,
    "position": pl.Int32,
    "signal": pl.String,
    "sentence": pl.String,
    "dollars": pl.Float64,
}


def reasons(signals: pl.DataFrame, evidence: pl.DataFrame, budget: float) -> pl.DataFrame:
    people = signals.filter("is_scored").select("entity_id", "suspicion").unique()
    explained = max(math.ceil(_EXPLAINED_BUDGETS * budget * signals["entity_id"].n_unique()), _FEWEST_EXPLAINED)
    top = people.sort("suspicion", "entity_id", descending=[True, False]).head(explained)
    # A reason that names a category or a kind of payment helps an auditor more than a general one.
    strength, is_general = pl.col("strength"), pl.col("signal").is_in(_GENERAL)
    prominence = pl.when(is_general).then(strength.clip(0, _CLEAR)).otherwise(strength + pl.col("weight").clip(0, 1))
    candidates = (
        signals.join(top, on="entity_id", how="semi")
        .filter(pl.col("questioned") >= 1, pl.col("strength") > 0)
        .sort("entity_id", prominence, "signal", descending=[False, True, False])
    )
    evidence = evidence.select("day", pl.col("amount").cast(pl.Float64))
    rows = [
        (signal["entity_id"], position, signal["signal"], *describe(signal, evidence[signal["entries"] or []]))
        for case in candidates.partition_by("entity_id")
        for position, signal in enumerate(_distinct(case.to_dicts()), 1)
    ]
    return pl.DataFrame(rows, _SCHEMA, orient="row").with_columns(pl.col("dollars").cast(pl.Decimal(18, 2)))


def _distinct(candidates: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The weightiest signal, then strong ones that don't merely describe the same payments again."""
    kept = candidates[:1]
    for signal in candidates[1:]:
        own = set(signal["entries"] or ())
        echoes = any(
            len(own & set(other["entries"] or ())) > _SAME_ROWS * min(len(own), len(other["entries"] or ()))
            and signal["questioned"] < 1.5 * other["questioned"]
            for other in kept
        )
        is_weighty = signal["weight"] >= _LEAST_WEIGHT or signal["strength"] >= 2 * _LEAST_STRENGTH
        if signal["strength"] >= _LEAST_STRENGTH and is_weighty and not echoes:
            kept.append(signal)
    return kept[:_MOST_REASONS]


def reason_transactions(reasons: pl.DataFrame, signals: pl.DataFrame, evidence: pl.DataFrame) -> pl.DataFrame:
    """Where nothing at all was paid or received, the rest of the ledger is what shows the absence."""
    evidence = evidence.with_row_index("entry").cast({"entry": pl.Int64})
    whole = evidence.group_by("entity_id").agg(whole="entry")
    links = (
        reasons.join(signals.select("entity_id", "signal", "entries"), on=["entity_id", "signal"])
        .join(whole, on="entity_id")
        .select("entity_id", "position", "signal", "dollars", entry=pl.coalesce("entries", "whole"))
        .explode("entry")
        .join(evidence.drop("entity_id"), on="entry")
    )
    amount = pl.col("amount").cast(pl.Float64)
    part = (
        pl.col("dollars").cast(pl.Float64)
        * amount
        / pl.col("amount").sum().over("entity_id", "position").cast(pl.Float64)
    )
    return links.sort("entity_id", "position", "entry").select(
        *("entity_id", "position", "signal", *SHOWN),
        questioned=pl.when(pl.col("signal").is_in(ABSENT)).then(0).otherwise(part).cast(pl.Decimal(18, 4)),
    )
