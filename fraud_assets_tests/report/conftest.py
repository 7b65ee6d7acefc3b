from fraud_assets_tests.browsing import browser  # noqa: F401
from fraud_assets_tests.cases.conftest import desk, fresh  # noqa: F401
