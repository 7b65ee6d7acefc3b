"""A small court, written out ward by ward: each has one fault, or one honest look-alike."""

import numpy as np
import polars as pl
import pytest

from fraud_assets.cases.case import load_cases
from fraud_assets.cases.progress import read_histories, read_progress
from fraud_assets.cases.record import record
from fraud_assets.cases.results import open_results
from fraud_assets.domains.conservator.names import name_key, usual_spellings
from fraud_assets.domains.conservator.signals import RECORDS
from fraud_assets_tests.domains.test_conservator_reading import engine_with
from fraud_assets_tests.marks import needs_public_data
from harness.product import PUBLIC, build, engine_for, query, stage

pytestmark = pytest.mark.slow

LEDGER = "CaseFileId,TransactionDate,Amount,Category,Payee,CourtOrderTransaction,InvoiceNumber"
REPORTS = "ReportId,CaseFileId,PeriodStart,PeriodEnd,FiledOn"
MONTHS = [f"2020-{month:02}" for month in range(1, 13)]

# Each ward's further rows: day, dollars, category, payee, tick and invoice.
EXTRA = {
    "self": [f'{month}-09,300,Clothing,"BERG, ANN",0,' for month in MONTHS],
    "home": ["2020-05-09,3000,202,Ace Services,0,"],
    "casino": [f"{month}-09,200,214,ATM Grand Casino #12,0," for month in MONTHS],
    "bill1": ["2020-05-09,900,202,Roofers Inc,0,77"],
    "bill2": ["2020-06-01,900,202,ROOFERS,0,77"],
    "tick": ["2020-05-09,4000,216,Store,1,"],
    "tick beyond": ["2020-05-09,4000,216,Store,1,", "2020-05-19,3000,216,Store,1,"],
    "ordered": ["2020-05-09,4000,216,Store,1,"],
    "caregiver": [f"{month}-26,400,221,Ann Berg,0," for month in MONTHS],
    "repaid": ["2020-05-09,85,Clothing,Ann Berg,0,"],
    "cheap": ["2020-05-09,93000,Real Estate Sale Proceeds,Title,0,"],
    "sold": ["2020-05-09,186000,Real Estate Sale Proceeds,Title,0,"],
    "died": ["2020-11-20,8000,Funeral,Chapel,0,", "2020-11-25,900,Fees - Attorney,Counsel,0,"],
    "dear care": [f"{month}-04,1500,185,Lodge,0," for month in MONTHS],
    "care": [f"{month}-04,1030,185,Lodge,0," for month in MONTHS],
    "fees": ["2020-05-09,2500,193,Ann Berg,0,"],
}
FAULTS = {
    "self": "related_payee",
    "home": "related_payee",
    "casino": "gambling",
    "bill1": "shared_invoice",
    "bill2": "shared_invoice",
    "tick": "no_order",
    "tick beyond": "no_order",
    "cheap": "cheap_sale",
    "gone": "no_proceeds",
    "dear care": "care_rate",
    "opening": "opening_balance",
    "bank": "bank_balance",
    "sums": "arithmetic",
    "pension": "known_income",
    "dead": "income_after_death",
    "stopped": "no_accounting",
    "hours": "hours",
    "fees": "fees_beyond_time",
}
LOOK_ALIKES = (
    "ordered",
    "caregiver",
    "repaid",
    "sold",
    "died",
    "care",
    "slip",
    "uncleared",
    "facility",
    "batch",
    "late",
)
WARDS = (*FAULTS, *LOOK_ALIKES)


def usual(ward):
    rows = ("03,1000,Social Security/SSI,SSA", "06,700,Rent,Flats", "15,300,197,Grocer")
    rows = rows[:1] if ward in ("care", "dear care") else rows
    return [f"{month}-{row},0," for month in MONTHS[: 10 if ward == "died" else 12] for row in rows]


