import io
import json
import pickle
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from fraud_assets.core.errors import UserError
from fraud_assets.domains.custom import sample, tables
from fraud_assets.features.notes import Note
from fraud_assets_tests.domains.test_own_table import as_csv, own, table
from harness.product import build, engine_for, query, stage
from harness.tds.tables import any_server

ORDERS = "id,customer_id,at,total,y\n1,7,2024-01-10,5,0\n2,7,2024-01-20,6,1\n3,8,2024-01-20,7,0\n4,9,2024-01-30,8,\n"
SETTINGS = 'id = "id"\nlabel = "y"\ntime = "at"\n'


def failed(engine, name):
    return [finding.detail for finding in engine.store.get(name, None).findings if not finding.passed]


def test_parents_give_columns_two_steps_deep_and_no_case_is_lost(tmp_path):
    engine = own(
        tmp_path,
        SETTINGS,
        orders=ORDERS,
        customers="id,total,branch_code,y\n007,50,N,1\n008,60,S,0\n008,60,S,0\n011,70,S,0\n",
        branches="branch_code,staff\nN,3\nS,4\n",
    )
    rows = table(engine, "features")
    assert rows.select("entity_id", "total", "customers_total", "staff").rows() == [
        ("1", 5, 50, 3),
        ("2", 6, 50, 3),
        ("3", 7, 60, 4),
        ("4", 8, None, None),
    ]
    assert not [name for name in rows.columns if name.endswith("y") and "weekday" not in name]
    assert failed(engine, "joins") == [
        "rows.customer_id = customers.id: 3 of 4 rows on the left have a match, and 2 of 3 on the right"
    ]


@pytest.mark.slow
def test_children_are_summed_up_with_their_parents_and_their_children(tmp_path):
    engine = own(
        tmp_path,
        'id = "provider"\nlabel = "y"',
        labelled="provider,y\nA,1\nB,0\nC,0\n",
        unlabelled="provider\nD\n",
        claims="claim_id,provider,patient_id,paid\nc1,A,p,10\nc2,A,q,30\nc3,B,p,5\nc4,D,q,1\nc5,X,q,1\n",
        patients="patient_id,visits\np,2\nq,6\n",
        lines="claim_id,cost\nc1,4\nc1,6\nc2,30\nc3,5\n",
    )
    names = ["claims_count", "claims_sum_paid", "claims_mean_visits", "lines_count", "lines_max_cost"]
    assert table(engine, "features").select(names).rows() == [
        (2, 40, 4, 3, 30),
        (1, 5, 2, 1, 5),
        (0, 0, None, 0, None),
        (1, 1, 6, 0, None),
    ]
    assert "4 of 5 on the right" in failed(engine, "joins")[0]
    shown = table(engine, "related_rows").filter(entity_id="B").sort("table_name")
    assert shown.select("table_name", "line", "cost").rows() == [("claims", 4, None), ("lines", 5, 5)]
    before = stage(engine, "joined_rows")
    own(tmp_path, 'id = "provider"\nlabel = "y"', patients="patient_id,visits\np,3\nq,6\n")
    assert (table(engine, "joined_rows")["claims_checksum"] != before["claims_checksum"]).to_list()[::3] == [
        True,
        False,
    ]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.slow
def test_children_count_as_of_the_cases_time(tmp_path, seed):
    random, start = np.random.default_rng(seed), date(2024, 1, 1)

    def day():
        return start + timedelta(int(random.integers(20)))

    cases = [(f"o{n}", f"u{random.integers(5)}", day(), 1) for n in range(30)]
    logins = [(f"u{random.integers(5)}", day(), day(), n) for n in range(60)]
    notes = [(f"o{random.integers(30)}", day(), "x") for _ in range(60)]
    engine = own(
        tmp_path,
        'id = "order_no"\ntime = "at"',
        orders=as_csv(["order_no", "user_id", "at", "x"], cases),
        logins=as_csv(["user_id", "opened", "closed", "cost"], logins),
        notes=as_csv(["order_no", "written", "kind"], notes),
    )
    got = {row["entity_id"]: row for row in table(engine, "features").to_dicts()}
    shown = table(engine, "related_rows")
    for order, user, at, _ in cases:
        costs = [cost for who, *days, cost in logins if who == user and max(days) < at]
        assert (got[order]["logins_count"], got[order]["logins_sum_cost"]) == (len(costs), sum(costs))
        assert got[order]["notes_count"] == sum(of == order and written <= at for of, written, _ in notes)
        assert sorted(shown.filter(entity_id=order, table_name="logins")["cost"]) == costs


