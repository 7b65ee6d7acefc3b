import shutil
import stat
from dataclasses import replace

import dagster as dg
import duckdb
import pytest

from fraud_assets.core.errors import UserError
from fraud_assets.defs.instance import open_instance
from fraud_assets.defs.runs import is_up_to_date, run_domain
from fraud_assets.tables.engine import CheckFailed
from fraud_assets.tables.publish import publish
from fraud_assets_tests.defs.toy import ROWS, toy_engine
from harness.product import build, query, stage

YEARS = [2020, 2021, 2022]


def scores(root):
    return query(root / "home", "toy", "SELECT period, entity_id, score FROM ranked ORDER BY period, entity_id")


def test_a_year_alone_loads_the_earlier_years_that_it_needs(tmp_path):
    run_domain(toy_engine(tmp_path), [2021])
    assert scores(tmp_path) == [(2021, "a", 40), (2021, "b", 20)]


def test_the_order_of_years_changes_nothing(tmp_path):
    run_domain(toy_engine(tmp_path / "together"))
    for year in reversed(YEARS):
        build(toy_engine(tmp_path / "apart"), years=[year])
    assert len(scores(tmp_path / "apart")) == 6
    assert scores(tmp_path / "apart") == scores(tmp_path / "together")
    assert query(tmp_path / "apart/home", "toy", "FROM periods WHERE stale") == []


def test_an_amended_year_is_replaced_alone_and_stales_later_ones(tmp_path):
    build(toy_engine(tmp_path), years=YEARS)
    build(toy_engine(tmp_path, [*ROWS, "b,2021-06-06,100"]), years=[2021])
    assert scores(tmp_path)[3::2] == [(2021, "b", 120), (2022, "b", 25)]
    assert query(tmp_path / "home", "toy", "FROM periods") == [(2020, False), (2021, False), (2022, True)]


def test_years_that_another_release_ranked_are_not_called_amended(tmp_path, monkeypatch):
    def stale():
        return [detail for (detail,) in query(tmp_path / "home", "toy", "SELECT detail FROM findings WHERE NOT passed")]

    with monkeypatch.context() as patch:
        patch.setattr("fraud_assets.tables.engine.code_version", lambda: "earlier")
        build(toy_engine(tmp_path), years=YEARS)
    build(toy_engine(tmp_path, [*ROWS, "b,2021-06-06,7"]), years=[2021])
    assert stale() == ["2022 was ranked by another release of fraud-assets. Run 2022 again."]
    build(toy_engine(tmp_path), years=YEARS)
    build(toy_engine(tmp_path, [*ROWS, "b,2021-06-06,100"]), years=[2021])
    assert stale() == ["2022 was ranked from rows that have been amended since. Run 2022 again."]


def test_a_year_whose_rows_are_gone_is_removed(tmp_path):
    run_domain(toy_engine(tmp_path))
    run_domain(toy_engine(tmp_path, ROWS[:-1]))
    assert {period for period, _, _ in scores(tmp_path)} == {2020, 2021}


def test_published_years_survive_the_loss_of_the_stages(tmp_path):
    build(toy_engine(tmp_path), years=YEARS)
    before = scores(tmp_path)
    shutil.rmtree(tmp_path / "home" / "stages")
    build(toy_engine(tmp_path), years=[2021])
    assert scores(tmp_path) == before
    assert query(tmp_path / "home", "toy", "SELECT count(*) FROM raw_spending") == [(4,)]


def test_years_without_stages_keep_one_set_of_records_and_go_stale_when_an_earlier_one_is_amended(tmp_path):
    def published(table):
        return query(tmp_path / "home", "toy", f"FROM {table} ORDER BY ALL")

    build(toy_engine(tmp_path), years=YEARS)
    before = [published(table) for table in ("findings", "inputs", "periods")]
    shutil.rmtree(tmp_path / "home" / "stages")
    for budget in (0.05, 0.1):
        build(toy_engine(tmp_path, review_budget=budget), years=[2022])
        assert [published(table) for table in ("findings", "inputs", "periods")] == before
    shutil.rmtree(tmp_path / "home" / "stages")
    build(toy_engine(tmp_path, [*ROWS, "b,2021-06-06,100"]), years=[2021])
    assert published("periods") == [(2020, False), (2021, False), (2022, True)]
    assert [row[-1] for row in published("findings") if row[0] == "stale"] == [2022]