def court_files():
    filed = [ward for ward in WARDS if ward not in ("stopped", "late")]
    cases = {"died": "2020-10-20,", "dead": "2020-06-01,", "dear care": ",1000", "care": ",1000"}
    balances = {"opening": "4000,4000,", "slip": "7200,7200,", "bank": "9000,9000,5000", "uncleared": "9000,9000,9900"}
    balances["sums"] = "9000,6000,"
    return {
        "ledger": [LEDGER, *(f"{ward},{row}" for ward in filed for row in usual(ward) + EXTRA.get(ward, []))],
        "cases": [
            "CaseFileId,ConservatorId,DateOfDeath,FacilityRate",
            *(f"{ward},{'K2' if ward.startswith('bill') else 'K1'},{cases.get(ward, ',')}" for ward in WARDS),
        ],
        "conservators": [
            "ConservatorId,Name,Kind,Address",
            "K1,Ann Berg,family,12 Oak Road",
            "K2,Bo Lund,professional,",
        ],
        "reports": [
            REPORTS,
            *(f"old {ward},{ward},2019-01-01,2019-12-31,2020-02-01" for ward in balances),
            *(f"of {ward},{ward},2020-01-01,2020-12-31,2021-04-01" for ward in filed),
            "of stopped,stopped,2019-03-01,2020-02-29,",
            "of late,late,2020-01-01,2020-12-31,",
            "backwards,late,2022-01-01,2021-12-31,",
        ],
        "balances": [
            "ReportId,Opening,Closing,StatementClosing",
            *(row for ward, now in balances.items() for row in (f"old {ward},9000,9000,", f"of {ward},{now}")),
        ],
        "assets": [
            "CaseFileId,Kind,InventoryValue,DisposedOn,Price",
            *(f"{ward},House,210000,2020-05-09,{price}" for ward, price in (("cheap", 100000), ("sold", 200000))),
            "gone,Vehicle,9000,2020-05-09,8000",
        ],
        "income": [
            "CaseFileId,Kind,MonthlyAmount,PaidTo",
            *(f"{ward},Social Security/SSI,1000,conservator" for ward in WARDS),
            "pension,Pension,500,conservator",
            "facility,VA Benefits,500,facility",
        ],
        "time": [
            "WorkerId,CaseFileId,WorkedOn,Hours,Rate",
            *(f"w1,hours,2020-03-{day:02},{hours},70" for day in range(2, 6) for hours in (14, 15)),
            *(f"w2,batch,{month}-28,{hours},1" for month in MONTHS for hours in (20, 21)),
            "w3,fees,2020-05-01,2,70",
        ],
        "orders": [
            "CaseFileId,OrderedOn,Allows,ApprovedAmount",
            *(f"{ward},2020-04-01,purchase,4000" for ward in ("ordered", "tick beyond")),
            "caregiver,2015-04-01,pay to family caregiver,400",
        ],
        "payees": ["Payee,Address", "Ace Services LLC,12 OAK RD."],
    }


@pytest.fixture(scope="module")
def court(tmp_path_factory):
    return build(engine_with(tmp_path_factory.mktemp("court"), **court_files()), years=[2020])


def test_each_fault_is_given_as_a_reason_and_no_look_alike_is(court):
    reasons = stage(court, "signals", 2020).filter(pl.col("signal").is_in(list(RECORDS)), pl.col("strength") >= 3)
    found = set(reasons.select("entity_id", "signal").rows())
    assert found == {*FAULTS.items(), ("dead", "spending_after_death")}
    assert set(FAULTS.items()) <= set(stage(court, "reasons", 2020).select("entity_id", "signal").rows())
    ranks = dict(stage(court, "ranked", 2020).select("entity_id", "rank").rows())
    assert max(ranks[ward] for ward in FAULTS) < min(ranks.get(ward, 99) for ward in LOOK_ALIKES), ranks


