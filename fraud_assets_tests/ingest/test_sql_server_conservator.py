import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from fraud_assets.domains.conservator.simulator import simulate
from fraud_assets.tables.raw import has_source
from harness.product import build, engine_for
from harness.tds.tables import REAL_URL, any_server

_TYPES = {pl.String: "nvarchar(200)", pl.Date: "datetime", pl.Decimal: "money", pl.Float64: "money", pl.Boolean: "bit"}


def sql_types(frame):
    flags = {name: "bit" for name in frame.columns if name.startswith(("Is", "CourtOrder", "ProtectedPerson"))}
    return {name: _TYPES.get(dtype.base_type(), "int") for name, dtype in frame.schema.items()} | flags


def without_origin(engine, name):
    with duckdb.connect(engine.place.home.warehouse("conservator"), read_only=True) as warehouse:
        return warehouse.sql(
            f"SELECT COLUMNS(lambda c: c NOT IN ['source', 'line', 'records']) FROM {name} ORDER BY ALL"
        ).pl()


@pytest.mark.slow
def test_the_server_and_files_give_identical_tables(tmp_path, monkeypatch):
    court, years = simulate(3, 40, 2022, 2), [2022, 2023]
    frames = {"IncomeExpenseTransactions": court.transactions, "TransactionCategories": court.categories}
    (tmp_path / "files/conservator").mkdir(parents=True)
    (tmp_path / "server").mkdir()
    settings = "[conservator]\nfirst_year = 2021\n"
    (tmp_path / "files/fraud-assets.toml").write_text(settings)
    for name, frame in frames.items():
        frame.write_csv(tmp_path / f"files/conservator/{name}.csv")
    filed = build(engine_for("conservator", tmp_path / "files", tmp_path / "filed"), years=years)

    with any_server(monkeypatch) as tables:
        # Minnesota's own names need no settings, but a real server may have such tables already.
        made = [tables.create(sql_types(f), f.rows(), None if REAL_URL else name) for name, f in frames.items()]
        named = 'sql_tables = {{ transactions = "{}", categories = "{}" }}'.format(*made)
        (tmp_path / "server/fraud-assets.toml").write_text(settings + named * bool(REAL_URL))
        served = engine_for("conservator", tmp_path / "server", tmp_path / "served")
        assert has_source(served.domain, served.place)
        assert served.years_with_rows() == sorted(years)
        build(served, years=years)

    assert without_origin(served, "raw_transactions").height > 0.99 * court.transactions.height
    assert without_origin(served, "ranked")["score"].max() > 0
    for name in served.domain.tables:
        assert_frame_equal(without_origin(served, name), without_origin(filed, name), check_exact=True)
