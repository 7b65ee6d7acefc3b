"""Our own suites are counted by DuckDB, and must come out as Great Expectations has them."""

from dataclasses import replace

import duckdb
import numpy as np
import polars as pl
import pytest

from fraud_assets.quality.checks import CHECKED
from fraud_assets.quality.suites import SHIPPED, read_suites


@pytest.mark.slow
def test_the_shipped_suites_give_what_great_expectations_gives():
    rng, outcomes = np.random.default_rng(0), set()
    for size in (1, 2, 5, 40):
        columns = {
            "entity_id": rng.choice(["a", "b", "c", None], size).tolist(),
            "model_version": rng.choice(["v", None], size).tolist(),
            **{name: rng.choice([0, 1, 2, None], size).tolist() for name in ("rank", "label")},
            "score": rng.choice([0.5, np.nan, None], size).tolist(),
        }
        with duckdb.connect() as connection:
            types = {name: str if "_" in name else int for name in columns} | {"score": float}
            connection.register(CHECKED, pl.DataFrame(columns, types))
            for table, suite in read_suites(SHIPPED, "standard"):
                verdicts = suite.verdicts(connection, table)
                assert verdicts == replace(suite, is_shipped=False).verdicts(connection, table)
                outcomes |= {(finding.detail.split(":")[0], finding.passed) for finding, _ in verdicts}
    assert {name for name, passed in outcomes if not passed} == {name for name, _ in outcomes}
