"""Keeps the connections to Dagster's SQLite event log open while a command runs.

Dagster connects, syncs to disk and disconnects for each event, which doubles the cost of a small step.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa


@contextmanager
def kept_open(folder: Path) -> Iterator[None]:
    """SQLAlchemy's connections to the files in `folder` are used again, whichever engine asks."""
    idle: dict[str, list[sqlite3.Connection]] = defaultdict(list)

    class Kept(sqlite3.Connection):
        file: str

        def close(self) -> None:
            idle[self.file].append(self)

    def connect(dialect: sa.Dialect, record: object, arguments: list[str], options: Any) -> sqlite3.Connection | None:
        if dialect.name != "sqlite" or Path(file := arguments[0]).parent != folder:
            return None
        if idle[file]:
            return idle[file].pop()
        connection = Kept(file, **options)
        connection.file = file
        # These files have a write-ahead log, so a power cut can cost the last events but cannot damage them.
        connection.execute("PRAGMA synchronous = NORMAL")
        return connection

    sa.event.listen(sa.Engine, "do_connect", connect)
    try:
        yield
    finally:
        sa.event.remove(sa.Engine, "do_connect", connect)
        for connections in idle.values():
            for connection in connections:
                sqlite3.Connection.close(connection)
