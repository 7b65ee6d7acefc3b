"""Gathers what each case file shows, with one query a table for all the cases."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from fraud_assets.cases.log import Decision, Key
from fraud_assets.cases.queue import RANDOM, Case, Queue
from fraud_assets.cases.results import Results, Row
from fraud_assets.report.case.flow import Flow, Flows
from fraud_assets.report.case.peers import Strip, compare_with_peers
from fraud_assets.report.case.source_rows import Origin, SourceRows, source_rows
from fraud_assets.report.case.timeline import Event, Timeline, timeline
from fraud_assets.store.connection import quoted
from fraud_assets.tables.domain import Casework

_BUDGET_GROUPS = 9
_COMES_IN = ("income", "transfer_in")  # of a ledger, whose amounts carry no sign


@dataclass(frozen=True)
class CaseFile:
    case: Case
    total: int  # cases in its period
    strips: dict[str, Strip]
    budget: list[Row]
    flow: Flow | None
    timeline: Timeline | None
    rows: SourceRows
    years: list[Row]
    decisions: list[Decision]  # of every year
    inputs: list[Row]


def case_files(results: Results, queue: Queue) -> Iterator[CaseFile]:
    casework, keys = results.casework, [case.key for case in queue.cases]
    order = ", ".join(map(quoted, filter(None, [casework.time, "source", "line"])))
    evidence, reasons = results.grouped(casework.evidence, keys, order), results.grouped("reasons", keys, "position")
    citations, strips = results.grouped("reason_transactions", keys), compare_with_peers(results, queue.cases)
    years, totals = _other_years(results, queue), {capacity.period: capacity.total for capacity in queue.capacities}
    budgets = results.grouped("budget_comparison", keys, "greatest(dollars, typical_dollars) DESC, category_group")
    flows, inputs = Flows(results), results.rows("FROM inputs ORDER BY source")
    decisions: dict[str, list[Decision]] = {}
    for case in queue.cases:
        decisions.setdefault(case.entity_id, []).extend(case.history)
    for case in queue.cases:
        # A case drawn by lot is judged without the model's view of it, or its hit rate would be biased.
        own_reasons = [] if case.lane == RANDOM else reasons.get(case.key, [])
        rows, cited = evidence.get(case.key, []), _cited(own_reasons, citations.get(case.key, []))
        shown = source_rows(rows, casework.amount, cited)
        flow = flows.around(case.entity_id, rows)
        events = _transfer_events(flow, case) if flow else _row_events(rows, casework, cited)
        yield CaseFile(
            case,
            totals.get(case.period, 0),
            strips.get(case.key, {}),
            _budget(budgets.get(case.key, [])),
            flow,
            timeline(events, casework, case.period) if len(events) > 1 else None,
            shown,
            years.get(case.entity_id, []),
            sorted(decisions[case.entity_id], key=lambda decision: -decision.number),
            _inputs(inputs, case.key, shown.sources),
        )


def _row_events(rows: list[Row], casework: Casework, cited: Collection[Origin]) -> list[Event]:
    return [
        Event(
            row.get(casework.time or ""),
            row.get(casework.amount or ""),
            (row["source"], row["line"]) in cited,
            row.get("flow") in _COMES_IN,
        )
        for row in rows
        if row.get("flow") != "adjustment"
    ]


def _transfer_events(flow: Flow, case: Case) -> list[Event]:
    return [Event(row["at"], row["amount_usd"], row["entity_id"] == case.entity_id) for row in flow.transfers]


def _cited(reasons: list[Row], citations: list[Row]) -> dict[Origin, Collection[int]]:
    numbers = {reason["signal"]: number for number, reason in enumerate(reasons, start=1)}
    cited: dict[Origin, Collection[int]] = {}
    for row in citations:
        if row["signal"] in numbers:
            origin = row["source"], row["line"]
            cited[origin] = {*cited.get(origin, ()), numbers[row["signal"]]}
    return cited


def _budget(groups: list[Row]) -> list[Row]:
    rest = groups[_BUDGET_GROUPS:]
    totals = {name: sum(group[name] for group in rest) for name in ("dollars", "typical_dollars")}
    return groups if len(rest) < 2 else [*groups[:_BUDGET_GROUPS], {"category_group": f"{len(rest)} others", **totals}]


def _other_years(results: Results, queue: Queue) -> dict[str, list[Row]]:
    keys = {(case.entity_id, period) for case in queue.cases for period in results.periods}
    years: dict[str, list[Row]] = {}
    for (entity_id, _), rows in results.grouped("ranked", keys, "period DESC, rank").items():
        years.setdefault(entity_id, []).extend(rows)
    return years


def _inputs(inputs: list[Row], key: Key, sources: set[str]) -> list[Row]:
    """Each file once, the case's own first."""
    own = {(row["source"], row["sha256"]): row for row in inputs if row["period"] in (None, key[1])}
    return sorted(own.values(), key=lambda row: row["source"] not in sources)
