"""Schemes planted in a court with all its tables: python -m benchmarks.conservator_court [simulated|shared]."""

import argparse
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.conservator import BUDGET, run
from fraud_assets.domains.conservator.signals import RECORDS, SPENDING
from fraud_assets.domains.conservator.simulator.court import honest_court
from fraud_assets.domains.conservator.simulator.court_schemes import plant_in_court
from fraud_assets.domains.conservator.suspicion import BESIDE_LEARNED
from harness.product import PUBLIC, build, stage

YEARS = [2022, 2023, 2024]
# A family is held out by dropping the signals that were made for it; for spending, by dropping all that is learned.
_OF_PAYEES = ("related_payee", "gambling", "shared_invoice", "sole_vendor")
_OF_CASELOADS = ("caseload", "hours", "fees_beyond_time")
MADE_FOR = {
    "facts": [name for name in RECORDS if name not in (*_OF_PAYEES, *_OF_CASELOADS, "unusual_payee")],
    "payees": _OF_PAYEES,
    "caseload": _OF_CASELOADS,
}


def shared_court():
    files = sorted((PUBLIC / "court").glob("*.csv.gz"))
    return {
        path.name.split(".")[0]: pl.read_csv(path, try_parse_dates=True, infer_schema_length=None) for path in files
    }


def in_queue(score):
    return score.rank("ordinal", descending=True).over("period") <= BUDGET * pl.len().over("period")


def measured(court, truth):
    """Whether each planted case is in the queue, also with its family held out, and its conservator's place."""
    with tempfile.TemporaryDirectory() as folder:
        engine = build(run(court, YEARS, Path(folder), ("ranked",)), "conservator_ranks", YEARS)
        people, signals, firms = (
            pl.concat(stage(engine, name, year).with_columns(period=year) for year in YEARS)
            for name in ("features", "signals", "conservator_ranks")
        )
        for finding in engine.store.get("features", YEARS[-1]).findings:
            if finding.check_name == "signal":
                print(finding.detail, end="\n\n")
    weight, signal = pl.col("weight"), pl.col("signal")
    without = signals.group_by("entity_id", "period").agg(
        *(weight.filter(signal.is_in(names)).sum().alias(family) for family, names in MADE_FOR.items()),
        spending=weight.filter(signal.is_in(list(SPENDING))).sum(),
    )
    people = people.select("entity_id", "period", "learned", odds=pl.col("suspicion").exp())
    people = people.join(without, on=["entity_id", "period"], how="left").fill_null(0).sort("period", "entity_id")
    odds = pl.col("odds")
    people = people.with_columns(
        *(in_queue(odds - pl.col(family)).alias(family) for family in MADE_FOR),
        spending=in_queue(odds - pl.col("learned") + (1 - BESIDE_LEARNED) * pl.col("spending")),
        found=in_queue(odds),
    )
    held_out = pl.coalesce(pl.when(family=family).then(family) for family in (*MADE_FOR, "spending"))
    firms = firms.select("conservator_id", "period", "wards", place=pl.col("rank") / pl.len().over("period"))
    return (
        truth.join(people, on=["entity_id", "period"], how="left")
        .join(firms, on=["conservator_id", "period"], how="left")
        .with_columns(pl.col("found").fill_null(False), held_out=held_out.fill_null(False))
    )


def show(cases):
    print("| Planted | Cases | In the top 5% | Family held out |\n|---|---|---|---|")
    families = cases.sort("family", "scheme").partition_by("family")
    parts = [("all", cases)]
    for family in families:
        parts += [(f"**{family['family'][0]}**", family)]
        parts += [(rows["scheme"][0], rows) for rows in family.partition_by("scheme")]
    for name, rows in parts:
        print(f"| {name} | {rows.height} | {rows['found'].mean():.0%} | {rows['held_out'].mean():.0%} |")
    firms = cases.filter(pl.len().over("seed", "conservator_id", "period", "scheme") >= 4)
    firms = firms.unique(["seed", "conservator_id", "period"])
    near_the_top = (firms["place"] <= 0.02).sum()
    print(f"\nOf {firms.height} conservators with a scheme on four wards or more, {near_the_top} are in the top 2%.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("court", nargs="?", choices=["simulated", "shared"], default="simulated")
    parser.add_argument("--seeds", type=int, nargs="+", default=[107], help="seeds below 107 were looked at in tuning")
    parser.add_argument("--people", type=int, default=3000)
    arguments = parser.parse_args()
    results = []
    for seed in arguments.seeds:
        honest = shared_court() if arguments.court == "shared" else honest_court(seed, arguments.people, YEARS[0], 3)
        results.append(measured(*plant_in_court(honest, seed)).with_columns(seed=seed))
    show(pl.concat(results))
