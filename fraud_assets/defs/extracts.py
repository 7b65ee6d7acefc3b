"""A domain's extracts as observable source assets, and the years that they offer."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from typing import Any

import dagster as dg

from fraud_assets.defs.cluster import COMPUTE_QUEUE, QUEUE_TAG
from fraud_assets.defs.steps import asset_key, identifier
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.raw import has_source
from fraud_assets.tables.table import Table

Years = dg.TimeWindowPartitionsDefinition | None


def year_partitions(engine: Engine) -> Years:
    """From the first year with rows, as last observed: every run loads this, so it must not read the extracts."""
    if not engine.domain.yearly:
        return None
    noted = [int(note.name) for note in engine.place.home.root.glob(f"cache/{engine.domain.name}/years/[0-9]*")]
    first = min(set(noted or observe_years(engine)).intersection(engine.domain.years), default=date.today().year)
    return dg.TimeWindowPartitionsDefinition(start=str(first), fmt="%Y", cron_schedule="0 0 1 1 *", end_offset=1)


def observe_years(engine: Engine, asked: Sequence[int] = ()) -> list[int]:
    """The years that have rows, or had them when last read. These and the asked are noted for `year_partitions`."""
    years = engine.years_read()
    with suppress(Exception):  # the run that reads them reports the fault, and keeps it in its history
        if engine.domain.yearly and has_source(engine.domain, engine.place):
            years.update(engine.years_with_rows())
    for year in {*years, *asked}:
        (engine.place.cache("years") / str(year)).touch()
    return sorted(years)


def forget_empty_years(engine: Engine) -> None:
    """Only once a domain's runs are over, since each needs its year to be offered."""
    for year in set(engine.domain.years).difference(observe_years(engine)):
        (engine.place.cache("years") / str(year)).unlink(missing_ok=True)


def extract_key(engine: Engine, table: Table) -> dg.AssetKey:
    return asset_key(engine, f"extract_{table.name.removeprefix('raw_')}")


def extract_versions(engine: Engine, table: Table) -> dict[int | None, str]:
    """A source that cannot be read has a version too, so that the fault shows on its raw table alone."""
    try:
        versions = engine.outside_versions(table)
    except Exception:  # whose text may quote a cell
        return {} if table.yearly else {None: "unreadable"}
    emptied: dict[int | None, str] = dict.fromkeys(engine.years_read() if table.yearly else (), "empty")
    return {**emptied, **{year: version or "on SQL Server" for year, version in versions.items()}}


def observations(engine: Engine, tables: Sequence[Table]) -> Iterator[dg.AssetObservation]:
    """What observing their extracts gives, without a run."""
    for table in tables:
        for year, version in extract_versions(engine, table).items():
            tags = {"dagster/data_version": version}
            yield dg.AssetObservation(extract_key(engine, table), partition=str(year) if year else None, tags=tags)


def extract_asset(engine: Engine, table: Table, years: Years) -> Any:
    @dg.observable_source_asset(
        key=extract_key(engine, table),
        group_name=identifier(engine),
        description=f"The files or server table behind {table.name}.",
        partitions_def=years if table.yearly else None,
        op_tags={QUEUE_TAG: COMPUTE_QUEUE},
    )
    def observe() -> Any:
        versions = {str(year): version for year, version in extract_versions(engine, table).items()}
        return dg.DataVersionsByPartition(versions) if table.yearly else dg.DataVersion(*versions.values())

    return observe
