"""A domain's folder, worked into what was delivered before."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE, DomainOptions
from fraud_assets.core.versions import digest
from fraud_assets.ingest.columns import Source
from fraud_assets.ingest.deliveries import PENDING, Record
from fraud_assets.ingest.files import data_files
from fraud_assets.ingest.folder import Folder
from fraud_assets.ingest.intake import Arrival, Intake
from fraud_assets.ingest.sqlserver import has_url
from fraud_assets.tables.deliveries import (
    accepted_record,
    folder_hashes,
    next_batch,
    next_record,
    store_of,
)
from fraud_assets.tables.table import Place


def server_table(source: Source, options: DomainOptions, place: Place) -> str | None:
    """The one in the settings; else its usual one, if there is a server and there are no files."""
    if source.name in options.sql_tables:
        return options.sql_tables[source.name]
    return source.sql_table if has_url() and not data_files(place.folder) else None


def content_version(*frames: pl.DataFrame) -> str:
    filled = [frame.select(column.name for column in frame if column.count()) for frame in frames]
    return digest([(frame.columns, frame.height, frame.height and frame.hash_rows().sum()) for frame in filled])


@dataclass(frozen=True)
class Inbox:
    """Of all a domain's sources, since only its columns tell whose a file is, and they share their ids."""

    sources: tuple[Source, ...]
    options: DomainOptions
    first_year: int | None
    _folders: dict[Place, Folder] = field(default_factory=dict)

    def possible(self, years: set[int]) -> set[int]:
        return {year for year in years if (self.first_year or year) <= year <= date.today().year}

    @contextmanager
    def opened(self, source: Source, place: Place) -> Iterator[Intake]:
        """All that was delivered, with the folder's files worked in."""
        store, hashes = store_of(place), folder_hashes(place)
        served = [each.name for each in self.sources if server_table(each, self.options, place)]
        reading = digest(self.folder(place).reading, served)
        with store.lock():
            accepted, record = accepted_record(store), store.read(PENDING)
            wanted = next_record(accepted, hashes, reading)
            if record and (record.follows, record.folder, record.reading) == (accepted.version, hashes, reading):
                intake = self._intake(place, record)
            else:
                intake = self._with_files(place, accepted, wanted, served)
                store.write(PENDING, record := intake.record)
            if fault := record.faults.get(source.name):
                raise UserError(fault)
            if source.name not in served:
                self._refuse_absence(source, place, record)
            yield intake

    def folder(self, place: Place) -> Folder:
        return self._folders.setdefault(place, Folder(place.folder, self.sources, self.options, place.cache("files")))

    def _intake(self, place: Place, record: Record) -> Intake:
        return Intake(store_of(place), record, self.sources, self.options, self.first_year)

    def _with_files(self, place: Place, accepted: Record, record: Record, served: Sequence[str]) -> Intake:
        def is_read(file: str) -> bool:
            own = [each for each in accepted.deliveries if each.file == file and not each.is_superseded]
            is_current = all(each.reading == record.reading and record.holds(each) for each in own)
            return bool(own) and is_current and accepted.folder.get(file) == record.folder[file]

        unread = [file for file in record.folder if not is_read(file)]
        if not unread:
            return self._intake(place, record)
        orders = {
            each.source: each.date_order for each in record.deliveries if each.date_order and not record.holds(each)
        }
        found, faults = self.folder(place).read(orders, set(unread))
        usable = [by_file for name, by_file in found.items() if name not in (*served, *faults)]
        arrivals = [
            Arrival(file, record.folder[file], extracts)
            for file in unread
            if (extracts := [extract for by_file in usable for extract in by_file.get(file, ())])
        ]
        intake = self._intake(place, replace(record, faults=faults))
        intake.receive(arrivals, next_batch(accepted), record.reading)
        return intake

    def _refuse_absence(self, source: Source, place: Place, record: Record) -> None:
        others = [each.name for each in self.sources if each.stands_in_for == source.name]
        if source.required and not any(record.of(name) or name in record.faults for name in (source.name, *others)):
            columns = ", ".join(column.name for column in source.columns if column.required)
            server = f" To read it from SQL Server, set sql_tables.{source.name} in {SETTINGS_FILE}." * has_url()
            absence = f"No file in {place.folder} holds {source.name}, with the columns {columns}.{server}"
            raise UserError(next(iter(record.faults.values()), absence))  # a file that failed may be the one
