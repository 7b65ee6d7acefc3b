"""Time and peak memory of each domain and stage, at the usual size and ten times it, beside plain pandas.

Every measurement has a fresh process. Imports and Dagster's own bookkeeping are left out on both sides.
The extracts are synthetic.
"""

import argparse
import multiprocessing
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil

from benchmarks.sizes import USUAL_SIZES

Costs = dict[str, tuple[float, float, float]]  # seconds, CPU seconds, and peak GB


@contextmanager
def measured(costs: Costs, name: str) -> Iterator[None]:
    process, done, peaks = psutil.Process(), threading.Event(), []

    def watch() -> None:
        while not done.wait(0.02):
            peaks.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    started, used = time.perf_counter(), time.process_time()
    yield
    done.set()
    costs[name] = (
        time.perf_counter() - started,
        time.process_time() - used,
        max([*peaks, process.memory_info().rss]) / 1e9,
    )


def product(domain: str, root: Path, upto: str | None) -> Costs:
    """`upto` and what it reads; else every stage, the publication and the report."""
    from fraud_assets.assets.automation import all_years
    from fraud_assets.pipeline.publish import publish
    from fraud_assets.quality.suites import batch_definition
    from fraud_assets.report.build import build_report
    from fraud_assets.versions import code_version
    from fraud_assets_tests.support import engine_for, tables_for

    batch_definition(), code_version()
    costs: Costs = {}
    with tempfile.TemporaryDirectory(dir=root) as home:
        engine = engine_for(domain, root / "data", Path(home))
        with measured(costs, "raw_ (finding the years)"):
            years = all_years(engine)
        for name in tables_for(engine, upto):
            with measured(costs, name):
                engine.materialize(name, years)
        if not upto:
            with measured(costs, "warehouse"):
                publish(engine)
            with measured(costs, "report"):
                build_report(engine.place.home, domain)
    return costs


def peer(domain: str, root: Path) -> Costs:
    from benchmarks import pandas_peer

    costs: Costs = {}
    with measured(costs, "peer"):
        (pandas_peer.medicare if domain == "medicare" else pandas_peer.read)(root / "data" / domain)
    return costs


def apart(work: Callable, *arguments: object) -> Costs:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def total(costs: Costs, prefix: str = "") -> tuple[float, float, float]:
    seconds, used, peaks = zip(*(cost for name, cost in costs.items() if name.startswith(prefix)), strict=True)
    return sum(seconds), sum(used), max(peaks)


def measure(domain: str, scale: int, features_only: bool) -> Costs:
    write, size = USUAL_SIZES[domain]
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        (root / "data" / domain).mkdir(parents=True)
        apart(write, root / "data" / domain, size * scale)
        stages = {} if features_only else apart(product, domain, root, None)
        rows = stages | ({"ALL STAGES": total(stages)} if stages else {})
        if domain == "medicare":
            rows["ours, CSV to the 40 features"] = total(apart(product, domain, root, "provider_totals"))
            return rows | {"pandas, the same": apart(peer, domain, root)["peer"]}
        return rows | {"ours, reading": total(stages, "raw_"), "pandas.read_csv": apart(peer, domain, root)["peer"]}


def show(domain: str, scales: list[int], results: list[Costs]) -> None:
    sizes = "".join(f"{USUAL_SIZES[domain][1] * scale:>28,} rows" for scale in scales)
    print(f"\n{domain:<42}{sizes}  CPU ratio")
    for name in results[0]:
        cells = "".join("{:>9.2f} s{:>9.2f} CPU{:>6.2f} GB".format(*costs[name]) for costs in results)
        print(f"  {name:<40}{cells}{results[-1][name][1] / results[0][name][1]:>11.1f}")
    ours, theirs = list(results[0])[-2:]
    ratios = "".join(f"{costs[theirs][0] / costs[ours][0]:>11.2f}{'':>22}" for costs in results)
    print(f"  {'times as fast as pandas':<38}{ratios}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("domains", nargs="*", default=list(USUAL_SIZES))
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--features-only", action="store_true", help="only Medicare's 40 features, beside pandas")
    arguments = parser.parse_args()
    for domain in ["medicare"] if arguments.features_only else arguments.domains:
        show(domain, arguments.scales, [measure(domain, scale, arguments.features_only) for scale in arguments.scales])


if __name__ == "__main__":
    main()
