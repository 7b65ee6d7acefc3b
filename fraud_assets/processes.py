"""Work in several processes at once."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from multiprocessing.connection import wait
from typing import TypeVar

from fraud_assets.errors import UserError

Item = TypeVar("Item")
Result = TypeVar("Result")


def side_by_side(work: Callable[[Item], Result], items: Sequence[Item], most: int) -> list[Result]:
    if min(len(items), most) < 2:
        return [work(item) for item in items]
    try:
        with ProcessPoolExecutor(min(len(items), most), multiprocessing.get_context("spawn"), _end_with_parent) as pool:
            return list(pool.map(work, items))
    except BrokenExecutor:
        raise UserError("A process was killed, perhaps for lack of memory. Run the domains one by one.") from None


def _end_with_parent() -> None:
    """Else the children of a killed command would carry on, holding their locks."""

    def watch(sentinel: int) -> None:
        wait([sentinel])
        os._exit(1)

    if parent := multiprocessing.parent_process():
        threading.Thread(target=watch, args=[parent.sentinel], daemon=True).start()
