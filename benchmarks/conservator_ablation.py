"""What each spending signal adds: the model is fitted again without it. python -m benchmarks.conservator_ablation"""

import argparse
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

from benchmarks import conservator_cards
from benchmarks.conservator import run
from fraud_assets.domains.conservator.model import Training
from fraud_assets.domains.conservator.signals import SPENDING
from fraud_assets.domains.conservator.simulator import simulate
from fraud_assets.models.threads import one_thread
from harness.product import stage


def trained_on(files, truth):
    """For each year: the model's inputs, and its people with their suspicion and scheme."""
    years = sorted(set(truth["period"]))
    with tempfile.TemporaryDirectory() as folder, patch.object(Training, "of", wraps=Training.of) as spy:
        engine = run(files, years, Path(folder), ("features",))
        people = [stage(engine, "features", year).filter("is_scored") for year in years]
    people = [each.join(truth, on=["entity_id", "period"], how="left", maintain_order="left") for each in people]
    return list(zip((call.args for call in spy.call_args_list), people, strict=True))


@one_thread()
def found(years, dropped):
    """The share of planted cases in the top 3 to 8%, which moves less by chance than at one budget."""
    places = []
    for (real, planted, origin, schemes), people in years:
        kept = [name for name in real.columns if name.split(".")[0] not in dropped]
        training = Training.of(real.select(kept), planted.select(kept), origin, schemes)
        odds = training.odds(people["suspicion"].to_numpy(), 2)
        place = pl.Series(odds).rank(descending=True) / len(odds)
        places += place.filter(people["scheme"].is_not_null()).to_list()
    return np.mean(np.array(places)[:, None] <= np.linspace(0.03, 0.08, 11))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2)
    seed = parser.parse_args().seed
    court = simulate(seed, 2000, 2012, 2)
    cards = conservator_cards.read_cards().filter(pl.col("txn_date").dt.year() < 2016)
    ledger, truth = conservator_cards.plant(cards, seed, disguised=False)
    files = {"transactions": court.transactions, "categories": court.categories}
    data = [trained_on(files, court.truth), trained_on({"cards": ledger}, truth)]
    whole = [found(years, ()) for years in data]
    print("| Without | Simulated | Cards |\n|---|---|---|\n| nothing | {:.1%} | {:.1%} |".format(*whole))
    for name in SPENDING:
        changes = (100 * (found(years, (name,)) - before) for years, before in zip(data, whole, strict=True))
        print("| {} | {:+.1f} | {:+.1f} |".format(name, *changes), flush=True)
