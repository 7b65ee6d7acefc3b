"""Spreads the reader's work over the cores, where there is enough of it to pay for the threads."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

Item = TypeVar("Item")
Result = TypeVar("Result")

_FEWEST_BYTES = 2**21


def for_each(work: Callable[[Item], Result], items: Iterable[Item], size: int) -> list[Result]:
    """In the items' order. `size` is about how many bytes they hold together."""
    if size < _FEWEST_BYTES:
        return list(map(work, items))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(work, items))
