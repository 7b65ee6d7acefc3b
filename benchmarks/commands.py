"""Whole commands, as users wait for them, beside the time that Python takes to import our libraries.

The public vehicle and card files are used where they are present, and synthetic ones of their size otherwise.
"""

import argparse
import compileall
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import sizes
from benchmarks.own_sets import SETS
from fraud_assets.domains import BUILT_IN
from harness.product import COMMAND, PUBLIC, ROOT

Timings = Iterator[tuple[str, float]]
_IMPORTS = "import dagster, duckdb, polars, sklearn.ensemble, xgboost"


def seconds(*words: object) -> float:
    start = time.perf_counter()
    done = subprocess.run([str(word) for word in words], cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return time.perf_counter() - start


def run(domain: str, scratch: Path, home: str = "home") -> float:
    return seconds(*COMMAND, "run", domain, "--data", scratch / "data", "--home", scratch / home)


def vehicle(scratch: Path) -> Timings:
    folder, is_public = scratch / "data" / "vehicle", (PUBLIC / "vehicle").is_dir()
    folder.mkdir(parents=True)
    if is_public:
        shutil.copytree(PUBLIC / "vehicle", folder, dirs_exist_ok=True)
    else:
        sizes.vehicle(folder, 15_420)
    yield f"{'The public' if is_public else 'A synthetic'} vehicle file", run("vehicle", scratch)
    yield "The same, unchanged", run("vehicle", scratch)


def synthetic_cards(rows: int = 297_000) -> pl.DataFrame:
    """A month of payments. Large ones are fraud, and so are all at a few terminals."""
    rng = np.random.default_rng(0)
    terminals, amounts = rng.integers(10_000, size=rows), rng.gamma(2, 27, rows).round(2)
    times = [datetime(2018, 5, 1) + timedelta(seconds=int(each)) for each in np.sort(rng.random(rows)) * 31 * 86_400]
    columns = {"TX_DATETIME": times, "CUSTOMER_ID": rng.integers(5_000, size=rows), "TERMINAL_ID": terminals}
    columns |= {"TX_AMOUNT": amounts, "TX_FRAUD": ((amounts > 220) | (terminals < 60)).astype(int)}
    return pl.DataFrame(columns).with_row_index("TRANSACTION_ID").cast(pl.String)


def cards(scratch: Path) -> Timings:
    paths = sorted(PUBLIC.glob(SETS["cards"].pattern))
    rows, kind = (pl.read_csv(paths[0], infer_schema=False), "public") if paths else (synthetic_cards(), "synthetic")
    (folder := scratch / "data" / "cards").mkdir(parents=True)
    (scratch / "data" / "fraud-assets.toml").write_text(SETS["cards"].settings, "utf-8")
    day = pl.col("TX_DATETIME").str.head(10)
    earlier, last = rows.filter(day < day.max()), rows.filter(day == day.max())
    earlier.write_csv(folder / "earlier.csv")
    run("cards", scratch)
    last.write_csv(folder / "last day.csv")
    one_more = run("cards", scratch)
    yield f"{rows.height:,} {kind} card payments, first run", run("cards", scratch, "new home")
    yield f"Their last day, {last.height:,} rows, after the others", one_more


def demo(scratch: Path) -> Timings:
    yield "The demo's six built-in domains", seconds(*COMMAND, "demo", *BUILT_IN, "--home", scratch / "six")
    yield "The whole demo, with its own-data example", seconds(*COMMAND, "demo", "--home", scratch / "all")


WORK = {work.__name__: work for work in (vehicle, cards, demo)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", help=", ".join(WORK))
    chosen = [WORK[name] for name in parser.parse_args().work or WORK]
    compileall.compile_dir(ROOT / "fraud_assets", quiet=1)  # as installing does
    imports = min(seconds(sys.executable, "-c", _IMPORTS) for _ in range(5))
    print(f"Imports, best of five: {imports:.2f} s\n\n| Work | Time | Times the imports |\n|---|---|---|")
    for work in chosen:
        with tempfile.TemporaryDirectory() as scratch:
            for name, taken in work(Path(scratch)):
                print(f"| {name} | {taken:.1f} s | {taken / imports:.1f} |", flush=True)


if __name__ == "__main__":
    main()
