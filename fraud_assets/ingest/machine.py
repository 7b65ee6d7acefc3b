"""How the reader uses the machine's cores and memory."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

Item = TypeVar("Item")
Result = TypeVar("Result")

# Arrow's own allocator takes huge pages for each thread. On a virtual machine, clearing them doubles the time to read.
MEMORY = pa.system_memory_pool()
_FEWEST_BYTES = 2**21


def for_each(work: Callable[[Item], Result], items: Iterable[Item], size: int) -> list[Result]:
    """In the items' order, and in threads if their `size` in bytes pays for those."""
    if size < _FEWEST_BYTES:
        return list(map(work, items))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(work, items))
