"""Finds a category's name, group, role and direction: from the user's table, else Minnesota's, else its words."""

import csv
import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import polars as pl

from fraud_assets.ingest.columns import plain_name

UNCATEGORISED = "Uncategorised"
_EXPENSE = 2
_INCOME_ROLES = ("regular_income", "other_income")

# The first that matches a whole word wins. Income comes last, so that "Disability insurance" is a bill.
_ROLE_WORDS = {
    "adjustment": "depreciation|adjustments?",
    "trust": "to trust",
    "transfer": "transfers?",
    "necessity": "(?<!refund )tax(es)?(?! refunds?)|funerals?|burial|cremation|hospital|doctors?|dental|ambulance",
    "care_bill": "care facility|care home|nursing home|assisted living|residential care",
    "fee": "(conservator|guardian|fiduciary|trustee).*fees?|fees?.*(conservator|guardian|fiduciary|trustee)",
    "gift": "gifts?(?! received)|donations?|charity",
    "cash": "cash|atm|misc(ellaneous)?(?! income)|pocket money",
    "home_bill": "rent(?! (received|income))|mortgage|utilities|electricity",
    "bill": "insurance|premiums?",
    "home": "groceries|gasoline",
    "regular_income": "social security|ssi|ssdi|pension|annuity|(va|veterans|disability) benefits?",
    "other_income": "income|wages|salary|dividends?|inheritance|proceeds|refunds?|received",
}


@dataclass(frozen=True)
class Category:
    name: str
    group: str
    role: str
    is_income: bool
    is_guessed: bool = False  # from the words of its name

    def renamed(self, name: str) -> "Category":
        """A group of its own follows its name."""
        return replace(self, name=name, group=name if self.group == self.name else self.group)


@cache
def minnesota() -> dict[str, Category]:
    """By id and by name."""
    with Path(__file__).with_name("categories.csv").open(encoding="utf-8") as file:
        rows = list(csv.reader(file))[1:]
    return {
        _key(spelling): Category(name, group, role, int(kind) != _EXPENSE)
        for number, name, group, role, kind in rows
        for spelling in (number, name)
        if spelling
    }


class Catalogue:
    def __init__(self, table: pl.DataFrame) -> None:
        # Sorted, so that the order of the rows does not decide which of two namesakes a name finds.
        rows = (
            table.select("TransactionCategoryId", "Description", "CategoryTypeId", "Group", "Role")
            .sort(pl.all())
            .rows()
        )
        self._has_minnesota_ids = _are_minnesota_ids([row[:2] for row in rows])
        self._own: dict[str, Category] = {}
        for number, name, kind, group, role in rows:
            usual = self._built_in(number, name)
            is_income = kind != _EXPENSE if kind is not None else usual.is_income
            if role and role != "transfer":
                is_income = role in _INCOME_ROLES
            category = Category(name or usual.name, group or usual.group, role or usual.role, is_income)
            self._own |= {_key(spelling): category for spelling in (name, number) if spelling}

    def find(self, number: str | None, name: str | None) -> Category:
        own = self._own.get(_key(number or "")) or self._own.get(_key(name or ""))
        return own or self._built_in(number, name)

    def resolve(self, pairs: list[tuple[str | None, str | None]]) -> list[Category]:
        """Spellings of one unknown name become one category."""
        self._has_minnesota_ids &= _are_minnesota_ids(pairs)
        found = [self.find(*pair) for pair in pairs]
        spelling = {_key(name): name for name in sorted((category.name for category in found), reverse=True)}
        return [category.renamed(spelling[_key(category.name)]) for category in found]

    def _built_in(self, number: str | None, name: str | None) -> Category:
        text = name or number or UNCATEGORISED
        by_id = minnesota().get(_key(number or "")) if self._has_minnesota_ids else None
        by_name = None if text.isdecimal() else minnesota().get(_key(text))
        return by_name or by_id or guess(f"Category {_key(text)}" if text.isdecimal() else text)


def _are_minnesota_ids(pairs: list[tuple[str | None, str | None]]) -> bool:
    """Another court's number 198 need not be a funeral. The names beside the ids tell."""
    known = minnesota()
    agree = [
        _key(known[_key(number)].name) == _key(name)
        for number, name in pairs
        if number and name and number.isdecimal() and _key(number) in known
    ]
    return 2 * sum(agree) >= len(agree)


def guess(name: str) -> Category:
    words = " ".join(re.findall(r"[^\W_]+", name.casefold()))
    role = next((role for role, pattern in _ROLE_WORDS.items() if re.search(rf"\b({pattern})\b", words)), "ordinary")
    arrives = role == "transfer" and re.search(r"\btransfers? (from|in)\b", words) is not None
    return Category(name, name, role, role in _INCOME_ROLES or arrives, is_guessed=True)


def _key(text: str) -> str:
    return str(int(text)) if text.isdecimal() else plain_name(text) or text
