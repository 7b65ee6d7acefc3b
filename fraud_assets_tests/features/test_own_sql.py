import pytest

from fraud_assets.core.errors import UserError
from harness.product import build, engine_for, stage


def with_queries(root, **queries):
    data = root / "data"
    for folder in ("cards", "sql/cards"):
        (data / folder).mkdir(parents=True)
    (data / "fraud-assets.toml").write_text('[custom.cards]\nid = "id"\nlabel = "y"')
    (data / "cards" / "all.csv").write_text("id,shop,amount,y\n1,secret,5,0\n2,secret,7,1\n3,b,9,\n")
    (root / "other.csv").write_text("a\n1\n")
    for name, text in queries.items():
        (data / "sql" / "cards" / f"{name}.sql").write_text(text.replace("ROOT", str(root)), "utf-8-sig")
    return engine_for("cards", data, root / "home")


def test_a_query_is_a_table_that_may_read_ours_and_the_users_others(tmp_path):
    engine = with_queries(
        tmp_path,
        Shops="-- One a shop.\n-- key: shop\nSELECT shop, sum(amount) AS total FROM RAW_ROWS GROUP BY ALL;\n-- done",
        pairs="-- view\nWITH s AS (FROM shops) SELECT count(*) AS n FROM s, s AS t, range(2)",
    )
    assert stage(build(engine, "pairs"), "pairs").rows() == [(8,)]
    assert stage(engine, "shops").rows() == [("b", 9), ("secret", 12)]
    shops = engine.domain.tables["shops"]
    assert (shops.description, shops.inputs) == ("One a shop.", ("raw_rows",))
    (tmp_path / "data" / "sql" / "cards" / "pairs.sql").write_text("SELECT 1 AS n FROM shops LIMIT 1")
    assert stage(build(engine_for("cards", tmp_path / "data", tmp_path / "home"), "pairs"), "pairs").rows() == [(1,)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("FROM read_csv('ROOT/other.csv')", "only its domain's tables"),
        ("FROM read_text('ROOT/other.csv')", "only its domain's tables"),
        ("FROM glob('ROOT/*')", "only its domain's tables"),
        ("FROM query('FROM read_csv(''ROOT/other.csv'')')", "only its domain's tables"),
        ("FROM 'ROOT/other.csv'", "may read only"),
        ("FROM query_table('labels')", "labels does not exist"),
        ("FROM medicare.raw_rows", "may read only"),
        ("COPY raw_rows TO 'ROOT/out.csv'", "one SELECT"),
        ("ATTACH 'ROOT/out.csv' AS other", "one SELECT"),
        ("SET enable_external_access = true; FROM raw_rows", "one SELECT"),
        ("", "one SELECT"),
        ("SELECT (1", "not valid SQL"),
        ("FROM mine", "in a circle"),
        ("SELECT nothing FROM raw_rows", "nothing"),
        ("SELECT shop::INTEGER FROM raw_rows", "Conversion Error"),
        ("-- key: id\nFROM raw_rows", "no column id"),
        ("-- key: shop\nFROM raw_rows", "repeated"),
    ],
)
def test_a_query_reads_its_domains_tables_and_nothing_else(tmp_path, text, message):
    with pytest.raises(UserError, match=message) as error:
        build(with_queries(tmp_path, mine=text), "mine")
    assert "secret" not in str(error.value)
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize("name", ["ranked", "findings", "extract_rows", "my query", "x_to_date"])
def test_a_name_that_cannot_be_a_tables_is_refused(tmp_path, name):
    with pytest.raises(UserError, match="Rename sql/cards/"):
        with_queries(tmp_path, **{name: "SELECT 1"})


@pytest.mark.slow
def test_own_features_join_ours_and_never_see_a_label(tmp_path):
    text = "SELECT entity_id, amount % 5 = 0 AS is_round FROM joined_rows WHERE shop <> 'b'"
    engine = build(with_queries(tmp_path / "a", own_features=text), "features")
    assert stage(engine, "features")["is_round"].to_list() == [True, False, None]
    for folder, text in (("b", "SELECT entity_id, y FROM raw_rows"), ("c", "FROM labels")):
        with pytest.raises(UserError, match=r"own_features\.sql"):
            build(with_queries(tmp_path / folder, own_features=text), "features")


@pytest.mark.parametrize(
    ("columns", "message"), [("*", "a name that is taken"), ("entity_id, DATE '2024-01-01' AS day", "day as date")]
)
def test_own_features_are_new_columns_that_a_model_may_read(tmp_path, columns, message):
    with pytest.raises(UserError, match=message):
        build(with_queries(tmp_path, own_features=f"SELECT {columns} FROM joined_rows"), "features")
