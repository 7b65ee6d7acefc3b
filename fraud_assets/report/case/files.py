"""Gathers what each case file shows, with one query a table for all the cases."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from fraud_assets.cases.case import Case
from fraud_assets.cases.events import Key
from fraud_assets.cases.queue import work_out_budget
from fraud_assets.cases.results import Results, Row
from fraud_assets.report.case.flow import Flow, Flows
from fraud_assets.report.case.parties import links_of, neighbouring_rows
from fraud_assets.report.case.peers import Strip, compare_with_peers
from fraud_assets.report.case.reasons import Reason, cited_rows, reasons_of
from fraud_assets.report.case.source_rows import COMES_IN, MOST_ROWS, Origin, RowTable, SourceRows, row_table
from fraud_assets.report.case.timeline import Event, Timeline, timeline
from fraud_assets.report.words import spaced
from fraud_assets.tables.domain import Casework

_BUDGET_GROUPS = 9


@dataclass(frozen=True)
class CaseFile:
    """All that the published results say of a case. Its events play no part."""

    total: int  # cases in its period
    reasons: list[Reason]
    comparisons: list[Strip]  # with peers, on features that are no reason
    budget: list[Row]
    flow: Flow | None
    timeline: Timeline | None
    rows: SourceRows
    panels: dict[str, RowTable]
    links: list[Row]
    neighbours: RowTable | None
    years: list[Row]
    inputs: list[Row]


def case_files(results: Results, cases: Sequence[Case]) -> Iterator[CaseFile]:
    casework, keys = results.casework, [case.key for case in cases]
    order = results.row_order(casework.evidence)
    evidence, citations = results.grouped(casework.evidence, keys, order), cited_rows(results, cases)
    strips, years, panels = compare_with_peers(results, cases), _years(results, keys), _panels(results, keys)
    links = links_of(results, keys)
    neighbours = neighbouring_rows(results, links)
    totals = {capacity.period: capacity.total for capacity in results.once(work_out_budget).capacities}
    budgets = results.grouped("budget_comparison", keys, "greatest(dollars, typical_dollars) DESC, category_group")
    for case in cases:
        rows, own_strips = evidence.get(case.key, []), strips.get(case.key, {})
        cited = {(row["source"], row["line"]) for row in citations.get(case.key, ())}
        # Only high-ranking transfers are grouped, so a group would give away the rank of one in the random sample.
        flow = results.once(Flows).around("" if case.is_blind else case.entity_id, rows)
        events = _transfer_events(flow, case) if flow else _row_events(rows, casework, cited)
        yield CaseFile(
            totals.get(case.period, 0),
            reasons_of(case, own_strips, citations.get(case.key, [])),
            [strip for name, strip in own_strips.items() if case.is_blind or name not in case.signals],
            _budget(budgets.get(case.key, [])),
            flow,
            timeline(events, casework, case.period) if len(events) > 1 else None,
            SourceRows(rows, casework.amount, cited),
            panels.get(case.key, {}),
            links.get(case.key, []),
            neighbours.get(case.key),
            [year for year in years.get(case.entity_id, []) if year["period"] != case.period],
            _inputs(results.once(_all_inputs), case.key, {row["source"] for row in rows}),
        )


def _row_events(rows: list[Row], casework: Casework, cited: Collection[Origin]) -> list[Event]:
    return [
        Event(
            row.get(casework.time or ""),
            row.get(casework.amount or ""),
            (row["source"], row["line"]) in cited,
            row.get("flow") in COMES_IN,
        )
        for row in rows
        if row.get("flow") != "adjustment"
    ]


def _transfer_events(flow: Flow, case: Case) -> list[Event]:
    return [Event(row["at"], row["amount_usd"], row["entity_id"] == case.entity_id) for row in flow.transfers]


def _panels(results: Results, keys: Sequence[Key]) -> dict[Key, dict[str, RowTable]]:
    panels: dict[Key, dict[str, RowTable]] = {}
    for title, table in results.casework.panels:
        for key, rows in results.grouped(table, keys).items():
            panels.setdefault(key, {})[title] = row_table(rows[:MOST_ROWS])
    for key, rows in results.grouped(results.casework.details, keys, "table_name, source, line").items():
        for name, group in groupby(rows, lambda row: row["table_name"]):
            own = list(group)
            title = spaced(name) + f" (the first {MOST_ROWS:,} of {len(own):,} rows)" * (len(own) > MOST_ROWS)
            panels.setdefault(key, {})[title] = row_table(own[:MOST_ROWS], ("entity_id", "period", "table_name"))
    return panels


def _budget(groups: list[Row]) -> list[Row]:
    rest = groups[_BUDGET_GROUPS:]
    totals = {name: sum(group[name] for group in rest) for name in ("dollars", "typical_dollars")}
    return groups if len(rest) < 2 else [*groups[:_BUDGET_GROUPS], {"category_group": f"{len(rest)} others", **totals}]


def _years(results: Results, keys: Sequence[Key]) -> dict[str, list[Row]]:
    years: dict[str, list[Row]] = {}
    if results.periods:
        query = "FROM ranked WHERE entity_id IN (SELECT unnest(?::TEXT[])) ORDER BY period DESC"
        for row in results.rows(query, [entity_id for entity_id, _ in keys]):
            years.setdefault(row["entity_id"], []).append(row)
    return years


def _all_inputs(results: Results) -> list[Row]:
    return results.rows("FROM inputs ORDER BY source")


def _inputs(inputs: list[Row], key: Key, sources: set[str]) -> list[Row]:
    """Each file once, the case's own first."""
    own = {(row["source"], row["sha256"]): row for row in inputs if row["period"] in (None, key[1])}
    return sorted(own.values(), key=lambda row: row["source"] not in sources)
