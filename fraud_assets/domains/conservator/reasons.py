"""The table `reasons`: which findings are said of the cases near the top, and how."""

import math
from typing import Any

import polars as pl

from fraud_assets.domains.conservator.signals import SIGNALS, SPENDING
from fraud_assets.tables.table import Build, Output

COLUMNS = {
    "position": "1 is the weightiest.",
    "signal": "Its name in `signals`.",
    "sentence": "What is questioned, and against what.",
    "dollars": "Questioned. Reasons may overlap; `ranked.dollars_questioned` counts each dollar once.",
    "subtotal": "The sum of its rows in `reason_rows`.",
}
INPUTS = ("features", "signals", "payments", "evidence")

# The queue refills as cases are decided, so more is explained than is reviewed. The rest are left unremarked.
_EXPLAINED_BUDGETS, _FEWEST_EXPLAINED = 4, 20
_MOST_REASONS, _LEAST_STRENGTH, _SAME_ROWS, _IF_GENERAL = 4, 2.7, 0.7, 0.05
_SCHEMA = {"entity_id": pl.String, "position": pl.Int32, "signal": pl.String, "sentence": pl.String}
_TOTALS = """
    SELECT entity_id, round(sum(amount) FILTER (flow = 'income'))::DOUBLE AS received,
        round(sum(amount) FILTER (flow = 'spending'))::DOUBLE AS spent
    FROM evidence GROUP BY entity_id"""


def build_reasons(budget: float, build: Build) -> Output:
    people = build.polars("features")
    explained = max(math.ceil(_EXPLAINED_BUDGETS * budget * people.height), _FEWEST_EXPLAINED)
    top = people.filter("is_scored").sort("suspicion", "entity_id", descending=[True, False]).head(explained)
    signal, weight = pl.col("signal"), pl.col("weight")
    is_spending = signal.is_in(list(SPENDING))
    is_general = signal.is_in([name for name, each in SIGNALS.items() if each.is_general])
    # What the regression found is shared among the spending signals, by their own weights.
    learned = pl.col("learned") * (weight * is_spending / (weight.filter(is_spending).sum() + 1e-9)).over("entity_id")
    candidates = (
        build.polars("signals")
        .join(top.select("entity_id", "learned", "has_income"), on="entity_id")
        .join(build.connection.sql(_TOTALS).pl(), on="entity_id", how="left")
        .filter((pl.col("questioned") >= 1) | ~is_spending)
        .with_columns(prominence=(weight + learned) * pl.when(is_general).then(_IF_GENERAL).otherwise(1))
        .sort("entity_id", "prominence", "signal", descending=[False, True, False])
    )
    cents = dict(build.connection.sql("SELECT entry, cents FROM payments").fetchall())
    rows = [
        (found["entity_id"], position, found["signal"], _sentence(found), found["questioned"], _subtotal(found, cents))
        for case in candidates.partition_by("entity_id")
        for position, found in enumerate(_distinct(case.to_dicts()), 1)
    ]
    reasons = pl.DataFrame(rows, _SCHEMA | {"dollars": pl.Float64, "subtotal": pl.Float64}, orient="row")
    return Output(reasons.with_columns(pl.col("dollars", "subtotal").round(2).cast(pl.Decimal(18, 2))))


def _distinct(candidates: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The weightiest signal, then strong ones that don't merely describe the same payments again."""
    kept = candidates[:1]
    for found in candidates[1:]:
        own = set(found["entries"] or ())
        echoes = found["signal"] in SPENDING and any(
            len(own & set(other["entries"] or ())) > _SAME_ROWS * min(len(own), len(other["entries"] or ()))
            and found["questioned"] < 1.5 * other["questioned"]
            for other in kept
        )
        if found["strength"] >= _LEAST_STRENGTH and not echoes:
            kept.append(found)
    return kept[:_MOST_REASONS]


def _sentence(found: dict[str, Any]) -> str:
    dollars, facts = found["questioned"], found["facts"]
    if dollars < 1:
        return f"{facts[0].upper()}{facts[1:]}."
    verb = "received" if found["has_income"] and (found["received"] or 0) > 0 else "spent"
    share = f" ({dollars / found[verb]:.0%} of the ${found[verb]:,.0f} {verb})" if (found[verb] or 0) >= dollars else ""
    return f"${dollars:,.0f} questioned{share}: {facts}."


def _subtotal(found: dict[str, Any], cents: dict[int, int]) -> float:
    elsewhere = sum(round(100 * (record["amount"] or 0)) for record in found["records"] or ())
    return (sum(cents[entry] for entry in found["entries"] or ()) + elsewhere) / 100
