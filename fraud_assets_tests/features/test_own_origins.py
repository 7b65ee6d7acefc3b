import pytest

from fraud_assets.features.own_origins import columns_behind

READ = [("t", name) for name in ("id", "a", "b", "c")]


@pytest.mark.parametrize(
    "sql",
    [
        "WITH n AS (SELECT *, B AS s FROM t) SELECT 2 * c AS x FROM n WHERE s = 'F'",
        "SELECT c AS x FROM t ORDER BY b LIMIT 100",
        "SELECT b, sum(c) AS x, max(a) FROM t GROUP BY 1",
        "SELECT b, sum(c) AS x, max(a) FROM t GROUP BY ALL",
        "SELECT b, c AS x FROM t ORDER BY ALL LIMIT 100",
        "SELECT DISTINCT ON (1) b, c AS x FROM t",
        "SELECT c + n AS x FROM t, (VALUES (1)) AS v(n), range(3) AS r(i) WHERE b > i",
        "SELECT DISTINCT ON (b) c AS x FROM t",
        "SELECT sum(c) OVER (ORDER BY b) AS x, rank() OVER (ORDER BY a) AS y FROM t",
    ],
)
def test_what_picks_a_querys_rows_is_behind_each_of_its_columns(sql):
    assert columns_behind(sql, READ, ["x"]) == {"x": {("t", "b"), ("t", "c")}}


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT hash(t) AS x FROM t",
        "SELECT hash(each) AS x FROM t AS each",
        "SELECT s AS x FROM t AS u(e, s)",
        "WITH g(e, s, n) AS (SELECT id, b, c FROM t) SELECT n AS x FROM g WHERE s = 'F'",
        "SELECT c AS x FROM t NATURAL JOIN (SELECT 'F' AS b)",
        "SELECT c AS x FROM (SELECT * FROM t ORDER BY 3 LIMIT 100)",
        "SELECT #3 AS x FROM t",
        "SELECT greatest(*COLUMNS('[ab]')) AS x FROM t",
        "SELECT c AS x FROM t WHERE COLUMNS('^b') > 0",
    ],
)
def test_a_query_that_reads_columns_without_naming_them_has_all_behind_it(sql):
    assert columns_behind(sql, READ, ["x"]) == {"x": set(READ)}


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT b.lower() || c AS x FROM t",
        "WITH w AS (SELECT COLUMNS(['c']), b FROM t) SELECT c AS x FROM w",
        "SELECT c AS x FROM (SELECT a, b, c FROM t) PIVOT (sum(b) FOR a IN (1))",
        "WITH RECURSIVE r(x, y) AS (SELECT c, b FROM t UNION SELECT y, x FROM r) SELECT x FROM r",
        "SELECT max(c) + count(*) AS x, max(b) FROM t",
    ],
)
def test_a_column_that_cannot_be_traced_has_all_that_the_query_names_behind_it(sql, caplog):
    assert columns_behind(sql, READ, ["x"])["x"] >= {("t", "b"), ("t", "c")}
    assert not caplog.records
