"""A domain's deliveries, as a run and the commands use them: opened, accepted, removed, or tried on the side."""

import shutil
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import Home, discard
from fraud_assets.core.versions import digest
from fraud_assets.ingest.amendments import Effect
from fraud_assets.ingest.deliveries import ACCEPTED, PENDING, Delivery, DeliveryStore, Record
from fraud_assets.ingest.folder import file_hashes
from fraud_assets.ingest.intake import Intake
from fraud_assets.tables.domain import Domain
from fraud_assets.tables.first_deliveries import published_deliveries
from fraud_assets.tables.table import Place

_CACHED_ROWS = ("files", "merged-*", "extracts")  # the cache's folders that hold delivered rows


def store_of(place: Place) -> DeliveryStore:
    return DeliveryStore(place.home, place.domain)


def folder_hashes(place: Place) -> dict[str, str]:
    return file_hashes(place.folder, place.cache("hashes"))


def warehouse_note(place: Place) -> Path:
    """Says what the published file holds, so that the next publication can start from that file."""
    return place.cache("warehouse") / "contents.json"


def accepted_record(store: DeliveryStore) -> Record:
    """The caller holds the lock. A home with results and no record gets one from its published rows, once."""
    if record := store.read(ACCEPTED):
        return record
    record = published_deliveries(store) if store.home.warehouse(store.domain).exists() else Record()
    if record.deliveries:
        store.write(ACCEPTED, record)
    return record


def has_deliveries(place: Place) -> bool:
    return (store_of(place).path / ACCEPTED).exists() or place.home.warehouse(place.domain).exists()


def deliveries_version(place: Place) -> str:
    """Of the folder and of all that was delivered before. Accepting the folder's files leaves it as it is."""
    store, hashes = store_of(place), folder_hashes(place)
    with store.lock():
        return accepted_record(store).version_with(hashes)


def next_record(accepted: Record, hashes: dict[str, str], reading: str) -> Record:
    """The start of a pending one."""
    version = accepted.version_with(hashes)
    return replace(accepted, folder=hashes, version=version, follows=accepted.version, reading=reading, faults={})


def next_batch(accepted: Record) -> int:
    return max((delivery.batch for delivery in accepted.deliveries), default=0) + 1


def accept_deliveries(place: Place) -> None:
    """For a publication, once every check has passed: what the raw tables were built from now outlives its files."""
    store = store_of(place)
    with store.lock():
        pending, accepted = store.read(PENDING), store.read(ACCEPTED) or Record()
        if not pending or pending.faults or pending.follows != accepted.version:
            return
        if pending.folder == folder_hashes(place):  # else it was left by a run that failed
            store.write(ACCEPTED, pending)
            (store.path / PENDING).unlink()


def remove_deliveries(place: Place, files: Collection[str]) -> list[Delivery]:
    """Every version of each file, or the one sheet, version or server table that is named. Gives what went."""
    store = store_of(place)
    with store.lock():
        record = accepted_record(store)
        named = {file: [each for each in record.deliveries if _is_called(each, file)] for file in files}
        if unknown := [file for file, found in named.items() if not found]:
            raise UserError(
                f"{unknown[0]} was not delivered to {place.domain}. `fraud-assets remove {place.domain}` lists them."
            )
        gone = [each for each in record.deliveries if any(each in found for found in named.values())]
        _commit_removal(place, replace(record, deliveries=[each for each in record.deliveries if each not in gone]))
    return gone


def remove_years(domain: Domain, place: Place, years: Collection[int]) -> int:
    """Gives the number of rows that went. They stay out for as long as their files do not change."""
    store = store_of(place)
    columns = {source.name: source.year_column for source in domain.sources if source.year_column}
    if not columns:
        raise UserError(f"{domain.name} has no years. Name the files to remove.")
    with store.lock():
        record = accepted_record(store)
        intake, deliveries, found = Intake(store, record, domain.sources, domain.options), [], set[int]()
        for delivery in record.deliveries:
            if delivery.source in columns:
                rows = intake.written(delivery).rows.with_columns(_year=pl.col(columns[delivery.source]).dt.year())
                rows = rows.filter(pl.col("_year").is_in(list(years)))
                found.update(rows["_year"].unique())
                delivery = intake.withdraw(delivery, Effect(withdrawn=rows["line"]))
            deliveries.append(delivery)
        if missing := sorted(set(years) - found):
            raise UserError(f"{domain.name} has no delivered rows in {missing[0]}.")
        _commit_removal(place, replace(record, deliveries=deliveries))
    return sum(each.row_count for each in record.deliveries) - sum(each.row_count for each in deliveries)


def start_afresh(place: Place) -> None:
    """For a folder that is written anew as a whole, such as the demo's: only its present files count."""
    store = store_of(place)
    with store.lock():
        if (record := accepted_record(store)).deliveries and record.folder != folder_hashes(place):
            _commit_removal(place, Record(version=record.version))


def _is_called(delivery: Delivery, name: str) -> bool:
    names = delivery.name, delivery.superseded().name, delivery.file
    return name in names or delivery.file.startswith(f"{name.rstrip('/')}/")


def _commit_removal(place: Place, record: Record) -> None:
    store = store_of(place)
    warehouse_note(place).unlink(missing_ok=True)  # a copy of the last file would keep the rows in its unused space
    cache = place.home.folder("cache", place.domain)
    for copy in [path for folder in _CACHED_ROWS for path in cache.glob(f"{folder}/*")]:
        discard(copy)
    (store.path / PENDING).unlink(missing_ok=True)
    left = [(each.name, each.parts) for each in record.deliveries]
    store.write(ACCEPTED, replace(record, version=digest(record.version, left)))


def scratch_place(home: Home, domain: str, files: Sequence[Path], scratch: Path) -> Place:
    """A place under `scratch` whose raw tables hold the home's deliveries and these files. The home gains none."""
    place = Place(domain, scratch / "data", Home(scratch / "home"))
    place.folder.mkdir(parents=True)
    for path in files:
        shutil.copy2(path, place.folder / path.name)
    store, copy = DeliveryStore(home, domain), store_of(place)
    with store.lock(), copy.lock():
        record = accepted_record(store)
        for part in {part for delivery in record.deliveries for part in delivery.parts.values()}:
            shutil.copyfile(store.path / part, copy.path / part)
        # A row that these files repeat is taken from them, so that they can be told in the results.
        names, later = {path.name for path in files}, next_batch(record) + 1
        earlier = [each.superseded() if each.file in names else each for each in record.deliveries]
        earlier = [replace(each, since=each.since + later) for each in earlier]
        copy.write(ACCEPTED, replace(record, deliveries=earlier, folder={}))
    return place