def test_a_reason_shows_the_rows_of_other_tables_and_their_subtotal(court):
    (reason,) = stage(court, "reasons", 2020).filter(entity_id="opening").to_dicts()
    assert reason["sentence"] == (
        "$5,000 questioned (42% of the $12,000 received): the accounting from 2020-01-01 opens with $4,000, "
        "where the one before closed with $9,000."
    )
    rows = stage(court, "reason_rows", 2020).filter(entity_id="opening").select("amount", "source", "line").rows()
    assert (rows, reason["subtotal"]) == ([(9000, "balances.csv", 2), (-4000, "balances.csv", 3)], 5000)


def test_a_contradiction_is_set_aside_with_its_file_and_line(court):
    line = len(court_files()["reports"])
    failed = "SELECT detail FROM findings WHERE check_name = 'contradictions' AND NOT passed"
    assert query(court.place.home.root, "conservator", failed) == [
        (f"Set aside: reports.csv, line {line}: PeriodEnd is before PeriodStart.",)
    ]
    assert query(court.place.home.root, "conservator", "SELECT source, line FROM rejected") == [("reports.csv", line)]


def test_declared_lineage_names_only_columns_that_are_read(court):
    for name, table in court.domain.tables.items():
        for column, sources in table.lineage({}).items() if table.lineage else ():
            assert column in court.stages(name)[-1].columns
            for parent, source in sources:
                assert parent in table.parents and source in court.stages(parent)[-1].columns, (name, parent, source)


def test_a_case_links_to_its_conservator_and_payees(court):
    links = stage(court, "party_links", 2020).filter(entity_id="home").select("kind", "party_id", "note").rows()
    assert {("conservator", "K1", None), ("payee", "ace services", "has the conservator's address")} <= set(links)
    assert stage(court, "parties", 2020).filter(party_id="roofers")["cases"].to_list() == [2]


def test_an_accounting_stays_whole_and_a_decided_case_stays_closed_when_the_next_is_filed(tmp_path):
    def accounting(year):
        days = [f"{year - (month > 6)}-{month:02}-10" for month in range(1, 13)]
        return [f"a,{day},50,196,Cafe,0," for day in days], f"{year},a,{year - 1}-07-01,{year}-06-30,{year}-08-01"

    (first, one), (second, two) = accounting(2021), accounting(2022)
    engine = build(engine_with(tmp_path, ledger=[LEDGER, *first], reports=[REPORTS, one]), years=[2020, 2021])
    (tmp_path / "outcomes.csv").write_text("entity_id,period,outcome\na,2021,cleared\n")
    record(engine.place.home, "conservator", tmp_path / "outcomes.csv", "auditor")
    before = stage(engine, "evidence", 2021)
    engine = engine_with(tmp_path, later=[LEDGER, *second], reports=[REPORTS, one, two])
    build(engine, years=[2020, 2021, 2022])
    assert before.height == 12 and stage(engine, "evidence", 2021).equals(before)
    assert query(tmp_path / "home", "conservator", "SELECT period, label FROM ranked ORDER BY 1") == [
        (2021, 0),
        (2022, None),
    ]


def test_decisions_on_reports_follow_their_rows_once_the_reports_have_cases(tmp_path):
    # Report 1 is case 7's, and report 2 is case 1's. Report 3 lies in two calendar years.
    days = {"1": "2021-03-01", "2": "2021-04-01", "3": "2020-12-01"}
    ledger = ["IncomeExpenseReportId,TransactionDate,Amount,Category", "3,2021-02-01,9,196"]
    ledger += [f"{report},{day},5{report},196" for report, day in days.items()]
    home = build(engine_with(tmp_path, ledger=ledger), years=[2020, 2021]).place.home
    outcomes = "entity_id,period,outcome\n1,2021,confirmed\n2,2021,cleared\n3,2020,cleared\n"
    (tmp_path / "outcomes.csv").write_text(outcomes)
    record(home, "conservator", tmp_path / "outcomes.csv", "auditor")
    reports = [REPORTS, "1,7,2021-01-01,2021-12-31,", "2,1,2021-01-01,2021-12-31,", "3,8,2020-07-01,2021-06-30,"]
    for _ in range(2):
        build(engine_with(tmp_path, reports=reports), years=[2020, 2021])
        with open_results(home, "conservator") as results:
            lanes = read_progress(results).lanes
            cases = load_cases(results, lanes, read_histories(results, lanes))
        statuses = {key: case.status for key, case in cases.items()}
        assert statuses == {("7", 2021): "confirmed", ("1", 2021): "cleared", ("8", 2021): "reopened"}
    labels = query(home.root, "conservator", "SELECT entity_id, label FROM ranked ORDER BY 1")
    assert labels == [("1", 0), ("7", 1), ("8", 0)]


