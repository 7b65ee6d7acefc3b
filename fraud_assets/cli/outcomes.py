"""How each domain's run ended. Light to import, so that the demo starts its processes at once."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass

DOMAINS_AT_ONCE = min(os.cpu_count() or 1, 4)


@dataclass(frozen=True)
class Outcome:
    published: bool
    text: str


def announce(outcomes: Sequence[Outcome]) -> int:
    """Failures come last, so that the last lines name the cause. Gives the exit status."""
    for outcome in sorted(outcomes, key=lambda outcome: not outcome.published):
        print(f"\n{outcome.text}", file=sys.stdout if outcome.published else sys.stderr)
    return int(not all(outcome.published for outcome in outcomes))
