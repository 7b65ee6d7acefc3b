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


@dataclass(frozen=True)
class Suite:
    name: str  # of its check
    file: str
    expectations: list[dict[str, Any]]

    @property
    def blocking(self) -> bool:
        return any(map(_blocks, self.expectations))

    @property
    def description(self) -> str:
        return f"The Great Expectations suite {self.file}: " + "; ".join(map(_wording, self.expectations)) + "."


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
        yield table, Suite(re.sub(r"\W", "_", "_".join([prefix, *rest]), flags=re.ASCII), path.name, expectations)


def validate(connection: duckdb.DuckDBPyConnection, table: str, suite: Suite) -> list[tuple[Finding, bool]]:
    """A finding for each expectation, and whether its failure blocks."""
    batches = batch_definition()
    from great_expectations import ExpectationSuite

    numbered = [each | {"id": None, "meta": {"number": n}} for n, each in enumerate(suite.expectations)]
    try:
        parsed = ExpectationSuite(table, numbered)
    except Exception as error:
        raise UserError(f"{suite.file} is no valid suite: {error}") from None
    rows = connection.sql(f"SELECT {_columns_read(suite, connection.table(CHECKED).columns)} FROM {CHECKED}").df()
    verdicts = {}
    for result in batches.get_batch({"dataframe": rows}).validate(parsed, result_format="BASIC").results:
        expectation = suite.expectations[number := result.expectation_config.meta["number"]]
        subject = ".".join(filter(None, [table, expectation["kwargs"].get("column")]))
        detail = f"{_wording(expectation)}: {_outcome(result)}"
        verdicts[number] = Finding(suite.name, subject, bool(result.success), detail), _blocks(expectation)
    return [verdicts[number] for number in sorted(verdicts)]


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
        return f"{counts['unexpected_count']:,} of {counts['element_count']:,} rows are unexpected"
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
    import great_expectations as gx  # takes seconds, so only a table with a suite pays for it
    from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=base.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    source = gx.get_context(project_config=config, mode="ephemeral").data_sources.add_pandas("stages")
    return source.add_dataframe_asset("table").add_batch_definition_whole_dataframe("whole")
