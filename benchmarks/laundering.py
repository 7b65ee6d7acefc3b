"""Runs `fraud-assets run laundering` on synthetic transfers whose last 20% by time have no label.

Prints the time, the peak memory, and the average precision on those transfers.
"""

import argparse
import importlib.util
import json
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from fraud_assets.core.home import Home
from fraud_assets.models.metrics import Curve, ranking_estimates
from fraud_assets.store.published import open_published
from harness.product import COMMAND

LABEL = "Is Laundering"


def generator_arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("generator", type=Path, help="the path of make_transfers.py")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=101)
    parser.add_argument("--patterns", type=Path, help="another of IBM's patterns files for the generator to plant")
    return parser


def generate(arguments: argparse.Namespace) -> pd.DataFrame:
    spec = importlib.util.spec_from_file_location("make_transfers", arguments.generator)
    generator = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(generator)
    generator.PATTERNS = arguments.patterns or generator.PATTERNS
    return generator.make(arguments.rows, arguments.seed)


def write_transfers(transfers: pd.DataFrame, data: Path) -> None:
    (data / "laundering").mkdir(parents=True)
    transfers.to_csv(data / "laundering" / "transfers.csv", index=False, float_format="%.2f")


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
    is_known = moments < moments.sort_values().iloc[int(0.8 * len(moments))]
    banks = np.random.default_rng(0).permutation(sorted(set(transfers["From Bank"]))).tolist()
    with tempfile.TemporaryDirectory() as scratch:
        data, settings = Path(scratch, "data"), {"memory_limit": arguments.memory_limit}
        transfers[LABEL] = transfers[LABEL].astype("Int8").where(is_known)
        write_transfers(transfers, data)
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
