import shutil
from pathlib import Path

import pytest

from fraud_assets.core.errors import UserError
from fraud_assets.tables.deliveries import accept_deliveries, remove_deliveries, store_of
from fraud_assets.tables.table import Build
from fraud_assets_tests.ingest.office import unpack_home
from harness.product import engine_for, query

SETTINGS = '[custom.cards]\nid = "txn"\nlabel = "fraud"\nfraud_value = "chargeback"\nignore = "ssn"\n'


def cards(first, last, label="ok"):
    rows = [
        f"{n:04},c{n % 3},2024-01-{n + 1:02},{n}.50,ssn{n},{label if n else 'chargeback'}" for n in range(first, last)
    ]
    return "\n".join(["txn,customer,day,amount,ssn,fraud", *rows, ""])


class Folder:
    def __init__(self, root, settings=None):
        self.root, self.path = root, root / "data" / "cards"
        self.path.mkdir(parents=True, exist_ok=True)
        if settings:
            (root / "data" / "fraud-assets.toml").write_text(settings)

    def run(self, publishes=True, **files):
        for name, text in files.items():
            path = self.path / f"{name}.csv"
            path.unlink() if text is None else path.write_text(text)
        engine = engine_for("cards", self.root / "data", self.root / "home")
        self.place, table = engine.place, engine.domain.tables["raw_rows"]
        version = table.outside(self.place)
        self.output = table.build(Build(self.place, None, None, {}))
        if publishes:
            accept_deliveries(self.place)
        assert table.outside(self.place) == version
        return self.output.rows.sort("entity_id")


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path, SETTINGS)


@pytest.mark.slow
def test_rows_stay_through_archiving_overwriting_and_an_emptied_folder(folder, tmp_path):
    whole = Folder(tmp_path / "whole", SETTINGS).run(all=cards(0, 24)).drop("source", "line")
    folder.run(old=cards(0, 10))
    folder.run(old=None, month=cards(10, 16))
    folder.run(publishes=False, bad=cards(25, 28))
    assert folder.run(bad=None, month=cards(14, 24).replace("0015", "15")).drop("source", "line").equals(whole)
    assert folder.run(month=None).drop("source", "line").equals(whole)
    assert not any(b"ssn1" in path.read_bytes() for path in store_of(folder.place).path.iterdir())
    remove_deliveries(folder.place, ["month.csv"])
    assert folder.run().height == 10


def test_a_damaged_cache_is_made_again(folder):
    first = folder.run(a=cards(0, 10))
    cached = list(folder.place.cache("extracts").glob("*.pickle"))
    for path in cached:
        path.write_bytes(path.read_bytes()[:100])
    assert cached and folder.run().equals(first)


def test_a_corrected_file_reads_as_if_it_had_come_first(folder, tmp_path):
    folder.run(f=cards(0, 12).replace("ssn,fraud", "ssn,fraud,slip").replace("k\n", "k,x\n"))
    corrected = cards(0, 12).replace("3.50", "99")
    assert folder.run(f=corrected).equals(Folder(tmp_path / "fresh", SETTINGS).run(f=corrected))
    assert all(finding.passed for finding in folder.output.findings)


def test_a_file_that_is_written_anew_with_other_columns_does_not_leave_the_old_rows_as_the_cases(folder):
    folder.run(f=cards(0, 12))
    with pytest.raises(UserError, match=r'other columns .* remove cards "f\.csv \(delivery 1\)"'):
        folder.run(f=cards(0, 10).replace("customer,day,amount", "buyer,on,total"))
    remove_deliveries(folder.place, ["f.csv (delivery 1)"])
    assert folder.run()["total"].count() == 10


def test_labels_that_come_later_outlive_their_list(folder):
    folder.run(f=cards(0, 12, label=""))
    folder.run(f=None, labels="txn,fraud\n3,chargeback\n4,ok\n")
    assert folder.run(labels=None)["fraud"].to_list()[:6] == [1, None, None, 1, 0, None]


def test_related_tables_are_kept_too(folder):
    people = "customer,town\nc0,Ely\nc1,Bath\nc2,Ely\n"
    folder.run(f=cards(0, 12), customers=people)
    folder.run(customers=None, f=cards(12, 20))
    counts = [finding.detail.split()[0] for finding in folder.output.findings if "rows read" in finding.detail]
    assert counts == ["20", "3"]


def test_a_folder_that_never_held_a_file_is_named(folder):
    with pytest.raises(UserError, match="no extract of cards"):
        folder.run()


@pytest.mark.parametrize("is_archived", [False, True])
def test_a_stored_home_keeps_its_rows(tmp_path, is_archived):
    unpack_home(Path(__file__).parents[1] / "cases" / "format_1.tar.xz", tmp_path)
    folder = Folder(tmp_path)
    before = query(tmp_path / "home", "cards", "SELECT entity_id, amount FROM raw_rows ORDER BY ALL")
    header, row = (folder.path / "cards.csv").read_text().splitlines()[:2]
    if is_archived:
        shutil.move(folder.path / "cards.csv", tmp_path)
    for _ in range(2):
        rows = folder.run(new=f"{header}\nz{row}\n")
        assert rows.select("entity_id", "amount").rows()[:-1] == before and rows["source"][-1] == "new.csv"
