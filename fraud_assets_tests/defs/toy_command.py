"""The `fraud-assets` command, with the toy as its only domain. Spawned processes import it again, and get the same.

TOY_FLAT leaves out the years, TOY_START names the way to start processes, and TOY_CLOCK is added to the time of day.
TOY_DIES kills every attempt at the totals.
"""

import multiprocessing
import os
import time
from dataclasses import replace
from pathlib import Path

if skew := float(os.environ.get("TOY_CLOCK", 0)):
    time.time = lambda true_time=time.time: true_time() + skew

from fraud_assets.cli import main
from fraud_assets.domains import engines
from fraud_assets.tables.table import Output, Table
from fraud_assets_tests.defs.toy import flat_engine, toy_engine


def _totals(build):
    """Its first attempt hangs, with the stage's lock in hand. Each attempt leaves its process's id."""
    attempts = build.place.data.parent / "attempts"
    attempts.mkdir(exist_ok=True)
    is_first = not any(attempts.iterdir())
    (attempts / str(os.getpid())).touch()
    if "TOY_DIES" in os.environ:
        os._exit(9)
    if is_first:
        time.sleep(3600)
    return Output("SELECT person AS entity_id, sum(amount) AS spent FROM raw_spending GROUP BY 1")


def _load_toy(data, names=()):
    domain = (flat_engine if "TOY_FLAT" in os.environ else toy_engine)(Path(data).parent, None).domain
    totals = Table("totals", "Totals.", _totals, ("raw_spending",), ("entity_id",))
    return {"toy": replace(domain, declared=[totals if each.name == "totals" else each for each in domain.declared])}


engines.load_domains = _load_toy

if __name__ == "__main__":
    multiprocessing.set_start_method(os.environ.get("TOY_START"))
    raise SystemExit(main())
