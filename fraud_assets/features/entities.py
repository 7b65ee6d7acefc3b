"""Finds the columns that name a customer, a card, a device or the like."""

import re
from collections.abc import Mapping

import polars as pl

from fraud_assets.ingest.columns import words

MOST_ENTITIES = 4
# In the order in which they are likely to be the suspect.
_PARTIES = """customer cust client user member account acct cardholder claimant policyholder employee sender payer
orig originator reviewer author buyer seller salesperson provider card cc pan iban device email phone ip merchant
terminal vendor supplier payee receiver recipient dest beneficiary physician agent store shop""".split()  # noqa: SIM905
_KEY_WORDS = "id|uuid|guid|key|number|num|no|nr|hash|address|name|code"
_NAMES_A_PARTY = re.compile(rf"(?:^| )({'|'.join(_PARTIES)}) ?(?:{_KEY_WORDS})?$")
_NUMBERS_A_PARTY = re.compile(rf"^({'|'.join(_PARTIES)})$|(^| )({'|'.join(_PARTIES)}) ?({_KEY_WORDS})$")
_NAMES_A_DISTRICT = re.compile(r"zip|post ?(al|code)|plz")  # nobody is suspect for their neighbours' record
_NAMES_A_KEY = re.compile(r"(^| )(id|uuid|guid|key)$")
_FEWEST_VALUES, _FEWEST_REPEATS, _COMMON_LEVELS = 10, 0.01, 30


def is_named_like_an_entity(name: str) -> bool:
    return bool(_NAMES_A_PARTY.search(words(name)) or _NAMES_A_KEY.search(words(name)))


def is_named_like_a_party_number(name: str) -> bool:
    """`card_number` and `account` are, and `claims_per_provider` is not."""
    return bool(_NUMBERS_A_PARTY.search(words(name)))


def entity_word(name: str) -> str:
    """`CUSTOMER_ID` names a "customer"."""
    word = re.sub(r" (id|uuid|guid|key|number|num|no|nr|hash)$", "", words(name))
    return word if len(word) > 2 else name


def has_common_levels(values: pl.Series) -> bool:
    """Whether the levels that a model can learn one by one cover most rows."""
    counts = values.drop_nulls().unique_counts()
    return bool(2 * counts.top_k(_COMMON_LEVELS).sum() >= counts.sum())


def is_an_id(name: str, values: pl.Series) -> bool:
    """Models see the history of a party with many values, but not its id. Of a postcode they see neither."""
    return (is_named_like_an_entity(name) or bool(_NAMES_A_DISTRICT.search(words(name)))) and not has_common_levels(
        values
    )


def find_entities(rows: pl.DataFrame, types: Mapping[str, str]) -> list[str]:
    """Codes that repeat, and are named like an entity or have too many values for a category. The suspect is first."""
    found = []
    for name in (name for name, kind in types.items() if kind in ("code", "category")):
        values = rows[name].drop_nulls()
        distinct = values.n_unique()
        if distinct < _FEWEST_VALUES or len(values) - distinct < max(_FEWEST_REPEATS * rows.height, _FEWEST_VALUES):
            continue
        if party := _NAMES_A_PARTY.search(words(name)):
            found.append((_PARTIES.index(party[1]), name))
        elif is_named_like_an_entity(name):
            found.append((len(_PARTIES), name))
        elif not has_common_levels(values) and not _NAMES_A_DISTRICT.search(words(name)):
            found.append((len(_PARTIES) + 1, name))
    entities: list[str] = []
    for _, name in sorted(found):
        if len(entities) < MOST_ENTITIES and not any(_are_synonyms(rows, name, other) for other in entities):
            entities.append(name)
    return entities


def _are_synonyms(rows: pl.DataFrame, one: str, other: str) -> bool:
    """As a customer's number and name are."""
    return rows.select(one, other).n_unique() == rows[one].n_unique() == rows[other].n_unique()
