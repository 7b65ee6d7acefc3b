import csv
import io
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

from fraud_assets.core.errors import UserError
from fraud_assets.defs.jobs import run_domain
from fraud_assets.defs.wiring import build_definitions
from fraud_assets.domains import BUILT_IN, load_domains
from fraud_assets.ingest.infer import count_values, infer, infer_time
from harness.product import build, engine_for, query, stage


def as_csv(header, rows):
    text = io.StringIO()
    csv.writer(text).writerows([header, *rows])
    return text.getvalue()


def own(root, settings, name="cards", **files):
    folder = root / "data" / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder.parent / "fraud-assets.toml").write_text(f'[custom."{name}"]\n{settings}', "utf-8")
    for stem, text in files.items():
        (folder / f"{stem}.csv").write_text(text, "utf-8", newline="")
    return engine_for(name, folder.parent, root / "home")


def table(engine, name):
    return stage(build(engine, name), name)


def cards(count, seed=0):
    """Large payments on the web are often fraud."""
    random, start = np.random.default_rng(seed), datetime(2024, 1, 1)
    amounts, channels = random.lognormal(3, 1, count).round(2), random.choice(["web", "shop"], count)
    fraud = random.random(count) < np.where((amounts > 35) & (channels == "web"), 0.8, 0.02)
    return [
        [f"t{seed}-{n}", start + timedelta(hours=7 * n), amounts[n], channels[n], int(fraud[n])] for n in range(count)
    ]


AMOUNTS = [f"{n * 1.37:.2f}" for n in range(1, 101)]


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("x", AMOUNTS, "number"),
        ("x", ["1", "2", "3", "oops"], "number"),
        ("x", ["0", "1"] * 50 + ["l"], "number"),
        ("x", [*map(str, range(200)), "007"], "number"),
        ("x", ["$1,200.50", "(3.00)", "?", "12"], "number"),
        ("x", ["1.234,5", "2,5", "7"], "number"),
        ("x", ["12%", "7.5 %"], "number"),
        ("x", AMOUNTS + ["pending"] * 30, "number"),
        ("paid", ["10", "20"], "number"),
        ("x", ["01234", "55401", "90210"], "code"),
        ("x", ["4111111111111111", "4111111111111112"], "code"),
        ("MerchantID", ["7", "8", "7"], "code"),
        ("x", AMOUNTS + [f"V{n}" for n in range(30)], "code"),
        ("x", ["1", "2"] * 50 + ["3 or more"] * 3, "category"),
        ("x", ["none", "web", "shop"], "category"),
        ("x", ["20240131", "19991201"], "date"),
        ("ClaimDate", ["45292", "45300.0"], "date"),
        ("income", ["45292", "45300"], "number"),
        ("x", ["2024-01-31", "13.02.2024", "soon"], "date"),
        ("x", ["1/31/2024 9:30 PM", "2/1/2024 0:00"], "timestamp"),
        ("x", [f"called the bank about payment {n}" for n in range(30)], "text"),
        ("x", ["", "NA"], "text"),
    ],
)
def test_types_are_inferred(name, cells, expected):
    assert infer(name, count_values([pa.chunked_array([cells])])).type == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [(["1994", "1995"], "number"), (["01", "02"], "number"), (["2024-01", "2024-02"], "code"), (["May"], "timestamp")],
)
def test_the_time_is_anything_that_sorts(cells, expected):
    assert infer_time("t", count_values([pa.chunked_array([cells])])).type == expected


@pytest.mark.slow
def test_a_labelled_table_is_evaluated_forward_and_new_work_is_scored(tmp_path):
    header, name = ["Txn ID", "Posted At", 'Amount "USD".1', "source", "Is Fraud?"], "Card Payments (é's)"
    new = [row[:-1] for row in cards(60, seed=1)]
    settings = 'id = "txn_id"\nlabel = "Is Fraud?"\ntime = "Posted At"\nnoun = "payment"\namount = \'Amount "USD".1\''
    run_domain(own(tmp_path, settings, name, old=as_csv(header, cards(300)), new=as_csv(header[:-1], new)))

    def ask(sql):
        return query(tmp_path / "home", name, sql)

    assert ask("SELECT count(*), count(label) FROM ranked") == [(360, 300)]
    assert ask(
        "SELECT value > 0.8 FROM evaluation WHERE (model, protocol, metric) = ('selected', 'forward', 'roc_auc')"
    )[0][0]
    assert "Posted At" not in [column for column, *_ in ask("DESCRIBE features")]
    reasons = " ".join(ask("SELECT flatten(list(reasons)) FROM ranked WHERE rank <= 20")[0][0])
    assert 'Amount "USD".1 is' in reasons
    assert "the median payment" in reasons
    assert ask("SELECT DISTINCT source FROM raw_rows ORDER BY 1") == [("new.csv",), ("old.csv",)]


