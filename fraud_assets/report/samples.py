"""The features: their names in words, and rows of them that are few enough to draw."""

import json
from collections.abc import Sequence

import polars as pl

from fraud_assets.cases.results import Results
from fraud_assets.models.wording import Wording
from fraud_assets.report.words import spaced
from fraud_assets.store.connection import quoted

_MOST_ROWS = 50_000


def model_table(results: Results) -> str:
    """The values that reasons quote, where models read another table than `features`."""
    return "model_inputs" if results.has("model_inputs", "entity_id") else "features"


def feature_wording(results: Results) -> dict[str, Wording]:
    rows = results.rows("FROM importance WHERE wording IS NOT NULL") if results.has("importance", "wording") else []
    return {row["feature"]: Wording(**json.loads(row["wording"])) for row in rows}


def plain_feature(results: Results, name: str) -> str:
    """Its reason with the figure left out: "Filed … claims a patient"."""
    wording = results.once(feature_wording).get(name)
    return spaced(wording.own.removesuffix(" is {}").removesuffix(": {}").replace("{}", "…") if wording else name)


def important_features(results: Results) -> list[str]:
    if not results.has("importance", "feature"):
        return []
    rows = results.rows("SELECT feature FROM importance WHERE importance > 0 ORDER BY importance DESC, feature")
    return [row["feature"] for row in rows if results.has(model_table(results), row["feature"])]


def sample_features(results: Results, names: Sequence[str], labels: Sequence[int] = ()) -> pl.DataFrame:
    """Of the rows with those labels, or of all. The same each time; numbers are floats, the rest is text."""
    table = quoted(model_table(results))
    cases = f"FROM training_labels WHERE label IN {list(labels)}" if labels else f"FROM {table}"
    step = results.rows(f"SELECT count(*) AS n {cases}")[0]["n"] // _MOST_ROWS + 1
    is_drawn = f"hash(entity_id::TEXT) % {step} = 0"
    if labels:
        is_drawn += f" AND entity_id::TEXT IN (SELECT entity_id {cases} AND {is_drawn})"
    return comparable(results.frame(f"SELECT {', '.join(map(quoted, names))} FROM {table} WHERE {is_drawn}"))


def comparable(frame: pl.DataFrame) -> pl.DataFrame:
    frame = frame.cast({name: pl.Float64 if dtype.is_numeric() else pl.String for name, dtype in frame.schema.items()})
    numbers = pl.col(pl.Float64)
    return frame.with_columns(pl.when(numbers.is_finite()).then(numbers))
