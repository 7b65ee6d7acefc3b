"""DuckDB, set up to send nothing out and to spill inside the home folder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import duckdb

from fraud_assets.core.home import Home

_idle: dict[tuple[Home, str | None], duckdb.DuckDBPyConnection] = {}


@contextmanager
def connect(home: Home, memory_limit: str | None = None) -> Iterator[duckdb.DuckDBPyConnection]:
    """An empty database in memory."""
    with duckdb.connect(config=_config_in(home, memory_limit)) as connection:
        connection.execute("SET enable_progress_bar = false")
        yield connection


@contextmanager
def connect_again(home: Home, memory_limit: str | None) -> Iterator[duckdb.DuckDBPyConnection]:
    """An empty database that is emptied and kept for the next caller, since making one takes longer than most steps."""
    database = _idle.pop((home, memory_limit), None) or duckdb.connect(config=_config_in(home, memory_limit))
    with database.cursor() as connection:
        connection.execute("SET enable_progress_bar = false; SET enable_external_file_cache = false")
        yield connection
    database.execute("ATTACH ':memory:' AS emptying; USE emptying; RESET disabled_optimizers")  # a step may set it
    for (name,) in database.sql("SELECT database_name FROM duckdb_databases() WHERE NOT internal").fetchall():
        if name != "emptying":
            database.execute(f"DETACH {quoted(name)}")
    database.execute("ATTACH ':memory:' AS memory; USE memory; DETACH emptying")
    _idle.clear()
    _idle[home, memory_limit] = database


def _config_in(home: Home, memory_limit: str | None) -> dict[str, Any]:
    with suppress(OSError):  # a reader may have no right to write here
        home.folder("scratch")
    # DuckDB makes this folder only if it spills, and removes it on closing.
    return connection_config(home.root / "scratch" / f"spill-{uuid4().hex}", memory_limit)


def connection_config(spill: Path | None = None, memory_limit: str | None = None) -> dict[str, Any]:
    config: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    if spill:
        config["temp_directory"] = str(spill)
    if memory_limit:
        config["memory_limit"] = memory_limit
    return config


def lock_down(connection: duckdb.DuckDBPyConnection) -> None:
    """For a user's SQL: from here on, the connection can reach no file and change no setting."""
    connection.execute(
        "SET enable_progress_bar = false; SET enable_external_access = false; SET lock_configuration = true"
    )


def quoted(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def literal(text: str | Path) -> str:
    """For the few places, such as ATTACH and COPY, that take no bound parameter."""
    return "'" + str(text).replace("'", "''") + "'"


def scan(paths: list[Path]) -> str:
    """A FROM item over Parquet files, whatever characters their folders' names hold."""
    escaped = ["".join(f"[{char}]" if char in "[*?" else char for char in str(path)) for path in paths]
    return f"read_parquet([{', '.join(map(literal, escaped))}], union_by_name = true, hive_partitioning = false)"
