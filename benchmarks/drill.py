"""A small synthetic court whose ledger alternates between two versions, and the real command to run on it."""

import multiprocessing
import os
import resource
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from fraud_assets.cli import main
from fraud_assets.core.home import Home
from fraud_assets.domains.conservator.simulator import simulate
from fraud_assets.store.published import open_published

DOMAIN = "conservator"

# Runs fork from a process that has done the imports, so that a random kill lands in the work.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["fraud_assets.cli.running", f"fraud_assets.domains.{DOMAIN}"])


@dataclass(frozen=True)
class Ending:
    status: int
    output: str

    @property
    def last_line(self) -> str:
        return self.output.strip().splitlines()[-1]


def _command(arguments: list[str], log: str, environment: dict[str, str], memory: int | None) -> None:
    os.environ.update(environment)
    sys.warnoptions.append("ignore:resource_tracker")  # a forked process leaves its semaphores to the tracker
    if memory:
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    output = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(output, 1), os.dup2(output, 2)
    sys.exit(main(arguments))


class Drill:
    def __init__(self, scratch: Path, home: Path | None = None) -> None:
        self.data, self.home = scratch / "data", home or scratch / "home"
        self.folder = self.data / DOMAIN
        self.folder.mkdir(parents=True)
        simulation = simulate(1, 40, 2023, 1)
        simulation.categories.write_csv(self.folder / "categories.csv")
        is_corrected = pl.int_range(pl.len()) % 50 == 25
        corrected = pl.when(is_corrected).then(pl.col("Amount") + 900).otherwise("Amount").alias("Amount")
        self.ledgers = [simulation.transactions, simulation.transactions.with_columns(corrected)]
        self.results, self.version = [], 1
        for _ in self.ledgers:
            self.amend()
            assert (ending := self.run()).status == 0, ending.output
            self.results.append(self.published())
        assert self.results[0] != self.results[1]

    def amend(self, change: Callable[[pl.DataFrame], pl.DataFrame] = lambda rows: rows) -> None:
        """Switches to the other version of the ledger."""
        self.version = 1 - self.version
        self.save(change)

    def save(self, change: Callable[[pl.DataFrame], pl.DataFrame] = lambda rows: rows) -> None:
        change(self.ledgers[self.version]).write_csv(self.folder / "ledger.csv")

    def start(self, environment: dict[str, str] | None = None, memory: int | None = None) -> Callable[..., Ending]:
        """Gives a function that waits for the end, or kills the run after so many seconds."""
        handle, log = tempfile.mkstemp(dir=self.data.parent)
        os.close(handle)
        arguments = ["run", DOMAIN, "--data", str(self.data), "--home", str(self.home)]
        process = _PROCESSES.Process(target=_command, args=(arguments, log, environment or {}, memory))
        process.start()

        def finish(kill_after: float = 600) -> Ending:
            process.join(kill_after)
            process.kill()
            process.join()
            return Ending(process.exitcode, Path(log).read_text())

        return finish

    def run(self, **options: object) -> Ending:
        return self.start(**options)()

    def published(self) -> list:
        """Reads every table, and gives the size of each with the ranking."""
        with open_published(Home(self.home), DOMAIN) as warehouse:
            names = [name for (name,) in warehouse.sql("SHOW TABLES").fetchall()]
            sizes = {name: len(warehouse.table(name).fetchall()) for name in names}
            ranking = warehouse.sql("SELECT entity_id, rank, score, reasons FROM ranked ORDER BY ALL").fetchall()
        return [sizes["evidence"], sizes["features"], ranking]

    def expect_refusal(self, ending: Ending, cause: str) -> str:
        assert ending.status == 1 and cause in ending.last_line and "Traceback" not in ending.output, ending.output
        assert self.published() in self.results, "the published results are not whole"
        return ending.last_line

    def expect_success(self, ending: Ending) -> None:
        assert ending.status == 0, ending.output
        assert self.published() == self.results[self.version], "the results differ from an undisturbed run's"
        assert (self.home / "reports" / DOMAIN / "index.html").exists()
