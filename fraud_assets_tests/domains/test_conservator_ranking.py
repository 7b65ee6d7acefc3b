import re
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from benchmarks import conservator_cards
from fraud_assets.cases.record import record
from fraud_assets.core.home import Home
from fraud_assets.domains.conservator import sample
from fraud_assets.domains.conservator.feedback import learn_from_decisions
from fraud_assets.domains.conservator.signals import SIGNALS
from fraud_assets_tests.domains.test_conservator_reading import engine_with
from fraud_assets_tests.marks import needs_public_data
from harness.product import PUBLIC, build, engine_for, query, stage

HEADER = "CaseFileId,TransactionDate,Amount,TransactionCategory,CourtOrderTransaction"
HABITS = ((120, "Cash withdrawal"), (173.5, "Loan"))

pytestmark = pytest.mark.slow


def honest(rng, in_care=False):
    """Rows of day, dollars, category and court order."""
    monthly = {"Pension": 1500, "Fees - Guardian/Conservator": rng.uniform(40, 70)}
    monthly |= {"Care Facility": rng.uniform(1100, 1250)} if in_care else {"Rent": rng.uniform(550, 700)}
    rows = [(3 + round(30.4 * month), dollars, name, 0) for name, dollars in monthly.items() for month in range(12)]
    habits = {"Personal Needs": 25, "Clothing": 15, "Entertainment": 12} | ({} if in_care else {"Food - Groceries": 90})
    for name, dollars in habits.items():
        rows += [(rng.integers(365), dollars * rng.lognormal(0, 0.4), name, 0) for _ in range(rng.poisson(14))]
    return rows


def often(rng, times, dollars, name, since=0):
    return [(rng.integers(since, 365), dollars * rng.uniform(0.7, 1.3), name, 0) for _ in range(times)]


def without(rows, name, since):
    return [row for row in rows if row[2] != name or row[0] < since]


SCHEMES = {
    "frequent_payments": lambda rng, rows: rows + often(rng, 60, 45, "Entertainment"),
    "fees": lambda rng, rows: rows + often(rng, 4, 600, "Fees - Guardian/Conservator"),
    "gifts": lambda rng, rows: rows + often(rng, 5, 500, "Gifts Given"),
    "large_purchases": lambda rng, rows: rows + [(100, 4000, "Personal Property - Purchase", 0)],
    "residence": lambda rng, rows: honest(rng, in_care=True) + often(rng, 14, 90, "197") + often(rng, 14, 90, "180"),
    "missing_income": lambda rng, rows: without(rows, "Pension", 260),
    "stopped_bills": lambda rng, rows: without(rows, "Rent", 200) + often(rng, 6, 60, "Clothing", 200),
    "double_billing": lambda rng, rows: rows + [row for row in rows if row[2] == "Rent"][::3],
    "round_amounts": lambda rng, rows: rows + [(12 * n, 50 * (1 + n % 3), 200 + n % 3, 0) for n in range(28)],
    "lost_transfers": lambda rng, rows: rows + often(rng, 3, 900, "Transfer to"),
    "new_habit": lambda rng, rows: rows + often(rng, 30, 70, "Travel", 270),
}
INNOCENT = {
    "funeral": lambda rng, rows: [row for row in rows if row[0] < 200] + [(260, 9000, "Funeral", 0)],
    "hospital": lambda rng, rows: rows + often(rng, 3, 4000, "Medical - Doctor/Hospital"),
    "ordered": lambda rng, rows: rows + [(100, 9000, "Gifts Given", 1), (120, 9000, "216", 1)],
    "transfer": lambda rng, rows: rows + [(100, 5000, "Transfer to", 0), (102, 5000, "Transfer From", 0)],
    "refunded": lambda rng, rows: rows + [(100, 5000, "216", 0), (110, -5000, "216", 0)],
    "frugal": lambda rng, rows: without(without(rows, "Clothing", 0), "Entertainment", 0),
    "moved": lambda rng, rows: [r for r in rows if r[0] < 180] + [r for r in honest(rng, True) if r[0] >= 180],
    "part year": lambda rng, rows: [row for row in rows if row[0] > 240],
}


def ledger(others, year=2020):
    rng = np.random.default_rng(0)
    people = {f"p{number}": honest(rng, in_care=number % 3 == 0) for number in range(others)}
    people |= {name: change(rng, honest(rng)) for name, change in (SCHEMES | INNOCENT).items()}
    return [
        f"{person},{date(year, 1, 1) + timedelta(int(day))},{dollars:.2f},{name},{ordered}"
        for person, rows in people.items()
        for day, dollars, name, ordered in rows
    ]


@pytest.fixture(scope="module", params=[60, 240], ids=["by rule", "learned"])
def court(request, tmp_path_factory):
    return build(engine_with(tmp_path_factory.mktemp("court"), ledger=[HEADER, *ledger(request.param)]), years=[2020])