@pytest.mark.slow
def test_without_a_label_the_odd_row_comes_first_with_its_reason(tmp_path):
    rows = [row[:-1] for row in cards(200)] + [["odd", datetime(2024, 2, 1, 12), 9e5, "phone"]]
    build(own(tmp_path, 'id = "id"\ntime = "at"', all=as_csv(["id", "at", "amount", "channel"], rows)))
    ((first, reasons),) = query(tmp_path / "home", "cards", "SELECT entity_id, reasons FROM ranked WHERE rank = 1")
    assert first == "odd"
    assert any("amount is 900,000" in reason for reason in reasons)


@pytest.mark.slow
def test_any_column_name_is_kept_apart_from_ours_and_from_the_others(tmp_path):
    names = ["source", "Line", "label", "time", "entity_id", "a", "A", "á", "a", "%", "#", "*", "^a.*$", "x'); --"]
    rows = [[f"00{row}", *(100 * row + column for column in range(len(names)))] for row in (1, 2)]
    engine = own(tmp_path, 'id = "key"', all=as_csv(["key", *names], rows))
    features, stored = table(engine, "features"), stage(engine, "column_types")["stored_as"].to_list()
    assert [
        [row[0], *(int(row[features.columns.index(name)]) for name in stored[1:])] for row in features.rows()
    ] == rows
    assert stored[1:10] == ["source_", "Line_", "label", "time", "entity_id_", "a", "A_", "á", "a__"]
    assert stage(engine, "column_types")["column_name"].to_list() == ["key", *names]
    assert stage(engine, "raw_rows").select("source", "line").rows() == [("all.csv", 2), ("all.csv", 3)]
    assert table(engine, "labels")[:, :2].rows() == [("001", None), ("002", None)]


def test_a_dirty_cell_costs_its_row_only_and_ignored_columns_are_stored_nowhere(tmp_path):
    rows = [[n, amount, f"0{n % 7}", "secret", "5%"] for n, amount in enumerate([*AMOUNTS, "?", "12..5"])]
    engine = own(tmp_path, 'id = "id"\nignore = "SSN"', all=as_csv(["id", "amount", "branch", "ssn", "fee"], rows))
    features = table(engine, "features")
    assert features.row(0) == ("0", 1.37, "00", 5)
    assert (features.height, features["amount"].null_count()) == (101, 1)
    rejected = pl.read_parquet(engine.store.path(engine.store.get("raw_rows", None), "rejected"))
    assert rejected.select("line", "reason", "cells").rows() == [
        (103, "amount is not a number", "101 | 12..5 | 03 | 5")
    ]


def test_dates_become_what_recurs(tmp_path):
    text = as_csv(["id", "opened", "at"], [[1, date(2024, 1, 1), datetime(2024, 1, 3, 12)]])
    assert table(own(tmp_path, 'id = "id"\ntime = "at"', all=text), "features").row(0, named=True) == {
        "entity_id": "1",
        "at_weekday": "Wednesday",
        "at_hour": 12,
        "opened_weekday": "Monday",
        "days_from_opened_to_at": 2.5,
    }


@pytest.mark.parametrize(
    ("settings", "cells", "expected"),
    [
        ("", ["Yes", "no", ""], [1, 0, None]),
        ("", ["Fraud", "not_fraud", ""], [1, 0, None]),
        ("fraud_value = -1", ["-1.0", "1", ""], [1, 0, None]),
        ('fraud_value = ["stolen", "forged"]\nhonest_value = "fine"', ["Forged", "fine", "open"], [1, 0, None]),
    ],
)
def test_labels_are_read_in_the_users_words(tmp_path, settings, cells, expected):
    text = as_csv(["id", "x", "y"], [[n, n, cell] for n, cell in enumerate(cells)])
    assert (
        table(own(tmp_path, f'id = "id"\nlabel = "y"\n{settings}', all=text), "labels")["label"].to_list() == expected
    )


