"""The cases' outcomes as a table, for models and analysts."""

from functools import partial

import polars as pl

from fraud_assets.cases.fingerprints import layout_of, measure_evidence, merged, read_layouts
from fraud_assets.cases.location import has_database
from fraud_assets.cases.progress import work_version
from fraud_assets.core.home import Home
from fraud_assets.store.connection import quoted
from fraud_assets.tables.domain import Casework
from fraud_assets.tables.table import Build, Output, Table

_COLUMNS = {
    "entity_id": (pl.String(), "The case's id."),
    "period": (pl.Int32(), "The year, in a yearly domain."),
    "outcome": (pl.String(), "confirmed, cleared, needs_documents or disputed."),
    "label": (pl.Int8(), "1 for confirmed, 0 for cleared, else null."),
    "lane": (pl.String(), "How the case came to review: queue, random, unfamiliar, labelled or other."),
    "note": (pl.String(), "The reviewer's note."),
    "decided_by": (pl.String(), "Who decided; in a dispute, who did last."),
    "decided_at": (pl.String(), "When the decision was recorded, in UTC."),
    "evidence": (pl.String(), "A fingerprint of the source rows that were judged."),
    "loss_found": (pl.Decimal(15, 2), "The loss that the reviewer established."),
    "loss_recovered": (pl.Decimal(15, 2), "How much of it came back."),
    "signed_off_by": (pl.String(), "The supervisor who signed the outcome off."),
}


def decisions_table(casework: Casework | None = None) -> Table:
    """With a `former_id` in the casework, decisions follow their rows to new ids in the very run that makes those."""
    moving = casework if casework and casework.former_id else None
    return Table(
        "decisions",
        "One row a case with an outcome, as it stands in the case database.",
        partial(_standing, moving),
        (moving.evidence,) if moving else (),
        columns={name: meaning for name, (_, meaning) in _COLUMNS.items()},
        outside=lambda place: work_version(place.home, place.domain),
    )


def _standing(moving: Casework | None, build: Build) -> Output:
    home, domain, rows = build.place.home, build.place.domain, []
    if has_database(home):
        from fraud_assets.cases.db import connection, moves, outcomes

        with connection.open_cases(home):
            rows = outcomes.decisions(
                domain, moves.find_moves(build.connection, home, domain, moving) if moving else {}
            )
    schema = {name: dtype for name, (dtype, _) in _COLUMNS.items()}
    return Output(pl.DataFrame(rows, schema).sort("period", "entity_id"))


def unchanged_decisions(build: Build, casework: Casework) -> pl.DataFrame:
    """The rows of `decisions` whose source rows are as they were judged. For a domain without years."""
    table, decisions = quoted(casework.evidence), build.polars("decisions")
    if decisions.is_empty():
        return decisions
    from fraud_assets.cases.db import connection, outcomes

    home, domain = build.place.home, build.place.domain
    with connection.open_cases(home):
        layouts = merged(read_layouts(home, domain), outcomes.layouts(domain))
    now = measure_evidence(
        build.connection,
        f"(SELECT *, NULL AS period FROM {table} SEMI JOIN decisions USING (entity_id))",
        layout_of(build.connection.table(table).columns, casework),
        layouts,
    )
    judged = dict(decisions.select("entity_id", "evidence").rows())
    unchanged = [entity_id for (entity_id, _), rows in now.items() if rows.is_as(judged[entity_id])]
    return decisions.filter(pl.col("entity_id").is_in(unchanged))


def cited_versions(home: Home, domain: str) -> set[str]:
    """The model versions behind cases that were judged."""
    if not has_database(home):
        return set()
    from fraud_assets.cases.db import connection, outcomes

    with connection.open_cases(home):
        return outcomes.model_versions(domain)
