"""Fingerprints that decide when work can be skipped."""

import hashlib
import json
from functools import cache
from importlib.metadata import version
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# A wheel carries the SQL inside the package; a checkout keeps it at the top.
SQL_ROOT = PACKAGE / "sql" if (PACKAGE / "sql").is_dir() else PACKAGE.parent / "sql"


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_version() -> str:
    """Changes with any of our code or data files, and with the libraries whose objects we store."""
    import xgboost

    files = sorted({*PACKAGE.rglob("*"), *SQL_ROOT.rglob("*")})
    ours = sorted(file_sha256(path) for path in files if path.is_file() and "__pycache__" not in path.parts)
    libraries = ("duckdb", "imbalanced-learn", "numpy", "pandas", "polars", "scikit-learn")
    return digest(ours, [version(name) for name in libraries], xgboost.__version__)
