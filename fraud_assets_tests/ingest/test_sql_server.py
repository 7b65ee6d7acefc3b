"""Through the real ODBC driver. Tests that take `tables` also run on a real server; `server` is the stand-in."""

import logging
import socket
import sys
import traceback
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal

import pytest

from fraud_assets.core.errors import UserError
from fraud_assets.defs.instance import open_instance
from fraud_assets.defs.jobs import run_domain, skip_if_unchanged
from fraud_assets.ingest import sqlserver_table
from fraud_assets.ingest.sqlserver import URL_VARIABLE
from fraud_assets.ingest.sqlserver_faults import diagnose
from fraud_assets.tables.raw import has_source, raw_tables
from fraud_assets_tests.defs.toy import SPENDING, toy_engine
from fraud_assets_tests.domains.test_own_table import as_csv, own, table
from harness.product import build, query, stage
from harness.tds.database import SqlError
from harness.tds.server import PASSWORD, loopback_url
from harness.tds.tables import any_server, loopback

YEARS = [2020, 2021, 2022]
COLUMNS = {"person": "nvarchar(20)", "day": "datetime", "amount": "money"}
ROWS = [
    ("a", datetime(2020, 1, 1), Decimal("10.1")),
    ("Zoë", datetime(2020, 12, 31, 23, 59, 59), Decimal("20.25")),
    ("a", datetime(2021, 1, 1), Decimal("30")),
    ("a", datetime(2021, 1, 1), Decimal("30")),
    ("007", datetime(2022, 4, 5), Decimal("0.07")),
]
MANY = [(f"p{n % 50}", datetime(2020, 1 + n % 12, 1), Decimal(n) / 100) for n in range(900)]


@pytest.fixture
def tables(monkeypatch):
    with any_server(monkeypatch) as tables:
        yield tables


@pytest.fixture
def server(monkeypatch):
    with loopback(monkeypatch) as server:
        yield server


def from_server(root, name, **settings):
    return toy_engine(root, None, sql_tables={"spending": name}, **settings)


def raw(engine, year):
    engine.materialize("raw_spending", [year])
    return stage(engine, "raw_spending", year)


def published(root, name, but="source, line"):
    return query(root / "home", "toy", f"SELECT COLUMNS(lambda c: c NOT IN {but.split(', ')}) FROM {name} ORDER BY ALL")


@pytest.mark.parametrize(
    ("day", "amount"),
    [("datetime", "money"), ("datetime2", "float"), ("nvarchar(30)", "nvarchar(30)")],
)
@pytest.mark.slow
def test_the_server_and_a_file_give_identical_tables(tmp_path, tables, day, amount):
    rows = [
        *ROWS,
        ("c", None, Decimal(1)),
        ("c", datetime(1900, 1, 1), Decimal(1)),
        ("c", datetime(2999, 1, 1), Decimal(1)),
        ("c", datetime(2021, 5, 5), None),
        (None, datetime(2020, 5, 5), Decimal(1)),
    ]
    name = tables.create({"Person": "nvarchar(20)", "Day": day, "Amount": amount}, rows)
    lines = as_csv(["person", "day", "amount"], rows).splitlines()[1:]
    build(toy_engine(tmp_path / "file", lines, max_rejected_share=0.6), years=YEARS)
    build(from_server(tmp_path / "server", name, max_rejected_share=0.6), years=YEARS)
    for each, count in (("raw_spending", 5), ("totals", 4), ("ranked", 7), ("rejected", 5)):
        but = "source, line, cells, period" if each == "rejected" else "source, line"
        assert len(published(tmp_path / "server", each, but)) == count
        assert published(tmp_path / "server", each, but) == published(tmp_path / "file", each, but)


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("decimal(18,4)", "99999999999999.9999"),
        ("money", "-92233720368547.7580"),
        ("real", "0.1"),
        ("int", "2147483647"),
    ],
)
@pytest.mark.slow
def test_amounts_are_exact(tmp_path, tables, kind, value):
    name = tables.create(
        COLUMNS | {"person": "bigint", "amount": kind}, [(2**63 - 1, date(2020, 1, 1), Decimal(value))] * 2
    )
    rows = raw(from_server(tmp_path, name), 2020)
    assert rows.select("person", "amount").rows() == [("9223372036854775807", Decimal(value))] * 2


