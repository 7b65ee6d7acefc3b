"""The log as a table, for models and analysts."""

import polars as pl

from fraud_assets.decisions.log import LABELS, Log, by_case
from fraud_assets.pipeline.table import Build, Output, Table

_COLUMNS = {
    "entity_id": (pl.String(), "The case's id."),
    "period": (pl.Int32(), "The year, in a yearly domain."),
    "outcome": (pl.String(), "confirmed, cleared or needs_documents."),
    "label": (pl.Int8(), "1 for confirmed, 0 for cleared, else null."),
    "lane": (pl.String(), "How the case came to review: queue, random or other."),
    "note": (pl.String(), "The reviewer's note."),
    "decided_by": (pl.String(), "Who decided."),
    "decided_at": (pl.String(), "When the decision was imported, in UTC."),
    "evidence": (pl.String(), "A fingerprint of the source rows that were judged."),
}


def decisions_table() -> Table:
    return Table(
        "decisions",
        "One row a decided case: the reviewers' latest outcome.",
        _latest,
        columns={name: meaning for name, (_, meaning) in _COLUMNS.items()},
        outside=lambda place: Log(place.home, place.domain).version(),
    )


def _latest(build: Build) -> Output:
    cases = by_case(Log(build.place.home, build.place.domain).read())
    rows = [vars(last) | {"label": LABELS.get(last.outcome)} for *_, last in cases.values()]
    schema = {name: dtype for name, (dtype, _) in _COLUMNS.items()}
    return Output(
        pl.DataFrame({name: [row[name] for row in rows] for name in schema}, schema).sort("period", "entity_id")
    )
