"""Fingerprints that decide when work can be skipped."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from types import FunctionType, MethodType

PACKAGE = Path(__file__).parents[1]
# A wheel carries the SQL inside the package; a checkout keeps it at the top.
SQL_ROOT = PACKAGE / "sql" if (PACKAGE / "sql").is_dir() else PACKAGE.parent / "sql"

_IMPORT = re.compile(r"^\s*from (fraud_assets[\w.]*) import (\([^)]*|.*)", re.MULTILINE)
_LIBRARIES = ("duckdb", "imbalanced-learn", "numpy", "pandas", "polars", "scikit-learn", "xgboost", "xgboost-cpu")


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_version(module: str) -> str:
    """Changes with this module, ours that it imports, the data files beside them, and the computing libraries."""
    found, waiting = {}, [module]
    while waiting:
        if (name := waiting.pop()) not in found and (read := _read_module(name)):
            found[name], imported = read
            waiting += imported
    return digest(found, _library_versions())


def fingerprint(value: object) -> str:
    """Of a function's code, and of every value and function that is bound to it."""
    return digest(_described(value, ()))


def _described(value: object, within: tuple[int, ...]) -> object:
    if value is None or isinstance(value, str | int | float) or id(value) in within:
        return value if isinstance(value, str | int | float) else None
    each = partial(_described, within=(*within, id(value)))
    if isinstance(value, partial):
        return each([value.func, value.args, value.keywords])
    if isinstance(value, MethodType):
        return each([value.__func__, value.__self__])
    if isinstance(value, FunctionType | type):
        cells = [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]
        bound = [cells, getattr(value, "__defaults__", None), getattr(value, "__wrapped__", None)]
        return [value.__qualname__, code_version(value.__module__), each(bound)]
    if isinstance(value, Mapping):
        return [[each(key), each(item)] for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [each(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(digest(each(item)) for item in value)
    if hasattr(value, "model_dump"):  # settings
        return each(value.model_dump(exclude=set(getattr(value, "UNVERSIONED", ()))))
    if type(value).__module__.startswith("fraud_assets."):
        # Declared fields alone, since an object's caches fill as it is used.
        names = [name for name in getattr(value, "__dataclass_fields__", ()) if name[0] != "_"]
        return each([type(value), {name: getattr(value, name) for name in names}])
    return re.sub(r" at 0x\w+", "", repr(value))


@cache
def _read_module(name: str) -> tuple[str, list[str]] | None:
    """Its fingerprint and the names that it imports, if it is a module of ours."""
    package, *parts = name.split(".")
    path = PACKAGE.joinpath(*parts)
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    if package != PACKAGE.name or not path.is_file():
        return None
    text = path.read_text("utf-8")
    imported = [
        each
        for source, names in _IMPORT.findall(text)
        for each in (source, *(f"{source}.{part}" for part in re.findall(r"\b[a-z_]\w*", names)))
    ]
    return digest(text, _data_beside(path.parent)), imported


@cache
def _data_beside(folder: Path) -> list[str]:
    """Templates, tables of facts, and the SQL steps that a domain's Python runs."""
    own = [] if folder == PACKAGE else [p for p in folder.iterdir() if not (p / "__init__.py").exists()]
    files = [file for path in own for file in (path, *path.rglob("*"))] + [*SQL_ROOT.glob(f"{folder.name}/*/*")]
    return sorted(file_sha256(file) for file in files if file.is_file() and file.suffix not in (".py", ".pyc"))


@cache
def _library_versions() -> dict[str, str]:
    found = {}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found
