"""Gathers a domain's stages, findings and rejected rows into its published DuckDB file."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection as Connection

from fraud_assets.core.errors import UserError
from fraud_assets.core.versions import code_version, digest
from fraud_assets.store.connection import connection_config
from fraud_assets.store.published import STORAGE_VERSION, attached, open_published, publishing
from fraud_assets.tables.deliveries import accept_deliveries, warehouse_note
from fraud_assets.tables.engine import CAUSES, NEW_DECISIONS, NEW_EXTRACTS, NOT_BUILT, Engine, Outdated
from fraud_assets.tables.warehouse import copy_stages, read_note, start_from_last, write_note, write_records

WAREHOUSE = "warehouse"
Connect = Callable[[str, dict[str, Any]], AbstractContextManager[Connection]]


def published_years(engine: Engine) -> list[int]:
    """Refuses a file that publishing must not replace."""
    if not (path := engine.place.home.warehouse(engine.domain.name)).exists():
        return []
    try:
        with open_published(engine.place.home, engine.domain.name) as warehouse:
            years = warehouse.sql("SELECT period FROM periods ORDER BY period").fetchall()
    except (duckdb.IOException, duckdb.CatalogException, duckdb.SerializationException) as error:
        raise UserError(f"{path} is damaged or not ours ({error}). Move it away and run again.") from None
    return [year for (year,) in years if year in engine.domain.years]


def is_published(engine: Engine) -> bool:
    return bool(note := read_note(engine)) and note["receipt"] == _receipt(engine, stale_years(engine.outdated()))


def stale_years(outdated: Outdated) -> dict[Any, str]:
    """Each year with a table that does not match its sources, and why. A domain without years has the year None."""
    return {year: cause for (_, year), cause in sorted(outdated.items(), key=lambda item: -CAUSES.index(item[1]))}


def publish(engine: Engine, connect: Connect = lambda path, config: duckdb.connect(path, config=config)) -> bool:
    """Whether there was anything new. A year comes from its stages if they are current, else it stays as published."""
    domain, store, home = engine.domain, engine.store, engine.place.home
    with ExitStack() as held:
        held.enter_context(store.lock(WAREHOUSE, None))
        # On a cluster other years' runs go on meanwhile, and must not replace a stage that is being copied.
        for stage in [stage for name in domain.tables for stage in engine.stages(name)]:
            held.enter_context(store.lock(stage.table, stage.year))
        outdated, path = engine.outdated(), home.warehouse(domain.name)
        last = path.stat().st_mtime if path.exists() else 0
        new = {stage.year for stage in engine.stages("ranked") if store.manifest(stage).stat().st_mtime > last}
        for (name, year), cause in outdated.items():
            if year is None or (year in new and cause == NEW_EXTRACTS):
                table = f"{name} of {year}" if year else name
                raise UserError(f"Nothing was published: {table} {state(cause)}. Run it again.")
        stale = stale_years(outdated)
        behind = {year for year, cause in stale.items() if cause != NEW_DECISIONS}
        if new - behind or not behind:  # else no row of a new file is published, and the file may yet be taken back
            accept_deliveries(engine.place)
        if read_note(engine).get("receipt") == (receipt := _receipt(engine, stale)):
            return False
        current = {stage.year for stage in engine.stages("ranked")} - behind
        emptied = engine.years_read(with_rows=False) - engine.years_read() - behind
        kept = sorted(set(published_years(engine)) - current - emptied)
        if not current and not kept:
            raise UserError("Nothing was published: the years that were run have no rows.")
        stages = {name: [s for s in engine.stages(name) if s.year in (None, *current)] for name in domain.tables}
        with publishing(home, domain.name) as draft:
            note = {} if kept else start_from_last(engine, draft)
            config = connection_config(draft.with_name("spill"), domain.options.memory_limit)
            config["storage_compatibility_version"] = STORAGE_VERSION
            with connect(str(draft), config) as db, db, attached(db, home, domain.name) if kept else nullcontext():
                db.execute("SET enable_progress_bar = false; BEGIN")
                copy_stages(db, engine, stages, kept, note.get("contents", {}))
                write_records(db, engine, stages, kept, dict.fromkeys(kept, NOT_BUILT) | stale)
                db.execute("COMMIT; CHECKPOINT")
        if not note or warehouse_note(engine.place).exists():  # else rows were removed meanwhile
            write_note(engine, receipt, {} if kept else stages, note.get("first_size"))
        store.remove_tables(but={*domain.tables, WAREHOUSE})
    return True


def state(cause: str) -> str:
    return "is not built yet" if cause == NOT_BUILT else f"was built {cause}"


def _receipt(engine: Engine, stale: dict[int | None, str]) -> str:
    """Of all that goes into the published file."""
    stages = [stage for name in engine.domain.tables for stage in engine.stages(name)]
    content = [(s.table, s.year, s.version, s.files.get("rejected"), s.findings, s.metadata) for s in stages]
    return digest(code_version(__name__), content, sorted(map(str, stale.items())))
