"""The deliveries behind a warehouse that has no record of them: one of an earlier release, or one restored alone."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import duckdb
import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.core.versions import digest
from fraud_assets.ingest.deliveries import FROM_WAREHOUSE, Delivery, DeliveryStore, Record
from fraud_assets.ingest.extract import REJECTED
from fraud_assets.store.connection import quoted
from fraud_assets.store.published import open_published


def published_deliveries(store: DeliveryStore) -> Record:
    """Writes the rows to the store, whose lock the caller holds."""
    try:
        with open_published(store.home, store.domain) as warehouse:
            found = list(_deliveries(store, warehouse))
    except duckdb.Error as error:
        path = store.home.warehouse(store.domain)
        raise UserError(f"{path} is damaged or not ours ({error}). Move it away and run again.") from None
    # Years that were run at different times may rest on different versions of a file. None is known to be the last.
    versions = Counter(each.name for each in found)
    deliveries = [
        replace(each, batch=number).superseded() if versions[each.name] > 1 else each
        for number, each in enumerate(found, start=1)
    ]
    folder = {each.file: each.sha256 for each in deliveries if each.sha256 and not each.is_superseded}
    return Record(deliveries, folder=folder, version=digest([each.parts for each in deliveries]))


def _deliveries(store: DeliveryStore, warehouse: duckdb.DuckDBPyConnection) -> Iterator[Delivery]:
    hashes = {
        (file, year): sha for file, sha, year in warehouse.sql("SELECT source, sha256, period FROM inputs").fetchall()
    }
    files = {file for file, _ in hashes}
    rejected = warehouse.sql("SELECT * EXCLUDE (period) FROM rejected WHERE cells IS NOT NULL").pl()
    is_yearly = bool(warehouse.sql("FROM periods").fetchall())
    for (table,) in warehouse.sql("SHOW TABLES").fetchall():
        columns = warehouse.table(quoted(table)).columns
        if not table.startswith("raw_") or not {"source", "line"} <= set(columns):
            continue
        period = "period" if is_yearly and "period" in columns else "NULL::INTEGER"
        parts = f"SELECT source, list(DISTINCT {period} ORDER BY {period}) FROM {quoted(table)} GROUP BY 1 ORDER BY 1"
        for name, periods in warehouse.sql(parts).fetchall():
            file = max((each for each in files if name == each or name.startswith(f"{each}/")), key=len, default=name)
            versions: dict[str, list[int]] = {}
            for year in periods:
                versions.setdefault(hashes.get((file, year), ""), []).extend([year] if year else [])
            for sha256, years in versions.items():
                query = f"FROM {quoted(table)} WHERE source = ? AND ({period} IS NULL OR {period} IN ?) ORDER BY line"
                rows = (
                    warehouse.sql(query, params=[name, years or [0]])
                    .pl()
                    .drop("source", *(["period"] if years else []))
                )
                kept = {"rows": store.keep(rows)}
                # Rows that a later step set aside are among the raw ones, and will be set aside again.
                if (own := rejected.filter(source=name).join(rows, on="line", how="anti")).height and len(
                    versions
                ) == 1:
                    kept["rejected"] = store.keep(own.cast(pl.Schema(REJECTED)).drop("source"))
                present = [column for column in rows.columns if column != "line" and rows[column].count()]
                source = table.removeprefix("raw_")
                yield Delivery(name, source, file, sha256, 1, 1, FROM_WAREHOUSE, present, rows.height, years, kept)
