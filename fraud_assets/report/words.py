"""How values, names and cases are written, alike on pages and in the workbook."""

import re
from datetime import datetime
from decimal import Decimal

from fraud_assets.cases.log import Decision
from fraud_assets.cases.queue import LABELLED, OTHER, QUEUE, RANDOM, Case
from fraud_assets.core.versions import digest
from fraud_assets.models.wording import dollars
from fraud_assets.tables.domain import Casework

LANES = {QUEUE: "Queue", RANDOM: "Random sample", LABELLED: "Already labelled", OTHER: "Chosen by a reviewer"}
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


def plural(noun: str, count: int = 2) -> str:
    if count == 1:
        return noun
    if noun.endswith("person"):
        return noun.removesuffix("person") + "people"
    return re.sub(r"(?<=[^aeiou])y$", "ie", noun) + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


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
    return str(value)


def file_name(case: Case) -> str:
    """Safe on any system, and distinct for ids that differ only in case or punctuation."""
    slug = re.sub(r"[^A-Za-z0-9]+", "-", case.entity_id)[-40:].strip("-")
    return "-".join(filter(None, [slug, str(case.period or ""), digest(case.key)[:8]])) + ".html"


def why(case: Case) -> list[str]:
    """The reasons, or why there are none."""
    if case.lane == RANDOM:
        return ["Drawn by lot, not for anything in its records"]
    if case.reasons:
        return list(case.reasons)
    if case.rank is None:
        return ["Not in the current ranking"]
    return ["Next by score; reasons are worked out only near the top" if case.is_open else "No reason to review it now"]


def on_record(label: int | None) -> str:
    return "" if label is None else "labelled positive" if label else "labelled negative"


def signed(decision: Decision) -> str:
    return f"{spaced(decision.outcome)} by {decision.decided_by}, {decision.decided_at[:10]}"
