from datetime import date, timedelta

import polars as pl
import pytest

from fraud_assets.core.errors import UserError
from fraud_assets.domains.conservator.categories import Catalogue, minnesota
from fraud_assets.report.build import build_report
from harness.product import build, engine_for, query, stage

FOUR = "CaseFileID,Transaction Date,Amount,Transaction Category"


def engine_with(root, first_year=2020, **files):
    (root / "data" / "conservator").mkdir(parents=True, exist_ok=True)
    (root / "data" / "fraud-assets.toml").write_text(f"[conservator]\nfirst_year = {first_year}\n")
    for name, lines in files.items():
        (root / "data" / "conservator" / f"{name}.csv").write_text("\n".join(lines) + "\n")
    return engine_for("conservator", root / "data", root / "home")


def read(root, *columns, table="evidence", year=2020, **files):
    return stage(build(engine_with(root, **files), table, [year]), table, year).select(columns).rows()


def test_minnesota_has_23_expense_groups():
    groups = {category.group for category in minnesota().values()}
    assert len(groups - {"Income", "Transfers", "Adjustments"}) == 23


@pytest.mark.slow
def test_categories_are_matched_by_id_name_or_words_and_unknown_ones_are_kept(tmp_path):
    names = ["198", "fees - guardian/conservator", "Birthday gifts", "Hospitality", "HOSPITALITY", "777", "", "Pension"]
    ledger = [FOUR, *(f"a,2020-01-0{day},10,{name}" for day, name in enumerate(names, 1))]
    assert read(tmp_path, "category", "role", "flow", ledger=ledger) == [
        ("Funeral", "necessity", "spending"),
        ("Fees - Guardian/Conservator", "fee", "spending"),
        ("Birthday gifts", "gift", "spending"),
        ("HOSPITALITY", "ordinary", "spending"),
        ("HOSPITALITY", "ordinary", "spending"),
        ("Category 777", "ordinary", "spending"),
        ("Uncategorised", "ordinary", "spending"),
        ("Pension", "regular_income", "income"),
    ]


@pytest.mark.slow
def test_a_users_table_replaces_groups_and_roles(tmp_path):
    ledger = [FOUR, "a,2020-01-01,10,Heim", "a,2020-01-02,10,Rente", "a,2020-01-03,10,189"]
    own = ["Category,Group,Role", "Heim,Care,care bill", "Rente,,Regular income", "189,Fun,gift"]
    assert read(tmp_path, "category", "category_group", "role", "flow", ledger=ledger, own=own) == [
        ("Heim", "Care", "care_bill", "spending"),
        ("Rente", "Rente", "regular_income", "income"),
        ("Entertainment", "Fun", "gift", "spending"),
    ]


@pytest.mark.slow
def test_another_courts_ids_are_not_taken_for_minnesotas(tmp_path):
    own = ["TransactionCategoryId,Description,CategoryTypeId", "198,Snacks,2", "185,Lottery,1"]
    ledger = [FOUR, "a,2020-01-01,10,198", "a,2020-01-02,10,185"]
    assert read(tmp_path, "role", "flow", ledger=ledger, own=own) == [("ordinary", "spending"), ("ordinary", "income")]


@pytest.mark.slow
def test_minnesotas_layout_is_keyed_by_report_and_keeps_identical_rows(tmp_path):
    ledger = [
        "IncomeExpenseReportId,CaseFileReportId,Description,Amount,TransactionDate,IsIncome,IsExpense,"
        "TransactionCategoryId,CourtOrderTransaction",
        *["1,9,lunch,12.5000,2020-01-01 00:00:00.000,False,True,196,NULL"] * 2,
        "1,9,NULL,900.0000,2020-01-02 00:00:00.000,True,False,31,NULL",
        "1,9,NULL,50.0000,2020-01-03 00:00:00.000,False,True,228,True",
    ]
    assert read(tmp_path, "entity_id", "flow", "court_ordered", ledger=ledger) == [
        *[("9", "spending", False)] * 2,
        ("9", "income", False),
        ("9", "transfer_out", True),
    ]


@pytest.mark.slow
def test_a_row_without_a_person_falls_to_its_report_but_never_to_a_stranger(tmp_path):
    rows = ["7,1,2020-01-01,1,196", ",7,2020-01-02,1,196", ",8,2020-01-03,1,196"]
    ledger = ["CaseFileId,CaseFileReportId,TransactionDate,Amount,TransactionCategoryId", *rows]
    assert read(tmp_path, "entity_id", ledger=ledger) == [("7",), ("8",), ("report 7",)]


@pytest.mark.slow
def test_many_rows_without_any_id_stop_the_run(tmp_path):
    with pytest.raises(UserError, match="neither a person nor a report"):
        read(tmp_path, "entity_id", ledger=[FOUR, "a,2020-01-01,1,196", *[",2020-01-01,1,196"] * 3])


@pytest.mark.slow
def test_spending_written_as_negative_is_turned_round_but_a_refund_is_not(tmp_path):
    signed = [FOUR, *["a,2020-01-01,-5,196"] * 20, "a,2020-01-02,3,196"]
    plain = [FOUR, *["a,2020-01-01,5,196"] * 20, "a,2020-01-02,-3,196"]
    for name, ledger in (("signed", signed), ("plain", plain)):
        assert read(tmp_path / name, "dollars", table="spending_by_group", ledger=ledger) == [(97,)]


