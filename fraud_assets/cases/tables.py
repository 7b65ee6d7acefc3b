"""The log as a table, for models and analysts."""

from contextlib import suppress

import duckdb
import polars as pl

from fraud_assets.cases.fingerprints import layout_of, measure_evidence, read_layouts
from fraud_assets.cases.log import LABELS, Log, by_case
from fraud_assets.cases.results import open_results
from fraud_assets.core.home import Home
from fraud_assets.store.connection import quoted
from fraud_assets.tables.domain import Casework
from fraud_assets.tables.table import Build, Output, Place, Table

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


def decisions_table(casework: Casework | None = None) -> Table:
    return Table(
        "decisions",
        "One row a decided case: the reviewers' latest outcome.",
        _latest,
        columns={name: meaning for name, (_, meaning) in _COLUMNS.items()},
        outside=_log_version,
    )


def cited_versions(home: Home, domain: str) -> set[str]:
    """The model versions behind cases that were judged."""
    return {decision.model_version for decision in Log(home, domain).read() if decision.model_version}


def _log_version(place: Place) -> str:
    log = Log(place.home, place.domain)
    # Upgrades, once, a log of the first release, which left the names of the judged columns in its warehouse.
    if log.read() and not read_layouts(log) and place.home.warehouse(place.domain).exists():
        with suppress(duckdb.Error), open_results(place.home, place.domain) as results:
            results.remember_layout()
    return log.version()


def _latest(build: Build) -> Output:
    home, domain = build.place.home, build.place.domain
    cases = by_case(Log(home, domain).read())
    rows = [vars(last) | {"label": LABELS.get(last.outcome)} for *_, last in cases.values()]
    schema = {name: dtype for name, (dtype, _) in _COLUMNS.items()}
    return Output(
        pl.DataFrame({name: [row[name] for row in rows] for name in schema}, schema).sort("period", "entity_id")
    )


def unchanged_decisions(build: Build, casework: Casework) -> pl.DataFrame:
    """The rows of `decisions` whose source rows are as they were judged. For a domain without years."""
    table, decisions = quoted(casework.evidence), build.polars("decisions")
    now = measure_evidence(
        build.connection,
        f"(SELECT *, NULL AS period FROM {table} SEMI JOIN decisions USING (entity_id))",
        layout_of(build.connection.table(table).columns, casework),
        read_layouts(Log(build.place.home, build.place.domain)),
    )
    judged = dict(decisions.select("entity_id", "evidence").rows())
    unchanged = [entity_id for (entity_id, _), rows in now.items() if rows.is_as(judged[entity_id])]
    return decisions.filter(pl.col("entity_id").is_in(unchanged))
