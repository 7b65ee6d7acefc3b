"""A table that remembers its last build."""

from dataclasses import replace

import pytest

from fraud_assets.quality.checks import no_orphans
from fraud_assets.tables.build import CheckFailed
from fraud_assets.tables.sql import sql_table
from fraud_assets.tables.table import UNCHANGED, Output, Table
from fraud_assets_tests.defs.toy import ROWS, flat_engine
from harness.product import build, query, stage


def changes(build):
    if not build.has_previous:
        return Output("SELECT 'all' AS entity_id", model=1)
    rows = "SELECT entity_id FROM (FROM totals EXCEPT FROM previous_totals) UNION ALL FROM previous_changes"
    return Output(rows, model=build.model("previous_changes") + 1)


def test_a_table_sees_its_last_rows_and_inputs_until_its_code_changes(tmp_path):
    def built(rows, **changed):
        engine = flat_engine(tmp_path, rows)
        table = Table("changes", "Changes.", changes, ("totals",), remembers=("changes", "totals"), **changed)
        engine = replace(engine, domain=replace(engine.domain, declared=[*engine.domain.declared, table]))
        return sorted(stage(build(engine, "changes"), "changes")["entity_id"])

    assert built(ROWS) == ["all"]
    assert built([*ROWS, "b,2022-05-05,1"]) == ["all", "b"]
    assert built([*ROWS, "b,2022-05-05,1", "c,2022-05-05,1"]) == ["all", "b", "c"]
    assert built([*ROWS, "b,2022-05-05,1", "c,2022-05-05,1"], key=("entity_id",)) == ["all"]


def in_parts(build):
    """Adds a file for each new person, and leaves its stage alone when there is none."""
    kept = build.parts["previous_names"] if build.has_previous else []
    new = build.connection.sql("SELECT entity_id FROM totals" + " EXCEPT FROM previous_names" * build.has_previous).pl()
    if new.is_empty():
        return UNCHANGED
    new.write_parquet(path := build.place.cache("names") / f"{len(kept)}.parquet")
    return Output([*kept, path])


def test_a_table_in_parts_keeps_its_files_and_may_leave_its_stage_as_it_is(tmp_path):
    def built(*rows):
        engine = flat_engine(tmp_path, [*ROWS, *rows])
        table = Table("names", "Names.", in_parts, ("totals",), ("entity_id",), remembers=("names",))
        engine = build(replace(engine, domain=replace(engine.domain, declared=[*engine.domain.declared, table])))
        assert not engine.outdated()
        return engine.store.get("names", None)

    first, same, grown = built(), built("a,2022-05-05,1"), built("c,2022-05-05,1")
    assert (same.version, same.built_at) == (first.version, first.built_at) and grown.version != first.version
    assert grown.files == first.files | {"rows.1": "all.rows.1.parquet"}
    assert query(tmp_path / "home", "toy", "FROM names ORDER BY ALL") == [("a",), ("b",), ("c",)]


def test_a_stage_that_is_left_as_it_is_must_still_agree_with_the_tables_that_its_checks_read(tmp_path):
    def built(*rows, blocking):
        engine, check = flat_engine(tmp_path / str(blocking), [*ROWS, *rows]), no_orphans("entity_id", "payers")
        payers = sql_table("payers", "SELECT entity_id FROM totals WHERE spent < 100")
        checks = (replace(check, blocking=blocking),)
        table = Table("names", "Names.", in_parts, ("totals",), checks=checks, remembers=("names",))
        engine = replace(engine, domain=replace(engine.domain, declared=[*engine.domain.declared, payers, table]))
        return [finding.passed for finding in build(engine, "names").store.get("names", None).findings]

    assert built(blocking=False) == built(blocking=True) == [True]
    assert built("a,2022-05-05,100", blocking=False) == [False]
    with pytest.raises(CheckFailed, match="orphans"):
        built("a,2022-05-05,100", blocking=True)
