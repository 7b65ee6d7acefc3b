"""The rows that models learn from. While a hash of them stands, they are not read again and nothing is refitted."""

from functools import partial

import polars as pl

from fraud_assets.core.versions import digest
from fraud_assets.models.dataset import load_dataset
from fraud_assets.models.loading import (
    ROW_HASHES,
    TRAINING_LABELS,
    TRAINING_SET,
    dataset_inputs,
    open_notes,
    open_row_hashes,
)
from fraud_assets.models.spec import Scoring
from fraud_assets.quality.samples import FEWEST_OF_A_CLASS
from fraud_assets.store.connection import quoted, scan
from fraud_assets.tables.table import PREVIOUS, UNCHANGED, Build, Output, Table


def training_set_tables(spec: Scoring) -> list[Table]:
    return [
        Table(
            ROW_HASHES,
            "A fingerprint of the features. Each row's own is stored beside it, to tell which rows have changed.",
            partial(_row_hashes, spec),
            (spec.inputs,),
            remembers=(ROW_HASHES,),
        ),
        Table(
            TRAINING_SET,
            "The size and fingerprint of what models learn from. The rows themselves are stored beside it.",
            partial(_training_set, spec),
            (*dataset_inputs(spec), ROW_HASHES),
            remembers=(TRAINING_SET,),
        ),
    ]


def _row_hashes(spec: Scoring, build: Build) -> Output:
    """By file of the features, whose name says whether it was hashed before."""
    table, hashes = build.connection.table(quoted(spec.inputs)), {}
    columns = f"entity_id::TEXT AS entity_id, hash({', '.join(map(quoted, table.columns))}) AS row_hash"
    earlier = build.model(PREVIOUS + ROW_HASHES) if build.has_previous else {}
    for path in build.parts[spec.inputs]:
        key = digest(path.suffixes[-2], columns)
        hashes[key] = (
            earlier[key] if key in earlier else build.connection.sql(f"SELECT {columns} FROM {scan([path])}").pl()
        )
    rows = pl.concat(hashes.values())
    state = digest(table.columns, table.types, rows["row_hash"].sum())
    return Output(pl.DataFrame({"rows": [rows.height], "digest": [state]}), model=hashes)


def _training_set(spec: Scoring, build: Build) -> Output:
    """Where labels are too few to learn from, it holds all rows, which are then ranked without labels."""
    connection, notes = build.connection, open_notes(spec, build)
    table, labels = connection.table(quoted(spec.inputs)), connection.table(TRAINING_LABELS).columns
    given = [name for name in ("label", "only_trains", "time", "known_at") if name in labels]
    filed = "row_number() OVER (ORDER BY source, line, entity_id)" if {"source", "line"} <= set(labels) else "0"
    connection.register("hashes", open_row_hashes(build))
    ((rows, positives, rarer_class, total),) = connection.sql(
        f"""SELECT count(*), count(*) FILTER (label = 1),
                least(count(*) FILTER (label = 0 AND NOT only_trains), count(*) FILTER (label = 1 AND NOT only_trains)),
                sum(hash(row_hash, filed, {", ".join(given)}))
            FROM (
                SELECT *, {filed} AS filed FROM {TRAINING_LABELS} JOIN hashes USING (entity_id)
                WHERE label IS NOT NULL AND NOT waits
            )"""
    ).fetchall()
    is_learnable = rarer_class >= FEWEST_OF_A_CLASS
    state = digest(table.columns, table.types, repr(notes), total, None if is_learnable else build.versions)
    summary = {"labelled_rows": rows, "positives": positives, "columns": len(table.columns) - 1, "digest": state}
    if build.has_previous and build.polars(PREVIOUS + TRAINING_SET)["digest"].item() == state:
        return UNCHANGED
    return Output(pl.DataFrame([summary]), model=load_dataset(connection, spec.inputs, notes, is_learnable))
