"""A table that remembers its last build."""

from dataclasses import replace

from fraud_assets.tables.table import Output, Table
from fraud_assets_tests.defs.toy import ROWS, flat_engine
from harness.product import build, stage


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
