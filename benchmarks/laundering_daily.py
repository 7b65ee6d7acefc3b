"""The CPU time of `fraud-assets run laundering` for 1% more transfers, beside that of the first run.

The transfers come at one pace, so a longer history has more days, and 1% is of the shortest history for each.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import psutil

from benchmarks.laundering import deliver
from fraud_assets.domains.laundering.simulator import LABEL, simulate
from harness.product import COMMAND


def cpu_seconds(data: Path, home: Path) -> float:
    """With the processes that it starts."""
    before = psutil.Process().cpu_times()
    subprocess.run([*COMMAND, "run", "laundering", "--data", data, "--home", home], check=True, capture_output=True)
    after = psutil.Process().cpu_times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--per-day", type=int, default=50_000, help="transfers a day")
    parser.add_argument("--days", type=int, nargs="+", default=[20, 40], help="the lengths of history")
    parser.add_argument("--seed", type=int, default=101)
    arguments = parser.parse_args()
    more = arguments.per_day * min(arguments.days) // 100
    for days in arguments.days:
        rows, spare_days = arguments.per_day * days, 2 * more // arguments.per_day + 1
        transfers = simulate(rows + spare_days * arguments.per_day, arguments.seed, days + spare_days)
        with tempfile.TemporaryDirectory() as scratch:
            data, home = Path(scratch, "data"), Path(scratch, "home")
            deliver(transfers[:rows], data)
            first = cpu_seconds(data, home)
            print(f"{rows:,} transfers in {days} days: {first:.1f} s of CPU", flush=True)
            later = {
                "unlabelled": transfers.slice(rows, more).drop(LABEL),
                "labelled": transfers.slice(rows + more, more),
            }
            for kind, new in later.items():
                deliver(new, data, f"{kind}.csv")
                seconds = cpu_seconds(data, home)
                print(f"  {more:,} more, {kind}: {seconds:.1f} s, {seconds / first:.0%} of the first run", flush=True)


if __name__ == "__main__":
    main()
