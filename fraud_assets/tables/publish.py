"""Decides which stages go into a domain's published DuckDB file, and puts that file in place."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any

import duckdb

from fraud_assets.core.errors import UserError
from fraud_assets.store.connection import connection_config
from fraud_assets.store.published import STORAGE_VERSION, attached, open_published, publishing
from fraud_assets.tables.deliveries import accept_deliveries
from fraud_assets.tables.engine import NEW_DECISIONS, NEW_EXTRACTS, NOT_BUILT, Engine, stale_years
from fraud_assets.tables.warehouse import (
    copy_stages,
    make_receipt,
    published_receipt,
    start_from_last,
    write_note,
    write_records,
)

WAREHOUSE = "warehouse"
Connect = Callable[[str, dict[str, Any]], AbstractContextManager[duckdb.DuckDBPyConnection]]


def published_years(engine: Engine) -> set[int]:
    """Refuses a file that publishing must not replace."""
    if not (path := engine.place.home.warehouse(engine.domain.name)).exists():
        return set()
    try:
        with open_published(engine.place.home, engine.domain.name) as warehouse:
            return set(warehouse.table("periods").pl()["period"]).intersection(engine.domain.years)
    except (duckdb.IOException, duckdb.CatalogException, duckdb.SerializationException) as error:
        raise UserError(f"{path} is damaged or not ours ({error}). Move it away and run again.") from None


def is_published(engine: Engine) -> bool:
    return published_receipt(engine) == make_receipt(engine, stale_years(engine.outdated()))


def publish(engine: Engine, connect: Connect = lambda path, config: duckdb.connect(path, config=config)) -> bool:
    """Whether there was anything new. A year comes from its stages if they are current, else it stays as published."""
    domain, store, home = engine.domain, engine.store, engine.place.home
    with store.lock(WAREHOUSE, None), ExitStack() as held:
        # On a cluster other years' runs go on meanwhile, and must not replace a stage that is being copied.
        for stage in [stage for name in domain.tables for stage in engine.stages(name)]:
            held.enter_context(store.lock(stage.table, stage.year))
        outdated, path = engine.outdated(), home.warehouse(domain.name)
        last = path.stat().st_mtime if path.exists() else 0
        new = {stage.year for stage in engine.stages("ranked") if store.manifest(stage).stat().st_mtime > last}
        for (name, year), cause in outdated.items():
            if year is None or (year in new and cause == NEW_EXTRACTS):
                raise UserError(f"Nothing was published: {name}{f' of {year}' * bool(year)} {cause}. Run it again.")
        stale = stale_years(outdated)
        behind = {year for year, cause in stale.items() if cause != NEW_DECISIONS}
        if new - behind or not behind:  # else no row of a new file is published, and the file may yet be taken back
            accept_deliveries(engine.place)
        if published_receipt(engine) == (receipt := make_receipt(engine, stale)):
            return False
        current = {stage.year for stage in engine.stages("ranked")} - behind
        kept = sorted(y for y in published_years(engine) - current if y in behind or not engine.is_empty(y))
        if not current and not kept:
            raise UserError("Nothing was published: the years that were run have no rows.")
        stages = {name: [s for s in engine.stages(name) if s.year in (None, *current)] for name in domain.tables}
        with publishing(home, domain.name) as draft:
            parts = {} if kept else start_from_last(engine, draft)
            config = connection_config(draft.with_name("spill"), domain.options.memory_limit)
            config["storage_compatibility_version"] = STORAGE_VERSION
            with connect(str(draft), config) as db, db, attached(db, home, domain.name) if kept else nullcontext():
                db.execute("SET enable_progress_bar = false; BEGIN")
                copy_stages(db, engine, stages, kept, parts)
                write_records(db, engine, stages, kept, dict.fromkeys(kept, NOT_BUILT) | stale)
                db.execute("COMMIT; CHECKPOINT")
        write_note(engine, receipt, {} if kept else stages)
        store.remove_tables(but={*domain.tables, WAREHOUSE})
    return True