@pytest.mark.parametrize(("honest", "fraud"), [("1", "2"), ("0", "-1"), ("no", "suspected")])
def test_a_rare_second_label_is_not_rejected_as_a_slip(tmp_path, honest, fraud):
    text = as_csv(["id", "x", "y"], [(n, n % 7, honest if n % 40 else fraud) for n in range(200)])
    with pytest.raises(UserError, match="Say which means fraud"):
        table(own(tmp_path, 'id = "id"\nlabel = "y"', all=text), "labels")


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.slow
def test_a_column_that_only_labelled_rows_have_filled_is_no_feature(tmp_path, apart):
    header = ["id", "x", "assessed", "seldom", "y"]
    old = [(n, n % 7, n % 5, "" if n % 9 else 1, n % 2) for n in range(40)]
    new = [(n, n % 7, "", "", "") for n in range(40, 60)]
    files = {"old": as_csv(header, old), "new": as_csv(header[:-1], [row[:-1] for row in new])}
    engine = own(tmp_path, 'id = "id"\nlabel = "y"', **files if apart else {"all": as_csv(header, old + new)})
    assert table(engine, "features").columns == ["entity_id", "seldom", "x"]


@pytest.mark.slow
def test_a_trusted_column_is_not_barred(tmp_path):
    text = as_csv(["id", "x", "Rule Hit", "copy", "y"], [(n, n % 7, n % 2, n % 2, n % 2) for n in range(80)])
    for setting, barred in (("", ["copy", "Rule Hit"]), ('trust = "rule_hit"', ["copy"])):
        engine = own(tmp_path, f'id = "id"\nlabel = "y"\n{setting}', all=text)
        assert table(engine, "audit_leakage")["feature"].to_list() == barred
    with pytest.raises(UserError, match=r"`trust` .* names rule, but no extract"):
        table(own(tmp_path, 'id = "id"\ntrust = "rule"'), "features")


def test_labels_may_come_in_a_file_of_their_own(tmp_path):
    engine = own(tmp_path, 'id = "id"\nlabel = "y"', rows="id,x\n1,5\n2,6\n3,7\n", outcomes="ID;Y\n3;1\n1;0\n9;1\n")
    assert table(engine, "labels")[:, :2].rows() == [("1", 0), ("2", None), ("3", 1)]
    failed = [finding.detail for finding in engine.store.get("raw_rows", None).findings if not finding.passed]
    assert failed == ["1 ids in a list of labels have no row"]


def test_a_column_that_new_work_lacks_is_no_feature(tmp_path):
    old, new = "id,a,b,refund,y\n1,5,6,70,1\n2,6,7,0,0\n", "B,ID,A\n1,3,2\n"
    engine = own(tmp_path, 'id = "id"\nlabel = "y"', old=old, new=new)
    features = table(engine, "features")
    assert features.rows() == [("1", 5, 6), ("2", 6, 7), ("3", 2, 1)]
    failed = [finding.detail for finding in engine.store.get("column_types", None).findings if not finding.passed]
    assert failed == ["refund: evidence only (text); is not in new.csv"]


def test_a_type_in_the_settings_wins(tmp_path):
    engine = own(tmp_path, 'id = "id"\ntypes = { A = "category", b = "text" }', all="id,a,b\n1,5,6\n")
    assert table(engine, "features").rows() == [("1", "5")]


@pytest.mark.parametrize(
    ("settings", "files", "message"),
    [
        ('id = "txn"', {}, "txn"),
        ('id = "id"\nlabel = "fraud"', {}, "`label` .* names fraud, but no extract has that column"),
        ('id = "id"\nignore = ["leak"]', {}, "`ignore` .* names leak"),
        ('id = "id"\nlabel = "y"', {}, "Say which means fraud with `fraud_value`"),
        ('id = "id"\nlabel = "y"\nfraud_value = "c"', {}, "No row's y has the `fraud_value`"),
        ('id = "id"\ntime = "y"', {}, "y is not a date and time"),
        ('id = "x"', {}, "has the same x as a row that was kept"),
        ('id = "id"\nignore = ["x", "y"]', {}, "No column is left"),
        ('id = "id"', {"other": "id,p,q\n7,1,2\n"}, "other.csv lacks most columns of all.csv"),
        ('id = "id"\nformats.z.empty = ["-"]', {}, "`formats` .* names z"),
        ('id = "id"\nlabel = "id"', {}, "id is named in two of"),
        ('label = "y"', {}, "custom.cards.id: Field required"),
    ],
)
def test_a_fault_is_named(tmp_path, settings, files, message):
    with pytest.raises(UserError, match=message):
        build(own(tmp_path, settings, all="id,x,y\n1,5,a\n2,5,b\n3,5,b\n", **files), "features")


