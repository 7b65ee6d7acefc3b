"""Work in several processes at once, and stop all of it on request.

Stopping is abrupt. Every write is made to survive a kill, and an exception could not reach into a long native call.
"""

import atexit
import ctypes
import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from logging.handlers import QueueHandler, QueueListener
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

import psutil

from fraud_assets.core.errors import UserError

Item = TypeVar("Item")
Result = TypeVar("Result")

_LOGGER = "fraud_assets"
_GRACE_SECONDS = 5  # Docker kills after ten
_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # at Python's 700, a quarter of the imports' time goes to collecting
_STOPS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]
_before_stop: list[Callable[[], object]] = []


@contextmanager
def before_stopping(act: Callable[[], object]) -> Iterator[None]:
    """If the process is stopped within this block, `act` is called first."""
    _before_stop.append(act)
    try:
        yield
    finally:
        _before_stop.remove(act)


def handle_stop_signals() -> None:
    """Sets up a process of ours: Ctrl+C, SIGTERM and a closed terminal stop it."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # else leaving takes two seconds, to collect the libraries
    for number in _STOPS:
        if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _stop)


def _stop(number: int, _: object) -> None:
    for repeat in _STOPS:
        signal.signal(repeat, signal.SIG_IGN)
    for act in _before_stop[::-1]:
        with suppress(Exception):
            act()
    os._exit(128 + number)


def interruptibly(work: Callable[[], Result]) -> Result:
    """Does it in another thread, while this one keeps waking to look for a stop.

    An endless wait would miss it: Polars makes waits outlast Ctrl+C, and any thread may be handed a signal.
    """
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(work)
        while futures.wait([future], 0.1).not_done:
            pass
        return future.result()


def end(pids: Iterable[int], grace: float = _GRACE_SECONDS) -> None:
    """Asks these processes and all their descendants to stop, and kills those that don't."""
    family = _with_descendants(pids)
    # Windows has no request to stop but Ctrl+C, which has already reached every process of the console.
    for process in family if grace and sys.platform != "win32" else ():
        with suppress(psutil.NoSuchProcess):
            process.terminate()
    _, stubborn = psutil.wait_procs(family, grace)
    for process in _with_descendants(process.pid for process in stubborn):
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _with_descendants(pids: Iterable[int]) -> list[psutil.Process]:
    """Parents come first: one that saw its child end would start its next piece of work."""
    family = []
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            family += [process := psutil.Process(pid), *process.children(recursive=True)]
    return list(dict.fromkeys(family))


def end_children(grace: float = _GRACE_SECONDS) -> None:
    end([child.pid for child in psutil.Process().children()], grace)


def side_by_side(work: Callable[[Item], Result], items: Sequence[Item], most: int) -> list[Result]:
    """In processes of their own, whose log records reach this one's handlers."""
    if min(len(items), most) < 2:
        return [work(item) for item in items]
    sys.warnoptions.append("ignore:resource_tracker")  # else it warns of the semaphores that it frees after a stop
    spawn, log = multiprocessing.get_context("spawn"), logging.getLogger(_LOGGER)
    records = spawn.Queue()
    listener = QueueListener(records, *log.handlers)
    listener.start()
    try:
        with (
            before_stopping(lambda: end(_pool_pids())),
            ProcessPoolExecutor(min(len(items), most), spawn, _start_child, (records, log.level)) as pool,
        ):
            _block_interrupts(True)  # the children inherit this, so that Ctrl+C prints no traceback as they start
            results = pool.map(work, items)
            _block_interrupts(False)
            finished = interruptibly(lambda: list(results))
        listener.stop()  # not after a kill, which may have left the queue locked
        return finished
    except BrokenExecutor:
        raise UserError("A process was killed, perhaps for lack of memory. Run the domains one by one.") from None


def start_process(work: Callable[[], object]) -> BaseProcess:
    """A child that ends with this process. It starts in the system's usual way, so `work` must survive pickling."""
    child = multiprocessing.Process(target=_work_as_child, args=[work])
    child.start()
    return child


def _work_as_child(work: Callable[[], object]) -> None:
    _before_stop.clear()  # a fork has its parent's
    _follow_parent()
    interruptibly(work)


def _pool_pids() -> list[int]:
    return [child.pid for child in multiprocessing.active_children() if child.pid]


def _block_interrupts(is_blocked: bool) -> None:
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetConsoleCtrlHandler(None, is_blocked)
    else:
        signal.pthread_sigmask(signal.SIG_BLOCK if is_blocked else signal.SIG_UNBLOCK, {signal.SIGINT})


def _start_child(records: Any, level: int) -> None:
    log = logging.getLogger(_LOGGER)
    log.handlers, log.propagate = [QueueHandler(records)], False
    log.setLevel(level)
    _follow_parent()


def _follow_parent() -> None:
    """A child ends with its parent; else the children of a killed command would carry on, holding their locks."""

    def watch(sentinel: int) -> None:
        wait([sentinel])
        os._exit(1)

    handle_stop_signals()
    _block_interrupts(False)
    _before_stop.append(end_children)  # some may be younger than the parent's list of them
    if parent := multiprocessing.parent_process():
        threading.Thread(target=watch, args=[parent.sentinel], daemon=True).start()
