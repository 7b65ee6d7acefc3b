from fraud_assets_tests.browsing import browser  # noqa: F401
from fraud_assets_tests.cases.conftest import desk, either_database, fresh, new_postgresql  # noqa: F401