def test_without_orders_ticks_are_listed_and_without_categories_the_cost_is_said(tmp_path):
    ledger = [
        "CaseFileId,Date,Amount,Description,CourtOrderTransaction",
        "a,2020-01-05,900,Sofa,1",
        "a,2020-01-06,20,ATM,0",
    ]
    engine = build(engine_with(tmp_path, ledger=ledger), "coverage", [2020])
    build(engine, "ordered_payments", [2020])
    assert stage(engine, "ordered_payments", 2020).select("payee", "status").rows() == [("Sofa", "to be checked")]
    assert stage(engine, "evidence", 2020)["role"].to_list() == ["ordinary", "cash"]
    (finding,) = [each for each in engine.store.get("coverage", 2020).findings if each.check_name == "coverage"]
    assert "Without categories" in finding.detail and "Without payee names" not in finding.detail


def test_a_skim_from_every_ward_ranks_the_conservator_first_whatever_the_size_of_the_others(tmp_path):
    rng, rows = np.random.default_rng(0), []
    for firm, size in enumerate([10, 30, 12, 8, 20]):
        for ward in range(size):
            own = usual("") + [f"{month}-20,{rng.uniform(5, 40):.2f},213,Shop,0," for month in MONTHS]
            own += [f"{month}-22,{rng.uniform(30, 50):.2f},213,Shop,0," for month in MONTHS if firm == 0]
            rows += [f"K{firm},{firm}-{ward},{row}" for row in own]
    engine = build(engine_with(tmp_path, ledger=[f"ConservatorId,{LEDGER}", *rows]), "conservator_ranks", [2020])
    ranks = stage(engine, "conservator_ranks", 2020).sort("rank")
    assert ranks["conservator_id"][0] == "K0" and ranks["score"][1:].max() < 0 < ranks["score"][0]
    skimmed = stage(engine, "signals", 2020).filter(signal="caseload")["entity_id"]
    assert set(skimmed) == {f"0-{ward}" for ward in range(10)}


def test_spellings_of_one_payee_are_joined_and_namesakes_are_not():
    assert {name_key(each) for each in ("Berg, Ann M.", "ANN BERG", "Mrs. Ann M Berg")} == {"ann berg"}
    rows = {
        "birch view pharmacy": 50,
        "birch veiw pharmacy": 1,
        "birch view pharm": 2,
        "mark olsson": 40,
        "mary olsson": 1,
    }
    payees = usual_spellings(rows, known={"mary olsson"})
    assert sorted(set(payees.values())) == ["birch view pharmacy", "mark olsson", "mary olsson"]


@needs_public_data
def test_the_honest_courts_queue_is_not_filled_by_its_look_alikes(tmp_path):
    (tmp_path / "conservator").symlink_to(PUBLIC / "court")
    engine = build(engine_for("conservator", tmp_path, tmp_path / "home"), "ranked", [2023])
    grave = stage(engine, "signals", 2023).filter(pl.col("weight") > 2)
    dead = stage(engine, "assignments", 2023).filter(pl.col("died_on").dt.year() <= 2023)["entity_id"]
    queue = stage(engine, "ranked", 2023).filter(pl.col("rank") <= 17)
    assert grave.height <= 3 and queue["entity_id"].is_in(dead.implode()).sum() <= 2
