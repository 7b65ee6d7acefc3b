"""Saves one person's changes to one case."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.utils import timezone

from fraud_assets.cases.case import Case
from fraud_assets.cases.db.history import append, locked
from fraud_assets.cases.db.models import Event, Snapshot
from fraud_assets.cases.db.refresh import describe
from fraud_assets.cases.events import OUTCOME, REQUEST, Change, Key, Standing
from fraud_assets.cases.results import Results, Row
from fraud_assets.cases.shown import Shown

JUDGING = (OUTCOME, REQUEST)  # the kinds of event that keep a snapshot
Tables = dict[str, dict[str, list[Any]]]  # each table's columns, and their cells


@dataclass(frozen=True)
class Author:
    name: str
    channel: str
    origin: dict[str, str] | None = None


def judged_tables(results: Results, keys: Sequence[Key]) -> dict[Key, Tables]:
    """The rows for each case's snapshot. They are read before the save, which holds a lock."""
    casework, tables = results.casework, {key: Tables() for key in keys}
    for table in dict.fromkeys(filter(None, [casework.evidence, results.reason_rows, casework.details])):
        for key, rows in results.grouped(table, keys, results.row_order(table)).items():
            tables[key][table] = by_column(rows)
    return tables


def by_column(rows: Sequence[Row]) -> dict[str, list[Any]]:
    return {name: [row[name] for row in rows] for name in rows[0] if name not in ("entity_id", "period")}


def save(
    results: Results,
    case: Case,
    author: Author,
    shown: Shown,
    plan: Callable[[Sequence[Event]], Sequence[Change]],
    tables: Tables | None = None,
) -> tuple[Standing, list[Event]]:
    """`plan` is given the history once the case is locked, so it sees every save that came before."""
    now = timezone.now()
    with transaction.atomic():
        row, history = locked(results.domain, case.key, opened_at=now, lane=shown.lane)
        events = [
            Event(
                seen=min(shown.revision, len(history)),
                at=now,
                author=author.name,
                channel=author.channel,
                origin=author.origin,
                kind=change.kind,
                value=change.value,
                text=change.text,
                replaces=list(change.replaces) or None,
                evidence=shown.evidence,
                is_outdated=case.evidence.differs_from(shown.evidence),
                snapshot=_snapshot(results, case, shown, tables) if change.kind in JUDGING else None,
            )
            for change in plan(history)
        ]
        if not events:
            transaction.set_rollback(True)
            return Standing.after(history), []
        if not history:
            row.lane = shown.lane
        # What was read before the lock cannot tell whether an outcome that came since rests on the same rows.
        is_known, has_changed = row.judged == case.standing.judged, row.has_changed
        describe(row, case, results)
        if not is_known:
            row.results, row.has_changed = "", has_changed
        append(row, history, events)
    return Standing.after([*history, *events]), events


def _snapshot(results: Results, case: Case, shown: Shown, tables: Tables | None) -> Snapshot:
    snapshot = Snapshot(model_version=shown.model_version, reasons=list(shown.reasons))
    if shown.model_version == (case.model_version or "") and not case.evidence.differs_from(shown.evidence):
        snapshot.rank, snapshot.reasons = case.rank, list(case.reasons)
    snapshot.signals = list(case.signals)
    if tables and case.evidence.is_as(shown.evidence):
        if snapshot.reasons != list(case.reasons):  # the rows that are cited now are those of other reasons
            tables = {name: rows for name, rows in tables.items() if name != results.reason_rows}
        snapshot.packed_rows = Snapshot.pack(tables)
    if case.evidence.kept and shown.evidence == case.evidence.fingerprint:
        snapshot.fingerprints = {"columns": results.layout, **vars(case.evidence.kept)}
    snapshot.save()
    return snapshot
