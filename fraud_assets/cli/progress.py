"""Shows how the domains are getting on: live on a terminal, a line for each when piped, and every step if asked."""

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from rich.markup import escape
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn

from fraud_assets.core.processes import before_stopping


class _Bars(logging.Handler):
    """Each message starts with its domain. A record with `steps` starts its bar, and one with `ended` ends it."""

    def __init__(self, progress: Progress) -> None:
        super().__init__()
        self.progress = progress
        self.bars: dict[str, TaskID] = {}

    def emit(self, record: logging.LogRecord) -> None:
        domain, _, step = escape(record.getMessage()).partition(": ")
        if record.levelno > logging.INFO:
            self.progress.console.print(record.getMessage(), markup=False)
        elif hasattr(record, "steps"):
            self.bars[domain] = self.progress.add_task(domain, total=record.steps + 1, step=step)
        elif domain in self.bars:
            finish = {"total": 1, "completed": 1} if hasattr(record, "ended") else {"advance": 1}
            self.progress.update(self.bars[domain], step=step, **finish)  # type: ignore[arg-type]


@contextmanager
def showing_progress(verbose: bool) -> Iterator[None]:
    log = logging.getLogger("fraud_assets")
    log.setLevel(logging.DEBUG if verbose else logging.INFO)
    with ExitStack() as stack:
        handler: logging.Handler = logging.StreamHandler(sys.stdout)
        if sys.stdout.isatty() and not verbose:
            name, step = TextColumn("{task.description}"), TextColumn("{task.fields[step]}", "dim")
            progress = stack.enter_context(Progress(SpinnerColumn(), name, BarColumn(), TimeElapsedColumn(), step))
            stack.enter_context(before_stopping(progress.stop))  # gives the cursor back
            handler = _Bars(progress)
        elif not verbose:
            handler.addFilter(lambda record: record.levelno > logging.INFO or hasattr(record, "steps"))
        log.handlers, log.propagate = [handler], False
        stack.callback(log.removeHandler, handler)
        yield
