"""The published results that the workbench shows, and the thread that keeps up with runs and reviewers."""

import logging
import shutil
import tempfile
import threading
import time
import weakref
from contextlib import ExitStack
from pathlib import Path

from django.db import close_old_connections
from django.db.models import Max

from fraud_assets.cases.db.connection import keep_open
from fraud_assets.cases.db.models import Event
from fraud_assets.cases.db.refresh import list_cases, refresh_cases
from fraud_assets.cases.results import Results
from fraud_assets.core.home import Home
from fraud_assets.store.published import open_published, readable_warehouse

log = logging.getLogger(__name__)

_LOOK_SECONDS, _RETRY_SECONDS = 1, 30
_REST = 50  # times as long as a refill took, so that pages keep the processor


class Publication:
    """A private copy of a warehouse. While the original is open, no analyst could open it for writing."""

    def __init__(self, home: Home, domain: str, scratch: Path) -> None:
        self.stamp, stack = stamp_of(home, domain), ExitStack()
        weakref.finalize(self, stack.close)  # once the last request that reads it has ended
        copy = Home(Path(stack.enter_context(tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True))))
        shutil.copy(readable_warehouse(home, domain), copy.folder("warehouse"))
        self.results = Results(stack.enter_context(open_published(copy, domain)), home, domain)
        self.results.remember_layout()
        self.description: str = self.results.about["description"]
        self.last_event, self.rests_until = -1, 0.0

    def catch_up(self) -> None:
        """Reopens the cases whose rows have changed, and moves the next ones up in place of those decided."""
        if time.monotonic() < self.rests_until:
            return
        last = Event.objects.aggregate(last=Max("pk"))["last"] or 0
        since = Event.objects.filter(pk__gt=self.last_event, case__domain=self.results.domain)
        if self.last_event < 0 or since.exists():
            started = time.thread_time()
            with self.results.in_this_thread() as results:
                refresh_cases(results)
                list_cases(results)
            self.rests_until = time.monotonic() + _REST * (time.thread_time() - started) * (self.last_event >= 0)
        self.last_event = last


def stamp_of(home: Home, domain: str) -> tuple[int, int]:
    file = home.warehouse(domain).stat()
    return file.st_size, file.st_mtime_ns


class Publications:
    def __init__(self, home: Home, scratch: Path) -> None:
        self.home, self.scratch = home, scratch
        self.current: dict[str, Publication] = {}
        self._failed_at: dict[str, float] = {}

    def start(self) -> None:
        self._look()
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        keep_open(self.home)
        while True:
            time.sleep(_LOOK_SECONDS)
            close_old_connections()
            self._look()

    def _look(self) -> None:
        published = self.home.published_domains()
        self.current = {domain: each for domain, each in self.current.items() if domain in published}
        for domain in published:
            if time.monotonic() < self._failed_at.get(domain, -_RETRY_SECONDS) + _RETRY_SECONDS:
                continue
            try:
                publication = self.current.get(domain)
                if not publication or publication.stamp != stamp_of(self.home, domain):
                    publication = Publication(self.home, domain, self.scratch)
                publication.catch_up()
                self.current = self.current | {domain: publication}
            except Exception as error:  # the results before, and the other domains, are still served
                self._failed_at[domain] = time.monotonic()
                log.error("%s: its latest results could not be taken in: %s", domain, error)
