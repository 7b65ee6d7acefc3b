"""Ways to drive the product."""

import os
import subprocess
import sys
from pathlib import Path

import duckdb

from fraud_assets.core.home import Home
from fraud_assets.domains.engines import load_engines
from fraud_assets.store.published import open_published
from fraud_assets.tables.publish import publish
from fraud_assets.tables.table import Build

ROOT = Path(__file__).parents[1]
PUBLIC = Path(os.environ.get("FRAUD_ASSETS_PUBLIC_DATA", ROOT.parent / "shared" / "data"))
COMMAND = [sys.executable, "-m", "fraud_assets"]


def command(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, cwd=ROOT, **options)


def engine_for(name, data, home):
    return load_engines(data, Home(home), [name])[0]


def tables_for(engine, upto=None):
    tables = engine.domain.tables
    needed = {upto} if upto else set(tables)
    for name in reversed(tables):
        if name in needed:
            needed.update(tables[name].parents)
    return [name for name in tables if name in needed]


def build(engine, upto=None, years=()):
    """Without Dagster, which is quicker: `upto` and all that it reads, or else everything, published."""
    for name in tables_for(engine, upto):
        engine.materialize(name, years)
    if not upto:
        publish(engine)
    return engine


def stage(engine, name, year=None):
    with duckdb.connect() as connection:
        engine.store.open(connection, {name: [engine.store.get(name, year)]})
        return connection.table(name).pl()


def query(home, domain, sql, *parameters):
    with open_published(Home(home), domain) as warehouse:
        return warehouse.execute(sql, parameters).fetchall()


def run_sql(table, year=None, **inputs):
    """Rows in, rows out: one SQL table over the frames given."""
    with duckdb.connect() as connection:
        for name, frame in inputs.items():
            connection.register(name, frame)
        return connection.sql(table.build(Build(None, connection, year, {})).rows).pl().sort(table.key)
