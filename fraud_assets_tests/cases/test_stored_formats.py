"""A home that the first release stored opens whole.

`format_1.tar.xz` holds synthetic extracts of a small court and of an own table, with the warehouses, the logs and one
workbook that the release made of them. Only the folder of the imported files was renamed. Never write it again: a new
format gets an archive of its own.
"""

import json
import re
import tarfile
from pathlib import Path

import polars as pl
import pytest

from fraud_assets.cli import main
from fraud_assets.core.home import Home
from fraud_assets_tests.cases.desk import events, fill, read_sheet
from fraud_assets_tests.ingest.office import unpack_home
from harness.product import build, engine_for, query

pytestmark = pytest.mark.slow

DOCUMENTED = ("ranked", "evaluation", "findings", "rejected", "inputs", "periods", "about", "decisions")
DECIDED = {("10000", 2024): "confirmed"} | dict.fromkeys([("10017", 2024), ("10002", 2024), ("10000", 2023)], "cleared")


@pytest.fixture
def home(tmp_path):
    with tarfile.open(Path(__file__).with_name("format_1.tar.xz")) as archive:
        for member in archive:
            (tmp_path / member.name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / member.name).write_bytes(archive.extractfile(member).read())
    return tmp_path / "home"


def migrated(home, domain):
    """The events, in the words of log 1."""
    return [
        {
            "entity_id": each.case.entity_id,
            "period": each.case.key[1],
            "outcome": each.value or "needs_documents",
            "note": each.text,
            "decided_by": each.author,
            "decided_at": f"{each.at:%Y-%m-%d %H:%M:%S}",
            "number": each.origin["import"],
            "file": each.origin["file"],
            "saved_at": each.origin["saved_at"],
            "evidence": each.evidence,
            "lane": each.case.lane,
            "rank": each.snapshot.rank,
            "reasons": each.snapshot.signals,
            "model_version": each.snapshot.model_version,
        }
        for each in events(Home(home), case__domain=domain)
    ]


@pytest.mark.parametrize(
    ("archive", "domain"), [("cases/format_1", "conservator"), ("domains/laundering_format_1", "laundering")]
)
def test_log_1_of_either_release_migrates_whole_and_once(tmp_path, archive, domain):
    unpack_home(Path(__file__).parents[1] / f"{archive}.tar.xz", tmp_path)
    home = tmp_path / "home"
    stored = [json.loads(path.read_bytes()) for path in sorted(home.glob(f"decisions/{domain}/0*.json"))]
    written = [fields for content in stored for fields in content["decisions"]]
    assert len(written) == 5
    for _ in range(2):
        assert migrated(home, domain) == [{name: own[name] for name in own if name != "edition"} for own in written]


def decided(home, domain):
    """The status of each case that a new report does not call open."""
    assert main(["report", domain, "--home", str(home)]) == 0
    rows = [
        row
        for sheet in ("Queue", "Random sample")
        for row in read_sheet(home / "reports" / domain / "queue.xlsx", sheet)
    ]
    return {(row["entity_id"], row["period"]): row["status"] for row in rows if row["status"] != "open"}


def test_a_stored_court_is_reported_and_keeps_its_decisions_and_years_through_a_run(home):
    layout = "SELECT table_name, column_name FROM duckdb_columns() WHERE database_name = 'published'"
    shown = {row for row in query(home, "conservator", layout) if row[0] in DOCUMENTED}
    columns = "SELECT string_agg('\"' || column_name || '\"') FROM duckdb_columns() WHERE table_name = ?"
    of_2023 = [
        f"SELECT {query(home, 'conservator', columns, table)[0][0]} FROM {table} WHERE period = 2023 ORDER BY ALL"
        for table in ("ranked", "reasons", "reason_transactions", "budget_comparison", "neighbour_rank", "decisions")
    ]
    before = [query(home, "conservator", sql) for sql in of_2023]
    workbook = home / "reports" / "conservator" / "queue.xlsx"
    mine = fill(workbook, home.parent / "mine.xlsx", {("10006", 2023): {"outcome": "confirmed"}})
    assert all(before) and decided(home, "conservator") == DECIDED

    build(engine_for("conservator", home.parent / "data", home), years=[2024])

    assert [query(home, "conservator", sql) for sql in of_2023] == before
    assert set(query(home, "conservator", layout)) >= shown
    assert main(["decide", "conservator", str(mine), "--home", str(home)]) == 0
    assert decided(home, "conservator") == DECIDED | {("10006", 2023): "confirmed"}
    assert len(events(Home(home), case__domain="conservator")) == 6


def test_a_stored_own_table_reopens_a_reused_id_and_nothing_for_columns_that_come_and_go(home):
    path = home.parent / "data" / "cards" / "cards.csv"
    cards = pl.read_csv(path, infer_schema=False).with_columns(terminal=pl.lit("A7")).drop("branch")
    cards.with_columns(amount=pl.when(txn="t37").then(pl.lit("1.5")).otherwise("amount")).write_csv(path)
    build(engine_for("cards", home.parent / "data", home))
    assert decided(home, "cards") == {("t24", None): "confirmed", ("t37", None): "reopened"}
    assert query(home, "cards", "SELECT entity_id, label FROM ranked WHERE label IS NOT NULL") == [("t24", 1)]
    pages = [path.read_text("utf-8") for path in (home / "reports" / "cards").rglob("*.html")]
    assert [page for page in pages if re.search(r"\$\d|Dollars", page)] == []
