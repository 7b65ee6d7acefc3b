"""Blind average precision on outside data, beside plain LightGBM, FLAML and Featuretools.

python -m benchmarks.own_data [SET...] [--flaml-seconds 60] [--no-peers]
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import polars as pl
from sklearn.metrics import average_precision_score

from benchmarks.own_sets import SETS, OwnSet, write_blind
from harness.product import COMMAND, PUBLIC, ROOT, query


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help=", ".join(SETS))
    parser.add_argument("--flaml-seconds", type=float, default=60)
    parser.add_argument("--no-peers", action="store_true")
    arguments, peers = parser.parse_args(), {}
    if not arguments.no_peers:
        from benchmarks.own_peers import PEERS as peers
    columns = ["Set", "Withheld rows", "Chance", "fraud-assets", "CPU time, memory", *peers]
    print("| " + " | ".join(columns) + " |\n|" + "---|" * len(columns))
    for name in arguments.sets or SETS:
        with tempfile.TemporaryDirectory() as scratch:
            truth = write_blind(SETS[name], PUBLIC, Path(scratch) / "data")
            cells = [
                f"`{name}`",
                f"{truth.height:,}",
                f"{truth['truth'].mean():.3f}",
                *_ours(name, Path(scratch), truth),
            ]
            cells += [_peer(each, SETS[name], Path(scratch), truth, arguments.flaml_seconds) for each in peers.values()]
        print("| " + " | ".join(cells) + " |", flush=True)


def _ours(name: str, scratch: Path, truth: pl.DataFrame) -> tuple[str, str]:
    """The whole command, from the files to the published queue. The queue's order is what is scored."""
    start, command = (
        time.perf_counter(),
        [*COMMAND, "run", name, "--data", scratch / "data", "--home", scratch / "home"],
    )
    with (scratch / "log").open("w") as log:
        _, status, used = os.wait4(subprocess.Popen(command, cwd=ROOT, stdout=log, stderr=log).pid, 0)
    seconds = time.perf_counter() - start
    if status:
        raise SystemExit((scratch / "log").read_text())
    ranks = dict(query(scratch / "home", name, "SELECT entity_id, rank FROM ranked"))
    precision = average_precision_score(truth["truth"], [-ranks.get(each, 10**9) for each in truth["entity_id"]])
    return (
        f"{precision:.3f}, {seconds:.0f} s",
        f"{used.ru_utime + used.ru_stime:.0f} s, {used.ru_maxrss / 2**20:.1f} GB",
    )


def _peer(score, own: OwnSet, scratch: Path, truth: pl.DataFrame, flaml_seconds: float) -> str:
    from benchmarks.own_peers import Blind

    start = time.perf_counter()
    scores = score(Blind.read(own, scratch / "data" / own.name), truth["entity_id"].to_list(), flaml_seconds)
    if scores is None:
        return "needs one table"
    return f"{average_precision_score(truth['truth'], scores):.3f}, {time.perf_counter() - start:.0f} s"


if __name__ == "__main__":
    main()
