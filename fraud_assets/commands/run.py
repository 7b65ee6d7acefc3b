"""`fraud-assets run`."""

import logging
import os
import sys
import time
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fraud_assets.assets.alerts import alert
from fraud_assets.assets.failures import describe
from fraud_assets.assets.runs import is_up_to_date, run_domain
from fraud_assets.commands.summary import summary
from fraud_assets.domains import load_domains
from fraud_assets.errors import UserError
from fraud_assets.home import (
    Home,
    chosen_data,
    chosen_home,
)
from fraud_assets.pipeline.engine import Engine
from fraud_assets.pipeline.raw import has_source
from fraud_assets.pipeline.table import Place
from fraud_assets.processes import side_by_side
from fraud_assets.sources.sqlserver import has_url

_DOMAINS_AT_ONCE = 4


@dataclass(frozen=True)
class Outcome:
    published: bool
    text: str


def main(arguments: Namespace) -> int:
    data, home = (chosen_data(arguments.data), chosen_home(arguments.home))
    if not data.is_dir() and (arguments.data or not has_url()):
        raise UserError(f"{data} is no folder. Give --data the folder that holds one folder a domain.")
    return run_domains(data, home, arguments.domains, arguments.year)


def run_domains(data: Path, home: Home, names: Sequence[str] = (), years: Sequence[int] = ()) -> int:
    engines = {name: Engine(domain, Place(name, data, home)) for name, domain in load_domains(data, names).items()}
    chosen = [name for name, engine in engines.items() if has_source(engine.domain, engine.place)]
    if not chosen or (names and len(chosen) < len(engines)):
        missing = ", ".join(f"{name}/" for name in engines if name not in chosen)
        raise UserError(f"{data} has no extract in {missing}.")
    pending = [name for name in chosen if not is_up_to_date(engines[name], years)]
    outcomes = {name: Outcome(True, summary(home, name, "unchanged")) for name in chosen if name not in pending}
    run = partial(_run, data=data, home=home, years=years)
    outcomes |= zip(pending, side_by_side(run, pending, min(os.cpu_count() or 1, _DOMAINS_AT_ONCE)), strict=True)
    for name in sorted(chosen, key=lambda name: not outcomes[name].published):
        print(f"\n{outcomes[name].text}", file=sys.stdout if outcomes[name].published else sys.stderr)
    return 0 if all(outcome.published for outcome in outcomes.values()) else 1


def _run(name: str, data: Path, home: Home, years: Sequence[int]) -> Outcome:
    progress = logging.getLogger("fraud_assets")
    progress.handlers, progress.propagate = [logging.StreamHandler(sys.stdout)], False
    progress.setLevel(logging.INFO)
    started = time.monotonic()
    try:
        run_domain(Engine(load_domains(data, [name])[name], Place(name, data, home)), years)
        return Outcome(True, summary(home, name, f"published in {time.monotonic() - started:.0f} s"))
    except Exception as error:
        cause = describe(error, home, name)
        alert(name, cause)
        return Outcome(False, f"{name} failed; its last published results stand.\n{cause}")
