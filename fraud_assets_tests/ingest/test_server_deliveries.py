from datetime import date

import pytest

from fraud_assets.core.errors import UserError
from fraud_assets_tests.ingest.office import Office
from fraud_assets_tests.ingest.test_deliveries import LEDGER
from harness.tds.tables import any_server

pytestmark = pytest.mark.slow

ROWS = [("a", date(year, month, 5), month) for year in (2022, 2023) for month in (1, 2, 3, 4)]


@pytest.mark.parametrize("day", ["date", "nvarchar(10)"])
def test_purged_rows_stay_corrections_apply_and_a_failed_runs_rows_do_not_stick(tmp_path, monkeypatch, day):
    with any_server(monkeypatch) as tables:
        name = tables.create({"person": "nvarchar(5)", "day": day, "amount": "int"}, ROWS)
        ledger = Office(tmp_path, (LEDGER,), "", {"sql_tables": {"ledger": name}})
        first = ledger.run()
        tables.insert(name, [("a", date(2024, 1, 1), 1), ("a", date(2023, 3, 9), 1)])
        assert len(ledger.run(publishes=False)) == 10
        tables.run(f"DELETE FROM {name} WHERE amount = 1 OR day < '2023-01-01'")
        tables.run(f"UPDATE {name} SET amount = 30 WHERE amount = 3")
        for _ in range(2):
            assert ledger.run() == [row.replace("2023-03-05,3", "2023-03-05,30") for row in first]


def test_a_row_that_was_corrected_before_a_server_took_a_files_place_counts_once(tmp_path, monkeypatch):
    ledger = Office(tmp_path, (LEDGER,), "person,day,amount")
    first = ledger.run(export=[f"{person},{day},{amount}" for person, day, amount in ROWS])
    with any_server(monkeypatch) as tables:
        rows = [(person, day, 30 if day == date(2023, 3, 5) else amount) for person, day, amount in ROWS]
        ledger.settings = {
            "sql_tables": {"ledger": tables.create({"person": "nvarchar(5)", "day": "date", "amount": "int"}, rows)}
        }
        with pytest.raises(UserError, match="differs from 1 of them"):
            ledger.run()
        assert ledger.run(export=None) == [row.replace("2023-03-05,3", "2023-03-05,30") for row in first]