def test_a_restored_year_whose_extract_is_gone_stays_until_it_is_asked_for(tmp_path):
    run_domain(toy_engine(tmp_path))
    before = scores(tmp_path)
    shutil.rmtree(tmp_path / "home" / "stages")
    run_domain(engine := toy_engine(tmp_path, ROWS[2:]))
    assert scores(tmp_path)[:2] == before[:2]
    assert query(tmp_path / "home", "toy", "SELECT count(*) FROM raw_spending") == [(4,)]
    assert is_up_to_date(engine) and not is_up_to_date(engine, [2020])
    run_domain(engine, [2020])
    assert {period for period, _, _ in scores(tmp_path)} == {2021, 2022}


def test_years_ranked_with_other_settings_are_stale(tmp_path):
    build(toy_engine(tmp_path), years=YEARS)
    build(toy_engine(tmp_path, review_budget=0.5, stale_after_days=9), years=[2021, 2022])
    failed = query(tmp_path / "home", "toy", "SELECT detail FROM findings WHERE NOT passed")
    assert failed == [("2020 was ranked with other settings. Run 2020 again.",)]


def test_years_before_a_raised_first_year_count_for_nothing(tmp_path):
    build(toy_engine(tmp_path / "raised"), years=YEARS)
    for name in ("raised", "fresh"):
        engine = toy_engine(tmp_path / name, ROWS[2:])
        build(replace(engine, domain=replace(engine.domain, first_year=2021)), years=[2021, 2022])
    assert scores(tmp_path / "raised") == scores(tmp_path / "fresh")


def test_impossible_dates_are_rejected_once(tmp_path):
    build(toy_engine(tmp_path, [*ROWS, "c,1900-01-01,1", "c,2999-01-01,1"], max_rejected_share=0.5), years=YEARS)
    assert query(tmp_path / "home", "toy", "SELECT line, reason FROM rejected ORDER BY line") == [
        (6, "day is before first_year = 2018"),
        (7, "day is in the future"),
    ]


def test_a_table_that_fails_a_blocking_check_feeds_nothing(tmp_path):
    build(toy_engine(tmp_path), years=YEARS)
    before, engine = scores(tmp_path), toy_engine(tmp_path, [*ROWS, "a,2022-01-01,5000"])
    with pytest.raises(UserError, match="totals failed a blocking check"):
        run_domain(engine)
    engine.materialize("ranked", [2022])
    assert stage(engine, "ranked", 2022)["score"].max() == 40
    assert scores(tmp_path) == before
    with open_instance(engine.place.home) as instance:
        (latest, *_) = instance.event_log_storage.get_asset_check_execution_history(
            dg.AssetCheckKey(dg.AssetKey(["toy", "totals"]), "ranges"), 1
        )
    assert not latest.evaluation.passed


def test_a_failed_check_on_a_first_run_leaves_nothing_to_read(tmp_path):
    engine = toy_engine(tmp_path, ["a,2020-01-01,5000"])
    with pytest.raises(CheckFailed):
        build(engine, years=[2020])
    with pytest.raises(UserError, match="not built yet"):
        engine.materialize("ranked", [2020])


def test_unchanged_work_is_skipped_and_a_deleted_warehouse_returns(tmp_path):
    run_domain(engine := toy_engine(tmp_path))
    assert is_up_to_date(engine)
    assert not publish(engine)
    shutil.rmtree(tmp_path / "home" / "warehouse")
    assert not is_up_to_date(engine)
    assert publish(engine)
    assert len(scores(tmp_path)) == 6


def test_a_warehouse_from_a_later_release_is_not_overwritten(tmp_path):
    engine = build(toy_engine(tmp_path), years=YEARS)
    with duckdb.connect(engine.place.home.warehouse("toy")) as warehouse:
        warehouse.execute("UPDATE about SET format_version = 99")
    with pytest.raises(UserError, match="format 99"):
        publish(engine)


def test_results_are_private_until_their_owner_shares_them(tmp_path):
    path = build(toy_engine(tmp_path), years=YEARS).place.home.warehouse("toy")
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o600, 0o700]
    path.chmod(0o640)
    build(toy_engine(tmp_path, ROWS[1:]), years=YEARS)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


def test_odd_characters_in_the_home_path_are_harmless(tmp_path):
    root = tmp_path / "it's [copy] é*"
    build(toy_engine(root), years=YEARS)
    assert len(scores(root)) == 6
