"""Reading, and Medicare's 40 features, beside pandas, Polars and DuckDB.

Each figure is a median, of runs in fresh processes that take turns. Imports and Dagster's history are left out.
Memory is what the work adds. A bare peer checks nothing and keeps nothing, so Polars and DuckDB show the limit.
Ledgers and transfers are synthetic. Medicare's rows repeat the public files, and are synthetic where those are absent.
"""

import argparse
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

from benchmarks import sizes
from benchmarks.measuring import Cost, apart, measured, memory

_DOMAINS = {"ledgers": "conservator", "transfers": "laundering", "medicare": "medicare"}
_YARDSTICK = "pandas, bare"


def ours(domain: str, data: Path, out: Path) -> Callable[[], object]:
    """Hashes and reads the files, keeps them as deliveries, and stores and checks each raw table or the features."""
    from harness.product import engine_for, tables_for

    engine = engine_for(domain, data, out)
    raw = [source.table for source in engine.domain.sources]
    names = tables_for(engine, "provider_totals") if domain == "medicare" else raw
    assert all(engine.domain.tables[name].code_version for name in names)  # part of starting up

    def work() -> None:
        years = engine.years_with_rows()
        for name in names:
            engine.materialize(name, years)

    return work


def ours_in_memory(domain: str, data: Path, out: Path) -> Callable[[], object]:
    """As far as `read_csv` goes: typed rows, with the bad ones set aside, and nothing stored."""
    from fraud_assets.domains import load_domains
    from fraud_assets.ingest.extract import read_file

    loaded, paths = load_domains(data, [domain])[domain], sorted((data / domain).iterdir())
    return lambda: [list(read_file(path, path.name, loaded.sources, loaded.options)) for path in paths]


def same_work(domain: str, data: Path, out: Path) -> Callable[[], object]:
    import pyarrow.parquet  # noqa: F401 (pandas would import it while it is timed)

    from benchmarks import pandas_peer
    from fraud_assets.domains import load_domains

    work = pandas_peer.features_checked if domain == "medicare" else pandas_peer.read_checked
    return partial(work, data / domain, load_domains(data, [domain])[domain].sources, out)


def bare(library: str, domain: str, data: Path, out: Path) -> Callable[[], object]:
    peer = import_module(f"benchmarks.{library}_peer")
    return partial(peer.features_bare if domain == "medicare" else peer.read_bare, data / domain)


def lap(prepare: Callable[[str, Path, Path], Callable[[], object]], domain: str, data: Path) -> Cost:
    costs: dict[str, Cost] = {}
    with tempfile.TemporaryDirectory(dir=data.parent) as out:
        work = prepare(domain, data, Path(out))
        with measured(costs, "", memory()):
            work()
    return costs[""]


def race(name: str, scale: int, rounds: int) -> None:
    domain = _DOMAINS[name]
    runners = {
        "ours, stored and checked": ours,
        **({} if domain == "medicare" else {"ours, typed rows in memory": ours_in_memory}),
        "pandas, stored and checked": same_work,
        **{f"{library}, bare": partial(bare, library.lower()) for library in ("pandas", "Polars", "DuckDB")},
    }
    write, size = sizes.USUAL_SIZES[domain]
    write = sizes.published_medicare if domain == "medicare" and apart(sizes.has_public_medicare) else write
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "data", domain)).mkdir(parents=True)
        apart(write, folder, size * scale)
        megabytes = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
        rows = sum(path.read_bytes().count(b"\n") - 1 for path in folder.iterdir())
        laps = [[apart(lap, each, domain, folder.parent) for each in runners.values()] for _ in range(rounds)]
    costs = {
        runner: Cost(*map(statistics.median, zip(*own, strict=True)))
        for runner, own in zip(runners, zip(*laps, strict=True), strict=True)
    }
    work = "CSV to the 40 features" if domain == "medicare" else "reading"
    kind = "public" if write is sizes.published_medicare else "synthetic"
    print(f"\n{name}, {work}: {rows:,} {kind} rows, {megabytes:.0f} MB")
    for runner, cost in costs.items():
        speed = costs[_YARDSTICK].seconds / cost.seconds
        print(f"  {runner:<28}{cost}{speed:>8.2f} times as fast as bare pandas", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("races", nargs="*", default=list(_DOMAINS), help=f"any of {', '.join(_DOMAINS)}")
    parser.add_argument("--scale", type=int, default=1, help="times the usual number of rows")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.races:
        race(name, arguments.scale, arguments.rounds)


if __name__ == "__main__":
    main()
