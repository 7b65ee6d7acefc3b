"""Which cases reviewers are shown: the top of the ranking, a random sample, and all that were decided."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from fraud_assets.cases.fingerprints import Evidence
from fraud_assets.cases.log import Decision, Key, by_case
from fraud_assets.cases.results import Results, Row

QUEUE, RANDOM, LABELLED, OTHER = "queue", "random", "labelled", "other"
OPEN, REOPENED = "open", "reopened"

# Nobody works through more at once. The next cases move up as these are decided.
MOST_OPEN, MOST_LABELLED, MOST_DECIDED = 2_000, 100, 2_000
_RANDOM_SHARE, _FEWEST_RANDOM, _MOST_RANDOM = 0.1, 3, 50
_RANDOM_ORDER = "md5_number_lower(concat(period, ':', entity_id))"  # so that every rebuild draws the same cases


@dataclass
class Case:
    entity_id: str
    period: int | None
    lane: str = OTHER
    rank: int | None = None  # None where it was not judged
    reasons: Sequence[str] = ()
    signals: Sequence[str] = ()  # the feature or rule behind each reason
    dollars: float | None = None
    label: int | None = None  # from the extracts
    model_version: str | None = None
    evidence: Evidence = field(default_factory=Evidence)
    history: Sequence[Decision] = field(default_factory=list)

    @property
    def key(self) -> Key:
        return self.entity_id, self.period

    @property
    def status(self) -> str:
        if not self.history:
            return OPEN
        last, has_left_extracts = self.history[-1], not self.evidence.fingerprint
        return last.outcome if has_left_extracts or self.evidence.is_as(last.evidence) else REOPENED

    @property
    def is_open(self) -> bool:
        return self.status in (OPEN, REOPENED)


@dataclass(frozen=True)
class Capacity:
    period: int | None
    total: int
    pool: int  # that the queue is drawn from: the new work, or everything where there is none
    unscored: int  # of the pool
    budgeted: int
    listed: int


@dataclass(frozen=True)
class Queue:
    cases: list[Case]  # open ones first, then the latest year, then by rank
    capacities: list[Capacity]
    is_ranked: bool
    has_new_work: bool
    decided_left_out: int

    def lane(self, name: str) -> list[Case]:
        """Cases that a reviewer chose are shown with the queue."""
        return [case for case in self.cases if (QUEUE if case.lane == OTHER else case.lane) == name]

    @property
    def open_count(self) -> int:
        return sum(case.is_open and case.lane != LABELLED for case in self.cases)

    @property
    def decided_count(self) -> int:
        return sum(not case.is_open for case in self.cases) + self.decided_left_out


def select_queue(results: Results, decisions: Sequence[Decision]) -> Queue:
    history = by_case(decisions)
    is_ranked = bool(results.rows("SELECT 1 FROM ranked LIMIT 1"))
    _make_everyone(results, is_ranked)
    has_new_work = bool(results.rows("SELECT 1 FROM everyone WHERE label IS NULL LIMIT 1"))
    capacities = _capacities(results, has_new_work)
    if not is_ranked:
        # On noise, any name on a list would read as an accusation.
        return Queue([], capacities, is_ranked, has_new_work, len(history))
    decided = load_cases(results, history, history)
    closed = {key for key, case in decided.items() if not case.is_open}
    # A case keeps the lane in which it was first decided.
    lanes = {key: each[0].lane for key, each in history.items()}
    for capacity in capacities:
        lanes = _fill_lanes(results, capacity, has_new_work, lanes, closed) | lanes
    finished = [key for key in closed if history[key][-1].outcome != "needs_documents"]
    old = set(sorted(finished, key=lambda key: (-history[key][-1].number, str(key)))[MOST_DECIDED:])
    cases = decided | load_cases(results, lanes.keys() - decided.keys(), history)
    for key, case in cases.items():
        case.lane = lanes[key]
    shown = [case for key, case in cases.items() if key not in old]
    shown.sort(key=_order)
    return Queue(shown, capacities, is_ranked, has_new_work, len(old))


def _fill_lanes(
    results: Results, capacity: Capacity, has_new_work: bool, lanes: dict[Key, str], closed: set[Key]
) -> dict[Key, str]:
    """For one period. `lanes` holds those of the decided cases."""

    def first(count: int, condition: str, but: Collection[Key] = (), order: str = "rank") -> list[Key]:
        query = f"SELECT entity_id, period FROM everyone WHERE period IS NOT DISTINCT FROM ? AND {condition}"
        keys = results.connection.execute(f"{query} ORDER BY {order} LIMIT ?", [capacity.period, count + len(but)])
        return [key for key in keys.fetchall() if key not in but][:count]

    in_pool = "label IS NULL" if has_new_work else "true"
    ranked_in_pool, once_drawn = f"{in_pool} AND rank IS NOT NULL", {key for key in lanes if lanes[key] == RANDOM}
    # The sample is drawn from outside the original top of the ranking, so it stays the same as the queue refills.
    taken = {*first(capacity.listed, ranked_in_pool), *(lanes.keys() - once_drawn)}
    size = min(max(math.ceil(_RANDOM_SHARE * capacity.listed), _FEWEST_RANDOM), _MOST_RANDOM)
    drawn = first(size, in_pool, but=taken, order=_RANDOM_ORDER)
    queued = first(capacity.listed, ranked_in_pool, but={*closed, *once_drawn, *drawn})
    labelled_at_top = f"label IS NOT NULL AND rank <= {_share(results, capacity.total)}"
    labelled = first(MOST_LABELLED, labelled_at_top) if has_new_work else []
    return dict.fromkeys(labelled, LABELLED) | dict.fromkeys(queued, QUEUE) | dict.fromkeys(drawn, RANDOM)


def _order(case: Case) -> tuple[bool, int, float, str]:
    rank = case.rank if case.rank and case.lane != RANDOM else math.inf
    return not case.is_open, -(case.period or 0), rank, case.entity_id


def load_cases(results: Results, keys: Collection[Key], history: dict[Key, list[Decision]]) -> dict[Key, Case]:
    if not keys:
        return {}
    ranked, reasons = results.grouped("ranked", keys, "rank"), results.grouped("reasons", keys, "position")
    labels, evidence, dollars = results.grouped("labels", keys), results.evidence(keys), results.dollars(keys)
    cases = {}
    for key in keys:
        row: Row = ranked.get(key, [{}])[0]
        cases[key] = Case(
            *key,
            rank=row.get("rank") if row.get("is_scored", True) else None,
            reasons=row.get("reasons") or (),
            signals=[reason["signal"] for reason in reasons.get(key, ())] or row.get("reason_features") or (),
            dollars=dollars.get(key),
            label=labels.get(key, [{}])[0].get("label"),
            model_version=row.get("model_version"),
            evidence=evidence.get(key, Evidence()),
            history=history.get(key, ()),
        )
    return cases


def _make_everyone(results: Results, is_ranked: bool) -> None:
    """The table `everyone`: each case's rank, and its label in the extracts. `ranked.label` also holds decisions."""
    scored = "is_scored" if results.has("ranked", "is_scored") else "true"
    table, rank = ("ranked", f"if({scored}, rank, NULL)") if is_ranked else ("features", "NULL::BIGINT")
    labels = results.keyed("labels") if results.has("labels", "label") else "(SELECT '' AS entity_id, NULL AS label)"
    results.connection.execute(
        f"""CREATE OR REPLACE TEMP TABLE everyone AS
            FROM (SELECT entity_id, period, {rank} AS rank FROM {results.keyed(table)})
            LEFT JOIN (SELECT entity_id, label FROM {labels} WHERE label IS NOT NULL) USING (entity_id)"""
    )


def _share(results: Results, count: int) -> int:
    return math.ceil(round(results.about["review_budget"] * count, 9))


def _capacities(results: Results, has_new_work: bool) -> list[Capacity]:
    rows = results.rows(
        """SELECT period, count(*) AS total, count(*) FILTER (in_pool) AS pool,
                   count(*) FILTER (in_pool AND rank IS NULL) AS unscored,
                   count(*) FILTER (in_pool AND rank <= edge) AS at_top
            FROM (SELECT *, label IS NULL OR NOT ? AS in_pool,
                         ceil(round(? * count(*) OVER (PARTITION BY period), 9)) AS edge FROM everyone)
            GROUP BY period ORDER BY period DESC""",
        has_new_work,
        results.about["review_budget"],
    )
    # A share of a few new rows is one or two, however many of them rank among the highest of all.
    wanted = [min(max(_share(results, row["pool"]), row.pop("at_top")), row["pool"] - row["unscored"]) for row in rows]
    scale = min(MOST_OPEN / max(sum(wanted), 1), 1)
    return [
        Capacity(**row, budgeted=count, listed=max(round(count * scale), min(count, 1)))
        for row, count in zip(rows, wanted, strict=True)
    ]