def test_short_signed_statements_follow_the_others(tmp_path):
    months = {f"month{n}": [FOUR, *[f"a,2020-{n:02}-01,-5,196"] * 7, f"a,2020-{n:02}-02,-9,197"] for n in range(1, 7)}
    months["month1"].append("a,2020-01-03,5,196")
    months["newcomer"] = [FOUR, *["c,2020-12-01,-5,196"] * 3]
    unsigned = [FOUR, *["b,2020-01-01,7,196"] * 10]
    rows = read(tmp_path, "entity_id", "amount", **months, unsigned=unsigned, refund=[FOUR, "b,2020-02-01,-7,196"])
    assert [row for row in rows if row[1] < 0] == [("a", -5), ("b", -7)]


def test_in_a_signed_export_what_arrives_under_an_unknown_name_is_no_refund(tmp_path):
    arriving = ["900,Deposit", "4,Shop", "50,Transfer", "-60,Transfer"]
    ledger = [FOUR, *(f"a,2020-01-0{n},{row}" for n, row in enumerate(arriving, 1)), *["a,2020-02-01,-5,Shop"] * 30]
    expected = [(900, "income"), (-4, "spending"), (50, "transfer_in"), (60, "transfer_out"), (5, "spending")]
    assert read(tmp_path, "amount", "flow", ledger=ledger)[:5] == expected


def test_a_ledger_whose_signs_cannot_be_settled_fails_a_check(tmp_path):
    ledger = [FOUR, *["a,2020-01-01,-5,Shop"] * 20, *["a,2020-01-02,90,Deposit"] * 10]
    findings = build(engine_with(tmp_path, ledger=ledger), "evidence", [2020]).store.get("evidence", 2020).findings
    assert [finding.subject for finding in findings if not finding.passed] == ["evidence.amount"]


@pytest.mark.slow
def test_time_on_record_is_the_time_really_observed(tmp_path):
    def daily(person, first, days):
        return [f"{person},{first + timedelta(day)},5,196" for day in range(days)]

    ledger = [
        FOUR,
        *daily("autumn", date(2021, 10, 1), 92),
        *daily("gap", date(2021, 1, 1), 30),
        *daily("gap", date(2021, 12, 2), 30),
        *daily("kept on", date(2020, 12, 20), 1),
        *daily("kept on", date(2021, 1, 21), 10),
        *(f"monthly,2021-{month:02}-15,5,196" for month in range(1, 13)),
    ]
    days = dict(read(tmp_path, "entity_id", "days_observed", table="time_on_record", year=2021, ledger=ledger))
    assert days == pytest.approx({"autumn": 92, "gap": 60, "kept on": 30, "monthly": 365}, abs=1)


def test_fixed_rules_fire_above_their_limits(tmp_path):
    rows = ["100,186", "101,186", "150,213", "20,228", "1500,202", "150,193"]
    ledger = [FOUR, *(f"a,2020-01-01,{row}" for row in rows)]
    columns = "gifts", "cash", "transfers", "new_large_expenses", "fees", "rules_fired"
    assert read(tmp_path, *columns, table="fixed_rules", ledger=ledger) == [(1, 1, 1, 1, 1, 5)]


@pytest.mark.slow
def test_years_of_one_row_of_any_kind_are_published_as_too_little_data(tmp_path):
    ledger = [FOUR, "a,2020-06-01,10,196", "a,2021-06-01,10,Pension", "b,2022-06-01,-10,179"]
    build(engine_with(tmp_path, ledger=ledger), years=[2020, 2021, 2022])
    rows = query(tmp_path / "home", "conservator", "SELECT is_scored, reasons[1] FROM ranked")
    assert [(scored, "too little data" in reason) for scored, reason in rows] == [(False, True)] * 3


@pytest.mark.slow
def test_the_typical_budget_is_the_peers_median(tmp_path):
    ledger = [FOUR] + [
        f"{person},2020-{month:02}-15,{dollars},{category}"
        for person, dollars, category in (("a", 10, 196), ("b", 20, 196), ("c", 90, 196), ("c", 5, 187))
        for month in range(1, 13)
    ]
    engine = build(engine_with(tmp_path, ledger=ledger), "budget_comparison", [2020])
    rows = stage(engine, "budget_comparison", 2020).filter(pl.col("entity_id") == "c").drop("entity_id").rows()
    assert rows == [("Clothing", 60, 0), ("Food", 1080, 240)]


def test_categories_that_share_a_name_keep_their_groups_in_any_order():
    columns = ["TransactionCategoryId", "Description", "CategoryTypeId", "Group", "Role"]
    rows = [("901", "Other", 2, "Home", None), ("902", "Other", 2, "Travel", None)]
    pairs = [("901", None), ("902", None), (None, "other")]
    one_way, other_way = (
        Catalogue(pl.DataFrame(rows[::step], columns, orient="row")).resolve(pairs[::step])[::step] for step in (1, -1)
    )
    assert one_way == other_way
    assert [category.group for category in one_way[:2]] == ["Home", "Travel"]


@pytest.mark.slow
def test_a_ledger_of_one_person_gets_its_report(tmp_path):
    ledger = [FOUR, *(f"a,2020-{month:02}-{day:02},17,196" for month in range(1, 13) for day in (1, 15))]
    engine = build(engine_with(tmp_path, ledger=ledger), years=[2020])
    assert build_report(engine.place.home, "conservator").open_cases == 1
