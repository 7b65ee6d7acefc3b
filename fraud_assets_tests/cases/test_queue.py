"""Rules, lanes and parties in the queue, and cases whose ids change."""

import polars as pl

from fraud_assets.cases.progress import read_progress
from fraud_assets.cases.queue import select_queue
from fraud_assets.cases.record import record
from fraud_assets.cases.results import open_results
from fraud_assets.cases.tables import decisions_table
from fraud_assets.core.home import Home
from fraud_assets.core.settings import DomainOptions
from fraud_assets.report.case.files import case_files
from fraud_assets.tables.domain import Casework, Domain
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.table import Output, Place, Table
from fraud_assets_tests.cases.desk import events, write_csv
from harness.product import build, query


def publish(root, ids, amounts=None, former_id=None, has_rows=True, **columns):
    """The ids are in order of rank, and every third belongs to one customer."""
    places = range(1, len(ids) + 1)
    frames = {
        "evidence": {"amount": amounts or places, "source": ["a.csv"] * len(ids), "line": places},
        "ranked": {"rank": places, "reasons": [["odd"]] * len(ids), "model_version": ["v1"] * len(ids), **columns},
        "links": {
            "kind": ["customer"] * len(ids),
            "party_id": [f"c{n % 3}" for n in places],
            "is_main": [True] * len(ids),
        },
    }
    if not has_rows:
        frames["evidence"]["entity_id"] = [f"not {each}" for each in ids]
    tables = [
        Table(
            name, name, lambda _, cells=cells: Output(pl.DataFrame({"entity_id": ids, **cells})), outside=lambda _: None
        )
        for name, cells in frames.items()
    ]
    casework = Casework("order", "evidence", "amount", links="links", former_id=former_id)
    domain = Domain(
        "orders", "Orders", DomainOptions(review_budget=0.1), (), [*tables, decisions_table(casework)], casework
    )
    build(Engine(domain, Place("orders", root, Home(root))))
    with open_results(Home(root), "orders") as results:
        queue = select_queue(results, read_progress(results))
        return queue, list(case_files(results, queue.cases))


def listed(queue, lane):
    return [case.entity_id for case in queue.lane(lane)]


def test_a_customers_alerts_stand_together_and_show_each_others_rows(tmp_path):
    queue, files = publish(tmp_path, [str(n) for n in range(1, 61)])
    assert listed(queue, "queue") == ["1", "4", "2", "5", "3", "6"]
    assert [cells[0] for cells in files[0].neighbours.rows] == [str(n) for n in range(1, 32, 3)]
    assert files[0].neighbours.marked == {0} and files[0].links[0]["cases"] == 20


def test_rules_outrank_the_budget_and_unfamiliar_rows_have_a_lane(tmp_path):
    queue, _ = publish(
        tmp_path,
        [str(n) for n in range(1, 41)],
        queue_rule=["always"] * 5 + [None] * 34 + ["never"],
        lane=[None] * 20 + ["unfamiliar"] * 20,
        lane_rank=[None] * 20 + list(range(20, 0, -1)),
    )
    assert set(listed(queue, "queue")) == set("12345")
    assert set(listed(queue, "unfamiliar")) == {"39", "38"}


def test_a_case_that_was_judged_without_rows_reopens_when_they_come(tmp_path):
    publish(tmp_path, ["1", "2"], has_rows=False)
    record(Home(tmp_path), "orders", write_csv(tmp_path / "d.csv", ["entity_id", "outcome"], [("1", "confirmed")]))
    for has_rows, status in ((False, "confirmed"), (True, "reopened")):
        publish(tmp_path, ["1", "2"], has_rows=has_rows)
        assert events(Home(tmp_path))[0].case.status == status


def test_outcomes_follow_their_rows_to_new_ids_even_where_one_old_id_had_two(tmp_path):
    def decide(*rows):
        record(Home(tmp_path), "orders", write_csv(tmp_path / "d.csv", ["entity_id", "outcome", "note"], rows), "r1")

    lines = ["1", "2", "3", "4"]
    publish(tmp_path, lines, [10, 20, 30, 30])
    decide(("1", "confirmed", "ten"), ("4", "cleared", "the second thirty"))
    publish(tmp_path, lines, [20, 10, 30, 30])
    decide(("1", "cleared", "twenty"))
    for _ in range(2):
        queue, _ = publish(tmp_path, ["twenty", "ten", "thirty-1", "thirty-2"], [20, 10, 30, 30], "line::TEXT")
        decided = {case.entity_id: case.status for case in queue.cases if case.history}
        assert decided == {"ten": "confirmed", "twenty": "cleared", "thirty-2": "cleared"}
        assert dict(query(tmp_path, "orders", "SELECT entity_id, outcome FROM decisions")) == decided
    assert len(events(Home(tmp_path), kind="outcome")) == 6, "three as they were given, and one copy of each"
