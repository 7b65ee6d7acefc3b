import os
import shutil
import stat
import struct

import duckdb
import pytest

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import IS_WINDOWS, Home
from fraud_assets.store.connection import connect_again
from fraud_assets.store.published import open_published, publishing
from fraud_assets.tables.publish import is_published, publish
from fraud_assets_tests.defs.toy import flat_engine, scores
from fraud_assets_tests.marks import needs_posix
from harness.product import build

ACL, NOBODY = "system.posix_acl_access", 0xFFFFFFFF


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def replace_file(home):
    with publishing(home, "toy") as draft:
        duckdb.connect(draft).close()
        assert mode(draft.parent) == 0o700
    return home.warehouse("toy")


def test_a_deleted_warehouse_returns(tmp_path):
    engine = build(flat_engine(tmp_path))
    assert is_published(engine) and not publish(engine)
    shutil.rmtree(tmp_path / "home" / "warehouse")
    assert not is_published(engine) and publish(engine)
    assert len(scores(tmp_path)) == 2


def test_a_warehouse_from_a_later_release_is_not_overwritten(tmp_path):
    engine = build(flat_engine(tmp_path))
    with duckdb.connect(engine.place.home.warehouse("toy")) as warehouse:
        warehouse.execute("UPDATE about SET format_version = 99")
    with pytest.raises(UserError, match="format 99"):
        publish(engine)


def test_odd_characters_in_the_home_path_are_harmless(tmp_path):
    build(flat_engine(root := tmp_path / ("it's [copy] é" + "*" * (not IS_WINDOWS))))
    assert len(scores(root)) == 2


def test_readers_keep_to_the_memory_limit_and_spill_inside_the_home(tmp_path):
    home = build(flat_engine(tmp_path, memory_limit="256MiB")).place.home
    with open_published(home, "toy") as warehouse:
        limit, spill = warehouse.sql(
            "SELECT current_setting('memory_limit'), current_setting('temp_directory')"
        ).fetchall()[0]
    assert limit == "256.0 MiB" and spill.startswith(str(home.root / "scratch"))


@needs_posix
def test_results_are_private_until_their_owner_shares_them(tmp_path):
    path = replace_file(home := Home(tmp_path))
    assert [mode(path), mode(path.parent)] == [0o600, 0o700]
    path.chmod(0o640)
    assert mode(replace_file(home)) == 0o640


@pytest.mark.skipif(not hasattr(os, "setxattr"), reason="needs Linux's access lists")
def test_an_access_list_carries_over(tmp_path):
    path = replace_file(home := Home(tmp_path))
    entries = [(1, 6, NOBODY), (2, 4, 4321), (4, 0, NOBODY), (16, 4, NOBODY), (32, 0, NOBODY)]
    os.setxattr(path, ACL, granted := struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *each) for each in entries))
    assert os.getxattr(replace_file(home), ACL) == granted


@pytest.mark.skipif(not hasattr(os, "setxattr") or os.geteuid(), reason="needs root, to give a file to another group")
def test_a_group_that_we_are_not_in_keeps_its_access_and_ours_gains_none(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    os.chown(path := replace_file(home := Home(tmp_path)), -1, 4321)
    path.chmod(0o640)
    monkeypatch.setattr(os, "chown", refuse)
    for _ in range(2):
        entries = set(struct.iter_unpack("<HHI", os.getxattr(replace_file(home), ACL)[4:]))
        assert {(8, 4, 4321), (4, 0, NOBODY), (16, 4, NOBODY)} <= entries


def test_a_database_that_is_used_again_holds_nothing_of_its_last_user(tmp_path):
    for _ in range(2):
        with connect_again(Home(tmp_path), None) as connection:
            left = "SELECT getvariable('year'), current_setting('disabled_optimizers')"
            assert connection.sql(left).fetchall() == [(None, "")]
            connection.execute("CREATE TABLE a AS SELECT 1; CREATE TEMP TABLE b AS SELECT 1; ATTACH ':memory:' AS c")
            connection.execute("SET VARIABLE year = 2020; SET disabled_optimizers = 'join_order'")