@pytest.mark.slow
def test_attributes_are_pivoted_and_the_label_and_time_may_be_in_different_files(tmp_path):
    cars = [(n, name, value) for n in range(1, 5) for name, value in (("make", "Saab"), ("seats", n))]
    engine = own(
        tmp_path,
        'id = "id"\nlabel = "y"\ntime = "at"\nignore = "secret"',
        a="id,premium,secret,y\n1,10,x,1\n2,20,x,0\n3,30,x,0\n4,40,x,\n",
        b="id,at,hurt\n1,2024-01-01,0\n2,2024-01-02,1\n3,2024-01-03,0\n4,2024-01-04,2\n",
        cars=as_csv(["id", "attribute", "details"], cars),
    )
    assert table(engine, "features").row(1, named=True) == {
        "entity_id": "2",
        "hurt": 1,
        "make": "Saab",
        "premium": 20,
        "seats": 2,
        "at_weekday": "Tuesday",
    }
    assert table(engine, "labels")["label"].to_list() == [1, 0, 0, None]
    assert not {"secret", "y"} & set(stage(engine, "raw_related").columns)


@pytest.mark.slow
def test_an_ambiguous_relation_prints_settings_that_cure_it(tmp_path):
    files = {
        "transfers": "id,sender,receiver,sum\n1,a,b,5\n2,b,c,6\n3,c,a,7\n4,a,c,8\n",
        "accounts": "account_no,overdraft\na,1\nb,2\nc,3\n",
    }
    with pytest.raises(UserError, match=r"Paste this under \[custom.cards\]") as error:
        table(own(tmp_path, 'id = "id"', **files), "features")
    rows = table(own(tmp_path, 'id = "id"\n' + str(error.value).splitlines()[-1]), "features")
    assert rows.select("sender_accounts_overdraft", "receiver_accounts_overdraft").rows()[:2] == [(1, 2), (2, 3)]


@pytest.mark.slow
def test_the_sheets_of_a_workbook_may_be_related_tables(tmp_path):
    engine, content = own(tmp_path, 'id = "order_no"'), io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        pl.DataFrame({"order_no": [1, 2], "customer_id": ["a", "b"]}).write_excel(book, "Orders")
        pl.DataFrame({"customer_id": ["a", "b"], "returns": [5, 6]}).write_excel(book, "Customers")
        pl.DataFrame({"Column": ["customer_id"], "Meaning": ["Who ordered"]}).write_excel(book, "Notes")
    (engine.place.folder / "shop.xlsx").write_bytes(content.getvalue())
    assert table(engine, "features")["returns"].to_list() == [5, 6]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('joins = "rows.customer_id = people.id"', "no such table. There are rows, items"),
        ('joins = "customer_id"', "table.column = table.column"),
        ('times = { lines = "x" }', "`times` .* names lines"),
        ('times = { items = "n" }', "names n, which holds no time"),
        ('entities = "buyer"', "`entities` .* names buyer"),
        ('label_delay = "soon"', 'write label_delay as "7 days"'),
    ],
)
def test_a_fault_in_the_settings_is_named(tmp_path, settings, message):
    with pytest.raises(UserError, match=message):
        table(own(tmp_path, SETTINGS + settings, orders=ORDERS, items="order_id,n\n1,1\n1,2\n"), "features")


