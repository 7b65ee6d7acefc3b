"""A tiny yearly domain, for testing the engine apart from any real one."""

from fraud_assets.core.home import Home
from fraud_assets.core.settings import DomainOptions
from fraud_assets.ingest.columns import Column, Source
from fraud_assets.quality.checks import in_range
from fraud_assets.tables.domain import Casework, Domain
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.raw import raw_tables
from fraud_assets.tables.sql import sql_table
from fraud_assets.tables.table import Place

SPENDING = Source(
    "spending",
    "Payments.",
    (
        Column("person", "id", "Who.", nullable=False),
        Column("day", "date", "When.", nullable=False),
        Column("amount", "money", "How much.", nullable=False),
    ),
    year_column="day",
)
_TOTALS = "-- Totals.\n-- key: entity_id\nSELECT person AS entity_id, sum(amount) AS spent FROM raw_spending GROUP BY 1"
_RANKED = """-- Spending so far.
-- key: rank
SELECT entity_id, getvariable('year') AS period, row_number() OVER (ORDER BY sum(spent) DESC, entity_id) AS rank,
       sum(spent)::DOUBLE AS score, ['spent'] AS reasons, NULL::INT AS label, 'toy' AS model_version
FROM totals_to_date GROUP BY entity_id"""
ROWS = ["a,2020-01-05,10", "b,2020-02-05,20", "a,2021-03-05,30", "b,2022-04-05,5"]


def toy_engine(root, rows=ROWS, **settings):
    folder = root / "data" / "toy"
    folder.mkdir(parents=True, exist_ok=True)
    if rows is not None:
        (folder / "spending.csv").write_text("\n".join(["person,day,amount", *rows, ""]))
    options = DomainOptions(**settings)
    tables = [
        *raw_tables((SPENDING,), options, 2018),
        sql_table("totals", _TOTALS, [in_range("spent", 0, 1000)]),
        sql_table("ranked", _RANKED),
    ]
    domain = Domain("toy", "Toy", options, (SPENDING,), tables, Casework("person", "raw_spending"), 2018)
    return Engine(domain, Place("toy", root / "data", Home(root / "home")))
