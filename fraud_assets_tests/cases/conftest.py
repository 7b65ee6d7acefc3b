import shutil
import subprocess
from itertools import count
from urllib.parse import urlsplit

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
    with cluster.servers() as environment:
        port = urlsplit(environment[cluster.POSTGRES_VARIABLE]).port
        server = f"postgresql://postgres:{cluster.PASSWORD}@127.0.0.1:{port}"

        def create():
            name = f"cases_{next(numbers)}"
            subprocess.run([cluster.POSTGRES / "psql", "-qc", f"CREATE DATABASE {name}", server], check=True)
            return f"{server}/{name}"

        yield create


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def either_database(request, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv(URL_VARIABLE, request.getfixturevalue("new_postgresql")())
