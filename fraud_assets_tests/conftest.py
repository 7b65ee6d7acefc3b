import os

import pytest
from filelock import FileLock

from fraud_assets.ingest import files
from harness.product import command

# No test may reach a developer's own servers or folders.
for variable in ("MSSQL_URL", "BROKER_URL", "POSTGRES_URL", "CASES_URL", "OIDC_ISSUER", "WEBHOOK_URL", "DATA", "HOME"):
    os.environ.pop(f"FRAUD_ASSETS_{variable}", None)


@pytest.fixture(autouse=True, scope="session")
def files_are_at_rest():
    """In this process the reader need not wait to see whether a file just written still grows."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "_SETTLE_SECONDS", 0)
        yield


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """`demo("medicare")` is a home where that domain's demo has run, once for all tests. Copy it to change it."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def home_of(domain):
        home = shared / f"demo-{domain}"
        with FileLock(shared / f"demo-{domain}.lock"):
            if not (home / "warehouse" / f"{domain}.duckdb").exists():
                result = command("demo", domain, "--home", home)
                assert result.returncode == 0, result.stderr
        return home

    return home_of


def pytest_itemcollected(item):
    if "demo" in item.fixturenames:
        item.add_marker(pytest.mark.slow)
