"""A synthetic reviewer decides each year's top 5%. What does learning from that do to the next year's hit rate?"""

import tempfile
from pathlib import Path

import polars as pl

from benchmarks.conservator import BUDGET, run
from fraud_assets.domains.conservator.feedback import learn_from_decisions
from fraud_assets.domains.conservator.simulator import simulate
from harness.product import stage

# The second court allows what the ranking takes for harm, as where gifts and transfers need no order.
COURTS = {
    "confirms every scheme": (),
    "allows gifts, purchases and transfers": ("gifts", "large purchase", "lost transfers"),
}


def queue(cases, suspicion):
    return (
        cases.with_columns(order=suspicion)
        .sort("order", descending=True)
        .head(round(BUDGET * cases.height))
        .drop("order")
    )


def main(seed=104):
    simulation = simulate(seed)
    years = sorted(set(simulation.truth["period"]))
    with tempfile.TemporaryDirectory() as folder:
        engine = run(
            {"transactions": simulation.transactions, "categories": simulation.categories}, years, Path(folder)
        )
        features = pl.concat(stage(engine, "features", year) for year in years).filter("is_scored")
    features = features.join(simulation.truth, ["entity_id", "period"], maintain_order="left")
    print("| The court | Year | Decisions used | Hit rate without | Hit rate with |\n|---|---|---|---|---|")
    for court, allowed in COURTS.items():
        cases = features.with_columns(label=(~pl.col("scheme").is_in(allowed)).fill_null(False).cast(pl.Int8))
        decided = cases.clear()
        for year in years:
            own = cases.filter(period=year)
            feedback = learn_from_decisions(decided, own.drop("label"))
            without, reviewed = queue(own, own["suspicion"]), queue(own, feedback.suspicion)
            used = decided.height if feedback.is_used else "none"
            print(f"| {court} | {year} | {used} | {without['label'].mean():.0%} | {reviewed['label'].mean():.0%} |")
            decided = pl.concat([decided, reviewed])


if __name__ == "__main__":
    main()
