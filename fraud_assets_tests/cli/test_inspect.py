import pytest

from fraud_assets.cli import main

LEDGER = """CaseFileId,Date,Amount,Category,Clerk
7,31/01/2023,$1200.50,Rent,Ada
7,01/02/2023,$3,Food,Ada
Total,,1203.50,,
"""


def inspect(folder, capsys, files, settings=""):
    for name, text in (files | {"fraud-assets.toml": settings}).items():
        (folder / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "data" / name).write_text(text, "utf-8")
    before = sorted(folder.rglob("*"))
    status = main(["inspect", "--data", str(folder / "data")])
    assert sorted(folder.rglob("*")) == before
    return status, " ".join(capsys.readouterr().out.split())


def test_it_shows_how_a_file_is_read_and_stores_nothing(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, shown = inspect(tmp_path, capsys, {"conservator/a.csv": LEDGER, "conservator/_SUCCESS": ""})
    assert status == 0
    for part in (
        "a.csv -> transactions: 2 rows, 1 set aside",
        "TransactionDate <- Date date 2023-01-31 to 2023-02-01; the day first",
        "Amount money sum 1,203.50",
        "Not read: Clerk",
        "line 4: a row of totals",
        "Not data: _SUCCESS",
    ):
        assert part in shown
    assert "Ada" not in shown


@pytest.mark.slow
def test_a_refusal_hides_no_other_file_and_its_setting_cures_it(tmp_path, capsys):
    files = {"conservator/a.csv": LEDGER, "conservator/b.csv": "8,05/03/2023,40,Rent\n"}
    status, shown = inspect(tmp_path, capsys, files)
    assert (status, "a.csv -> transactions" in shown, 'files."b.csv".header' in shown) == (1, True, True)
    settings = '[conservator]\nfiles."b.csv".header = ["CaseFileId", "Date", "Amount", "Category"]'
    status, shown = inspect(tmp_path, capsys, files, settings)
    assert (status, "2023-03-05 to 2023-03-05" in shown) == (0, True)


def test_an_own_table_shows_its_inferred_types(tmp_path, capsys):
    rows = "".join(f"T{n},{n}.50,0{n % 3}234\n" for n in range(30))
    status, shown = inspect(tmp_path, capsys, {"cards/a.csv": f"txn,paid,zip\n{rows}"}, '[custom.cards]\nid = "txn"')
    assert status == 0
    assert "paid number sum 450," in shown and "leading zeros" in shown
