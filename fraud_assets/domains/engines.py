"""Each domain, with its Great Expectations suites, set in a data folder and a home."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import Home
from fraud_assets.domains import load_domains
from fraud_assets.quality.suites import SHIPPED, read_suites
from fraud_assets.tables.domain import Domain
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.table import Place


def load_engines(data: Path, home: Home, names: Iterable[str] = ()) -> list[Engine]:
    """Of the domains named, or of all."""
    domains = load_domains(data, names)
    return [Engine(with_suites(domain, data), Place(name, data, home)) for name, domain in domains.items()]


def with_suites(domain: Domain, data: Path) -> Domain:
    own = list(read_suites(data / "expectations" / domain.name, "expectations"))
    if unknown := [suite.file for table, suite in own if table not in domain.tables]:
        raise UserError(f"expectations/{domain.name}/{unknown[0]} is named after no table of {domain.name}.")
    suites = [*read_suites(SHIPPED, "standard_expectations"), *own]
    tables = [replace(t, checks=(*t.checks, *(s for name, s in suites if name == t.name))) for t in domain.declared]
    return replace(domain, declared=tables)
