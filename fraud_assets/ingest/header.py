"""Recognises a source by its columns, and finds each of them in a header."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE
from fraud_assets.ingest.columns import Column, Source, plain_name


@dataclass(frozen=True)
class Recogniser:
    sources: Sequence[Source]
    renames: Mapping[str, str]  # our name, and the user's

    def spellings(self, column: Column) -> list[str]:
        """In order of preference."""
        ours = [plain_name(name) for name in (column.name, *column.aliases)]
        return [plain_name(theirs) for name, theirs in self.renames.items() if plain_name(name) in ours] + ours

    def known_names(self) -> set[str]:
        return {name for s in self.sources for column in s.columns for name in self.spellings(column)}

    def recognise(self, name: str, header: Sequence[str]) -> tuple[Source, dict[str, int]]:
        """The closest source, and the position of each of its columns that the header has."""
        names = [plain_name(cell) for cell in header]
        source = self._closest(names)
        positions = self.locate(name, source, names)
        missing = [c.name for c in source.columns if c.required and c.name not in positions]
        if missing:
            verdict = "lacks" if len(positions) >= len(missing) else "is not recognised: it lacks"
            raise UserError(
                f"{name} {verdict} the column{'s' * (len(missing) > 1)} {', '.join(missing)} of "
                f"{source.name}. If it has other names for them, map those under `columns` in {SETTINGS_FILE}."
            )
        return source, positions

    def _closest(self, names: list[str]) -> Source:
        """A near miss that explains more columns wins: stays with two columns misnamed are not visits."""
        best = max(self.sources, key=lambda source: self._likeness(source, names))
        explained = self._explained(best, names)
        fuller = [
            s for s in self.sources if self._explained(s, names) > explained and self._likeness(s, names)[0] > 0.5
        ]
        return max(fuller, key=lambda source: self._likeness(source, names), default=best)

    def _explained(self, source: Source, names: list[str]) -> set[str]:
        return {name for column in source.columns for name in self.spellings(column)} & set(names)

    def _likeness(self, source: Source, names: list[str]) -> tuple[float, int]:
        """Columns of a sister source count against, so that a file with one missing is not taken for it."""
        found = {c.name for c in source.columns if set(self.spellings(c)) & set(names)}
        own = {name for column in source.columns for name in self.spellings(column)}
        foreign = (self.known_names() - own) & set(names)
        wanted = found | {column.name for column in source.columns if column.required}
        return len(found) / max(len(wanted) + len(foreign), 1), len(found)

    def locate(self, name: str, source: Source, names: list[str]) -> dict[str, int]:
        positions: dict[str, int] = {}
        for column in sorted(source.columns, key=lambda column: column.beside is not None):
            for spelling in self.spellings(column):
                free = [i for i, cell in enumerate(names) if cell == spelling and i not in positions.values()]
                if len(free) > 1 and column.beside not in positions:
                    raise UserError(f"{name} has the column {column.name} twice. Rename or remove one.")
                if free:
                    neighbour = positions.get(column.beside or "", 0)
                    positions[column.name] = min((abs(i - neighbour), i < neighbour, i) for i in free)[2]
                    break
        return positions
