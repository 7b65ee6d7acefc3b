"""How values, names and cases are written, alike on pages and in the workbook."""

import re
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING

from fraud_assets.cases import events
from fraud_assets.cases.case import LABELLED, OTHER, QUEUE, RANDOM, UNFAMILIAR, Case
from fraud_assets.core.versions import digest
from fraud_assets.models.wording import dollars
from fraud_assets.tables.domain import Casework

if TYPE_CHECKING:
    from fraud_assets.cases.db.models import Event

DRAWN = "Drawn by lot, not for anything in its records"
LANES = {
    QUEUE: "Queue",
    UNFAMILIAR: "Unlike any labelled",
    RANDOM: "Random sample",
    LABELLED: "Already labelled",
    OTHER: "Chosen by a reviewer",
}
_HAPPENINGS = {
    events.OUTCOME: ("{}", ""),
    events.WITHDRAWAL: ("", "Outcome withdrawn"),
    events.REQUEST: ("Documents requested (due {})", "Documents requested"),
    events.RECEIPT: ("", "Documents received"),
    events.SIGN_OFF: ("", "Signed off"),
    events.OPENING: ("", "Opened"),
    events.COMMENT: ("", "Comment"),
    events.ATTACHMENT: ("File attached", ""),
    events.SETTLEMENT: ("Settled as {}", ""),
    events.MOVE: ("Moved to {}", ""),
    events.ASSIGNEE: ("Assigned to {}", "Unassigned"),
    events.DUE: ("Due date set to {}", "Due date removed"),
    events.LOSS_FOUND: ("Loss found set to {}", "Loss found removed"),
    events.LOSS_RECOVERED: ("Loss recovered set to {}", "Loss recovered removed"),
    events.REFERRAL: ("Referred to {}", "Referral withdrawn"),
}
PROTOCOLS = {"forward": "tested on later rows", "cross_validation": "cross-validated", "holdout": "on a holdout"}


def percent(share: float) -> str:
    if 0 < share < 0.01:
        return f"{share * 100:.2g}%"
    return f"{share:.1%}".replace(".0%", "%") if share < 0.1 or 0.99 < share < 1 else f"{share:.0%}"


def money_name(casework: Casework) -> str:
    return "dollars" if casework.in_dollars else "amount"


def money(amount: float, casework: Casework, roughly: bool = False) -> str:
    written = dollars(float(amount)) if roughly else f"{'-' * (amount < 0)}${abs(amount):,.0f}"
    return written if casework.in_dollars else written.replace("$", "")


@lru_cache(1_000)
def plural(noun: str, count: int = 2) -> str:
    if count == 1:
        return noun
    if noun.endswith("person"):
        return noun.removesuffix("person") + "people"
    return re.sub(r"(?<=[^aeiou])y$", "ie", noun) + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


@lru_cache(1_000)
def spaced(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_+", " ", name).strip()
    return words[:1].upper() + words[1:]


def css_string(text: str) -> str:
    """The inside of one. Only letters and digits are left unescaped."""
    return re.sub(r"[^A-Za-z0-9]", lambda match: f"\\{ord(match[0]):06x}", text)


def cell(value: object) -> str:
    """A source value, losing no digit."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Decimal):
        return f"{value:,.2f}" if value == round(value, 2) else f"{value.normalize():,f}"
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(":00")
    if isinstance(value, list):
        return "; ".join(map(cell, value))
    return str(value)


@lru_cache(10_000)
def file_name(name: str, period: int | None, suffix: str = ".html") -> str:
    """Safe on any system, and distinct for ids that differ only in case or punctuation."""
    slug = re.sub(r"[^A-Za-z0-9]+", "-", name)[-40:].strip("-")
    return "-".join(filter(None, [slug, str(period or ""), digest((name, period))[:8]])) + suffix


def case_title(case: Case, casework: Casework) -> str:
    return f"{spaced(casework.noun)} {case.entity_id}" + f", {case.period}" * bool(case.period)


def why(case: Case) -> list[str]:
    """The reasons, or why there are none."""
    if case.is_blind:
        return [DRAWN]
    if case.reasons:
        return list(case.reasons)
    if case.rank is None:
        return ["Not in the current ranking"]
    if case.lane == OTHER:
        return ["The ranking gives no reason to review it"]
    return ["Next by score; reasons are worked out only near the top" if case.is_open else "No reason to review it now"]


def on_record(label: int | None) -> str:
    return "" if label is None else "labelled positive" if label else "labelled negative"


def signed(event: "Event") -> str:
    return f"{happened(event)} by {event.signature}, {event.at:%Y-%m-%d}"


def happened(event: "Event") -> str:
    value = str(event.value)
    if value and event.kind in (events.LOSS_FOUND, events.LOSS_RECOVERED):
        value = cell(Decimal(value))
    with_value, without = _HAPPENINGS[event.kind]
    return with_value.format(spaced(value) if event.kind == events.OUTCOME else value) if value else without
