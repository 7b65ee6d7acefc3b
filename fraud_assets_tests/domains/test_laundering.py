import shutil
from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fraud_assets.core.errors import UserError
from fraud_assets.domains.laundering import Options, sample, scoring, simulator
from fraud_assets.domains.laundering.cases import connect, summarise
from fraud_assets.domains.laundering.evaluation import without_tail
from fraud_assets.domains.laundering.patterns import parse_patterns
from fraud_assets.domains.laundering.shapes import shape_of
from fraud_assets.domains.laundering.trials import forward_fifths
from fraud_assets.models.dataset import Dataset
from fraud_assets_tests.marks import needs_public_data
from harness.product import PUBLIC, build, engine_for, query, run_sql, stage
from harness.study import fitted

TRANSFERS = """\
Timestamp,From Bank,Account,To Bank,Account,Amount Received,Receiving Currency,Amount Paid,Payment Currency,\
Payment Format,Is Laundering
2022/09/01 00:20,010,80152E780,0020,800000010,0.000123,Bitcoin,0.000123,Bitcoin,Bitcoin,0
2022/09/01 00:30,20,800000010,030,80152E780,100.00,US Dollar,85.34,Euro,ACH,1
2022/09/01 00:40,30,80152E780,40,800000020,100.00,US Dollar,100.00,US Dollar,ACH,
"""
TABLES = engine_for("laundering", PUBLIC, PUBLIC).domain.tables


def built(folder, upto, settings="", **files):
    (folder / "data" / "laundering").mkdir(parents=True, exist_ok=True)
    (folder / "data" / "fraud-assets.toml").write_text(f"[laundering]\n{settings}")
    for name, text in ({"t": TRANSFERS} | files).items():
        (folder / "data" / "laundering" / f"{name}.csv").write_text(text)
    return stage(build(engine_for("laundering", folder / "data", folder / "home"), upto), upto)


def test_both_spellings_are_the_same_transfers_with_their_account_numbers_intact(tmp_path):
    by_pandas = TRANSFERS.replace("To Bank,Account", "To Bank,Account.1").replace(",010,", ",10,").replace(",00", ",")
    evidence = built(tmp_path, "evidence", t_pandas=by_pandas)
    assert evidence.select("source", "line", "from_account", "to_account", "amount_usd", "label").rows() == [
        ("t.csv", 2, "10/80152E780", "20/800000010", Decimal("1.46"), 0),
        ("t.csv", 3, "20/800000010", "30/80152E780", Decimal(100), 1),
        ("t.csv", 4, "30/80152E780", "40/800000020", Decimal(100), None),
    ]


def test_a_currency_needs_a_rate_and_the_users_rates_come_first(tmp_path):
    in_kronor = TRANSFERS.replace("100.00,US Dollar,ACH", "100.00,Krona,ACH")
    with pytest.raises(UserError, match="no exchange rate for Krona"):
        built(tmp_path, "evidence", t=in_kronor)
    evidence = built(tmp_path, "evidence", t=in_kronor, rates="Currency,Per US Dollar\nkrona,10\nEUR,2\n")
    assert evidence["amount_usd"].to_list() == [Decimal("1.46"), Decimal("42.67"), Decimal(10)]


@pytest.mark.slow
def test_one_bank_sees_its_transfers_and_knows_only_its_accounts(tmp_path):
    settings = 'banks = ["020"]\naccount_columns = { risk = "number" }'
    features = built(tmp_path, "features", settings, a="Bank,Account,Risk\n0020,800000010,7\n10,80152E780,9\n")
    risks = ["sender_account_risk", "receiver_account_risk"]
    assert features.select(*risks, "sender_received").rows() == [(None, 7, 0), (7, None, 1)]
    assert built(tmp_path, "evidence", settings).select(risks).rows() == [(None, 7), (7, None)]


@needs_public_data
@pytest.mark.parametrize("name", ["laundering/HI-Small_Trans.csv", "other_spellings/HI-Small_Trans_pandas.csv"])
@pytest.mark.slow
def test_ibms_files_keep_every_account_number(tmp_path, name):
    text = (PUBLIC / name).read_text()
    cells = [line.split(",") for line in text.splitlines()[1:]]
    evidence = built(tmp_path, "evidence", t=text).sort("line")
    written = [(f"{int(row[1])}/{row[2]}", f"{int(row[3])}/{row[4]}") for row in cells]
    assert evidence.select("from_account", "to_account").rows() == written


