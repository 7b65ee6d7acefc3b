"""Time and size of reports at real size, beside pandas writing the same cases' rows as bare tables.

The extracts are synthetic. With --home, results already published there are measured instead.
"""

import argparse
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.sizes import USUAL_SIZES
from fraud_assets.cases.progress import Progress
from fraud_assets.cases.queue import select_queue
from fraud_assets.cases.results import open_results
from fraud_assets.core.home import Home
from harness.product import COMMAND, build, engine_for


def publish(domain: str, root: Path) -> None:
    write, size = USUAL_SIZES[domain]
    (root / "data" / domain).mkdir(parents=True)
    write(root / "data" / domain, size)
    engine = engine_for(domain, root / "data", root)
    build(engine, years=engine.years_with_rows())


def bare_tables(home: Home, domain: str) -> tuple[int, float]:
    """How many cases there are, and pandas' CPU seconds for them."""
    with open_results(home, domain) as results:
        keys = [case.key for case in select_queue(results, Progress()).cases]
        started = time.process_time()
        ranked, evidence = (
            results.connection.sql(f"FROM {results.of_cases(table, keys)}").df()
            for table in ("ranked", results.casework.evidence)
        )
    folder = home.folder("peer", domain)
    ranked.to_html(folder / "index.html")
    ranked.to_excel(folder / "queue.xlsx", engine="xlsxwriter")
    for number, (_, rows) in enumerate(evidence.groupby(["entity_id", "period"], dropna=False)):
        rows.to_html(folder / f"{number}.html")
    return len(keys), time.process_time() - started


def measure(home: Home, domain: str) -> None:
    """The whole command, imports included, with no picture drawn before."""
    before, started = psutil.Process().cpu_times(), time.perf_counter()
    subprocess.run([*COMMAND, "report", domain, "--home", home.root], check=True, stdout=subprocess.DEVNULL)
    wall, after = time.perf_counter() - started, psutil.Process().cpu_times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    folder = home.root / "reports" / domain
    page = sum(path.stat().st_size for path in (folder / "index.html", *(folder / "pictures").iterdir()))
    cases, peer = bare_tables(home, domain)
    print(f"{domain:<14}{cases:>7,}{wall:>9.1f}{cpu:>8.1f}{page / 1e6:>16.2f}{cpu / peer:>18.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("domains", nargs="*", default=["conservator", "medicare", "vehicle", "laundering"])
    parser.add_argument("--home", type=Path, help="is only read")
    arguments = parser.parse_args()
    print(f"{'domain':<14}{'cases':>7}{'seconds':>9}{'CPU s':>8}{'first page, MB':>16}{'CPU over pandas':>18}")
    for domain in arguments.domains:
        with tempfile.TemporaryDirectory() as scratch:
            home = Home(Path(scratch))
            if arguments.home:
                shutil.copy(Home(arguments.home).warehouse(domain), home.folder("warehouse"))
            else:
                publish(domain, home.root)
            measure(home, domain)


if __name__ == "__main__":
    main()
