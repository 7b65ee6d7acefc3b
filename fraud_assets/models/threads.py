"""Each fit uses one thread, so that no result depends on the machine. Large fits run side by side instead."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

# A fit on fewer rows is mostly Python, so threads would only wait for each other.
_FEW_ROWS = 3_000
_MANY_ROWS = 2_000_000  # past this, memory limits how many fits run at once

_thread_pools = cache(ThreadpoolController)  # finding them costs more than a small fit


@contextmanager
def one_thread() -> Iterator[None]:
    """Also a decorator. Fits are cut short on purpose, so they are not warned of."""
    with _thread_pools().limit(limits=1), config_context(skip_parameter_validation=True), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield


@one_thread()
def run_fits(fits: Sequence[Callable[[], None]], rows: int) -> None:
    def run(fit: Callable[[], None]) -> None:
        with _thread_pools().limit(limits=1, user_api="openmp"):  # a new thread does not inherit this limit
            fit()

    at_once = 1 if rows < _FEW_ROWS else -1 if rows < _MANY_ROWS else 2
    Parallel(n_jobs=at_once, prefer="threads")(delayed(run)(fit) for fit in fits)