def test_every_scheme_ranks_above_every_innocent_rarity(court):
    ranks = dict(stage(court, "ranked", 2020).select("entity_id", "rank").rows())
    assert max(ranks[name] for name in SCHEMES) <= len(SCHEMES) + 1
    assert min(ranks[name] for name in INNOCENT) > max(ranks[name] for name in SCHEMES)


def test_each_scheme_raises_its_own_signal(court):
    features = stage(court, "features", 2020).rows_by_key("entity_id", named=True, unique=True)
    assert {name: features[name][name] for name in SCHEMES if features[name][name] < 3} == {}


def test_reasons_name_the_dollars_and_link_to_the_exact_rows(court):
    gifts = stage(court, "evidence", 2020).filter(entity_id="gifts", role="gift")
    links = stage(court, "reason_transactions", 2020).filter(entity_id="gifts", position=1)
    case = stage(court, "ranked", 2020).filter(entity_id="gifts").row(0, named=True)
    assert sorted(links["line"]) == sorted(gifts["line"])
    assert 0.85 * float(gifts["amount"].sum()) <= case["dollars_questioned"] <= 1.1 * float(gifts["amount"].sum())
    assert "questioned" in case["reasons"][0]
    assert not stage(court, "reasons", 2020)["sentence"].str.contains("(?i)fraud|steal|abuse").any()


def test_a_year_depends_on_neither_later_rows_nor_the_order_of_rows(tmp_path):
    rows = ledger(90)
    engines = [
        build(engine_with(tmp_path / name, ledger=[HEADER, *lines]), "ranked", [2020])
        for name, lines in (("alone", rows), ("with later", ledger(5, 2021) + rows[::-1]))
    ]
    assert stage(engines[0], "ranked", 2020).equals(stage(engines[1], "ranked", 2020))


def test_the_past_shows_what_is_missing_but_a_questioned_year_excuses_nothing(tmp_path):
    earlier = [row for row in ledger(30) if row.startswith(("p", "frequent_payments")) and not row.startswith("pr")]
    later = [row.replace(",2020-", ",2021-").replace("02-29", "02-28") for row in earlier]
    veterans = [f"p1,2020-{month:02}-05,300,VA Benefits,0" for month in range(1, 13)]
    engine = build(engine_with(tmp_path, ledger=[HEADER, *earlier, *veterans, *later]), "features", [2021])
    features = stage(engine, "features", 2021).rows_by_key("entity_id", named=True, unique=True)
    assert features["p1"]["missing_income"] > 3
    assert features["frequent_payments"]["frequent_payments"] > 3


def test_a_recorded_decision_becomes_the_label_of_that_person_and_year(tmp_path):
    engine = build(engine_with(tmp_path, ledger=[HEADER, *ledger(5), *ledger(0, 2021)]), years=[2020, 2021])
    outcomes = ["entity_id,period,outcome", "gifts,2020,confirmed", "fees,2021,cleared", "p1,2020,needs_documents"]
    (tmp_path / "outcomes.csv").write_text("\n".join(outcomes) + "\n")
    record(Home(tmp_path / "home"), "conservator", tmp_path / "outcomes.csv", "auditor")
    build(engine, years=[2020, 2021])
    labelled = "SELECT entity_id, period, label FROM ranked WHERE label IS NOT NULL ORDER BY period"
    assert query(tmp_path / "home", "conservator", labelled) == [("gifts", 2020, 1), ("fees", 2021, 0)]


def test_an_export_of_expenses_alone_does_not_claim_that_a_deposit_is_missing(tmp_path):
    expenses = [row for row in ledger(30) if "Pension" not in row and "Transfer From" not in row]
    engine = build(engine_with(tmp_path, ledger=[HEADER, *expenses]), "reasons", [2020])
    (sentence,) = stage(engine, "reasons", 2020).filter(entity_id="transfer", signal="lost_transfers")["sentence"]
    assert "cannot show" in sentence


def test_the_demo_finds_most_of_its_schemes_and_reports_every_audit(demo):
    truth = sample.court(1)[1]
    home = demo("conservator")
    top = query(home, "conservator", "SELECT entity_id, period FROM ranked WHERE rank <= 12 AND len(reasons) > 0")
    assert len(set(top) & set(truth.select("entity_id", "period").rows())) > truth.height / 2
    checks = {name for (name,) in query(home, "conservator", "SELECT check_name FROM findings")}
    assert checks >= {"uniformity", "correlation", "leakage", "drift", "signal", "feedback", "coverage"}
    firms = "SELECT count(*) FROM parties WHERE kind = 'conservator' AND rank = 1 AND cases > 3 AND len(reasons) > 1"
    assert query(home, "conservator", firms) > [(0,)]


def cases(count, seed):
    rng = np.random.default_rng(seed)
    signals = {name: 4.0 * (rng.random(count) < 0.3) for name in SIGNALS}
    return pl.DataFrame({"entity_id": np.arange(count).astype(str), "suspicion": rng.normal(size=count), **signals})


