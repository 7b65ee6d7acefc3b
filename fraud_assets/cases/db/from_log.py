"""Turns decision log 1 into events. Its files stay as they are."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import groupby

import duckdb
from django.db import transaction

from fraud_assets.cases.db.history import append, locked
from fraud_assets.cases.db.models import Event, MigratedLog, Snapshot
from fraud_assets.cases.events import FILE, NEEDS_DOCUMENTS, OUTCOME, REQUEST, Standing
from fraud_assets.cases.fingerprints import NO_ROWS
from fraud_assets.cases.log_1 import Decision, decisions_in, log_files, revision_at
from fraud_assets.cases.results import open_results
from fraud_assets.core.home import Home


def migrate_logs(home: Home) -> None:
    if not (files := log_files(home)):
        return
    done = set(MigratedLog.objects.values_list("name", flat=True))
    waiting = {name: path for path in files if (name := f"{path.parent.name}/{path.name}") not in done}
    for domain, own in groupby(waiting, lambda name: waiting[name].parent.name):
        names = list(own)
        decisions = [decision for name in names for decision in decisions_in(waiting[name])]
        _keep_layout(home, domain, decisions)
        with transaction.atomic():
            for decision in decisions:
                _migrate(domain, decision)
            MigratedLog.objects.bulk_create(MigratedLog(name=name) for name in names)


def _keep_layout(home: Home, domain: str, decisions: Sequence[Decision]) -> None:
    """The first release left the names of the judged columns only in its warehouse, which the next run replaces."""
    if home.warehouse(domain).exists():
        with suppress(duckdb.Error), open_results(home, domain) as results:  # publishing names a damaged file
            results.remember_layout({(each.entity_id, each.period): each.evidence for each in decisions})


def _migrate(domain: str, decision: Decision) -> None:
    at = datetime.fromisoformat(decision.decided_at).replace(tzinfo=UTC)
    row, history = locked(domain, (decision.entity_id, decision.period), opened_at=at)
    standing, is_request = Standing.after(history), decision.outcome == NEEDS_DOCUMENTS
    row.results = ""
    if not history:
        row.lane = decision.lane
    event = Event(
        seen=revision_at(history, decision.edition or 0),
        at=at,
        author=decision.decided_by,
        channel=FILE,
        kind=REQUEST if is_request else OUTCOME,
        value="" if is_request else decision.outcome,
        text=decision.note,
        # In that log each decision took the place of the one before.
        replaces=[each.number for each in (*standing.opinions, *standing.requests) if "import" in (each.origin or ())],
        evidence=decision.evidence or NO_ROWS,
        snapshot=Snapshot.objects.create(
            rank=decision.rank, signals=decision.reasons, model_version=decision.model_version or ""
        ),
        origin={"file": decision.file, "import": decision.number, "saved_at": decision.saved_at},
    )
    append(row, history, [event])
