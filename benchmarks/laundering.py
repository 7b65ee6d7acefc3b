"""Runs `fraud-assets run laundering` on synthetic transfers whose last 20% by time have no label.

Prints the time, the peak memory, and the average precision on those transfers.
"""

import argparse
import json
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import psutil

from fraud_assets.core.home import Home
from fraud_assets.domains.laundering.simulator import LABEL, simulate, write_transfers
from fraud_assets.domains.laundering.sources import TRANSFERS
from fraud_assets.models.metrics import Curve, ranking_estimates
from fraud_assets.store.published import open_published
from harness.product import COMMAND


def generator_arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=101)
    parser.add_argument("--file", type=Path, help="labelled transfers in IBM's layout, in place of the simulator's")
    return parser


def generate(arguments: argparse.Namespace) -> pl.DataFrame:
    if not arguments.file:
        return simulate(arguments.rows, arguments.seed)
    names = [column.name for column in TRANSFERS.columns if column.name != TRANSFERS.own_id]
    rows = pl.read_csv(arguments.file, infer_schema=False, new_columns=names)
    return rows.with_columns(pl.col("Timestamp").str.to_datetime("%Y/%m/%d %H:%M"), pl.col(LABEL).cast(pl.Int8))


def deliver(transfers: pl.DataFrame, data: Path, name: str = "transfers.csv") -> None:
    (data / "laundering").mkdir(parents=True, exist_ok=True)
    write_transfers(transfers, data / "laundering" / name)


def run(data: Path, home: Path, settings: dict[str, object]) -> pd.Series:
    """The scores of the unlabelled transfers, by their place in the file."""
    lines = [f"{name} = {json.dumps(value)}" for name, value in settings.items() if value]
    (data / "fraud-assets.toml").write_text("\n".join(["[laundering]", *lines]))
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([*COMMAND, "run", "laundering", "--data", data, "--home", home])
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        time.sleep(0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    print(f"{time.perf_counter() - started:.0f} s, at most {peak / 1e9:.1f} GB")
    with open_published(Home(home), "laundering") as warehouse:
        query = "SELECT line - 2 AS place, score FROM ranked JOIN evidence USING (entity_id) WHERE ranked.label IS NULL"
        return warehouse.sql(query).df().set_index("place")["score"]


def report(view: str, labels: np.ndarray, scores: pd.Series) -> None:
    own = labels[scores.index]
    value, low, high = ranking_estimates(Curve.of(own, scores.to_numpy()), 0.05)["average_precision"]
    print(f"{view}: average precision {value:.3f} ({low:.3f} to {high:.3f}); {own.sum():,} of {len(own):,} laundering")


def main() -> None:
    parser = generator_arguments(__doc__)
    parser.add_argument("--memory-limit", help="such as 2GB")
    parser.add_argument("--bank-share", type=float, help="also run the view of this share of the banks")
    arguments = parser.parse_args()
    transfers = generate(arguments)
    labels, moments = transfers[LABEL].to_numpy(), transfers["Timestamp"]
    is_known = moments < moments.sort()[int(0.8 * len(moments))]
    banks = np.random.default_rng(0).permutation(sorted(set(transfers["From Bank"]))).tolist()
    with tempfile.TemporaryDirectory() as scratch:
        data, settings = Path(scratch, "data"), {"memory_limit": arguments.memory_limit}
        deliver(transfers.with_columns(pl.when(is_known).then(LABEL).alias(LABEL)), data)
        del transfers, moments
        scores = run(data, Path(scratch, "all"), settings)
        report(f"All banks, {len(labels):,} transfers", labels, scores)
        if arguments.bank_share:
            own = banks[: round(arguments.bank_share * len(banks))]
            seen = run(data, Path(scratch, "own"), settings | {"banks": own})
            report(f"The view of {arguments.bank_share:.0%} of the banks", labels, seen)
            report("The same transfers, scored with all banks' data", labels, scores[seen.index])


if __name__ == "__main__":
    main()
