"""Reviewers' work on a domain, for code that runs with or without a case database. Django is loaded only with one."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from fraud_assets.cases.events import Key
from fraud_assets.cases.location import has_database
from fraud_assets.cases.rates import Rate
from fraud_assets.cases.results import Results
from fraud_assets.core.home import Home

if TYPE_CHECKING:
    from fraud_assets.cases.db.models import Event


@dataclass(frozen=True)
class Progress:
    lanes: dict[Key, str] = field(default_factory=dict)  # of each case that someone has worked on
    closed: list[Key] = field(default_factory=list)  # confirmed or cleared, the latest first


@dataclass(frozen=True)
class HitRates:
    lanes: list[Rate] = field(default_factory=list)
    reasons: list[Rate] = field(default_factory=list)


def read_progress(results: Results) -> Progress:
    """First brings the stored cases up to these results."""
    if not has_database(results.home):
        return Progress()
    from fraud_assets.cases.db import connection, refresh, totals

    with connection.open_cases(results.home):
        refresh.refresh_cases(results)
        return totals.progress(results.domain)


def read_hit_rates(results: Results) -> HitRates:
    if not has_database(results.home):
        return HitRates()
    from fraud_assets.cases.db import connection, totals

    with connection.open_cases(results.home):
        return totals.rates(results.domain)


def read_histories(results: Results, keys: Collection[Key]) -> dict[Key, list["Event"]]:
    if not has_database(results.home):
        return {}
    from fraud_assets.cases.db import connection, history

    with connection.open_cases(results.home):
        return history.events_of(history.rows_of(results.domain, keys).values())


def work_version(home: Home, domain: str) -> str:
    """Changes with every event."""
    if not has_database(home):
        return ""
    from fraud_assets.cases.db import connection, totals

    with connection.open_cases(home):
        return totals.version(domain)
