from fraud_assets_tests.cases.conftest import desk, fresh  # noqa: F401
