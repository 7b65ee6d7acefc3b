"""Great Expectations suites, in its own JSON format: ours, and the user's in `expectations/<domain>/`."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import duckdb

from fraud_assets.core.errors import UserError
from fraud_assets.quality.checks import CHECKED
from fraud_assets.quality.findings import Finding
from fraud_assets.store.connection import quoted

SHIPPED = Path(__file__).with_name("expectations")
# The rows that each kind of expectation in our own suites finds unexpected.
_UNEXPECTED = {
    "expect_column_values_to_not_be_null": (  # to pandas, NaN is null too
        "count(*) FILTER ({column} IS NULL OR typeof({column}) = 'DOUBLE' AND isnan(TRY_CAST({column} AS DOUBLE)))"
    ),
    "expect_column_values_to_be_between": "count(*) FILTER ({column} < {min_value})",
    "expect_column_values_to_be_in_set": "count(*) FILTER ({column} NOT IN {value_set})",
    "expect_column_values_to_be_unique": (
        "(SELECT coalesce(sum(n), 0) FROM (SELECT count({column}) AS n FROM "
        + CHECKED
        + " GROUP BY {column}) WHERE n > 1)"
    ),
}
_COUNTED = "{unexpected_count:,} of {element_count:,} rows are unexpected"


@dataclass(frozen=True)
class Suite:
    name: str  # of its check
    file: str
    expectations: list[dict[str, Any]]
    is_shipped: bool = False
    inputs: tuple[str, ...] = ()

    @property
    def blocking(self) -> bool:
        return any(map(_blocks, self.expectations))

    @property
    def description(self) -> str:
        return f"The Great Expectations suite {self.file}: " + "; ".join(map(_wording, self.expectations)) + "."

    def verdicts(self, connection: duckdb.DuckDBPyConnection, table: str) -> list[tuple[Finding, bool]]:
        """A finding for each expectation, and whether its failure blocks."""
        outcomes = (_measure if self.is_shipped else _validate)(connection, self)
        verdicts = []
        for expectation, (passed, outcome) in zip(self.expectations, outcomes, strict=True):
            subject = ".".join(filter(None, [table, expectation["kwargs"].get("column")]))
            verdicts.append(
                (Finding(self.name, subject, passed, f"{_wording(expectation)}: {outcome}"), _blocks(expectation))
            )
        return verdicts


def read_suites(folder: Path, prefix: str) -> Iterator[tuple[str, Suite]]:
    """Each `<table>.json` or `<table>.<anything>.json`, with its table's name."""
    for path in sorted(folder.glob("[!.]*.json")):
        table, *rest = path.stem.split(".")
        try:
            expectations = json.loads(path.read_bytes())["expectations"]
            conditions = [(each["type"], each["kwargs"].get("row_condition"))[1] for each in expectations]
        except (ValueError, KeyError, TypeError, AttributeError):
            raise UserError(f"{path} is no Great Expectations suite. Save one with suite.to_json_dict().") from None
        if any(isinstance(each, str) or "pass_through" in json.dumps(each) for each in conditions):
            raise UserError(
                f"{path} has a row_condition written as text, which pandas would run as Python. "
                'Write it with Great Expectations\' Column instead, as in Column("amount") > 0.'
            )
        name = re.sub(r"\W", "_", "_".join([prefix, *rest]), flags=re.ASCII)
        yield table, Suite(name, path.name, expectations, folder == SHIPPED)


def _measure(connection: duckdb.DuckDBPyConnection, suite: Suite) -> list[tuple[bool, str]]:
    """Our own suites run in every build, so DuckDB counts for them what Great Expectations would."""
    measures = [_UNEXPECTED[each["type"]].format(**each["kwargs"]) for each in suite.expectations]
    ((rows, *counts),) = connection.execute(f"SELECT count(*), {', '.join(measures)} FROM {CHECKED}").fetchall()
    return [(not count, _COUNTED.format(unexpected_count=count, element_count=rows)) for count in counts]


def _validate(connection: duckdb.DuckDBPyConnection, suite: Suite) -> list[tuple[bool, str]]:
    batches = batch_definition()
    from great_expectations import ExpectationSuite

    numbered = [each | {"id": None, "meta": {"number": n}} for n, each in enumerate(suite.expectations)]
    try:
        parsed = ExpectationSuite(suite.name, numbered)
    except Exception as error:
        raise UserError(f"{suite.file} is no valid suite: {error}") from None
    rows = connection.sql(f"SELECT {_columns_read(suite, connection.table(CHECKED).columns)} FROM {CHECKED}").df()
    results = batches.get_batch({"dataframe": rows}).validate(parsed, result_format="BASIC").results
    results.sort(key=lambda result: result.expectation_config.meta["number"])
    return [(bool(result.success), _outcome(result)) for result in results]


def _columns_read(suite: Suite, present: list[str]) -> str:
    """Great Expectations takes pandas alone, so it gets no more of a table than it needs."""
    arguments = [each["kwargs"] for each in suite.expectations]
    if not all(each.get("column") in present and not each.get("row_condition") for each in arguments):
        return "*"
    return ", ".join(quoted(name) for name in sorted({each["column"] for each in arguments})) or "1"


def _outcome(result: Any) -> str:
    """Counts alone: the rest of a result holds cells."""
    counts = result.result
    if "unexpected_count" in counts:
        return _COUNTED.format(**counts)
    return "met" if result.success else "not met" if counts else "could not be measured; see that its columns exist"


def _wording(expectation: dict[str, Any]) -> str:
    arguments = expectation["kwargs"]
    given = ", ".join(f"{name} = {value}" for name, value in arguments.items() if name != "column")
    words = expectation["type"].replace("_", " ").replace("column", str(arguments.get("column", "column")), 1)
    return words + f" ({given})" * bool(given)


def _blocks(expectation: dict[str, Any]) -> bool:
    return str(expectation.get("severity", "critical")).lower() == "critical"


@cache
def batch_definition() -> Any:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations as gx  # takes seconds, so only a table with a user's suite pays for it
    from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=base.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    source = gx.get_context(project_config=config, mode="ephemeral").data_sources.add_pandas("stages")
    return source.add_dataframe_asset("table").add_batch_definition_whole_dataframe("whole")
