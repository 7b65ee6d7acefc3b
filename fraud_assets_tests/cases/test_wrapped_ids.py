import pytest

from fraud_assets.cases.record import record
from fraud_assets_tests.cases.desk import ROWS, Desk, fill, write_csv

WRAPPED = '="007"'


@pytest.mark.slow
def test_a_case_that_was_published_in_a_spreadsheets_wrapper_can_still_be_decided(tmp_path, monkeypatch):
    desk = Desk(tmp_path)
    with monkeypatch.context() as release:
        release.setattr("fraud_assets.ingest.cells.tidied", lambda text: text)
        desk.run([(WRAPPED if who == "007" else who, *rest) for who, *rest in ROWS])
    book = fill(desk.workbook, tmp_path / "mine.xlsx", {(WRAPPED, 2024): {"outcome": "confirmed"}})
    typed = write_csv(tmp_path / "typed.csv", ["entity_id", "period", "outcome"], [(WRAPPED, 2023, "cleared")])
    for path in (book, typed):
        record(desk.home, "ledger", path, "r1")
    assert [each[:3] for each in desk.decisions()] == [(WRAPPED, 2024, "confirmed"), (WRAPPED, 2023, "cleared")]
