"""The Python API. `data` and `home` default as they do for the commands."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import chosen_data, chosen_home
from fraud_assets.defs.extracts import year_partitions
from fraud_assets.defs.jobs import run_domain, skip_if_unchanged
from fraud_assets.defs.wiring import build_definitions
from fraud_assets.domains import load_domains
from fraud_assets.domains.engines import load_engines
from fraud_assets.models.scoring import score_files
from fraud_assets.store.published import open_published

__all__ = ["UserError", "definitions", "open_warehouse", "run", "score", "years"]

Folder = str | Path | None


def definitions(*domains: str, data: Folder = None, home: Folder = None) -> Any:
    """Dagster's `Definitions` of these domains, or of all."""
    return build_definitions(load_engines(chosen_data(data), chosen_home(home), domains))


def years(domain: str, *, data: Folder = None, home: Folder = None) -> Any:
    """The partitions of a yearly domain, for an asset of your own."""
    return year_partitions(*load_engines(chosen_data(data), chosen_home(home), [domain]))


def run(
    domain: str, *, data: Folder = None, home: Folder = None, years: Sequence[int] = (), force: bool = False
) -> None:
    """Publishes the domain as `fraud-assets run` does, or raises `UserError` with the cause."""
    (engine,) = load_engines(chosen_data(data), chosen_home(home), [domain])
    if force or not skip_if_unchanged(engine, years):
        run_domain(engine, years, force)


def score(domain: str, *files: str | Path, home: Folder = None) -> pl.DataFrame:
    """What `fraud-assets score` writes: the files' cases, by the approved model or else the latest."""
    return score_files(chosen_home(home), domain, [Path(file) for file in files], load_domains)


def open_warehouse(domain: str, *, home: Folder = None) -> AbstractContextManager[duckdb.DuckDBPyConnection]:
    """A read-only connection to the published results."""
    return open_published(chosen_home(home), domain)
