"""A home whose transfers were known by file and line opens with each decision on the same transfer.

`laundering_format_1.tar.xz` holds two synthetic exports, with the warehouse, the log and the workbook that the
release 2619150 made of them. Only the folder of the imported file was renamed. Never write it again.
"""

from pathlib import Path

import pytest

from fraud_assets.cli import main
from fraud_assets_tests.cases.desk import fill, read_sheet
from fraud_assets_tests.ingest.office import unpack_home
from harness.product import build, engine_for, query, stage

pytestmark = pytest.mark.slow

_TRANSFER = '"at", from_account, to_account, amount_paid'
_DECIDED = f"SELECT {_TRANSFER}, outcome FROM decisions JOIN evidence USING (entity_id) ORDER BY ALL"
OUTCOMES = {
    "export.csv:2": "confirmed",  # it has an identical twin
    "export.csv:5": "cleared",
    "export.csv:40": "confirmed",
    "export.csv:77": "needs_documents",
    "earlier.csv:9": "cleared",
}


@pytest.mark.parametrize("name", ["export.csv", "renamed.csv"])
def test_decisions_and_an_old_workbook_follow_their_transfers_into_a_re_sorted_export(tmp_path, name):
    unpack_home(Path(__file__).with_name("laundering_format_1.tar.xz"), tmp_path)
    home, folder = tmp_path / "home", tmp_path / "data" / "laundering"
    transfers = {row[0]: row[1:] for row in query(home, "laundering", f"SELECT entity_id, {_TRANSFER} FROM evidence")}
    workbook = home / "reports" / "laundering" / "queue.xlsx"
    printed = next(row["entity_id"] for row in read_sheet(workbook) if row["entity_id"].startswith("export.csv"))
    filled = fill(workbook, tmp_path / "mine.xlsx", {(printed, None): {"outcome": "confirmed"}})
    header, *rows = (folder / "export.csv").read_text().splitlines()
    for path in folder.iterdir():
        path.unlink()
    (folder / name).write_text("\n".join([header, *sorted(rows), ""]))

    engine = build(engine_for("laundering", tmp_path / "data", home))

    assert sorted(query(home, "laundering", f"SELECT {_TRANSFER} FROM evidence")) == sorted(transfers.values())
    assert query(home, "laundering", _DECIDED) == sorted((*transfers[old], said) for old, said in OUTCOMES.items())
    assert query(home, "laundering", "SELECT count(*) FROM findings WHERE check_name = 'feedback' AND NOT passed") == [
        (0,)
    ]
    assert main(["decide", "laundering", str(filled), "--home", str(home)]) == 0
    build(engine, "decisions")
    now = {row[0]: row[1:] for row in query(home, "laundering", f"SELECT entity_id, {_TRANSFER} FROM evidence")}
    decided = stage(engine, "decisions").select("entity_id", "outcome").rows()
    expected = OUTCOMES | {printed: "confirmed"}
    assert sorted((now[new], said) for new, said in decided) == sorted(
        (transfers[old], said) for old, said in expected.items()
    )
