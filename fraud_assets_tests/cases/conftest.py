import shutil
from itertools import count

import pytest

from fraud_assets.cases.location import URL_VARIABLE
from fraud_assets_tests.cases.desk import Desk
from fraud_assets_tests.defs import cluster


@pytest.fixture(scope="session")
def fresh(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("fresh"))
    desk.run()
    return desk


@pytest.fixture
def desk(fresh, tmp_path):
    shutil.copytree(fresh.root, tmp_path, dirs_exist_ok=True)
    return Desk(tmp_path)


@pytest.fixture(scope="session")
def new_postgresql():
    """Each call gives the URL of an empty database, on a real server on loopback."""
    if not cluster.IS_INSTALLED:
        pytest.skip("PostgreSQL is not installed")
    numbers = count()
    with cluster.servers() as (environment, ask):
        server = environment[cluster.POSTGRES_VARIABLE].replace("+psycopg2", "").rpartition("/")[0]

        def create():
            name = f"cases_{next(numbers)}"
            ask(f"CREATE DATABASE {name} OWNER fraud_assets")
            return f"{server}/{name}"

        yield create


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def either_database(request, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv(URL_VARIABLE, request.getfixturevalue("new_postgresql")())
