"""Dagster's SQLite event log, with its connections kept open for the length of a command.

The stock one connects, compiles and syncs to disk for each event, which is a third of a small run's time.
The files are the same, so the UI reads them with the stock class.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property

import sqlalchemy as sa
from dagster._core.storage.event_log.sqlite.sqlite_event_log import INDEX_SHARD_NAME, SqliteEventLogStorage


class PooledEventLog(SqliteEventLogStorage):
    @cached_property
    def engines(self) -> dict[str, sa.Engine]:
        return {}

    def index_connection(self) -> AbstractContextManager[sa.Connection]:
        return self.run_connection(INDEX_SHARD_NAME)

    @contextmanager
    def run_connection(self, run_id: str | None = None) -> Iterator[sa.Connection]:
        assert run_id
        if run_id not in self.engines:
            with super().run_connection(run_id):  # creates the file's tables
                engine = sa.create_engine(self.conn_string_for_shard(run_id), connect_args={"timeout": 60})
            sa.event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous = NORMAL"))
            self.engines[run_id] = engine
        with self.engines[run_id].begin() as connection:
            yield connection

    def dispose(self) -> None:
        for engine in self.engines.values():
            engine.dispose()
        super().dispose()
