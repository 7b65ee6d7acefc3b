"""Tells whether two spellings name the same payee, person or address."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import lru_cache

from rapidfuzz import process
from rapidfuzz.distance import OSA

# Legal forms, titles, and what banks write around a name.
_NOT_NAMES = frozenset(
    """the and inc incorporated llc llp ltd limited co company corp corporation pa pllc mr mrs ms dr jr sr
    pos ach debit purchase chk""".split()  # noqa: SIM905
)
_STREET_WORDS = {
    "road": "rd",
    "street": "st",
    "avenue": "ave",
    "drive": "dr",
    "lane": "ln",
    "boulevard": "blvd",
    "court": "ct",
    "suite": "ste",
    "north": "n",
    "south": "s",
    "east": "e",
    "west": "w",
}
_SHORTEST_WITH_A_TYPO, _SHORTEST_CUT, _TIMES_COMMONER = 10, 15, 4


def _words(text: str) -> list[str]:
    if not text.isascii():
        text = "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    return re.findall(r"[^\W_]+", re.sub("['\u2019.]", "", text.casefold()))


@lru_cache(2**16)
def name_key(text: str | None) -> str:
    """Without letter case, punctuation, legal forms, initials, and the numbers of stores and receipts."""
    surname_first = re.fullmatch(r"\s*([^\W\d]+),\s*([^\W\d]+)(\s+\w\.?)?\s*", text or "")
    written = f"{surname_first[2]} {surname_first[1]}" if surname_first else re.sub(r"#\s*\d+", " ", text or "")
    kept = [word for word in _words(written) if word not in _NOT_NAMES]
    kept = [word for word in kept if not (word.isdecimal() and len(word) > 2)] or kept
    if len(kept) == 3 and len(kept[1]) == 1 and kept[1].isalpha():
        del kept[1]
    return " ".join(kept)


@lru_cache(2**16)
def address_key(text: str | None) -> str:
    return " ".join(_STREET_WORDS.get(word, word) for word in _words(text or ""))


def usual_spellings(rows: Mapping[str, int], known: Collection[str]) -> dict[str, str]:
    """Each key's payee, given how many rows have each key.

    A key joins a much commoner one if it is one keystroke from it, or is its start, as banks cut names short.
    A key that is `known` to be somebody's name stays, as Mark Olson is not Mary Olson.
    """
    payees, by_start = {}, defaultdict[str, list[str]](list)
    for key in sorted(rows, key=lambda key: (-rows[key], key)):
        earlier, alike = by_start[key[:3]], []
        if key not in known and len(key) >= _SHORTEST_WITH_A_TYPO:
            alike = [each for each, *_ in process.extract(key, earlier, scorer=OSA.distance, score_cutoff=1)]
            alike = [each for each in alike if re.sub(r"\D", "", each) == re.sub(r"\D", "", key)]
            longer = [each for each in earlier if len(key) >= _SHORTEST_CUT and each.startswith(key)]
            alike += longer if len(longer) == 1 else []
        payees[key] = next((each for each in alike if rows[each] >= _TIMES_COMMONER * rows[key]), key)
        if payees[key] == key:
            earlier.append(key)
    return payees
