"""Parquet files that never change, each named by its content, and the notes that list them."""

import json
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from fraud_assets.core.home import put_in_place
from fraud_assets.core.versions import file_sha256

_DRAFT = ".part.draft"  # the caller holds the folder's lock
_GROUP_ROWS = 122_880  # DuckDB gives each such group to a thread


def write_part(folder: Path, rows: pl.DataFrame) -> Path:
    return keep_part(folder, partial(rows.write_parquet, compression="snappy", row_group_size=_GROUP_ROWS))


def keep_part(folder: Path, write: Callable[[Path], object]) -> Path:
    write(draft := folder / _DRAFT)
    put_in_place(draft, target := folder / _name(draft))
    return target


def copy_part(folder: Path, part: Path) -> Path:
    put_in_place(shutil.copyfile(part, folder / _DRAFT), folder / part.name)
    return folder / part.name


def read_note(path: Path) -> Any:
    """What a cache keeps as JSON; None if it is missing or damaged, so that it is made again."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def is_whole(part: Path) -> bool:
    return part.exists() and part.name == _name(part)


def scan_part(part: Path) -> pl.LazyFrame:
    return pl.scan_parquet(part, glob=False, hive_partitioning=False)


def _name(path: Path) -> str:
    return f"{file_sha256(path)[:16]}.parquet"
