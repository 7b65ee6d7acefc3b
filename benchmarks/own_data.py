"""Blind average precision on outside data, beside plain LightGBM, FLAML and Featuretools.

python -m benchmarks.own_data [SET...] [--flaml-seconds 60] [--no-peers]
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from benchmarks.own_sets import SETS, OwnSet, write_blind
from harness.product import COMMAND, PUBLIC, ROOT, query

Result = tuple[np.ndarray | None, float]  # scores, and the seconds that they took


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
    for own in (SETS[name] for name in arguments.sets or SETS):
        with tempfile.TemporaryDirectory() as scratch:
            truth = write_blind(own, PUBLIC, Path(scratch) / "data")
            ids = truth["entity_id"].to_list()
            ours, used = _ours(own.name, Path(scratch), ids)
            results = [_peer(each, own, Path(scratch), ids, arguments.flaml_seconds) for each in peers.values()]
        populations = {"": np.ones(truth.height, bool)}
        if own.children:
            with_claims = pd.read_csv(next(PUBLIC.glob(own.children)), usecols=[own.id])[own.id]
            populations[", those with claims"] = np.isin(ids, with_claims.unique().tolist())
        for which, rows in populations.items():
            labels = truth["truth"].to_numpy()[rows]
            figures = [
                "needs one table"
                if scores is None
                else f"{average_precision_score(labels, scores[rows]):.3f}, {seconds:.0f} s"
                for scores, seconds in (ours, *results)
            ]
            cells = [f"`{own.name}`{which}", f"{len(labels):,}", f"{labels.mean():.3f}", figures[0], used, *figures[1:]]
            print("| " + " | ".join(cells) + " |", flush=True)


def _ours(name: str, scratch: Path, ids: list[str]) -> tuple[Result, str]:
    """The whole command, from the files to the published queue. The queue's order is what is scored."""
    command = [*COMMAND, "run", name, "--data", scratch / "data", "--home", scratch / "home"]
    start = time.perf_counter()
    with (scratch / "log").open("w") as log:
        _, status, used = os.wait4(subprocess.Popen(command, cwd=ROOT, stdout=log, stderr=log).pid, 0)
    seconds = time.perf_counter() - start
    if status:
        raise SystemExit((scratch / "log").read_text())
    ranks = dict(query(scratch / "home", name, "SELECT entity_id, rank FROM ranked"))
    scores = np.array([-ranks.get(each, 10**9) for each in ids])
    return (scores, seconds), f"{used.ru_utime + used.ru_stime:.0f} s, {used.ru_maxrss / 2**20:.1f} GB"


def _peer(score, own: OwnSet, scratch: Path, ids: list[str], flaml_seconds: float) -> Result:
    from benchmarks.own_peers import Blind

    start = time.perf_counter()
    return score(Blind.read(own, scratch / "data" / own.name), ids, flaml_seconds), time.perf_counter() - start


if __name__ == "__main__":
    main()
