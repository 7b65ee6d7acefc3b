"""A model version's card: what it learned from, what it reads, how it did, and what it must not be used for."""

import re
from collections.abc import Mapping
from typing import Any

_MOST_FEATURES = 15
_LIMITS = """A score is a reason to look at a case, and no finding against anyone. It holds only as far as new cases
resemble the labelled ones, and it repeats any bias in how those were labelled. After each run, `audit_drift` says
whether new work differs, `audit_fairness` how often each protected group is queued, and `past_queues` how earlier
queues did."""


def model_card(domain: str, record: Mapping[str, Any]) -> str:
    """As Markdown."""
    figures = [
        f"| {name.replace('_', ' ')} | {value:.3f} | {low:.3f} to {high:.3f} | {record['chance'][name]:.3f} |"
        for name, value in record["figures"].items()
        for low, high in [record["intervals"][name]]
    ]
    members = [f"- {name}: {member['share']:.0%}" for name, member in record["members"].items()]
    shares = list(record["importance"].items())[:_MOST_FEATURES]
    left_out = [f"- {_text(name)} {_text(why)}" for name, why in record["barred"].items()]
    admitted = [f"- {_text(name)}, which tells {kind}" for name, kind in record["admitted"].items()]
    held_out = f", with each {_text(record['held_out'])} held out whole" if record["held_out"] else ""
    sections = {
        "Training": [
            f"Fitted at {record['fitted_at'][:19].replace('T', ' ')} UTC by fraud-assets {record['release']}, on "
            f"{record['labelled_rows']:,} labelled rows, {record['positives']:,} of them fraud. It blends:\n",
            *members,
        ],
        "Measured": [
            f"On rows that it never saw ({record['protocol'].replace('_', ' ')}{held_out}), "
            f"with a budget of {100 * record['budget']:g}%.\n",
            "| Metric | Value | 95% interval | Chance |\n|---|---|---|---|",
            *figures,
        ],
        "Features that matter most": [f"- {_text(name)}: {share:.0%}" for name, share in shares if share >= 0.005],
        "Columns left out": left_out,
        "Protected attributes that the settings admit": admitted,
        "Limits": [_LIMITS],
    }
    parts = [f"## {title}\n\n" + "\n".join(lines or ["None."]) for title, lines in sections.items()]
    return "\n\n".join([f"# {_text(domain)}: model {record['version']}", *parts]) + "\n"


def _text(name: str) -> str:
    return re.sub(r"[\\`*<>\[\]|]", r"\\\g<0>", name)
