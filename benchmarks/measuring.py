"""Seconds, CPU seconds and peak memory of some work, in a process of its own."""

import multiprocessing
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import psutil

Result = TypeVar("Result")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_gb: float

    def __str__(self) -> str:
        return f"{self.seconds:>8.2f} s{self.cpu_seconds:>8.2f} CPU{self.peak_gb:>6.2f} GB"


def memory() -> int:
    return psutil.Process().memory_info().rss


@contextmanager
def measured(costs: dict[str, Cost], name: str, floor: int = 0) -> Iterator[None]:
    """Memory counts from `floor`."""
    done, peaks = threading.Event(), []

    def watch() -> None:
        while not done.wait(0.02):
            peaks.append(memory())

    threading.Thread(target=watch, daemon=True).start()
    started, used = time.perf_counter(), time.process_time()
    yield
    done.set()
    peak = max([*peaks, memory()]) - floor
    costs[name] = Cost(time.perf_counter() - started, time.process_time() - used, peak / 1e9)


def apart(work: Callable[..., Result], *arguments: Any) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()
