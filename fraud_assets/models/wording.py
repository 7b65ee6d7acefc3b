"""How a feature is put into words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fraud_assets.ingest.columns import words
from fraud_assets.quality.identifiers import EXACT_IN_FLOAT32

Unit = Literal["number", "dollars", "share", "times", "flag", "year"]
# From a habit: the row, the column, how far it lifts the score, and the sentence.
Departure = tuple[int, str, float, str]


@dataclass(frozen=True)
class Wording:
    """`Wording("Billed {}", "dollars", "billed {}")` reads "Billed $2.1M; the median provider billed $20k"."""

    own: str
    unit: Unit = "number"
    peer: str = "has {}"
    names: Sequence[tuple[float, str]] = ()  # for numbers that stand for words, as a midpoint does for its range
    if_lower: str = ""  # why a value below its peers' counts, where a reader would expect the opposite

    @classmethod
    def plain(cls, column: str) -> "Wording":
        name = " ".join(column.replace("_", " ").replace("{}", "").split())
        return cls(name + " is {}", "year" if "year" in words(column).split() else "number")

    def phrase(self, value: object) -> str:
        return self.own.replace("{}", self._spelt(value))

    def sentence(self, value: object, peer: object, noun: str) -> str:
        own, theirs = self._spelt(value), self._spelt(peer)
        if self.unit == "flag":
            return f"{self.phrase(value)}, {'like' if own == theirs else 'unlike'} the typical {noun}"
        if own == theirs and isinstance(value, float) and isinstance(peer, float) and abs(value - peer) > 0:
            own, theirs = f"{value:,.6g}", f"{peer:,.6g}"
        typical = "typical" if isinstance(peer, str) else "median"
        told = f"{self.own.replace('{}', own)}; the {typical} {noun} {self.peer.replace('{}', theirs)}"
        is_lower = isinstance(value, float) and isinstance(peer, float) and value < peer
        return f"{told}, and {self.if_lower}" if self.if_lower and is_lower else told

    def _spelt(self, value: object) -> str:
        return spell(next((name for number, name in self.names if number == value), value), self.unit)


def spell(value: object, unit: Unit = "number") -> str:
    if isinstance(value, str):
        return f"“{value}”"
    if not isinstance(value, int | float) or value != value:
        return "no value"
    if unit == "flag":
        return "yes" if value else "no"
    if unit == "share":
        return f"{value:.1%}" if 0 < abs(value) < 0.1 else f"{value:.0%}"
    if unit == "dollars":
        return dollars(value)
    digits = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    if unit == "times":
        return f"{digits} times"
    if unit == "year" and 1_000 <= value < 3_000:
        return f"{value:.0f}"
    if EXACT_IN_FLOAT32 <= abs(value) < 1e15:  # as models hold it, so further digits would be made up
        return f"{value / 1e6:,.1f} million"
    # Cents stay, since 9,999.99 says what 10,000 does not.
    has_cents = 10 <= abs(value) < 1e5 and round(value, 2) % 1 and np.float32(round(value, 2)) == np.float32(value)
    return f"{value:,.2f}" if has_cents else digits


def dollars(value: float) -> str:
    sign, size = "-" if value < 0 else "", abs(value)
    for least, scale, suffix in ((999.5e6, 1e9, "B"), (999.5e3, 1e6, "M"), (9_999.5, 1e3, "k")):
        if size >= least:
            return f"{sign}${size / scale:,.{1 if size / scale < 10 else 0}f}{suffix}"
    return f"{sign}${size:,.0f}" if size >= 100 or size == round(size) else f"{sign}${size:.2f}"
