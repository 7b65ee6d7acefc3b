"""Lines up the headers of an own table's extracts, and gives each column a name that can be stored."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE
from fraud_assets.domains.custom.options import Options
from fraud_assets.features.query import free_name
from fraud_assets.ingest.columns import plain_name

_UNNAMED = re.compile(r"|Unnamed: \d+|__index_level_\d+__")


@dataclass
class Field:
    """One of the user's columns."""

    written: str
    positions: dict[int, int] = field(default_factory=dict)  # in each header that has it
    role: str = ""  # the setting that names it: id, label, time, amount or ignore
    stored: str = ""

    @property
    def is_unnamed(self) -> bool:
        return bool(_UNNAMED.fullmatch(self.written))


def role_names(options: Options) -> dict[str, str]:
    """Stored as the settings spell them, so that they are known before any data is read."""
    names: dict[str, str] = {}
    for role, name in options.roles.items():
        names[role] = free_name(_tidy(name), names.values())
    return names


def lay_out(headers: Sequence[Sequence[str]], options: Options) -> list[Field]:
    """Those with a role in the settings' spelling, the others as first written."""
    fields = line_up(headers, options.columns)
    names = role_names(options)
    for role, name in [*options.roles.items(), *(("ignore", name) for name in options.ignore)]:
        each = find(fields, name, role)
        if each.role not in ("", role):
            raise UserError(f"{SETTINGS_FILE} names the column {each.written} as both {each.role} and {role}.")
        each.role, each.stored = role, names.get(role, "")
    taken = list(names.values())
    for each in fields:
        if not each.stored:
            each.stored = free_name(each.written or "unnamed", taken)
            taken.append(each.stored)
    return fields


def find(fields: Sequence[Field], name: str, setting: str) -> Field:
    exact = [each for each in fields if each.written == _tidy(name)]
    found = exact or [each for each in fields if plain_name(name) and plain_name(each.written) == plain_name(name)]
    if len(found) != 1:
        fault = f"{len(found)} columns have that name" if found else "no extract has that column"
        raise UserError(f"`{setting}` in {SETTINGS_FILE} names {name}, but {fault}.")
    return found[0]


def line_up(headers: Sequence[Sequence[str]], renames: Mapping[str, str]) -> list[Field]:
    """Case and punctuation may differ between files, unless they are all that tells two columns apart."""
    ours = {plain_name(theirs): name for name, theirs in renames.items()}
    tidied = [[_tidy(ours.get(plain_name(cell), cell)) for cell in header] for header in headers]
    alike = {"", *(name for header in tidied for name, n in Counter(map(plain_name, header)).items() if n > 1)}
    fields: dict[tuple[str, int], Field] = {}
    for number, header in enumerate(tidied):
        seen: Counter[str] = Counter()
        for position, cell in enumerate(header):
            name = cell if plain_name(cell) in alike else plain_name(cell)
            seen[name] += 1
            fields.setdefault((name, seen[name]), Field(cell)).positions[number] = position
    return list(fields.values())


def _tidy(name: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\u200b\ufeff]", " ", unicodedata.normalize("NFC", name)).split())