def test_decisions_are_used_only_when_there_are_enough_and_they_validate():
    new, decided = cases(200, 0), cases(300, 1)
    telling = decided.with_columns(label=(pl.col("gifts") == 0).cast(pl.Int8))
    noise = decided.with_columns(label=np.random.default_rng(2).integers(2, size=300))
    assert [learn_from_decisions(rows, new).is_used for rows in (telling, telling.head(30), noise)] == [
        True,
        False,
        False,
    ]
    assert new["gifts"].gather(np.argsort(-learn_from_decisions(telling, new).suspicion)[:50]).sum() == 0


@needs_public_data
def test_birminghams_cards_are_ranked_with_their_own_categories_and_refunds(tmp_path):
    cards = conservator_cards.read_cards(PUBLIC).filter(
        pl.col("card_id") < "C00120", pl.col("txn_date").dt.year() == 2015
    )
    (tmp_path / "conservator").mkdir()
    cards.write_csv(tmp_path / "conservator" / "cards.csv")
    names = 'CaseFileId = "card_id", TransactionDate = "txn_date"'
    (tmp_path / "fraud-assets.toml").write_text(f"[conservator]\nfirst_year = 2015\ncolumns = {{ {names} }}\n")
    build(engine_for("conservator", tmp_path, tmp_path / "home"), years=[2015])
    totals = "SELECT count(*), (SELECT sum(amount)::DOUBLE FROM evidence) FROM ranked"
    assert query(tmp_path / "home", "conservator", totals)[0] == pytest.approx(
        (cards["card_id"].n_unique(), cards["amount"].sum())
    )


def test_the_figures_of_each_reason_add_up(court):
    rows = stage(court, "reason_rows", 2020)
    for reason in stage(court, "reasons", 2020).to_dicts():
        own = rows.filter(entity_id=reason["entity_id"], position=reason["position"])
        said = re.findall(r"(^|totalling |came to |an estimated |against |would be )\$([\d,]+)", reason["sentence"])
        questioned, *stated = (int(figure.replace(",", "")) for _, figure in said)
        assert (questioned, own["amount"].sum()) == (reason["dollars"], reason["subtotal"])
        total, usual = [*stated, 0][:2] if stated else (questioned, 0)
        assert abs(total - reason["subtotal"]) <= 0.5 and questioned == abs(total - usual), reason["sentence"]


def test_an_instalment_is_no_large_purchase_and_a_bill_that_rose_is_named(tmp_path):
    months = [(year, f"{year}-{month:02}") for year in (2020, 2021) for month in range(1, 13)]
    rows = [f"{ward},{month}-03,1000,Pension,0" for _, month in months for ward in "abcde"]
    rows += [f"a,{month}-12,412.30,Loan,0" for year, month in months if year == 2021]
    rows += [f"b,{month}-05,{400 if year == 2020 else 700},Rent,0" for year, month in months]
    rows += [f"c,{month}-05,{400 if month < '2020-10' else 700},Rent,0" for _, month in months]
    rows += [f"d,{month}-05,{400 if year == 2020 else 700},Rent,{year - 2020}" for year, month in months]
    late = {"2021-03": "2021-04", "2021-07": "2021-08"}
    rows += [f"e,{late.get(month, month)}-05,{400 if year == 2020 else 700},Rent,0" for year, month in months]
    engine = build(engine_with(tmp_path, ledger=[HEADER, *rows]), "reasons", [2021])
    assert "large_purchases" not in stage(engine, "signals", 2021)["signal"]
    raised = stage(engine, "signals", 2021).filter(signal="raised_bills")
    assert raised.select("entity_id", "questioned", pl.col("records").list.len()).rows() == [
        ("b", 3600, 12),
        ("e", 3600, 12),
    ]
    assert raised["facts"][0] == (
        "Rent came to $8,400, usually $700 a month. At the year before's rate of $400, it would be $4,800"
    )


def test_a_court_of_one_is_told_of_no_peers_and_habits_are_not_double_billing(tmp_path):
    months = [f"2020-{month:02}" for month in range(1, 13)]
    rows = [f"a,{month}-03,1000,Pension,0" for month in months] + ["a,2020-06-01,8000,Inheritance,0"]
    rows += [f"a,{month}-{day},{dollars},{name},0" for month in months for day in (10, 12) for dollars, name in HABITS]
    engine = build(engine_with(tmp_path, ledger=[HEADER, *rows, "a,2020-07-01,5000,Gifts Given,0"]), "reasons", [2020])
    assert "double_billing" not in stage(engine, "signals", 2020)["signal"]
    assert stage(engine, "reasons", 2020)["sentence"].to_list() == [
        "$5,000 questioned (25% of the $20,000 received): 1 payment of gifts and donations with no court order on "
        "record, totalling $5,000."
    ]
