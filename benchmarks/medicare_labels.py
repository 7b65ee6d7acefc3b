"""Medicare's out-of-fold average precision, on its labels and on shuffled ones."""

import shutil
from pathlib import Path

import polars as pl

from benchmarks.product import Figure, evaluated, run
from harness.product import stage

_LABEL_FILE = "Train-1542865627584.csv"
_METRIC = "cross_validation", "average_precision"


def figures(public: Path, scratch: Path) -> list[Figure]:
    shutil.copytree(public / "medicare", scratch / "data" / "medicare", copy_function=shutil.copyfile)
    (scratch / "data" / "medicare").chmod(0o755)
    engine = run("medicare", {}, scratch)
    real, unfamiliar = evaluated(engine, *_METRIC), stage(engine, "ranked").filter(lane="unfamiliar").height
    shuffled = pl.read_csv(public / "medicare" / _LABEL_FILE).with_columns(pl.col("PotentialFraud").shuffle(seed=0))
    engine = run("medicare", {_LABEL_FILE: shuffled}, scratch)
    chance = f"{evaluated(engine, *_METRIC, 'chance')[0]:.3f} by chance"
    return [
        ("Medicare, out of fold: average precision", "0.688 by total billed", *real),
        ("Medicare: new providers in the unfamiliar lane", "", unfamiliar, None, None),
        ("Medicare, shuffled labels: average precision", chance, *evaluated(engine, *_METRIC)),
        ("The same: providers ranked", "0", stage(engine, "ranked").height, None, None),
    ]
