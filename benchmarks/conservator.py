"""The share of planted schemes in the top 5% of each ranking: python -m benchmarks.conservator [simulated|cards]."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import rankdata, skew
from sklearn.ensemble import IsolationForest

from benchmarks import conservator_cards
from fraud_assets.domains.conservator.simulator import simulate
from harness.product import build, engine_for, stage

BUDGET = 0.05
METHODS = ("ranked", "fixed rules", "neighbour rank", "Isolation Forest", "ECOD")


def ecod(points):
    """Li and others' empirical-cumulative-distribution outlier score."""
    left, right = (-np.log(rankdata(sign * points, "max", axis=0) / len(points)) for sign in (1, -1))
    skewed = np.where(skew(points, axis=0) < 0, left, right)
    return np.max([left.sum(1), right.sum(1), skewed.sum(1)], axis=0)


def run(files, years, root, tables=("ranked", "fixed_rules", "neighbour_rank")):
    """Through the product's own tables, from files."""
    (root / "data" / "conservator").mkdir(parents=True)
    for name, rows in files.items():
        rows.write_csv(root / "data" / "conservator" / f"{name}.csv")
    engine = engine_for("conservator", root / "data", root / "home")
    for table in tables:
        build(engine, table, years)
    return engine


def scores(engine, year):
    """The general detectors see what the neighbour rank sees: each group's share of spending and its frequency."""
    groups = stage(engine, "spending_by_group", year).pivot(
        "category_group", index="entity_id", values=["share_of_spending", "per_month"]
    )
    people = stage(engine, "ranked", year).select("entity_id", "period", ranked="score").sort("entity_id")
    points = people.select("entity_id").join(groups, "entity_id", "left", maintain_order="left")
    points = points.drop("entity_id").fill_null(0).to_numpy()
    forest = IsolationForest(random_state=0).fit(points)
    return people.with_columns(
        stage(engine, "fixed_rules", year)["rules_fired"].alias("fixed rules"),
        stage(engine, "neighbour_rank", year)["collected_rank"].alias("neighbour rank"),
        pl.Series("Isolation Forest", -forest.score_samples(points)),
        pl.Series("ECOD", ecod(points)),
    )


def scored(files, truth):
    years = sorted(set(truth["period"]))
    with tempfile.TemporaryDirectory() as folder:
        engine = run(files, years, Path(folder))
        return pl.concat(scores(engine, year) for year in years).join(truth, ["entity_id", "period"])


def in_queue(cases):
    """Ties are broken at random."""
    place = pl.col(METHODS).rank("random", descending=True, seed=0).over("period")
    is_poorer = pl.col("income") < pl.col("income").median().over("period")
    return cases.sort("period", "entity_id").with_columns(place <= BUDGET * pl.len().over("period"), poorer=is_poorer)


def show(title, queues, each_scheme=True):
    planted = pl.concat(queues).drop_nulls("scheme")
    parts = {"all": planted, "poorer half": planted.filter("poorer")}
    if each_scheme:
        parts |= {name: rows for (name,), rows in planted.sort("scheme").group_by("scheme", maintain_order=True)}
    print(f"\n{title}\n\n| Planted | Cases | {' | '.join(METHODS)} |\n|{'---|' * (len(METHODS) + 2)}")
    for name, rows in parts.items():
        print(f"| {name} | {rows.height} | {' | '.join(f'{rows[m].mean():.0%}' for m in METHODS)} |", flush=True)


def simulated(seeds, four_columns):
    queues = []
    for seed in seeds:
        simulation = simulate(seed)
        files = {"transactions": simulation.transactions, "categories": simulation.categories}
        if four_columns:
            columns = "CaseFileId", "TransactionDate", "Amount", "TransactionCategoryId"
            files = {"transactions": simulation.transactions.filter(IsExpense=1).select(columns)}
        print(f"Seed {seed}: {simulation.truth.height:,} person-years, {files['transactions'].height:,} rows")
        queues.append(in_queue(scored(files, simulation.truth)))
    show("Synthetic ledgers" + ", four columns and no income" * four_columns, queues)


def cards(seeds, public):
    real = conservator_cards.read_cards(public)
    for disguised in (False, True):
        plantings = (conservator_cards.plant(real, seed, disguised) for seed in seeds)
        cases = [scored({"cards": ledger}, truth) for ledger, truth in plantings]
        title = f"Birmingham's cards with {'disguised' if disguised else 'invented'} synthetic schemes"
        show(f"{title}: the top 5% of all cards", map(in_queue, cases))
        busy = [in_queue(each.filter("is_eligible")) for each in cases]
        show(f"{title}: the top 5% of cards with 20 rows or more", busy, each_scheme=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", choices=["simulated", "cards"], default="simulated")
    parser.add_argument("--seeds", type=int, nargs="+", default=[107], help="seeds below 107 were looked at in tuning")
    parser.add_argument("--four-columns", action="store_true")
    parser.add_argument("--public", type=Path, default=conservator_cards.PUBLIC)
    arguments = parser.parse_args()
    if arguments.data == "cards":
        cards(arguments.seeds, arguments.public)
    else:
        simulated(arguments.seeds, arguments.four_columns)
