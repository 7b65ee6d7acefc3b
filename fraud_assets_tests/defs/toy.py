"""Tiny domains, with years and without, for testing the orchestration apart from any real one."""

from dataclasses import replace

import dagster as dg

from fraud_assets.core.home import Home
from fraud_assets.core.settings import DomainOptions
from fraud_assets.defs.wiring import build_definitions
from fraud_assets.ingest.columns import Column, Source
from fraud_assets.quality.checks import in_range
from fraud_assets.tables.domain import Casework, Domain
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.raw import raw_tables
from fraud_assets.tables.sql import sql_table
from fraud_assets.tables.table import Place
from harness.product import query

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
YEARS = [2020, 2021, 2022]
PEOPLE = Source(
    "people", "Who may pay.", (Column("name", "id", "Who."), Column("town", "text", "Where.")), key=("name",)
)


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


def flat_engine(root, rows=ROWS, order="DESC, entity_id", **settings):
    """Without years, and with a second source."""
    engine, sources = toy_engine(root, rows, **settings), (replace(SPENDING, year_column=None), PEOPLE)
    if rows is not None:
        (engine.place.folder / "people.csv").write_text("name,town\na,x\nb,y\n")
    ranked = _RANKED.replace("_to_date", "").replace("DESC, entity_id", order)
    tables = [*raw_tables(sources, engine.domain.options), sql_table("totals", _TOTALS), sql_table("ranked", ranked)]
    return replace(engine, domain=replace(engine.domain, sources=sources, declared=tables, first_year=None))


def run_job(engine, instance, year=None, only=None, tags=None):
    """As from the UI: `only` these assets, or all but the slow report."""
    job = build_definitions([engine]).resolve_job_def("toy")
    every = [key.path[-1] for key in job.asset_layer.executable_asset_keys if key.path[-1] != "report"]
    keys = [dg.AssetKey(["toy", name]) for name in only or every]
    quiet = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
    return job.execute_in_process(quiet, instance, year and str(year), False, asset_selection=keys, tags=tags)


def latest(instance, name, year=None):
    wanted = dg.AssetRecordsFilter(dg.AssetKey(["toy", name]), year and [str(year)])
    return instance.fetch_materializations(wanted, 1).records[0].asset_materialization


def scores(root):
    return query(root / "home", "toy", "SELECT period, entity_id, score FROM ranked ORDER BY period, entity_id")
