"""A publication that starts from the last file."""

import random
from dataclasses import replace

import duckdb
import polars as pl
import pytest

from fraud_assets.store.published import open_published
from fraud_assets.tables import warehouse
from fraud_assets.tables.deliveries import remove_deliveries, warehouse_note
from fraud_assets.tables.publish import publish
from fraud_assets.tables.table import Output, Table
from fraud_assets_tests.defs.toy import flat_engine
from harness.product import build, query

pytestmark = pytest.mark.slow


def published(root, parts):
    """With a table of these parts, each a range of numbers."""
    files = [root / f"{first}-{end}.parquet" for first, end in parts]
    for path, (first, end) in zip(files, parts, strict=True):
        pl.DataFrame({"n": pl.int_range(end, first, -1, eager=True)}).write_parquet(path)
    (root / "parts").write_text(",".join(path.name for path in files), "utf-8")

    def listed(place):
        return (root / "parts").read_text("utf-8")

    def numbers(build):
        return Output([root / name for name in listed(build.place).split(",")])

    engine = flat_engine(root)
    table = Table("numbers", "Numbers.", numbers, columns={"n": "A number."}, outside=listed)
    return build(replace(engine, domain=replace(engine.domain, declared=[*engine.domain.declared, table])))


def everything(engine):
    with open_published(engine.place.home, "toy") as file:
        names = [name for (name,) in file.sql("SHOW TABLES").fetchall() if name != "about"]
        words = "SELECT table_name, column_name, data_type, comment FROM duckdb_columns() WHERE NOT internal"
        words += " UNION ALL SELECT table_name, '', '', comment FROM duckdb_tables() ORDER BY ALL"
        return {name: file.table(name).pl().write_csv() for name in names if name != "ranked"} | {
            "ranked": file.table("ranked").fetchall(),
            "words": file.sql(words).fetchall(),
        }


@pytest.fixture
def starts(monkeypatch):
    """Whether each publication started from the last file."""
    found, start = [], warehouse.start_from_last

    def noted(*given):
        found.append(bool(contents := start(*given)))
        return contents

    monkeypatch.setattr("fraud_assets.tables.publish.start_from_last", noted)
    return found


def test_it_equals_a_fresh_one_whichever_parts_change(tmp_path, starts):
    draw, parts = random.Random(1), [(0, 130_000), (130_000, 130_007)]
    published(tmp_path, parts)
    for step, (dropped, added) in enumerate([(0, 2), (1, 1), (2, 0), (0, 1), (2, 3)], start=1):
        new = [(step * 10**6, step * 10**6 + draw.randrange(140_000 if step == 4 else 99)) for _ in range(added)]
        parts = parts[: len(parts) - dropped] + new
        engine = published(tmp_path, parts)
        numbers = [n for (n,) in query(tmp_path / "home", "toy", "FROM numbers")]
        assert numbers == [n for first, end in parts for n in range(end, first, -1)]
    grown = everything(engine)
    engine.place.home.warehouse("toy").unlink()
    assert publish(engine) and everything(engine) == grown
    assert starts == [False, *[True] * 5, False]


def test_it_starts_afresh_after_an_edit_a_removal_or_a_damaged_note(tmp_path, starts):
    engine = published(tmp_path, [(0, 1)])
    with duckdb.connect(engine.place.home.warehouse("toy")) as file:
        file.execute("UPDATE numbers SET n = 99")
    published(tmp_path, [(0, 1), (1, 2)])
    assert query(tmp_path / "home", "toy", "FROM numbers") == [(1,), (2,)]
    remove_deliveries(engine.place, [next(engine.place.folder.iterdir()).name])
    published(tmp_path, [(0, 1), (1, 3)])
    published(tmp_path, [(0, 1), (1, 4)])
    warehouse_note(engine.place).write_text("")
    published(tmp_path, [(0, 1), (1, 5)])
    assert starts == [False, False, False, True, False]
