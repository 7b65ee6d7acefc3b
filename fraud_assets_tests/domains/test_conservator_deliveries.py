import shutil
from pathlib import Path

import pytest

from fraud_assets.cli import main
from fraud_assets.domains.conservator.sources import sources
from fraud_assets_tests.ingest.office import Office, unpack_home
from harness.product import build, engine_for, query

HEADER = "CaseFileId,TransactionDate,Amount,TransactionCategoryId"


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (HEADER, ("Funeral", "HEIM")),
        ("CaseFileId,TransactionDate,Amount,Category", ("funeral", "Heim")),
        (f"{HEADER},CategoryName", ("198,Funeral", ",Heim")),
    ],
)
@pytest.mark.slow
def test_rows_sent_again_with_names_for_category_ids_count_once(tmp_path, header, names):
    court = Office(tmp_path, sources({}), HEADER)
    first = ["a,2023-01-05,900,198", "a,2023-02-05,70,900", "a,2023-02-05,70,900", "b,2023-02-05,70,900"]
    court.run(ledger=first, categories="TransactionCategoryId,Description,Role\n900,Heim,care bill\n")
    again = [f"a,2023-01-05,900,{names[0]}", *[f"a,2023-02-05,70,{names[1]}"] * 2, f"a,2023-02-05,70,{names[0]}"]
    assert len(court.run(again="\n".join([header, *again]))) == 5
    assert court.rejected.select("source", "line", "bad").rows() == [("again.csv", line, False) for line in (2, 3, 4)]


@pytest.mark.slow
def test_a_stored_court_keeps_its_rows_without_its_extracts_until_a_year_is_removed(tmp_path, capsys):
    unpack_home(Path(__file__).parents[1] / "cases" / "format_1.tar.xz", tmp_path)
    data, home = tmp_path / "data", tmp_path / "home"
    count = "SELECT period, count(*), sum(Amount) FROM raw_transactions GROUP BY ALL ORDER BY ALL"
    cases = "SELECT period, count(*) FROM ranked GROUP BY ALL ORDER BY ALL"
    (first, second), before = query(home, "conservator", count), query(home, "conservator", cases)
    shutil.rmtree(data / "conservator")
    (data / "conservator").mkdir()
    (data / "conservator" / "late.csv").write_text(f"{HEADER}\n10000,2023-06-01,5,198\n")
    places = ["--data", str(data), "--home", str(home)]

    build(engine_for("conservator", data, home), years=[2023, 2024])
    assert query(home, "conservator", count) == [(2023, first[1] + 1, first[2] + 5), second]
    assert query(home, "conservator", cases) == before

    assert main(["remove", "conservator", *places]) == 0
    assert "rows of transactions: transactions.csv" in capsys.readouterr().out
    assert main(["remove", "conservator", "absent.csv", *places]) == 1
    assert main(["remove", "conservator", "--year", "2023", *places]) == 0
    build(engine_for("conservator", data, home), years=[2023, 2024])
    assert query(home, "conservator", count) == [second]
    assert query(home, "conservator", cases) == before[1:]
