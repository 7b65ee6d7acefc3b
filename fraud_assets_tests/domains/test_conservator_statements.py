import shutil

import pytest

from fraud_assets.core.errors import UserError
from fraud_assets_tests.domains.test_conservator_reading import FOUR, engine_with
from fraud_assets_tests.marks import needs_public_data
from harness.product import PUBLIC, build, engine_for, stage

MONTHS = [f"2020-{month:02}" for month in range(1, 13)]


def ofx(*entries):
    rows = "".join(
        f"<STMTTRN><DTPOSTED>{day}120000<TRNAMT>{amount}<NAME>{name}</STMTTRN>" for day, amount, name in entries
    )
    return f"OFXHEADER:100\n\n<OFX><STMTRS><BANKACCTFROM><ACCTID>7</BANKACCTFROM>{rows}</STMTRS></OFX>"


def with_statement(root, name, text, **files):
    path = root / "data" / "conservator" / name
    path.parent.mkdir(parents=True)
    path.write_text(text)
    return engine_with(root, **files)


@needs_public_data
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "year", "came_in", "went_out"),
    [
        ("capitalone.csv", 2015, 1000, 1000),
        ("checking.ofx", 2011, 0.01, 59.51),
        ("creditunion.csv", 2015, 0, 465000),
        ("mint.csv", 2015, 2000, 5000),
        ("schwab-checking.csv", 2022, 20, 235.27),
    ],
)
def test_a_banks_export_is_the_ledger_of_the_case_that_its_folder_names(tmp_path, name, year, came_in, went_out):
    (tmp_path / "conservator" / "1041").mkdir(parents=True)
    shutil.copy(PUBLIC / "statements" / name, tmp_path / "conservator" / "1041")
    rows = stage(build(engine_for("conservator", tmp_path, tmp_path / "home"), "evidence", [year]), "evidence", year)
    arrives = rows["flow"].is_in(["income", "transfer_in"])
    assert set(rows["entity_id"]) == {"1041"}
    assert [float(rows.filter(way)["amount"].sum()) for way in (arrives, ~arrives)] == [came_in, went_out]


@pytest.mark.slow
def test_a_statement_without_a_case_is_refused_with_the_setting_that_cures_it(tmp_path):
    engine = with_statement(tmp_path, "bank.ofx", ofx(("20200105", "-20.00", "Tom &amp; Co")))
    with pytest.raises(UserError, match="statement_cases") as refusal:
        build(engine, "evidence", [2020])
    setting = str(refusal.value).split("there: ")[1].rstrip(".")
    (tmp_path / "data" / "fraud-assets.toml").write_text(f"[conservator]\n{setting}\n")
    engine = build(engine_for("conservator", tmp_path / "data", tmp_path / "home"), "evidence", [2020])
    rows = stage(engine, "evidence", 2020).select("entity_id", "amount", "flow", "description").rows()
    assert rows == [("1041", 20, "spending", "Tom & Co")]


def test_a_statement_that_is_cut_short_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"bank\.ofx.*cut short"):
        build(with_statement(tmp_path, "a/bank.ofx", ofx(("20200105", "-20.00", "Shop"))[:-20]), "evidence", [2020])


@pytest.mark.slow
def test_what_the_bank_shows_and_the_accounting_omits_and_the_reverse(tmp_path):
    filed = [f"a,{month}-{row}" for month in MONTHS for row in ("03,1000,Pension", "06,700,Rent")]
    cleared = [
        (month.replace("-", "") + day, sum, "X") for month in MONTHS for day, sum in (("03", 1000), ("19", -700))
    ]
    statement = ofx(*cleared, ("20200610", -700, "ATM"))
    engine = with_statement(tmp_path, "a/bank.ofx", statement, ledger=[FOUR, *filed, "a,2020-04-09,2400,Clothing"])
    build(engine, "reasons", [2020])
    assert stage(engine, "evidence", 2020).height == 25
    reasons = stage(engine, "reasons", 2020).select("signal", "dollars").rows()
    assert reasons[:2] == [("not_at_bank", 2400), ("not_in_accounting", 700)]
