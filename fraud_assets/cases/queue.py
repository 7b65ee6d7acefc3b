"""Which cases reviewers are shown: the top of the ranking, a random sample, and all that someone has worked on."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import polars as pl

from fraud_assets.cases.case import LABELLED, OTHER, QUEUE, RANDOM, UNFAMILIAR, Case, load_cases
from fraud_assets.cases.events import Key
from fraud_assets.cases.progress import Progress, read_histories
from fraud_assets.cases.results import Results

# Nobody works through more at once. The next cases move up as these are decided.
MOST_OPEN, MOST_LABELLED, MOST_DECIDED = 2_000, 100, 2_000
_RANDOM_SHARE, _FEWEST_RANDOM, _MOST_RANDOM = 0.1, 3, 50
_RANDOM_ORDER = "md5_number_lower(concat(period, ':', entity_id))"  # so that every rebuild draws the same cases


@dataclass(frozen=True)
class Capacity:
    period: int | None
    total: int
    pool: int  # that the queue is drawn from: the new work, or everything where there is none
    unscored: int  # of the pool
    budgeted: int
    listed: int
    unfamiliar: int  # listed in the lane of cases that are unlike any labelled one


@dataclass(frozen=True)
class Budget:
    capacities: list[Capacity]
    is_ranked: bool
    has_new_work: bool


@dataclass(frozen=True)
class Queue(Budget):
    cases: list[Case]  # open ones first, then the latest year, then by rank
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


def select_queue(results: Results, progress: Progress) -> Queue:
    budget = results.once(work_out_budget)
    if not budget.is_ranked:
        # On noise, any name on a list would read as an accusation.
        return Queue(**vars(budget), cases=[], decided_left_out=len(progress.closed))
    left_out = set(progress.closed[MOST_DECIDED:])
    lanes = {key: lane for key, lane in (draw_lanes(results, progress) | progress.lanes).items() if key not in left_out}
    cases = list(load_cases(results, lanes, read_histories(results, lanes)).values())
    places = positions(cases)

    def order(case: Case) -> tuple[bool, int, float, int, str]:
        rank = 0 if case.is_blind else case.rank or 0
        return not case.is_open, -(case.period or 0), places.get(case.key, math.inf), rank, case.entity_id

    return Queue(**vars(budget), cases=sorted(cases, key=order), decided_left_out=len(left_out))


def positions(cases: Iterable[Case]) -> dict[Key, int]:
    """Each case's rank or, where cases share their main party, the best among them."""
    best: dict[object, int] = {}
    return {
        case.key: best.setdefault((case.party, case.period, case.lane, case.is_open) if case.party else case.key, rank)
        for case in sorted(cases, key=lambda case: case.rank or 0)
        if (rank := case.rank) and not case.is_blind
    }


def draw_lanes(results: Results, progress: Progress) -> dict[Key, str]:
    """The lane of each listed case. One that someone has worked on keeps its own, whatever it is given here."""
    budget, closed = results.once(work_out_budget), set(progress.closed)
    worked = pl.DataFrame(
        [(*key, lane, key in closed) for key, lane in progress.lanes.items()],
        {"entity_id": pl.String, "period": pl.Int32, "lane": pl.String, "is_closed": pl.Boolean},
        orient="row",
    )
    results.connection.register("worked", worked)
    results.connection.execute(
        f"""CREATE OR REPLACE TEMP TABLE candidates AS
            SELECT e.*, w.lane, coalesce(is_closed, false) AS is_closed FROM {_everyone(results)} e
            LEFT JOIN worked w ON e.entity_id = w.entity_id AND e.period IS NOT DISTINCT FROM w.period"""
    )
    lanes: dict[Key, str] = {}
    for capacity in budget.capacities * budget.is_ranked:
        lanes |= _fill_lanes(results, capacity, budget.has_new_work)
    results.connection.execute("DROP TABLE candidates")
    return lanes


