"""Neighbour counts beside SciPy's pdist, and four years at real size through the command."""

import argparse
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage

import numpy as np
from scipy.spatial.distance import pdist, squareform

from fraud_assets.domains.conservator.neighbours import neighbour_counts
from fraud_assets.domains.conservator.simulator import REAL_SIZE, simulate
from fraud_assets.domains.conservator.simulator.court import LEDGER, honest_court
from fraud_assets.domains.conservator.simulator.court_schemes import plant_in_court

_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10


def people(count):
    """A skewed share of spending, and a whole number of transactions."""
    rng = np.random.default_rng(0)
    points = np.column_stack([rng.beta(1.2, 8, count), rng.poisson(rng.lognormal(2, 0.7, count)) + 1])
    return points / points.std(0)


def by_pdist(points):
    distances = pdist(points)
    return squareform(distances <= np.median(distances)).sum(1)


def timed(function, points):
    start = time.process_time()
    result = function(points)
    return time.process_time() - start, result


def ten_times_as_many():
    return timed(neighbour_counts, people(91_250))[0], getrusage(RUSAGE_SELF).ru_maxrss / _MEGABYTE


def neighbours():
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        print("91,250 people: {:.1f} s of CPU, {:.0f} MB at the peak".format(*pool.submit(ten_times_as_many).result()))
    points = people(9_125)
    assert np.array_equal(neighbour_counts(points), by_pdist(points))
    ours, theirs, bare = (min(timed(f, points)[0] for _ in range(3)) for f in (neighbour_counts, by_pdist, pdist))
    print(f"9,125 people: {ours:.3f} s of CPU; by pdist {theirs:.3f} s, {theirs / ours:.1f} times as long")
    print(f"pdist's distances alone, without the median or the counts: {bare:.3f} s")


def write_four_years(folder):
    simulation = simulate(101)
    folder.mkdir(parents=True)
    simulation.transactions.write_csv(folder / "transactions.csv")
    simulation.categories.write_csv(folder / "categories.csv")
    return simulation.transactions.height


def write_court(folder, people=REAL_SIZE + 100):
    court, _ = plant_in_court(honest_court(101, people, 2021, 4), 101)
    folder.mkdir(parents=True)
    for name, rows in court.items():
        rows.write_csv(folder / f"{name}.csv")
    return court[LEDGER].height


def four_years(write=write_four_years):
    with tempfile.TemporaryDirectory() as folder:
        data, home = Path(folder, "data"), Path(folder, "home")
        rows, start = write(data / "conservator"), time.perf_counter()
        before = getrusage(RUSAGE_CHILDREN)
        command = [sys.executable, "-m", "fraud_assets", "run", "conservator", "--data", data, "--home", home]
        subprocess.run(command, check=True, capture_output=True)
        seconds, usage = time.perf_counter() - start, getrusage(RUSAGE_CHILDREN)
    cpu, peak = sum(usage[:2]) - sum(before[:2]), usage.ru_maxrss / _MEGABYTE
    print(f"Four years, {rows:,} rows: {seconds:.0f} s, {cpu:.0f} s of CPU, {peak:.0f} MB at the peak")
    return seconds


def court():
    """A tenth first, since the peak is the largest so far."""
    tenth = four_years(partial(write_court, people=(REAL_SIZE + 100) // 10))
    print(f"Ten times the wards take {four_years(write_court) / tenth:.1f} times as long")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["neighbours", "four-years", "court"])
    {"neighbours": neighbours, "four-years": four_years, "court": court}[parser.parse_args().what]()