@pytest.mark.slow
def test_a_time_with_an_offset_counts_on_its_own_day(tmp_path, tables):
    rows = [("a", "2020-12-31 23:30:00-06:00", 1), ("b", "2021-01-01 00:30:00+09:00", 2)]
    engine = from_server(tmp_path, tables.create(COLUMNS | {"day": "datetimeoffset"}, rows))
    assert raw(engine, 2020).select("person", "day").rows() == [("a", date(2020, 12, 31))]
    assert raw(engine, 2021).select("person", "day", "source").row(0)[:2] == ("b", date(2021, 1, 1))
    assert raw(engine, 2021)["source"].str.ends_with("/2021").all()


def test_lines_do_not_depend_on_the_servers_order_or_on_batches(tmp_path, tables, monkeypatch):
    forward = raw(from_server(tmp_path / "a", tables.create(COLUMNS, MANY)), 2020)
    monkeypatch.setattr(sqlserver_table, "BATCH_ROWS", 7)
    backward = raw(from_server(tmp_path / "b", tables.create(COLUMNS, MANY[::-1])), 2020)
    assert forward["line"].to_list() == list(range(1, 901))
    assert forward.drop("source").equals(backward.drop("source"))


@pytest.mark.slow
def test_a_changed_year_is_read_again_and_the_others_rebuild_nothing(tmp_path, tables):
    name = tables.create(COLUMNS, ROWS)
    engine = build(from_server(tmp_path, name), years=YEARS)
    assert not skip_if_unchanged(engine)
    tables.insert(name, [("b", datetime(2022, 6, 6), 100)])
    before = {year: engine.store.get("totals", year).built_at for year in YEARS}
    build(engine, "totals", YEARS)
    assert [year for year in YEARS if engine.store.get("totals", year).built_at != before[year]] == [2022]


def test_names_come_from_the_settings_and_stay_text(tmp_path, tables):
    columns = {"Who ]; --?": "nvarchar(20)", "When %s :x": "date", "Amount": "money", "Secret": "nvarchar(20)"}
    name = tables.create(columns, [("a", date(2020, 1, 1), 5, "x")], "fraud_assets_test it's [a.b]")
    spelt = f"[dbo].[{name.removeprefix('dbo.').replace(']', ']]')}]"
    engine = from_server(tmp_path, spelt, columns={"person": "Who ]; --?", "day": "When %s :x"})
    assert raw(engine, 2020).row(0)[:3] == ("a", date(2020, 1, 1), 5)


@pytest.mark.slow
def test_an_own_table_is_the_same_from_the_server_as_from_a_file(tmp_path, tables):
    columns = {"amount": "decimal(9,2)", "Txn Id": "int", "at": "datetimeoffset", "zip": "nvarchar(5)", "abroad": "bit"}
    columns |= {"ratio": "real", "ssn": "nvarchar(9)", "scan": "varbinary(8)", "fraud": "bit"}
    rows = [
        (Decimal("1.50"), 1, "2024-01-01 23:00:00-06:00", "01234", 1, 0.1, "x", None, 1),
        (None, 2, "2024-01-03 08:00:00+00:00", "55401", 0, 2.5, "y", None, 0),
        (Decimal("7.25"), 3, "2024-01-04 09:00:00+01:00", None, None, None, "z", None, None),
    ]
    settings = 'id = "Txn Id"\nlabel = "fraud"\ntime = "at"\nignore = "ssn"\n'
    served = own(tmp_path / "server", f'{settings}sql_table = "{tables.create(columns, rows)}"')
    filed = own(tmp_path / "file", settings, all=as_csv(columns, rows))
    assert has_source(served.domain, served.place)
    assert table(served, "features").row(0) == ("1", 1, 1.5, 0.1, "01234", "Tuesday", 5)
    assert table(served, "features").equals(table(filed, "features"))
    assert table(served, "labels").drop("source", "line").equals(table(filed, "labels").drop("source", "line"))


