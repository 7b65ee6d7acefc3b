import shutil

import pytest

from fraud_assets_tests.cases.desk import Desk


@pytest.fixture(scope="session")
def fresh(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("fresh"))
    desk.run()
    return desk


@pytest.fixture
def desk(fresh, tmp_path):
    shutil.copytree(fresh.root, tmp_path, dirs_exist_ok=True)
    return Desk(tmp_path)
