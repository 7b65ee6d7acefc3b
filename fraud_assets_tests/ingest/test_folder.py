import pytest

from fraud_assets.core.errors import UserError
from fraud_assets.ingest import files, folder
from fraud_assets.ingest.columns import Column, Source
from fraud_assets_tests.ingest.office import Office
from fraud_assets_tests.marks import needs_posix

COLUMNS = Column("person", "id", ""), Column("day", "date", "", nullable=False), Column("amount", "money", "")
LEDGER = Source("ledger", "", COLUMNS, subject=("person",), year_column="day")


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path, (LEDGER,), "person,day,amount")


def spy(monkeypatch, module, name):
    """The names of the files that this function is called for."""
    names, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda path, *rest: names.append(path.stem) or function(path, *rest))
    return names


def test_a_file_that_was_read_is_not_parsed_again(office, monkeypatch):
    parsed = spy(monkeypatch, folder, "read_file")
    office.run(clear=["a,31/01/2020,1"], unclear=["a,01/02/2020,2"])
    assert parsed == ["clear", "unclear", "unclear"]  # the second time in the order that the other file shows
    parsed.clear()
    office.run()
    with pytest.raises(UserError, match="max_rejected_share"):
        office.run(good=["a,13/03/2020,3"], bad=["a,never,4", "a,never,5", "a,14/04/2020,6"])
    office.settings = {"max_rejected_share": 0.9}
    assert len(office.run()) == 4
    assert parsed == ["bad", "good"]


@pytest.mark.parametrize(
    ("text", "cause"), [("who,where\na,b\n", "lacks the columns why, how"), ("who,where,why,how\na,b", "truncated")]
)
def test_a_file_that_cannot_be_read_fails_the_source_that_its_header_fits_best(tmp_path, text, cause):
    visits = Source(
        "visits", "", tuple(Column(name, "text", "") for name in ("who", "where", "why", "how")), required=False
    )
    office = Office(tmp_path, (LEDGER, visits), "person,day,amount")
    office.put(visits=text)
    ledger, failed = office.tables()
    with pytest.raises(UserError, match=cause):
        ledger.outside(office.place)  # it has no file, and this one may be meant
    office.put(ledger=["a,2020-01-31,1"])
    assert list(ledger.outside(office.place)) == [2020]
    with pytest.raises(UserError, match=cause):
        failed.outside(office.place)


def test_a_damaged_cache_is_made_again(office):
    office.run(publishes=False, first=["a,2020-01-31,1"])
    for part in office.place.cache("files").glob("*.parquet"):
        part.write_bytes(b"PAR1")
    assert office.run(second=["a,2020-02-29,2"]) == ["a,2020-01-31,1", "a,2020-02-29,2"]


@needs_posix
def test_another_process_hashes_only_the_files_that_changed(office, monkeypatch):
    office.run(same=["a,2020-01-31,1"], changed=["b,2020-01-31,1"])
    monkeypatch.setattr(files, "_hashes", {})
    hashed = spy(monkeypatch, files, "file_sha256")
    assert "b,2020-01-31,2" in office.run(changed=["b,2020-01-31,2"])
    assert hashed == ["changed"]