@pytest.mark.parametrize(
    ("columns", "rows", "message"),
    [
        (None, None, "no table or view dbo.fraud_assets_test_absent"),
        ({"person": "int", "day": "date"}, [], "lacks the column amount"),
        (COLUMNS, [], "is empty"),
        (COLUMNS, [("a", date(2020, 1, 1), None)] * 2 + ROWS, "2020: 2 of 4 rows are bad"),
        (COLUMNS, [("a", date(1999, 1, 1), 1)] * 2 + ROWS, "undated: 2 of 7 rows are bad.*before first_year"),
    ],
)
def test_a_table_that_will_not_do_is_named(tmp_path, tables, columns, rows, message):
    name = tables.create(columns, rows) if columns else "dbo.fraud_assets_test_absent"
    with pytest.raises(UserError, match=message):
        raw(from_server(tmp_path, name), 2022)


def asked(server):
    return [(text, parameters) for text, parameters in server.queries if "[dbo]." in text]


def test_only_years_with_rows_are_asked_for_by_bound_parameters_and_nothing_is_written(tmp_path, server):
    name = server.tables.create(COLUMNS | {"secret": "int"}, [(*row, 1) for row in ROWS])
    server.queries.clear()
    from_server(tmp_path, name).materialize("raw_spending", [2019, *YEARS, date.today().year])
    reads = [
        parameters for text, parameters in asked(server) if text.startswith("SELECT [day]") and "IS NULL" not in text
    ]
    assert reads == [[datetime(year, 1, 1), datetime(year + 1, 1, 1)] for year in YEARS]
    assert sum(text.startswith("SELECT [day]") for text, _ in asked(server)) == 1 + len(YEARS)
    assert not any("2020" in text.replace(name[4:], "") or "secret" in text for text, _ in asked(server))
    assert {text.split()[0] for text, _ in server.queries} <= {"SELECT", "SET", "IF"}


def test_the_usual_table_is_read_when_there_are_no_files(tmp_path, server):
    def engine(rows):
        toy = toy_engine(tmp_path, rows)
        sources = (replace(SPENDING, sql_table="Spending"),)
        declared = raw_tables(sources, toy.domain.options, 2018)
        return replace(toy, domain=replace(toy.domain, sources=sources, declared=declared))

    assert not has_source(engine(None).domain, engine(None).place)
    server.tables.create(COLUMNS, ROWS, "Spending")
    assert has_source(engine(None).domain, engine(None).place)
    assert raw(engine(None), 2022)["person"].to_list() == ["007"]
    assert raw(engine(["filed,2022-01-01,1"]), 2022)["person"].to_list() == ["filed"]


def test_a_dropped_link_is_retried_and_no_row_counts_twice(tmp_path, server, caplog):
    name = server.tables.create(COLUMNS, MANY)
    server.links_to_drop = 2
    rows = raw(from_server(tmp_path, name), 2020)
    assert (server.links_to_drop, rows.height, rows["amount"].sum()) == (0, 900, sum(row[2] for row in MANY))
    assert [record.levelname for record in caplog.records if record.levelno > logging.INFO] == ["WARNING"] * 2


def test_a_link_that_keeps_dropping_leaves_the_last_rows(tmp_path, server):
    engine = from_server(tmp_path, server.tables.create(COLUMNS, MANY))
    before = raw(engine, 2020)
    server.links_to_drop = 5
    with pytest.raises(UserError, match="kept dropping"):
        raw(engine, 2020)
    assert server.links_to_drop == 2
    assert stage(engine, "raw_spending", 2020).equals(before)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("INSERT INTO {} VALUES ('b', '2022-01-01', 0)", "rows were read, but the server counts"),
        ("UPDATE {} SET amount = amount + 0.0001", "the sum of amount differs"),
    ],
)
def test_rows_that_change_while_they_are_read_are_refused(tmp_path, server, change, message):
    name = server.tables.create(COLUMNS, ROWS[-1:])
    server.after_query = lambda text: text.startswith("SELECT [day]") and server.database.answer(change.format(name))
    with pytest.raises(UserError, match=message):
        raw(from_server(tmp_path, name), 2022)


def test_a_denied_read_is_named_without_the_servers_words(tmp_path, server):
    def deny(text):
        if "[dbo]." in text:
            raise SqlError(229, "The SELECT permission was denied on 'a cell'.")

    server.after_query, name = deny, server.tables.create(COLUMNS, ROWS)
    with pytest.raises(UserError, match="Grant it SELECT") as caught:
        raw(from_server(tmp_path, name), 2020)
    assert "a cell" not in str(caught.value)
    assert len(asked(server)) == 1 + len(COLUMNS)


