"""Vehicle claims: a later year scored as new work, and a random split."""

from pathlib import Path

import polars as pl

from benchmarks.product import Figure, evaluated, run
from fraud_assets.models.metrics import Curve, ranking_estimates
from harness.product import stage

LABEL = "FraudFound_P"


def public_claims(public: Path) -> pl.DataFrame:
    return pl.read_csv(public / "vehicle" / "fraud_oracle.csv", infer_schema=False).cast({LABEL: pl.Int8})


def figures(public: Path, scratch: Path) -> list[Figure]:
    claims = public_claims(public)
    return [*_later_year(claims, scratch / "later"), *_random_split(claims, scratch / "random")]


def _later_year(claims: pl.DataFrame, scratch: Path) -> list[Figure]:
    earlier, later = claims.filter(pl.col("Year") != "1996"), claims.filter(Year="1996")
    engine = run("vehicle", {"earlier.csv": earlier, "later.csv": later.drop(LABEL)}, scratch, "ranked")
    cells = ["Fault", "BasePolicy"]
    scored = later.join(stage(engine, "ranked"), left_on="PolicyNumber", right_on="entity_id").join(
        earlier.group_by(cells).agg(lookup=pl.col(LABEL).mean()), cells
    )

    def auc(column: str) -> tuple[float, float, float]:
        return ranking_estimates(Curve.of(scored[LABEL].to_numpy(), scored[column].to_numpy()), 0.05)["roc_auc"]

    lookup = f"{auc('lookup')[0]:.3f} by a six-cell lookup"
    return [("Vehicle, trained on 1994-95, scoring 1996: ROC AUC", lookup, *auc("score"))]


def _random_split(claims: pl.DataFrame, scratch: Path) -> list[Figure]:
    engine = run("vehicle", {"claims.csv": claims}, scratch, "evaluation")
    # Named beforehand: the best of many on the holdout would be chosen on the rows that measure it.
    return [
        (f"Vehicle, random split, `{model}`: ROC AUC", "0.848", *evaluated(engine, "holdout", "roc_auc", model))
        for model in ("period_trees", "selected")
    ]
