"""Every quality figure beside the published one: `python -m benchmarks.quality [CASE...]`."""

import argparse
import os
import tempfile
from importlib import import_module
from pathlib import Path

CASES = ("payments", "noise", "vehicle", "insiders", "own_table", "medicare_labels")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}; all by default")
    default = os.environ.get("FRAUD_ASSETS_PUBLIC_DATA", "../shared/data")
    parser.add_argument("--data", type=Path, default=Path(default), help="the public data's folder")
    arguments = parser.parse_args()
    if unknown := sorted(set(arguments.cases) - set(CASES)):
        parser.error(f"{unknown[0]} is no case. There are {', '.join(CASES)}.")
    if not arguments.data.is_dir():
        parser.error(f"the public data is not in {arguments.data}")
    print("| Case | Published or simple | Measured | 95% interval |\n|---|---|---|---|")
    for name in arguments.cases or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            figures = import_module(f"benchmarks.{name}").figures(arguments.data.resolve(), Path(scratch))
        for case, published, value, low, high in figures:
            interval = "" if low is None else f"{_spell(low)} to {_spell(high)}"
            print(f"| {case} | {published} | {_spell(value)} | {interval} |", flush=True)


def _spell(value: object) -> str:
    return f"{value:.4f}" if isinstance(value, float) else str(value)


if __name__ == "__main__":
    main()