@pytest.mark.slow
def test_a_refused_login_is_tried_once_and_the_password_is_written_nowhere(tmp_path, server, caplog, capfd):
    engine = from_server(tmp_path, server.tables.create(COLUMNS, ROWS))
    caplog.set_level(logging.DEBUG)
    run_domain(engine)
    server.refuses_logins, server.logins = True, 0
    with pytest.raises(UserError, match="refused the login") as caught:
        run_domain(engine)
    assert server.logins == 1
    assert len(published(tmp_path, "ranked")) == 7
    with open_instance(engine.place.home) as instance:
        events = str([instance.all_logs(run.run_id) for run in instance.get_runs()])
    assert "refused the login" in events
    texts = [events, caplog.text, *capfd.readouterr(), *traceback.format_exception(caught.value)]
    files = [path.read_bytes().decode("latin-1") for path in (tmp_path / "home").rglob("*") if path.is_file()]
    assert not any("unmistakable" in text for text in texts + files)


def test_no_password_is_sent_in_clear_when_the_url_requires_encryption(tmp_path, server, monkeypatch):
    monkeypatch.setenv(URL_VARIABLE, f"{server.url}&Encryption=require")
    with pytest.raises(UserError, match="agree on encryption"):
        raw(from_server(tmp_path, "dbo.Spending"), 2020)
    assert server.logins == 0


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.mark.parametrize(
    ("url", "message"),
    [
        (loopback_url, "could not be made"),
        (lambda port: loopback_url(port, "No+Such+Driver"), "is not installed .installed: .*FreeTDS"),
        (lambda port: loopback_url(port).partition("?")[0], "name it after `.driver=`"),
        (lambda port: loopback_url(port).replace("%40", f"@127.0.0.1:{port}/"), "must be percent-encoded"),
        (lambda port: f"Server=127.0.0.1,{port};PWD={PASSWORD}", "is not a URL like"),
        (lambda port: loopback_url(port).replace("mssql+pyodbc", "postgresql"), "is not a URL like"),
        (lambda port: "", f"{URL_VARIABLE} is not set"),
    ],
)
def test_a_url_that_leads_nowhere_says_what_to_do(tmp_path, server, monkeypatch, closed_port, url, message):
    monkeypatch.setenv(URL_VARIABLE, url(closed_port))
    with pytest.raises(UserError, match=message) as caught:
        raw(from_server(tmp_path, "dbo.Spending"), 2020)
    assert "unmistakable" not in "".join(traceback.format_exception(caught.value))
    assert caught.value.__context__ is None


def test_without_unixodbc_only_the_server_route_fails(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyodbc", None)
    assert raw(toy_engine(tmp_path / "file"), 2020).height == 2
    with pytest.raises(UserError, match="needs unixODBC"):
        raw(from_server(tmp_path / "server", "dbo.Spending"), 2020)


@pytest.mark.parametrize(
    ("state", "text", "was_connected", "cause"),
    [
        ("08001", "SSL Provider: [error:0A000086:SSL routines::certificate verify failed] (-1)", False, "certificate"),
        (
            "08001",
            "SSL Provider: The certificate chain was issued by an authority that is not trusted.",
            False,
            "certificate",
        ),
        ("28000", "Login failed for user 'reader'. (18456) (SQLDriverConnect)", False, "login"),
        ("42000", "Cannot open database requested by the login. (4060) (SQLDriverConnect)", False, "login"),
        ("08S01", "TCP Provider: Error code 0x68 (104) (SQLGetData)", True, "link"),
        ("40001", "Transaction was deadlocked. (1205) (SQLExecDirectW)", True, "link"),
        ("22018", "Conversion failed for 'Login failed (208)'. (245) (SQLFetch)", True, "other"),
    ],
)
def test_faults_in_the_words_of_microsofts_driver_are_told_apart(state, text, was_connected, cause):
    error = Exception(state, f"[{state}] [Microsoft][ODBC Driver 18 for SQL Server]{text}")
    assert diagnose(error, was_connected).cause == cause


def test_a_misspelt_source_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"spend is no source.*There are spending"):
        toy_engine(tmp_path, sql_tables={"spend": "dbo.Spending"})