def _fill_lanes(results: Results, capacity: Capacity, has_new_work: bool) -> Mapping[Key, str]:
    def first(count: int, condition: str, but: Collection[Key] = (), order: str = "rank") -> list[Key]:
        query = f"SELECT entity_id, period FROM candidates WHERE period IS NOT DISTINCT FROM ? AND {condition}"
        keys = results.connection.execute(f"{query} ORDER BY {order} LIMIT ?", [capacity.period, count + len(but)])
        return [key for key in keys.fetchall() if key not in but][:count]

    in_pool = "label IS NULL" if has_new_work else "true"
    ranked, unfamiliar = f"{in_pool} AND is_queueable", f"{in_pool} AND lane_rank IS NOT NULL"
    # The sample is drawn from outside the original top of the ranking, so it stays the same as the queue refills.
    top = {*first(capacity.listed, ranked), *first(capacity.unfamiliar, unfamiliar, order="lane_rank")}
    size = min(max(math.ceil(_RANDOM_SHARE * capacity.listed), _FEWEST_RANDOM), _MOST_RANDOM)
    drawn = set(first(size, f"{in_pool} AND coalesce(lane = '{RANDOM}', true)", but=top, order=_RANDOM_ORDER))
    waiting = f"NOT is_closed AND lane IS DISTINCT FROM '{RANDOM}'"
    labelled_at_top = f"label IS NOT NULL AND rank <= {_budgeted(results, capacity.total)}"
    lanes = {
        LABELLED: first(MOST_LABELLED, labelled_at_top) if has_new_work else [],
        UNFAMILIAR: first(capacity.unfamiliar, f"{unfamiliar} AND {waiting}", but=drawn, order="lane_rank"),
        QUEUE: first(capacity.listed, f"{ranked} AND {waiting}", but=drawn),
        RANDOM: sorted(drawn),
    }
    return {key: lane for lane, keys in lanes.items() for key in keys}


def _is_ranked(results: Results) -> bool:
    return bool(results.rows("SELECT 1 FROM ranked LIMIT 1"))


def _everyone(results: Results) -> str:
    """A FROM item with each case's rank, and its label in the extracts. `ranked.label` also holds decisions."""
    table = "ranked" if results.once(_is_ranked) else "features"

    def column(name: str, otherwise: str) -> str:
        return name if table == "ranked" and results.has(table, name) else otherwise

    rule, lane = f"coalesce({column('queue_rule', 'NULL')}, '')", f"coalesce({column('lane', 'NULL')}, '')"
    rank = f"if({column('is_scored', 'true')} OR {rule} = 'always', {column('rank', 'NULL::BIGINT')}, NULL)"
    labels = results.keyed("labels") if results.has("labels", "label") else "(SELECT '' AS entity_id, NULL AS label)"
    return f"""(
        FROM (SELECT entity_id, period, {rank} AS rank, {rule} = 'always' AS is_always,
                     is_always OR ({rank} IS NOT NULL AND {rule} = '' AND {lane} = '') AS is_queueable,
                     if({rule} = '' AND {lane} = '{UNFAMILIAR}', {column("lane_rank", "NULL")}, NULL) AS lane_rank
              FROM {results.keyed(table)})
        LEFT JOIN (SELECT entity_id, label FROM {labels} WHERE label IS NOT NULL) USING (entity_id))"""


def _share(results: Results, count: int) -> int:
    return math.ceil(round(results.about["review_budget"] * count, 9))


def _budgeted(results: Results, count: int) -> int:
    return results.about.get("review_cases") or _share(results, count)


def work_out_budget(results: Results) -> Budget:
    rows = results.rows(
        f"""WITH everyone AS MATERIALIZED {_everyone(results)}
            SELECT period, count(*) AS total, count(label) AS labelled, count(*) FILTER (in_pool) AS pool,
                   count(*) FILTER (in_pool AND rank IS NULL AND lane_rank IS NULL) AS unscored,
                   count(*) FILTER (in_pool AND is_queueable) AS queueable,
                   count(*) FILTER (in_pool AND is_always) AS always,
                   count(lane_rank) FILTER (in_pool) AS unfamiliar,
                   count(*) FILTER (in_pool AND is_queueable AND rank <= edge) AS at_top
            FROM (SELECT *, label IS NULL OR (SELECT count(label) = count(*) FROM everyone) AS in_pool,
                         ceil(round(? * cases, 9)) AS edge
                  FROM everyone JOIN (SELECT period AS year, count(*) AS cases FROM everyone GROUP BY ALL)
                      ON period IS NOT DISTINCT FROM year)
            GROUP BY period ORDER BY period DESC""",
        results.about["review_budget"],
    )
    wanted = []
    for row in rows:
        if count := results.about.get("review_cases"):
            unfamiliar = count * row["unfamiliar"] // max(row["unfamiliar"] + row["queueable"], 1)
            queued = count - unfamiliar
        else:
            # A share of a few new rows is one or two, however many of them rank among the highest of all.
            unfamiliar = _share(results, row["unfamiliar"])
            queued = max(_share(results, row["pool"] - row["unfamiliar"]), row["at_top"])
        wanted.append((min(max(queued, row["always"]), row["queueable"]), unfamiliar))
    scale = min(MOST_OPEN / max(sum(map(sum, wanted)), 1), 1)

    def listed(count: int) -> int:
        return max(round(count * scale), min(count, 1))

    capacities = [
        Capacity(row["period"], row["total"], row["pool"], row["unscored"], queued, listed(queued), listed(unfamiliar))
        for row, (queued, unfamiliar) in zip(rows, wanted, strict=True)
    ]
    return Budget(capacities, results.once(_is_ranked), any(row["labelled"] < row["total"] for row in rows))
