"""Settles a file's spelling from its own values, or says that it cannot."""

from collections.abc import Mapping

from fraud_assets.core.errors import UserError

_DOMINANCE = 10


class Undecided(UserError):
    def __init__(self, doubt: str, remedy: str | None = None) -> None:
        super().__init__(f"{doubt}. Set {remedy} in the domain's section of the settings." if remedy else doubt)


def prevailing(votes: Mapping[str, int]) -> str | None:
    """The reading that nearly all clear values take: one typing slip does not unsettle a file."""
    winner = max(votes, key=lambda reading: votes[reading])
    others = sum(votes.values()) - votes[winner]
    return winner if votes[winner] > 0 and votes[winner] >= _DOMINANCE * others else None
