"""Whether ten times the rows cost each domain at most 11 times the time, from synthetic extracts to the report.

Each size has a fresh process. Imports and Dagster's history are left out, since they would flatter the ratio.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks import sizes
from benchmarks.measuring import Cost, apart, measured

# The smaller size. At ten times this, each built-in domain has more rows than is usual for it.
_SIZES = {
    "medicare": 150_000,
    "conservator": 150_000,
    "laundering": 100_000,
    "shop": 8_000,
    "vehicle": 15_400,
    "payments": 7_500,
    "insiders": 146,
}
_GROWTH, _MOST_RATIO = 10, 11


def stage_costs(domain: str, root: Path) -> dict[str, Cost]:
    import fraud_assets.report.pages  # noqa: F401 (the report would import it while it is timed)
    from fraud_assets.report.build import build_report
    from fraud_assets.tables.publish import publish
    from harness.product import engine_for

    costs: dict[str, Cost] = {}
    engine = engine_for(domain, root / "data", root / "home")
    assert all(table.code_version for table in engine.domain.tables.values())  # part of starting up
    with measured(costs, "finding the years"):
        years = engine.years_with_rows()
    for name in engine.domain.tables:
        with measured(costs, name):
            engine.materialize(name, years)
    with measured(costs, "warehouse"):
        publish(engine)
    with measured(costs, "report"):
        build_report(engine.place.home, domain)
    return costs


def costs_at(domain: str, size: int) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "data", domain)).mkdir(parents=True)
        apart(getattr(sizes, domain), folder, size)
        costs = apart(stage_costs, domain, Path(scratch))
    seconds, cpu_seconds, peaks = zip(*costs.values(), strict=True)
    return costs | {domain: Cost(sum(seconds), sum(cpu_seconds), max(peaks))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("domains", nargs="*", default=list(_SIZES), help="shop stands for your own tables")
    parser.add_argument("--rows", type=int, help="the smaller size, in place of each domain's own")
    parser.add_argument("--stages", action="store_true", help="also show each stage")
    arguments = parser.parse_args()
    slow = []
    for domain in arguments.domains:
        size = arguments.rows or _SIZES[domain]
        small, large = costs_at(domain, size), costs_at(domain, _GROWTH * size)
        for name in small if arguments.stages else [domain]:
            ratio = large[name].seconds / small[name].seconds
            label = f"{domain}, {size:,} and {_GROWTH * size:,} rows" if name == domain else f"  {name}"
            print(f"{label:<42}{small[name]}  {large[name]}{ratio:>8.1f} times the time", flush=True)
        slow += [domain] * (ratio > _MOST_RATIO)
    if slow:
        raise SystemExit(f"More than {_MOST_RATIO} times the time: {', '.join(slow)}")


if __name__ == "__main__":
    main()
