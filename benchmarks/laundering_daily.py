"""The CPU time of `fraud-assets run laundering` for a few more transfers, beside that of the first run.

The transfers come at one pace, so a longer history has more days. The later delivery is the same size
for each: by default, 1% of the longer history.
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
    parser.add_argument("--days", type=int, nargs="+", default=[10, 20], help="the lengths of history")
    parser.add_argument("--more", type=int, default=10_000, help="transfers in the later delivery")
    parser.add_argument("--labelled", action="store_true", help="they come with their labels")
    parser.add_argument("--seed", type=int, default=101)
    arguments = parser.parse_args()
    for days in arguments.days:
        rows, all_days = arguments.per_day * days, days + arguments.more // arguments.per_day + 1
        transfers = simulate(arguments.per_day * all_days, arguments.seed, all_days)
        new = transfers.slice(rows, arguments.more)
        with tempfile.TemporaryDirectory() as scratch:
            data, home = Path(scratch, "data"), Path(scratch, "home")
            deliver(transfers[:rows], data)
            first = cpu_seconds(data, home)
            deliver(new if arguments.labelled else new.drop(LABEL), data, "later.csv")
            later = cpu_seconds(data, home)
        print(f"{rows:,} transfers: {first:.1f} s of CPU. {new.height:,} more: {later:.1f} s, or {later / first:.0%}")


if __name__ == "__main__":
    main()
