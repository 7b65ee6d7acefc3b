"""What is particular to each domain. A package here is a domain; none imports another.

It has `Options`, `declare(options) -> Domain`, and a module `sample` with `write(folder, seed)`.
"""

import pkgutil
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from fraud_assets.errors import UserError
from fraud_assets.pipeline.domain import Domain
from fraud_assets.settings import SETTINGS_FILE, load_settings

BUILT_IN = sorted(module.name for module in pkgutil.iter_modules(__path__) if module.ispkg)


def load_domains(data: Path, names: Iterable[str] = ()) -> dict[str, Domain]:
    """Those named, or all."""
    settings = load_settings(data)
    if unknown := sorted(set(settings.sections) - set(BUILT_IN)):
        raise UserError(f"{SETTINGS_FILE}: [{unknown[0]}] is no domain. There are {', '.join(BUILT_IN)}.")
    domains = {}
    for name in names or BUILT_IN:
        if name not in BUILT_IN:
            raise UserError(f"{name} is no domain. There are {', '.join(BUILT_IN)}.")
        module = import_module(f"{__name__}.{name}")
        domains[name] = module.declare(settings.options(module.Options, name))
    return domains


def write_sample(name: str, data: Path, seed: int) -> None:
    folder = data / name
    folder.mkdir(parents=True, exist_ok=True)
    import_module(f"{__name__}.{name}.sample").write(folder, seed)
