"""What is particular to each domain. A package here is a domain; none imports another.

It has `Options`, `declare(options) -> Domain`, and a module `sample` with `write(folder, seed)`.
The package `custom` alone is none: it makes a domain of each `[custom.<name>]` in the settings.
"""

import pkgutil
import re
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import replacing
from fraud_assets.core.settings import SETTINGS_FILE, Settings, load_settings
from fraud_assets.features.own_sql import with_own_sql
from fraud_assets.tables.domain import Domain

CUSTOM = "custom"
BUILT_IN = sorted(module.name for module in pkgutil.iter_modules(__path__) if module.ispkg and module.name != CUSTOM)
SAMPLES = [*BUILT_IN, "shop"]  # the last shows a user's own tables

_FOLDER_NAME = re.compile(r"(?![. -])[^/\\\x00-\x1f]+(?<![. ])")
_LONGEST_NAME = 60


def load_domains(data: Path, names: Iterable[str] = ()) -> dict[str, Domain]:
    """Those named, or all."""
    settings = load_settings(data)
    if unknown := sorted(set(settings.sections) - {*BUILT_IN, CUSTOM}):
        raise UserError(
            f"{SETTINGS_FILE}: [{unknown[0]}] is no domain. There are {', '.join(BUILT_IN)}; "
            f"a table of your own goes under [{CUSTOM}.{unknown[0]}]."
        )
    known = [*BUILT_IN, *_own_names(settings)]
    domains = {}
    for name in names or known:
        if name not in known:
            raise UserError(f"{name} is no domain. There are {', '.join(known)}.")
        module = import_module(f"{__name__}.{name if name in BUILT_IN else CUSTOM}")
        if name in BUILT_IN:
            domains[name] = module.declare(settings.options(module.Options, name))
        else:
            domains[name] = module.declare(name, settings.options(module.Options, CUSTOM, name))
        domains[name] = with_own_sql(domains[name], data)
    return domains


def _own_names(settings: Settings) -> list[str]:
    """Each names a folder and a file, and some disks do not tell letter case apart."""
    sections = settings.sections.get(CUSTOM, {})
    taken = {name: name for name in BUILT_IN}
    for name, section in sections.items():
        if not isinstance(section, dict):
            raise UserError(f"{SETTINGS_FILE}: {name} must stand under a named section, such as [{CUSTOM}.cards].")
        if not _FOLDER_NAME.fullmatch(name) or len(name) > _LONGEST_NAME:
            raise UserError(
                f"{SETTINGS_FILE}: {name!r} cannot name a table. Use a folder's name of at most "
                f"{_LONGEST_NAME} characters, with no slash, and no dot, dash or space at its start."
            )
        if name.casefold() in taken:
            raise UserError(
                f"{SETTINGS_FILE}: [{CUSTOM}.{name}] clashes with the domain {taken[name.casefold()]}. "
                "Give it, and its folder, another name."
            )
        taken[name.casefold()] = name
    return list(sections)


def write_sample(name: str, data: Path, seed: int) -> None:
    (data / name).mkdir(parents=True, exist_ok=True)
    if name in BUILT_IN:
        import_module(f"{__name__}.{name}.sample").write(data / name, seed)
        return
    sample, path = import_module(f"{__name__}.{CUSTOM}.sample"), data / SETTINGS_FILE
    sample.write(data, seed)
    if name not in load_settings(data).sections.get(CUSTOM, {}):
        with replacing(path) as draft:
            draft.write_text((path.read_text("utf-8-sig") + "\n" if path.exists() else "") + sample.SETTINGS, "utf-8")
