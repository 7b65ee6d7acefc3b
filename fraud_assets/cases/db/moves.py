"""Takes stored work along when a domain changes how its ids are made."""

from copy import copy

import duckdb
from django.db import transaction
from django.db.models import QuerySet

from fraud_assets.cases.case import judged_layouts
from fraud_assets.cases.db.history import append, cases_of, events_of, locked, rows_of, unmoved
from fraud_assets.cases.db.models import Event
from fraud_assets.cases.events import MOVE, Key
from fraud_assets.cases.fingerprints import merged, read_layouts
from fraud_assets.cases.former_ids import find_by_content, find_by_former_key, measure_former_rows
from fraud_assets.core.home import Home
from fraud_assets.store.connection import quoted
from fraud_assets.tables.domain import Casework

Moves = dict[Key, dict[str, Key]]  # for each old case, the new key of each fingerprint among its events


def find_moves(
    connection: duckdb.DuckDBPyConnection, home: Home, domain: str, casework: Casework, among: QuerySet | None = None
) -> Moves:
    """Of the cases whose id is gone, while their rows are there under another."""
    worked = cases_of(domain).filter(revision__gt=0) if among is None else among
    if casework.former_key:
        return _regrouped(connection, home, domain, casework, worked)
    if not casework.former_id or not (ids := list(worked.values_list("entity_id", flat=True))):
        return {}
    query = f"SELECT unnest(?::TEXT[]) EXCEPT SELECT entity_id::TEXT FROM {quoted(casework.evidence)}"
    gone = [(entity_id, None) for (entity_id,) in connection.execute(query, [ids]).fetchall()]
    if not (histories := events_of(rows_of(domain, gone).values())):
        return {}
    layouts = merged(read_layouts(home, domain), *map(judged_layouts, histories.values()))
    wanted = {(key[0], event.evidence) for key, history in histories.items() for event in unmoved(history)}
    moves: Moves = {}
    for (former_id, fingerprint), entity_id in find_by_content(connection, casework, layouts, wanted).items():
        moves.setdefault((former_id, None), {})[fingerprint] = entity_id, None
    return moves


def _regrouped(
    connection: duckdb.DuckDBPyConnection, home: Home, domain: str, casework: Casework, worked: QuerySet
) -> Moves:
    """Where an old key has become another case's, only the events that judged the old rows leave it."""
    keys = list(worked.values_list("entity_id", "period"))
    successors = find_by_former_key(connection, casework, keys) if keys else {}
    if not (histories := events_of(rows_of(domain, successors).values())):
        return {}
    layouts = merged(read_layouts(home, domain), *map(judged_layouts, histories.values()))
    former_rows, moves = measure_former_rows(connection, casework, layouts), Moves()
    for key, history in histories.items():
        successor, is_reused = successors[key]
        for event in unmoved(history):
            if not is_reused or former_rows[key].is_as(event.evidence):
                moves.setdefault(key, {})[event.evidence] = successor
    return moves


def move_cases(domain: str, moves: Moves) -> None:
    """Each event goes to the rows that its author saw: one old id may have stood for several cases in turn."""
    for key, targets in sorted(moves.items()):
        for target in sorted(set(targets.values())):
            with transaction.atomic():
                old, history = locked(domain, key)
                if not (own := [event for event in unmoved(history) if targets.get(event.evidence) == target]):
                    continue
                row, present = locked(domain, target, opened_at=old.opened_at)
                row.lane, row.results = row.lane if present else old.lane, ""
                append(row, present, _copies(own, len(present), key[0]))
                move = Event(seen=old.revision, author="fraud-assets", channel="", kind=MOVE, value=target[0])
                move.replaces = [event.number for event in own]
                append(old, history, [move])


def _copies(events: list[Event], offset: int, former_id: str) -> list[Event]:
    numbers = {event.number: number for number, event in enumerate(events, start=offset + 1)}
    copies = [copy(event) for event in events]
    for event in copies:
        event.pk, event._state.adding = None, True
        event.seen = max((new for old, new in numbers.items() if old <= event.seen), default=0)
        event.replaces = [numbers[old] for old in event.replaces or () if old in numbers]
        event.origin = (event.origin or {}) | {"former_id": former_id}
    return copies
