"""Reads a case's events, and adds to them."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date
from decimal import Decimal
from itertools import islice
from typing import Any, TypeVar

from django.db.models import QuerySet

from fraud_assets.cases.db.models import NO_PERIOD, Case, Event
from fraud_assets.cases.events import (
    ASSIGNEE,
    DUE,
    LABELS,
    LOSS_FOUND,
    LOSS_RECOVERED,
    MOVE,
    REFERRAL,
    Key,
    Standing,
)

Item = TypeVar("Item")
MOVED = "moved"  # the status of a case whose events went to its new id
_IDS_AT_ONCE = 900  # older SQLite takes 999 parameters


def batches(items: Collection[Item], size: int = _IDS_AT_ONCE) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def cases_of(domain: str) -> QuerySet:
    return Case.objects.filter(domain=domain).exclude(status=MOVED)


def rows_of(domain: str, keys: Collection[Key]) -> dict[Key, Case]:
    wanted, found = set(keys), dict[Key, Case]()
    for ids in batches({entity_id for entity_id, _ in wanted}):
        found |= {row.key: row for row in cases_of(domain).filter(entity_id__in=ids) if row.key in wanted}
    return found


def events_of(rows: Collection[Case]) -> dict[Key, list[Event]]:
    """Oldest first."""
    keys, histories = {row.pk: row.key for row in rows if row.revision}, dict[Key, list[Event]]()
    for ids in batches(keys):
        events = Event.objects.filter(case__in=ids).select_related("snapshot").defer("snapshot__packed_rows")
        for event in events.order_by("case", "number"):
            histories.setdefault(keys[event.case_id], []).append(event)
    return histories


def locked(domain: str, key: Key, **if_new: Any) -> tuple[Case, list[Event]]:
    """Nobody else can add to the case until the caller's transaction ends."""
    rows = Case.objects.select_for_update()
    row, _ = rows.get_or_create(if_new, domain=domain, entity_id=key[0], period=key[1] or NO_PERIOD)
    return row, events_of([row]).get(key, [])


def append(row: Case, history: Sequence[Event], events: Sequence[Event]) -> None:
    """To a locked case."""
    for number, event in enumerate(events, start=len(history) + 1):
        event.case, event.number = row, number
    Event.objects.bulk_create(events)
    summarise(row, [*history, *events])
    row.save()


def unmoved(history: Sequence[Event]) -> list[Event]:
    moved = {number for event in history if event.kind == MOVE for number in event.replaces}
    return [event for event in history if event.kind != MOVE and event.number not in moved]


def summarise(row: Case, history: Sequence[Event]) -> None:
    """Sets the fields that follow from the events."""
    standing = Standing.after(history)
    decision, fields = standing.decision, standing.fields
    if standing.judged != row.judged:
        row.judged, row.has_changed = standing.judged, bool(standing.opinions and decision and decision.is_outdated)
    row.revision, row.changed_at = history[-1].number, history[-1].at
    row.status = MOVED if not unmoved(history) else standing.status(row.has_changed)
    row.is_open = row.status not in (*LABELS, MOVED)
    row.outcome, row.decision = standing.outcome, decision
    row.decided_at = decision.at if decision and standing.outcome in LABELS else None
    # A case that was first heard of with its outcome has no turnaround.
    is_timed = row.decided_at and row.decided_at > row.opened_at
    row.days_taken = (row.decided_at - row.opened_at).days if is_timed else None
    row.first_signals = "\n".join(next((event.snapshot.signals for event in history if event.snapshot), ()))
    row.assignee, row.referral = fields[ASSIGNEE], fields[REFERRAL]
    days = [fields[DUE] if row.is_open else "", *(request.value for request in standing.requests)]
    row.due = min((date.fromisoformat(day) for day in days if day and row.status != MOVED), default=None)
    row.loss_found, row.loss_recovered = (
        Decimal(fields[name]) if fields[name] else None for name in (LOSS_FOUND, LOSS_RECOVERED)
    )
    row.signed_off_by = standing.sign_off.author if standing.sign_off and not row.is_open else ""