@pytest.mark.slow
def test_the_demo_shop_is_ranked_by_its_history(tmp_path):
    sample.write(tmp_path, seed=2, customers=400)
    (tmp_path / "fraud-assets.toml").write_text(sample.SETTINGS)
    build(engine_for(sample.NAME, tmp_path, tmp_path / "home"))

    def ask(sql):
        return query(tmp_path / "home", sample.NAME, sql)

    figures = dict(
        ask("SELECT model, value FROM evaluation WHERE (protocol, metric) = ('forward', 'average_precision')")
    )
    assert figures["selected"] > max(4 * figures["chance"], figures["best_single_feature"])
    reasons = " ".join(ask("SELECT flatten(list(reasons)) FROM ranked WHERE rank <= 100")[0][0])
    assert "his customer" in reasons
    assert "customer id is" not in reasons
    assert ask("SELECT DISTINCT kind FROM entity_links WHERE is_main") == [("customer_id",)]
    assert ask("SELECT count(*) FROM related_rows") == ask(
        "SELECT count(*) FROM raw_related WHERE table_name = 'items'"
    )


@pytest.mark.slow
def test_related_tables_are_the_same_from_the_server_as_from_files(tmp_path, monkeypatch):
    data = {
        "orders": ({"order_id": "int", "customer_id": "int", "total": "float"}, [(1, 7, 5.5), (2, 8, 6.5)]),
        "customers": ({"customer_id": "int", "returns": "int"}, [(7, 3), (8, 4)]),
        "items": ({"order_id": "int", "price": "float"}, [(1, 2.5), (1, 3.5), (2, 6.5)]),
    }
    filed = own(tmp_path / "file", 'id = "order_id"', **{name: as_csv(*each) for name, each in data.items()})
    with any_server(monkeypatch) as server:
        named = "".join(f'\nsql_tables.{name} = "{server.create(*each)}"' for name, each in data.items())
        served = table(own(tmp_path / "server", 'id = "order_id"' + named), "features")
    assert served.rows() == table(filed, "features").rows()
    assert served.select("returns", "^.*_sum_price$").rows() == [(3, 6), (4, 6.5)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_odd_but_valid_tables_get_their_features(tmp_path, seed):
    random = np.random.default_rng(seed)
    names = ["moment", "case_key", "table_name", "source", "a{0}", 'q"x', "Sum Paid", "count", "place", "step_1", "ü"]

    def frame(count, **keys):
        makers = (
            lambda: random.lognormal(3, 2, count).round(2),
            lambda: random.normal(0, 1e15, count),
            lambda: np.zeros(count),
            lambda: random.choice(["it's", "{1}", "%s"], count),
            lambda: [f"k{n}" for n in random.integers(80, size=count)],
            lambda: [date(2024, 1, 1) + timedelta(int(n)) for n in random.integers(900, size=count)],
        )
        chosen = random.choice(names, 4, replace=False)
        columns = {name: pl.Series(makers[random.integers(6)]()).scatter([0, 3], None) for name in chosen}
        return pl.DataFrame(keys | columns).write_csv()

    users, times = random.integers(30, size=150), [date(2024, 1, 1) + timedelta(6 * n) for n in range(150)]
    engine = own(
        tmp_path,
        'id = "ref"\nlabel = "y"\n' + 'time = "at"\nlabel_delay = "36 hours"' * (seed % 2),
        cases=frame(150, ref=range(150), user=users, at=times, y=random.integers(2, size=150)),
        users=frame(30, user=range(30), u1=range(30), u2=1, u3=1, u4=1, u5=1),
        visits=frame(200, user=random.integers(30, size=200), v1=1, v2=2),
        parts=frame(300, ref=random.integers(150, size=300), p1=1, p2=2),
    )
    features = table(engine, "features")
    assert features.height == 150
    assert table(engine, "related_rows")["entity_id"].n_unique() > 75
    for fields in stage(engine, "feature_notes").drop("version").drop_nulls("sentence").to_dicts():
        assert Note(**fields).reason(features.select(fields["cites"]).row(5), str)


@pytest.mark.slow
def test_an_approved_models_features_are_made_whatever_later_rows_suggest(tmp_path, monkeypatch):
    def features(prices, kinds):
        rows = [(n, f"u{n % 20}", f"p{n % 10}", prices(n), 1 + n * 7 % 40) for n in range(200)]
        items = [(n // 2, kinds[n % len(kinds)]) for n in range(400)]
        files = {
            "orders": as_csv(["ref", "user", "aisle", "amount", "x"], rows),
            "items": as_csv(["ref", "kind"], items),
        }
        engine = own(tmp_path, 'id = "ref"', **files)
        return set(table(engine, "features").columns), engine

    first, engine = features(lambda n: 100 * (n % 10) + n % 7 + 1, "abc")
    choices = pickle.loads(engine.store.path(engine.store.get("feature_notes", None), "model").read_bytes()).choices
    later = (lambda n: 1 + n * 37 % 101, "abd")
    assert {"amount_by_aisle_ratio", "items_share_kind_4a8a08f0"} <= first - features(*later)[0]
    monkeypatch.setattr(tables, "approved_version", lambda *_: "v")
    monkeypatch.setattr(tables, "approved_choices", lambda *_: json.loads(json.dumps(choices)))
    assert first < features(*later)[0]


def test_a_row_for_a_few_cases_is_an_event_and_no_protected_attribute_is_summed_up(tmp_path):
    refunds = "order_id,paid_on,sum\n1,2024-02-01,5\n"
    calls = "customer_id,who,channel,age\n7,wife,a,30\n7,wife,b,30\n8,husband,a,60\n8,husband,a,60\n"
    rows = table(own(tmp_path, SETTINGS, orders=ORDERS, refunds=refunds, calls=calls), "features")
    assert rows["refunds_count"].to_list() == [0] * 4
    assert [name for name in rows.columns if "calls" in name] == [
        "calls_count",
        "calls_share_channel_92eb5ffe",
    ]  # not "b"


@pytest.mark.parametrize(("settings", "others"), [("", ""), ('times = { listed = "since" }', "7,2025-01-01\n")])
def test_a_blacklist_counts_only_from_its_dates(tmp_path, settings, others):
    orders = ORDERS + "5,8,2024-01-30,9,\n"
    listed = "customer_id,since\n8,2024-01-25\n" + others
    rows = table(own(tmp_path, SETTINGS + settings, orders=orders, listed=listed), "features")
    assert rows["listed_count"].to_list() == [0, 0, 0, 0, 1]
    assert not [name for name in rows.columns if name.startswith(("since", "days_from"))]


def test_children_count_as_of_the_cases_period_and_a_row_without_one_is_rejected(tmp_path):
    bills = "id,customer_id,month,x\n1,7,2024-01,1\n2,7,2024-03,2\n3,7,?,3\n"
    calls = "customer_id,Month,n,m\n7,2024-01,1,1\n7,2024-02,2,1\n7,2024-03,4,1\n"
    rows = table(own(tmp_path, 'id = "id"\ntime = "month"', bills=bills, calls=calls), "features")
    assert rows["calls_count"].to_list() == [0, 2]


def test_a_time_that_is_no_time_is_named(tmp_path):
    with pytest.raises(UserError, match=r"at is no date, .* in a\.csv, line 2"):
        table(own(tmp_path, SETTINGS + 'types = { at = "code" }', a="id,at,x,y\n1,spring,1,0\n"), "features")


def test_an_empty_column_does_not_take_the_place_of_the_key(tmp_path):
    orders, customers = "id,customer_id,card_id,x\n1,7,,1\n2,7,,2\n", "customer_id,card_id,n,m\n7,a,3,1\n8,b,4,2\n"
    assert table(own(tmp_path, 'id = "id"', a=orders, b=customers), "features")["n"].to_list() == [3, 3]


def test_an_export_that_gained_columns_is_more_cases_even_if_its_id_has_no_name(tmp_path):
    old, new = "Unnamed: 0,x\n1,5\n2,6\n", "Unnamed: 0,x,a,b,c\n3,7,1,1,1\n"
    assert table(own(tmp_path, 'id = "Unnamed: 0"', a=old, b=new), "features")["x"].to_list() == [5, 6, 7]


def test_only_digits_under_a_partys_name_are_a_code(tmp_path):
    rows = as_csv(["id", "store", "card_number"], [(n, n * 1.37, 5000 + n) for n in range(30)])
    types = table(own(tmp_path, 'id = "id"', a=rows), "column_types")
    assert types["type"].to_list() == ["code", "number", "code"]