@pytest.mark.parametrize(
    ("name", "message"),
    [("Medicare", "clashes with the domain medicare"), ("../up", "cannot name"), ("..", "cannot name")],
)
def test_a_name_that_clashes_or_leaves_the_folder_is_refused(tmp_path, name, message):
    (tmp_path / "fraud-assets.toml").write_text(f'[custom."{name}"]\nid = "id"')
    with pytest.raises(UserError, match=message):
        load_domains(tmp_path, [name])


@pytest.mark.parametrize("name", ["card-payments", "input", "2024"])
def test_definitions_load_whatever_the_files_hold(tmp_path, name):
    engine = own(tmp_path, 'id = "id"', name, broken="\x00\x01")
    (job,) = [job for job in build_definitions([engine]).resolve_all_job_defs() if not job.name.startswith("__")]
    assert {"raw_rows", "column_types", "ranked"} <= {key.path[-1] for key in job.asset_layer.executable_asset_keys}
    assert "custom" not in BUILT_IN


@pytest.mark.parametrize(("other", "expected"), [(100, 0.38), (1, 38)])
def test_percentages_take_the_scale_of_the_files_without_the_sign(tmp_path, other, expected):
    bare = as_csv(["id", "used"], [(n, n / other) for n in range(1, 60)])
    signed = as_csv(["id", "used"], [(100 + n, f"{n}%") for n in range(20, 50)])
    rows = table(own(tmp_path, 'id = "id"', bare=bare, signed=signed), "raw_rows")
    assert rows.filter(pl.col("entity_id").is_in(["38", "138"]))["used"].to_list() == [expected] * 2


def test_a_file_that_spells_fraud_in_another_way_is_named(tmp_path):
    settings = 'id = "id"\nlabel = "y"\nfraud_value = "Chargeback"'
    files = {
        name: as_csv(["id", "x", "y"], [(f"{name}{n}", n, labels[n % 2]) for n in range(10)])
        for name, labels in {"a": ("Chargeback", "Settled"), "b": ("Settled", "Pending"), "c": (1, 0)}.items()
    }
    with pytest.raises(UserError, match=r"c\.csv spells y in another way"):
        table(own(tmp_path, settings, **files), "raw_rows")
    (tmp_path / "data" / "cards" / "c.csv").unlink()
    assert table(own(tmp_path, settings), "raw_rows")["y"].sum() == 5


def test_codes_and_answers_are_matched_across_files(tmp_path):
    old = as_csv(["id", "mcc", "online"], [(n, 5400 + n % 4, ("Yes", "No")[n % 2]) for n in range(40)])
    new = as_csv(["id", "mcc", "online"], [(n, 5400.0 + n % 4, "YN"[n % 2]) for n in range(40, 60)])
    rows = table(own(tmp_path, 'id = "id"', old=old, new=new), "raw_rows")
    assert set(rows.select("mcc", "online").rows()) == {
        ("5400", "Yes"),
        ("5401", "No"),
        ("5402", "Yes"),
        ("5403", "No"),
    }


def test_a_list_of_labels_may_have_ignored_columns_and_says_what_it_overrules(tmp_path):
    rows = as_csv(["id", "x", "y"], [(n, n, n % 2) for n in range(10)])
    listed = as_csv(["id", "y", "reviewer"], [(1, 0, "a"), (2, 0, "b")])
    engine = own(tmp_path, 'id = "id"\nlabel = "y"\nignore = ["reviewer"]', rows=rows, listed=listed)
    assert table(engine, "raw_rows")["y"].sum() == 4
    (failed,) = (finding for finding in engine.store.get("raw_rows", None).findings if not finding.passed)
    assert "1 overrule" in failed.detail


def test_a_point_in_a_file_of_semicolons_is_not_guessed(tmp_path):
    with pytest.raises(UserError, match="decimal_mark"):
        table(own(tmp_path, 'id = "id"\namount = "sum"', new="id;sum\na;12.450\nb;875\nc;3.120\n"), "raw_rows")
