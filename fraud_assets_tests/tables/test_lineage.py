import gc
import weakref

import pytest

from fraud_assets.domains import BUILT_IN
from fraud_assets.tables.lineage import raw_origins, trace
from fraud_assets.tables.sql import sql_table
from fraud_assets_tests.defs.toy import flat_engine
from harness.product import build, engine_for

READ = (("t", "a"), ("t", "b"), ("t", "c"), ("u", "a"), ("u", "d"))


@pytest.mark.parametrize(
    ("sql", "origins"),
    [
        ("WITH n AS (SELECT a, count(*) AS n FROM t GROUP BY a, b) SELECT max(n) AS x FROM n", "t.a t.b"),
        ("SELECT b, count(*) AS x FROM t GROUP BY ALL", "t.b"),
        ("SELECT a AS x, b AS y FROM t UNION ALL BY NAME SELECT a AS y, d AS x FROM u", "t.a u.d"),
        ("SELECT b AS x FROM t UNION ALL SELECT d FROM u", "t.b u.d"),
        ("SELECT sum(a) OVER w AS x FROM t WINDOW w AS (PARTITION BY b ORDER BY c)", "t.a t.b t.c"),
        ("SELECT b + (SELECT max(d) FROM u) AS x FROM t", "t.b u.d"),
        ("SELECT b + 1 AS y, y * d AS x FROM t JOIN u USING (a)", "t.b u.d"),
        ("SELECT 1 AS x FROM t", ""),
        ("SELECT (SELECT count(*) FROM u WHERE d < b) AS x FROM t", "t.b u.d"),
        ("SELECT x FROM t, LATERAL (SELECT b + c AS x)", "t.b t.c"),
        ("SELECT x FROM t, unnest([b, c]) AS each(x)", "t.b t.c"),
        ("SELECT a FROM t UNION BY NAME SELECT d AS x FROM u UNION BY NAME SELECT B AS X, c AS a FROM T", "t.b u.d"),
    ],
)
def test_a_column_is_traced_through_the_query(sql, origins):
    assert sorted(".".join(origin) for origin in trace(sql, READ)["x"]) == origins.split()


@pytest.mark.parametrize(
    "sql",
    [
        "WITH p AS (PIVOT t ON a USING sum(b)) FROM p",
        "SELECT * FROM (UNPIVOT t ON a, b)",
        "WITH t AS (FROM t), p AS (PIVOT t ON a USING sum(b)) FROM p",
    ],
)
def test_a_pivoted_table_is_an_input(sql):
    assert sql_table("x", sql).inputs == ("t",)


def test_tracing_keeps_no_engine_and_its_rows_in_memory(tmp_path):
    engine = build(flat_engine(tmp_path), "totals")
    assert raw_origins(engine, *engine.stages("totals"))["spent"] == {("raw_spending", "amount")}
    held = weakref.ref(engine)
    del engine
    gc.collect()
    assert held() is None


@pytest.mark.slow
@pytest.mark.parametrize("domain", BUILT_IN)
def test_every_feature_traces_to_raw_columns(demo, domain):
    engine = engine_for(domain, demo(domain) / "demo-data", demo(domain))
    origins = raw_origins(engine, engine.stages("features")[-1])
    tables = {name: {table for table, _ in found} for name, found in origins.items() if name != "period"}
    assert [name for name, found in tables.items() if not any(table.startswith("raw_") for table in found)] == []
    if domain == "medicare":
        assert ("raw_beneficiaries", "State") in origins["pct_out_of_state"]
        assert ("raw_beneficiaries", "County") not in origins["pct_out_of_state"]
