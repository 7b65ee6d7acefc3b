"""The speed of the graph features beside Snap ML's Graph Feature Preprocessor, if `snapml` is installed.

On two cores both have two threads. Both go from transfers in memory to features in memory.
"""

import importlib.util
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb
import numpy as np

from benchmarks.laundering import deliver, generate, generator_arguments
from fraud_assets.domains.laundering import Options
from fraud_assets.domains.laundering.graph import graph_features
from harness.product import build, engine_for, stage

THREADS, BATCH, DAY_SECONDS = 2, 128, 86_400
_EDGE_LIST = """
    WITH numbered AS (
        SELECT account, row_number() OVER () AS number
        FROM (SELECT from_account AS account FROM evidence UNION SELECT to_account FROM evidence)
    )
    SELECT row_number() OVER (ORDER BY "at"), sender.number, receiver.number,
        epoch("at") - min(epoch("at")) OVER (), amount_usd::DOUBLE
    FROM evidence
    JOIN numbered AS sender ON sender.account = from_account
    JOIN numbered AS receiver ON receiver.account = to_account
    ORDER BY 1"""


def preprocess(edges: np.ndarray) -> None:
    """One-day windows, and no cycle search."""
    from snapml import GraphFeaturePreprocessor

    peer, searches = GraphFeaturePreprocessor(), ("vertex_stats", "fan", "degree", "scatter-gather")
    peer.set_params(
        {"num_threads": THREADS, "time_window": DAY_SECONDS, "vertex_stats_cols": [3, 4]}
        | {"temp-cycle": False, "lc-cycle": False}
        | dict.fromkeys(searches, True)
        | {f"{search}_tw": DAY_SECONDS for search in searches}
    )
    for start in range(0, len(edges), BATCH):
        peer.transform(edges[start : start + BATCH])


def timed(name: str, rows: int, work: Callable[[], object], repeats: int) -> np.ndarray:
    def once() -> tuple[float, float]:
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        return time.perf_counter() - wall, time.process_time() - cpu

    wall, cpu = min(once() for _ in range(repeats))
    print(f"{name}: {rows / wall:,.0f} rows/s ({wall:.2f} s, {cpu:.2f} s of CPU)")
    return np.array([wall, cpu])


def main() -> None:
    parser = generator_arguments(__doc__)
    parser.add_argument("--repeats", type=int, default=2, help="the best run of each counts")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        deliver(generate(arguments), Path(scratch, "data"))
        engine = build(engine_for("laundering", Path(scratch, "data"), Path(scratch, "home")), "evidence")
        evidence = stage(engine, "evidence")
    with duckdb.connect(config={"threads": THREADS}) as connection:
        connection.execute("SET enable_progress_bar = false")
        connection.from_arrow(evidence.to_arrow()).to_table("evidence")
        features = partial(graph_features, connection.table("evidence"), Options())
        ours = timed("Ours", len(evidence), features, arguments.repeats)
        edges = np.ascontiguousarray(connection.sql(_EDGE_LIST).df().to_numpy(np.float64))
    if importlib.util.find_spec("snapml"):
        peer = timed("Graph Feature Preprocessor", len(edges), partial(preprocess, edges), arguments.repeats)
        wall, cpu = peer / ours
        print(f"Ours is {wall:.1f} times as fast, and {cpu:.1f} times by CPU time")


if __name__ == "__main__":
    main()
