"""The templates, which the static report and the workbench share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Protocol

import jinja2

from fraud_assets.cases.case import RANDOM
from fraud_assets.cases.events import STATUSES, Key
from fraud_assets.cases.results import Results
from fraud_assets.report import words
from fraud_assets.report.case.parties import Party, party_of
from fraud_assets.report.case.source_rows import MOST_ROWS, row_table
from fraud_assets.report.samples import plain_feature

_FILTERS = "cell css_string happened money on_record percent plural signed spaced why"


class Known(Protocol):
    lane: str

    @property
    def status(self) -> str: ...


@dataclass(frozen=True)
class Links:
    """Where the pages of other cases and of parties are, and how those cases stand."""

    known: Mapping[Key, Known] = field(default_factory=dict)

    def case(self, entity_id: str, period: int | None) -> str | None:
        raise NotImplementedError

    def party(self, party: Party) -> str | None:
        raise NotImplementedError

    def status(self, entity_id: str, period: int | None) -> str | None:
        return case.status if (case := self.known.get((entity_id, period))) else None

    def is_blind(self, entity_id: str, period: int | None) -> bool:
        return (case := self.known.get((entity_id, period))) is not None and case.lane == RANDOM


@cache
def templates(*packages: str) -> jinja2.Environment:
    """Those of the report, and of any more packages."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (*packages, "fraud_assets.report")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {name: getattr(words, name) for name in _FILTERS.split()}
    environment.filters |= {"commas": "{:,}".format, "case_title": words.case_title, "row_table": row_table}
    environment.globals |= {name: getattr(words, name) for name in ("LANES", "PROTOCOLS", "DRAWN")}
    environment.globals |= {"STATUSES": STATUSES, "MOST_ROWS": MOST_ROWS, "Party": Party, "party_of": party_of}
    environment.globals["zip"] = zip
    return environment


def compile_templates() -> None:
    for name in templates().list_templates(["html", "css", "js"]):
        templates().get_template(name)


def domain_context(results: Results) -> dict[str, object]:
    return {
        "about": results.about,
        "casework": results.casework,
        "dollars_are": results.dollars_are,
        "money_name": words.money_name(results.casework),
        "plain_feature": partial(plain_feature, results),
    }
