"""Tables on SQL Server, worked into what was delivered before."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from fraud_assets.core.errors import UserError
from fraud_assets.ingest.columns import Source
from fraud_assets.ingest.deliveries import PENDING
from fraud_assets.ingest.extract import Extract
from fraud_assets.ingest.intake import Arrival, Intake
from fraud_assets.ingest.merge import merge, refuse_many_bad_rows
from fraud_assets.ingest.sqlserver import MissingTable
from fraud_assets.ingest.sqlserver_source import ServerSource, ServerYears
from fraud_assets.ingest.years import without_impossible_dates
from fraud_assets.tables.deliveries import (
    accepted_record,
    deliveries_version,
    next_batch,
)
from fraud_assets.tables.inbox import Inbox, content_version
from fraud_assets.tables.table import Place


@dataclass(frozen=True)
class ServerInbox:
    inbox: Inbox
    # Of a table that was read whole: its count of rows and the store's version, and the years built since.
    _whole: dict[str, tuple[tuple[int, str], set[int]]] = field(default_factory=dict)

    def opened(self, source: Source, table: str) -> ServerSource | ServerYears | None:
        try:
            server = ServerSource.opened(table, source, self.inbox.options)
        except MissingTable:
            if source.required or source.name in self.inbox.options.sql_tables:
                raise
            return None
        return (
            ServerYears(server, self.inbox.first_year) if server.day is not None and self.inbox.first_year else server
        )

    def forget_unpublished(self, intake: Intake, source: Source, server: ServerYears) -> None:
        """A year that only a failed run has read, and that has left the server since."""
        accepted = {each.file for each in accepted_record(intake.store).deliveries}
        gone = [
            each
            for each in intake.record.of(source.name)
            if each.file not in accepted and self.inbox.possible(set(each.years)) - set(server.years)
        ]
        if gone:
            left = [each for each in intake.record.deliveries if each not in gone]
            intake.record = replace(intake.record, deliveries=left)
            intake.store.write(PENDING, intake.record)

    def read_whole(self, source: Source, place: Place, server: ServerSource, year: int | None) -> None:
        """Where only our reader can tell the years, as of dates kept as text, one reading serves each of them once."""
        state = (server.table.count(), deliveries_version(place)) if source.year_column else (0, "")
        known, built = self._whole.get(source.name, (None, set()))
        if state != known or year in built:
            self.receive_parts(source, place, [(server.whole(), 0)])
            built = set()
        self._whole[source.name] = state, built if year is None else built | {year}

    def receive_parts(self, source: Source, place: Place, parts: Sequence[tuple[Extract, int]]) -> None:
        """A server's table, or a year of it, is delivered as a file of that name would be."""
        for extract, among in parts:
            merged = merge(source, [extract])
            if source.year_column and self.inbox.first_year:
                merged = without_impossible_dates(merged, source.year_column, self.inbox.first_year)
            read = {extract.name: among or merged.read[extract.name]}
            refuse_many_bad_rows(replace(merged, read=read), self.inbox.options.max_rejected_share)
        arrivals = [Arrival(each.name, content_version(each.rows, each.rejected), [each]) for each, _ in parts]
        with self.inbox.opened(source, place) as intake:
            accepted, files = accepted_record(intake.store), {each.file for each in arrivals}
            # What a failed run read from these parts was never accepted.
            others = [each for each in intake.record.deliveries if each.file not in files]
            deliveries = others + [each for each in accepted.deliveries if each.file in files]
            intake.record = replace(intake.record, deliveries=deliveries)
            intake.receive(arrivals, next_batch(accepted), intake.record.reading)
            if fault := intake.record.faults.get(source.name):
                raise UserError(fault)
            intake.store.write(PENDING, intake.record)
