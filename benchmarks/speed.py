"""Time and peak memory of each domain and stage, at the usual size and ten times it, beside plain pandas.

Every measurement has a fresh process. Imports and Dagster's own bookkeeping are left out on both sides.
A stage's memory is the whole process's. In a race with pandas it is what the work adds, since imports differ.
The extracts are synthetic, except those of Medicare's 40 features, which repeat the public files.
"""

import argparse
import multiprocessing
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil

from benchmarks.sizes import USUAL_SIZES, published_medicare

Cost = tuple[float, float, float]  # seconds, CPU seconds, and peak GB
Costs = dict[str, Cost]

_READING, _FEATURES = "reading", "CSV to the 40 features"


def memory() -> int:
    return psutil.Process().memory_info().rss


@contextmanager
def measured(costs: Costs, name: str, floor: int = 0) -> Iterator[None]:
    done, peaks = threading.Event(), []

    def watch() -> None:
        while not done.wait(0.02):
            peaks.append(memory())

    threading.Thread(target=watch, daemon=True).start()
    started, used = time.perf_counter(), time.process_time()
    yield
    done.set()
    costs[name] = (
        time.perf_counter() - started,
        time.process_time() - used,
        (max([*peaks, memory()]) - floor) / 1e9,
    )


def product(domain: str, root: Path, work: str | None) -> Costs:
    """Without `work`: every stage, the publication and the report."""
    from fraud_assets.quality.suites import batch_definition
    from fraud_assets.report.build import build_report
    from fraud_assets.tables.publish import publish
    from harness.product import engine_for, tables_for

    costs: Costs = {}
    with tempfile.TemporaryDirectory(dir=root) as home:
        engine = engine_for(domain, root / "data", Path(home))
        names = tables_for(engine, "provider_totals" if work == _FEATURES else None)
        batch_definition(), [table.code_version for table in engine.domain.tables.values()]
        floor = memory() if work else 0
        with measured(costs, "finding the years", floor):
            years = engine.years_with_rows()
        for name in [source.table for source in engine.domain.sources] if work == _READING else names:
            with measured(costs, name, floor):
                engine.materialize(name, years)
        if not work:
            with measured(costs, "warehouse"):
                publish(engine)
            with measured(costs, "report"):
                build_report(engine.place.home, domain)
    return costs


def peer(domain: str, root: Path, work: str, checked: bool) -> Costs:
    import pyarrow.parquet  # noqa: F401 (pandas would import it while it is timed)

    from benchmarks import pandas_peer
    from fraud_assets.domains import load_domains

    costs: Costs = {}
    folder, sources = root / "data" / domain, load_domains(root / "data", [domain])[domain].sources
    with tempfile.TemporaryDirectory(dir=root) as out, measured(costs, work, memory()):
        if checked:
            (pandas_peer.read_checked if work == _READING else pandas_peer.features_checked)(folder, sources, Path(out))
        else:
            (pandas_peer.read_bare if work == _READING else pandas_peer.features_bare)(folder)
    return costs


def apart(work: Callable, *arguments: object) -> Costs:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def total(costs: Costs) -> Cost:
    seconds, used, peaks = zip(*costs.values(), strict=True)
    return sum(seconds), sum(used), max(peaks)


def race(domain: str, root: Path, work: str, rounds: int) -> Costs:
    """The three take turns, so that a slow spell of the machine hits them alike. Each figure is a median."""
    runners = {
        f"{work}: ours": (product, domain, root, work),
        f"{work}: pandas, same work": (peer, domain, root, work, True),
        f"{work}: pandas, bare": (peer, domain, root, work, False),
    }
    laps = [{name: total(apart(*runner)) for name, runner in runners.items()} for _ in range(rounds)]
    return {name: tuple(statistics.median(lap[name][n] for lap in laps) for n in range(3)) for name in runners}


def measure(domain: str, scale: int, work: str, rounds: int) -> Costs:
    write, size = USUAL_SIZES[domain]
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        (root / "data" / domain).mkdir(parents=True)
        apart(published_medicare if work == _FEATURES else write, root / "data" / domain, size * scale)
        stages = apart(product, domain, root, None) if work == _READING else {}
        return stages | ({"ALL STAGES": total(stages)} if stages else {}) | race(domain, root, work, rounds)


def show(domain: str, scales: list[int], results: list[Costs]) -> None:
    sizes = "".join(f"{USUAL_SIZES[domain][1] * scale:>28,} rows" for scale in scales)
    print(f"\n{domain:<46}{sizes}  time ratio")
    for name in results[0]:
        cells = "".join("{:>9.2f} s{:>9.2f} CPU{:>6.2f} GB".format(*costs[name]) for costs in results)
        print(f"  {name:<44}{cells}{results[-1][name][0] / results[0][name][0]:>12.1f}")
    ours, *peers = list(results[0])[-3:]
    for theirs in peers:
        ratios = "".join(f"{costs[theirs][0] / costs[ours][0]:>9.2f}{'':>24}" for costs in results)
        print(f"  {'times as fast as' + theirs.split(':')[1]:<44}{ratios}".rstrip(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("domains", nargs="*", default=list(USUAL_SIZES))
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--rounds", type=int, default=3, help="of each race with pandas")
    parser.add_argument("--features-only", action="store_true", help="only Medicare's 40 features, beside pandas")
    arguments = parser.parse_args()
    cases = [] if arguments.features_only else [(domain, _READING) for domain in arguments.domains]
    for domain, work in cases + [("medicare", _FEATURES)] * ("medicare" in arguments.domains):
        show(domain, arguments.scales, [measure(domain, scale, work, arguments.rounds) for scale in arguments.scales])


if __name__ == "__main__":
    main()
