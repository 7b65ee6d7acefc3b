"""The fault drill. After each fault the published results must be whole, the cause named, and the next run sound."""

import argparse
import gzip
import os
import random
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks.drill import Drill
from fraud_assets.ingest.limits import MAX_FILE_BYTES

_MEMORY_CAP = 2 * 2**30


def kills(drill: Drill, count: int) -> Iterator[str]:
    draw, landed, tries = random.Random(1), 0, 0
    drill.amend()
    started = time.monotonic()
    drill.expect_success(drill.run())
    seconds = time.monotonic() - started
    while landed < count:
        drill.amend()
        ending = drill.start()(kill_after=draw.uniform(0, seconds))
        landed, tries = landed + (ending.status == -9), tries + 1
        assert ending.status in (0, -9), ending.output
        assert drill.published() in drill.results, "the published results are not whole"
        drill.expect_success(drill.run())
    yield f"{landed} kills in {tries} tries, within a run of {seconds:.0f} s"


def columns(drill: Drill) -> Iterator[str]:
    drill.amend(lambda rows: rows.with_columns(Clerk=pl.lit("x")))
    drill.expect_success(drill.run())
    yield "added: same results"
    for name, change in (
        ("renamed", lambda rows: rows.rename({"Amount": "Paid out"})),
        ("retyped", lambda rows: rows.with_columns(Amount=pl.lit("see receipt"))),
    ):
        drill.amend(change)
        yield f"{name}: {drill.expect_refusal(drill.run(), 'Amount')}"
        drill.save()
        drill.expect_success(drill.run())


def copying(drill: Drill) -> Iterator[str]:
    drill.amend()
    path, done = drill.folder / "ledger.csv", threading.Event()
    lines = path.read_bytes().splitlines(keepends=True)

    def copy() -> None:
        with path.open("wb", buffering=0) as file:
            for line in lines:
                file.write(line)
                done.wait(0.1)

    copier = threading.Thread(target=copy)
    copier.start()
    ending = drill.run()
    done.set()
    copier.join()
    yield drill.expect_refusal(ending, "ledger.csv is still being written")
    drill.expect_success(drill.run())


def overlap(drill: Drill) -> Iterator[str]:
    drill.amend()
    endings = [finish() for finish in [drill.start() for _ in range(3)]]
    for ending in endings:
        drill.expect_success(ending)
    yield f"3 runs at once succeeded; {sum('waiting for another run' in each.output for each in endings)} waited"


def link(drill: Drill) -> Iterator[str]:
    from fraud_assets.ingest.sqlserver import URL_VARIABLE
    from harness.tds.server import LoopbackServer
    from harness.tds.tables import Tables

    drill.amend()
    (drill.folder / "ledger.csv").unlink()  # the server takes its place
    ledger, settings = drill.ledgers[drill.version], drill.data / "fraud-assets.toml"
    kinds = dict.fromkeys(ledger.columns, "int") | {"TransactionDate": "date", "Amount": "money"}
    with LoopbackServer() as server:
        table = Tables(server.url).create(kinds, ledger.rows())
        settings.write_text(f'[conservator.sql_tables]\ntransactions = "{table}"\n')
        server.links_to_drop = 100
        yield f"every time: {drill.expect_refusal(drill.run(environment={URL_VARIABLE: server.url}), 'link')}"
        server.links_to_drop = 1
        drill.expect_success(drill.run(environment={URL_VARIABLE: server.url}))
        assert server.links_to_drop == 0
        yield "once: retried, same results"
    settings.unlink()


def limits(drill: Drill) -> Iterator[str]:
    header, path = b"CaseFileId,TransactionDate,Amount,TransactionCategoryId\n", drill.folder / "large.csv"
    oversized = {
        "file": lambda: (path.touch(), os.truncate(path, MAX_FILE_BYTES + 1)),
        "unpacked": lambda: path.write_bytes(
            gzip.compress(header) + gzip.compress(b"1,2023-01-01,5,1\n" * 2**20) * 600
        ),
        "line": lambda: (path.write_bytes(header), os.truncate(path, 2**30)),
        "columns": lambda: path.write_bytes(header.strip() + b",x" * 100_000 + b"\n1\n"),
    }
    for name, write in oversized.items():
        write()
        started = time.monotonic()
        message = drill.expect_refusal(drill.run(memory=_MEMORY_CAP), "limit")
        yield f"{name}, in {time.monotonic() - started:.1f} s under a cap of {_MEMORY_CAP / 2**30:g} GB: {message}"
        path.unlink()
    drill.expect_success(drill.run())


def full_disk(drill: Drill) -> Iterator[str]:
    ballast = drill.home.parent / "ballast"
    for spare in (0, 100_000, 1_000_000, 3_000_000, 6_000_000):
        drill.amend()
        with ballast.open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(ballast).free - spare)
        ending = drill.run()
        ballast.unlink()
        yield f"{spare:,} bytes free: {drill.expect_refusal(ending, 'full') if ending.status else 'enough'}"
        drill.expect_success(drill.run())


def main() -> None:
    faults = {each.__name__: each for each in (columns, copying, overlap, link, limits, full_disk, kills)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faults", nargs="*", default=list(faults), help=", ".join(faults))
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--small-disk", type=Path, help="a file system of about 100 MB that full_disk may fill")
    arguments = parser.parse_args()
    if arguments.small_disk and shutil.disk_usage(arguments.small_disk).total > 2**30:
        parser.error("--small-disk is larger than 1 GB, so other things may live on it")
    for name in arguments.faults:
        if name == "full_disk" and not arguments.small_disk:
            print("full_disk: NOT RUN; it needs --small-disk")
            continue
        # Dagster's history of a few hundred runs would fill the small disk by itself.
        disk = arguments.small_disk if name == "full_disk" else None
        with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory(dir=disk) as place:
            drill = Drill(Path(scratch), Path(place) / "home")
            for line in kills(drill, arguments.kills) if name == "kills" else faults[name](drill):
                print(f"{name}: {line}", flush=True)


if __name__ == "__main__":
    main()
