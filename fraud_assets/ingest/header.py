"""Recognises a source by its columns, and finds each of them in a header."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE
from fraud_assets.ingest import ledger
from fraud_assets.ingest.columns import Column, Source, plain_name
from fraud_assets.ingest.cures import header_cure
from fraud_assets.ingest.currencies import header_currency
from fraud_assets.ingest.feed import about


class OtherTable(UserError):
    """It lacks half or more of what the closest source needs."""


@dataclass(frozen=True)
class Recogniser:
    sources: Sequence[Source]
    renames: Mapping[str, str]  # our name, perhaps as `source.Column`, and the user's

    def spellings(self, column: Column) -> list[str]:
        """In order of preference."""
        return self._spellings[id(column)]

    @cached_property
    def _spellings(self) -> dict[int, list[str]]:
        """By identity, because sources may declare equal columns and map them apart."""
        found: dict[int, list[str]] = {}
        for source in self.sources:
            money = {column.direction_of for column in source.columns}
            for column in source.columns:
                names = self._mapped(
                    source, (column.name, *column.aliases, *ledger.DIRECTION * bool(column.direction_of))
                )
                debits = self._mapped(source, ledger.DEBIT) * (column.name in money)
                found[id(column)] = list(dict.fromkeys([*names, *debits, *found.get(id(column), ())]))
        return found

    def _mapped(self, source: Source, names: Sequence[str]) -> list[str]:
        ours = [plain_name(name) for name in names]
        given = [(name.partition("."), name, plain_name(theirs)) for name, theirs in self.renames.items()]
        own = [theirs for (owner, _, name), _, theirs in given if owner == source.name and plain_name(name) in ours]
        return own + [theirs for _, name, theirs in given if plain_name(name) in ours] + ours

    def known_names(self) -> set[str]:
        return set(self._known)

    @cached_property
    def _known(self) -> set[str]:
        return {name for names in self._spellings.values() for name in names}

    def recognise(self, name: str, header: Sequence[str]) -> tuple[Source, dict[str, int]]:
        """The closest source, and the position of each of its columns that the header has."""
        short = [self._name(cell) for cell in header]
        names = [each if short.count(each) == 1 else plain_name(cell) for each, cell in zip(short, header, strict=True)]
        source = self._closest(names)
        positions = self._without_lone_debits(source, names, self.locate(name, source, names))
        missing = [c.name for c in source.columns if c.required and c.name not in positions]
        if missing:
            lacks = (
                f"lacks the column{'s' * (len(missing) > 1)} {', '.join(missing)} of {source.name}. "
                f"If it has other names for them, map those under `columns` in {SETTINGS_FILE}."
            )
            if len(positions) > len(missing):
                raise about(source.name, UserError(f"{name} {lacks}"))
            raise about(source.name, OtherTable(f"{name} is not recognised: it {lacks} {header_cure(name)}"))
        return source, positions | self._ledger_positions(source, names, positions)

    def closest(self, header: Sequence[str]) -> Source:
        return self._closest([self._name(cell) for cell in header])

    def _name(self, cell: str) -> str:
        """`Amount (USD)` is `Amount`."""
        return plain_name(cell if plain_name(cell) in self._known else header_currency(cell)[0])

    def _without_lone_debits(self, source: Source, names: list[str], positions: dict[str, int]) -> dict[str, int]:
        """A column such as Payments is the amount only beside its credits."""
        money = {column.direction_of for column in source.columns}
        is_paired = ledger.CREDIT_COLUMN in self._ledger_positions(source, names, positions)
        lone = {
            column.name
            for column in source.columns
            if column.name in money & positions.keys()
            and names[positions[column.name]] not in self._mapped(source, (column.name, *column.aliases))
        }
        return {name: place for name, place in positions.items() if is_paired or name not in lone}

    def _ledger_positions(self, source: Source, names: list[str], positions: Mapping[str, int]) -> dict[str, int]:
        """Of the column of credits, beside a column of debits."""
        money = next((column.direction_of for column in source.columns if column.direction_of), None)
        if money is None or money not in positions:
            return {}
        credits = [names.index(name) for name in self._mapped(source, ledger.CREDIT) if name in names]
        is_paired = credits and names[positions[money]] in self._mapped(source, ledger.DEBIT)
        return {ledger.CREDIT_COLUMN: credits[0]} if is_paired else {}

    def _closest(self, names: list[str]) -> Source:
        """The one that knows the most of these columns; of several, the one that misses the fewest."""

        def likeness(source: Source) -> tuple[int, int, int]:
            found = {column: set(self.spellings(column)).intersection(names) for column in source.columns}
            missing = sum(column.required and not own for column, own in found.items())
            return len(set().union(*found.values())), -missing, sum(map(bool, found.values()))

        return max(self.sources, key=likeness)

    def locate(self, name: str, source: Source, names: list[str]) -> dict[str, int]:
        positions: dict[str, int] = {}
        for column in sorted(source.columns, key=lambda column: column.beside is not None):
            for spelling in self.spellings(column):
                free = [i for i, cell in enumerate(names) if cell == spelling and i not in positions.values()]
                if len(free) > 1 and column.beside not in positions:
                    message = f"{name} has the column {column.name} twice. Rename or remove one."
                    raise about(source.name, UserError(message))
                if free:
                    neighbour = positions.get(column.beside or "", 0)
                    positions[column.name] = min((abs(i - neighbour), i < neighbour, i) for i in free)[2]
                    break
        return positions
