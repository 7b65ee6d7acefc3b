"""Keeps the stored cases in step with the published results."""

from collections.abc import Sequence

from django.db import transaction

from fraud_assets.cases import case as live
from fraud_assets.cases.db.history import batches, cases_of, events_of, summarise
from fraud_assets.cases.db.models import LAST, NO_PERIOD, Case
from fraud_assets.cases.db.moves import find_moves, move_cases
from fraud_assets.cases.db.totals import progress
from fraud_assets.cases.events import Key
from fraud_assets.cases.queue import draw_lanes, positions
from fraud_assets.cases.results import Results

_CASES_AT_ONCE = 500  # so that a reviewer's save never waits long for the lock


def describe(row: Case, case: live.Case, results: Results) -> None:
    """Sets the fields that follow from the results."""
    is_blind = row.lane == live.RANDOM
    row.results, row.evidence = results.version, case.evidence.fingerprint
    row.has_changed = case.evidence.differs_from(row.judged)
    rank, row.dollars, row.reasons = (None, None, []) if is_blind else (case.rank, case.dollars, list(case.reasons))
    if rank != row.rank:
        row.rank, row.position = rank, rank or LAST
    row.party = case.party


def refresh_cases(results: Results) -> None:
    """Of those that someone has worked on. It may be killed at any point, and goes on where it was."""
    behind = cases_of(results.domain).filter(revision__gt=0).exclude(results=results.version)
    move_cases(results.domain, find_moves(results.connection, results.home, results.domain, results.casework, behind))
    for ids in batches(list(behind.values_list("pk", flat=True)), _CASES_AT_ONCE):
        query = behind.filter(pk__in=ids).select_related("decision__snapshot")
        rows = list(query.defer("decision__snapshot__packed_rows"))
        settled = _still_settled(results, rows)
        others = [row for row in rows if row.pk not in settled]
        cases = live.load_cases(results, {row.key: row.lane for row in others}, events_of(others))
        with transaction.atomic():
            # One that was saved meanwhile is left to that save, or to the next refresh.
            current = dict(
                Case.objects.select_for_update().filter(pk__in=ids).order_by("pk").values_list("pk", "revision")
            )
            untouched = {row.pk for row in rows if row.revision == current[row.pk]}
            Case.objects.filter(pk__in=settled & untouched).update(results=results.version)
            others = [row for row in others if row.pk in untouched]
            for row in others:
                describe(row, cases[row.key], results)
                summarise(row, cases[row.key].history)
            _rewrite(others)


def _still_settled(results: Results, rows: Sequence[Case]) -> set[int]:
    """Closed cases whose rows are as they were judged. They are most of all cases, and keep the rank that they had."""
    if not (closed := [row for row in rows if not row.is_open and row.results]):
        return set()
    found = results.evidence([row.key for row in closed], live.judged_layouts(row.decision for row in closed))
    return {row.pk for row in closed if row.key not in found or not found[row.key].differs_from(row.judged)}


def _rewrite(rows: Sequence[Case]) -> None:
    """An upsert is many times quicker than Django's bulk update."""
    fields = [field.name for field in Case._meta.concrete_fields if not field.primary_key]
    Case.objects.bulk_create(rows, update_conflicts=True, unique_fields=["id"], update_fields=fields)


def list_cases(results: Results) -> None:
    """Stores the cases that wait in the lanes, so that the workbench can page through them with the others."""
    domain, worked = results.domain, progress(results.domain)
    lanes = {key: lane for key, lane in draw_lanes(results, worked).items() if key not in worked.lanes}
    waiting = Case.objects.filter(domain=domain, revision=0)
    current = set(waiting.filter(results=results.version).values_list("entity_id", "period", "lane"))
    news = {key: lane for key, lane in lanes.items() if (key[0], key[1] or NO_PERIOD, lane) not in current}
    cases = live.load_cases(results, news, {})
    with transaction.atomic():
        stored = {row.key: row for row in waiting.select_for_update().order_by("pk")}
        for ids in batches([row.pk for key, row in stored.items() if key not in lanes]):
            Case.objects.filter(pk__in=ids).delete()
        changed, new = list[Case](), list[Case]()
        for key, case in cases.items():
            row = stored.get(key) or Case(domain=domain, entity_id=key[0], period=key[1] or NO_PERIOD)
            row.lane, row.is_open = case.lane, case.lane != live.LABELLED
            describe(row, case, results)
            (changed if row.pk else new).append(row)
        _rewrite(changed)
        Case.objects.bulk_create(new, ignore_conflicts=True)
    _put_in_order(domain)


def _put_in_order(domain: str) -> None:
    """The random sample is spread through the queue: at its end nobody would ever reach it."""
    fields = ("entity_id", "period", "lane", "rank", "party", "position", "pk")
    rows = list(Case.objects.filter(domain=domain, is_open=True).values_list(*fields, named=True))
    cases = [live.Case(row.entity_id, row.period or None, row.lane, row.rank, party=row.party) for row in rows]
    places: dict[Key, int] = positions(cases)
    for period in {case.period for case in cases}:
        ranks = sorted(place for (_, year), place in places.items() if year == period)
        drawn = sorted(case.key for case in cases if case.is_blind and case.period == period)
        for number, key in enumerate(drawn * bool(ranks), start=1):
            places[key] = ranks[number * len(ranks) // (len(drawn) + 1)]
    moved = [
        (row.pk, place)
        for row, case in zip(rows, cases, strict=True)
        if (place := places.get(case.key, LAST)) != row.position
    ]
    for batch in batches(sorted(moved), _CASES_AT_ONCE):
        with transaction.atomic():
            for pk, place in batch:
                Case.objects.filter(pk=pk).update(position=place)