@needs_public_data
@pytest.mark.slow
def test_the_public_sample_is_ranked_without_its_one_label(tmp_path):
    shutil.copytree(PUBLIC / "laundering", tmp_path / "data" / "laundering")
    build(engine_for("laundering", tmp_path / "data", tmp_path))
    assert query(tmp_path, "laundering", "SELECT verdict FROM audit_signal") == [("too_few_labels",)]
    assert query(tmp_path, "laundering", "SELECT count(*), sum(label) FROM ranked WHERE is_scored") == [(15_000, 1)]
    assert query(tmp_path, "laundering", "SELECT count(*), sum(listed) FROM pattern_recall") == [(8, 3_209)]


def test_the_simulator_gives_as_many_transfers_as_asked_and_the_same_for_a_seed():
    transfers = simulator.simulate(5_000, 1, days=6, laundering_share=0.02)
    assert transfers.equals(simulator.simulate(5_000, 1, days=6, laundering_share=0.02))
    assert transfers.height == 5_000 and transfers["Timestamp"].dt.date().n_unique() == 6
    assert set(transfers.filter(pl.col(simulator.LABEL) == 1)["shape"]) == set(simulator.SHAPES)


def test_a_patterns_file_with_a_stray_line_is_refused():
    block = "BEGIN LAUNDERING ATTEMPT - RANDOM:  Max 1 hops\r\n2022/09/01 00:06,01,A,02,B,1,Euro\r\nEND\r\n"
    assert parse_patterns(block.encode()).rows() == [(2, "1", "chain", "2022/09/01 00:06", "01", "A", "02", "B")]
    with pytest.raises(UserError, match="line 4"):
        parse_patterns((block + "note").encode())


@pytest.mark.parametrize("shape", simulator.SHAPES)
@pytest.mark.parametrize("accounts", [6, 8, 17])
def test_each_shape_is_named(shape, accounts):
    assert shape_of(simulator.links(shape, list(range(accounts)))) == shape.lower().replace("random", "chain")


def test_a_stray_alert_does_not_rename_a_shape():
    assert shape_of([*simulator.links("FAN-OUT", list(range(9))), (99, 0)]) == "fan-out"
    assert shape_of([*simulator.links("CYCLE", list(range(6))), (2, 99)]) == "cycle"


def test_alerts_join_a_case_through_a_shared_account_within_the_window():
    rows = [("x", "y", 0, 1), ("a", "b", 0, 2), ("b", "c", 3, 3), ("c", "a", 6, 4), ("a", "z", 30, 5)]
    alerts = pl.DataFrame(rows, schema=["from_account", "to_account", "day", "rank"], orient="row").with_columns(
        at=pl.datetime(2024, 1, 1) + pl.duration(days="day"), amount_usd=10 * pl.col("rank")
    )
    cases = summarise(connect(alerts, window_days=4))
    assert cases.select("case_id", "shape", "accounts", "transfers", "total_usd", "best_rank").rows() == [
        (1, "single", 2, 1, 10, 1),
        (2, "cycle", 3, 3, 90, 2),
        (3, "single", 2, 1, 50, 5),
    ]
    assert summarise(connect(alerts.clear(), 4)).is_empty()


def dataset(labels, time):
    features = pd.DataFrame({"x": np.random.default_rng(0).normal(labels * 2), "y": 0}, dtype="float32")
    return Dataset(pl.Series(np.arange(len(labels))).cast(pl.String), features, labels.astype(np.int8), time)


