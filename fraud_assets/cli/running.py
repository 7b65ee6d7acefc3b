"""Runs domains side by side, and tells how each ended."""

import logging
import time
from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from fraud_assets.cli.outcomes import DOMAINS_AT_ONCE, Outcome
from fraud_assets.cli.summary import summary
from fraud_assets.core.errors import UserError
from fraud_assets.core.home import Home, chosen_data, chosen_home
from fraud_assets.core.processes import side_by_side
from fraud_assets.defs.failures import alert, describe
from fraud_assets.defs.jobs import run_domain, skip_if_unchanged
from fraud_assets.domains.engines import load_engines
from fraud_assets.ingest.sqlserver import has_url
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.raw import has_source

log = logging.getLogger(__name__)


def run_domains(arguments: Namespace) -> list[Outcome]:
    data, home, years = chosen_data(arguments.data), chosen_home(arguments.home), arguments.year
    if not data.is_dir() and (arguments.data or not has_url()):
        raise UserError(f"{data} is no folder. Give --data the folder that holds one folder a domain.")
    engines = {engine.domain.name: engine for engine in load_engines(data, home, arguments.domains)}
    chosen = [name for name, engine in engines.items() if has_source(engine.domain, engine.place)]
    if not chosen or (arguments.domains and len(chosen) < len(engines)):
        missing = ", ".join(f"{name}/" for name in engines if name not in chosen)
        raise UserError(f"{data} has no extract in {missing}.")
    # A process takes seconds to start, so only domains with work to do get one.
    outcomes = {name: done for name in chosen if not arguments.force and (done := unchanged(engines[name], years))}
    pending = [name for name in chosen if name not in outcomes]
    run = partial(run_one, data, home, years, arguments.force)
    outcomes |= zip(pending, side_by_side(run, pending, DOMAINS_AT_ONCE), strict=True)
    return [outcomes[name] for name in chosen]


def unchanged(engine: Engine, years: Sequence[int]) -> Outcome | None:
    if skip_if_unchanged(engine, years):
        return Outcome(True, summary(engine.place.home, engine.domain.name, "unchanged"))
    return None


def run_one(data: Path, home: Home, years: Sequence[int], force: bool, name: str) -> Outcome:
    started = time.monotonic()
    try:
        (engine,) = load_engines(data, home, [name])
        run_domain(engine, years, force)
        outcome = Outcome(True, summary(home, name, f"published in {time.monotonic() - started:.0f} s"))
    except Exception as error:
        cause = describe(error, home, name)
        alert(name, cause)
        outcome = Outcome(False, f"{name} failed; its last published results stand.\n{cause}")
    log.info("%s: %s", name, "published" if outcome.published else "failed", extra={"ended": True})
    return outcome