@pytest.mark.parametrize("warm_up", [0, 100, 560])
def test_every_model_and_every_choice_sees_only_earlier_transfers_with_a_full_window(warm_up):
    rows = np.arange(1000)
    time = np.where(rows < warm_up, 0, rows // 7 + 1)
    trials = forward_fifths(dataset(rows % 10 == 0, time))
    assert [trial.protocol for trial in trials[-2:]] == ["forward", "final"]
    assert trials[-2].test.min() == pytest.approx(800, abs=7)
    for train, test in [(t.train, t.test) for t in trials[:-1]] + [split for t in trials[-2:] for split in t.inner]:
        assert 0 < time[train].min() <= time[train].max() < time[test].min()


def test_labels_that_allow_no_forward_test_are_not_tested_at_random():
    rows = np.arange(1000)
    assert forward_fifths(dataset(rows > 900, rows + 1)) == []


def test_a_thin_tail_is_named_and_measured_apart():
    counts = [400, 300, 10, 300, 9, 6]
    at = [datetime(2024, 1, 1) + timedelta(day) for day, count in enumerate(counts) for _ in range(count)]
    labels = np.array([moment.day >= 5 or row % 15 == 0 for row, moment in enumerate(at)])
    days = run_sql(TABLES["days"], evidence=pl.DataFrame({"at": at, "label": labels.astype(int)}))
    assert days["is_thin_tail"].to_list() == [False] * 4 + [True] * 2
    data = dataset(labels, np.arange(len(at)) + 1)
    rows, finding = without_tail(fitted(scoring(Options()), data), np.arange(len(at)) >= len(at) - 15, 0.05)
    counted = rows.filter(pl.col("metric").is_in(["true_positives", "false_negatives"]), model="selected")
    assert counted["value"].sum() == labels[820:-15].sum()
    assert not finding.passed


@pytest.mark.slow
def test_the_demo_finds_laundering_and_says_what_it_could_not_score(demo):
    def ask(sql):
        return query(demo("laundering"), "laundering", sql)

    precision = dict(
        ask("SELECT model, value FROM evaluation WHERE protocol = 'forward' AND metric = 'average_precision'")
    )
    assert precision["selected"] > 0.7 > 0.5 > max(precision["autoencoder"], precision["best_single_feature"])
    unscored, scored = ask(
        """SELECT min("at"), max("at"), min(rank), max(rank), bool_and(reasons[1] LIKE '%too early%')
           FROM ranked JOIN evidence USING (entity_id) GROUP BY is_scored ORDER BY is_scored"""
    )
    assert unscored[1] < scored[0] and unscored[2] > scored[3] and unscored[4]
    assert ask("SELECT count(*), min(recall_at_budget) > 0.5, sum(listed) = sum(present) FROM pattern_recall") == [
        (8, True, True)
    ]
    assert ask("SELECT count(*) FROM ranked WHERE is_scored AND reasons::TEXT LIKE '%: no value;%'") == [(0,)]


def on_days(*days, label="0"):
    """Fifty transfers at noon on each."""
    rows = [f"{day} 12:00,1,A{n},2,B{n},9,Euro,9,Euro,ACH,{label}\n" for day in days for n in range(50)]
    return TRANSFERS.splitlines(keepends=True)[0] + "".join(rows)


def test_stray_dates_neither_hide_the_warm_up_nor_stop_the_run(tmp_path):
    strays = "".join(f"{day} 12:00,1,A,2,B,9,Euro,9,Euro,ACH,0\n" for day in ("1900/01/01", "2022/08/28", "9999/12/31"))
    text = on_days("2022/09/01", "2022/09/02", "2022/09/03", "2022/09/05") + strays
    labels = built(tmp_path, "labels", "window_days = 2", t=text)
    assert labels.filter(~pl.col("is_warm_up"))["time"].dt.day().unique().sort().to_list() == [3, 5]
    assert built(tmp_path, "features", "window_days = 2", t=text).height == 203


@pytest.mark.parametrize(("day", "is_named"), [("2022/09/05", False), ("2022/11/01", True)])
def test_new_work_after_a_gap_is_named(tmp_path, day, is_named):
    built(tmp_path, "labels", "window_days = 1", t=on_days("2022/09/01", "2022/09/02"), new=on_days(day, label=""))
    findings = engine_for("laundering", tmp_path / "data", tmp_path / "home").store.get("labels", None).findings
    assert [not finding.passed for finding in findings if finding.check_name == "new_work_history"] == [is_named]


@pytest.mark.slow
def test_the_whole_budget_has_reasons_when_most_transfers_are_too_early(tmp_path):
    sample.write(tmp_path, 1)
    header, *lines = (tmp_path / "transfers.csv").read_text().splitlines()
    ranked = built(tmp_path, "ranked", t="\n".join([header, *(line for line in lines if line < "2024/03/11")]))
    assert 0.1 < ranked["is_scored"].mean() < 0.5
    assert ranked.filter(pl.col("rank") <= 0.1 * ranked.height)["reasons"].list.len().min() > 0
