"""What follows from an own table's typed rows: the list of its columns, `features` and `labels`."""

from collections import Counter
from typing import Any

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.core.versions import digest
from fraud_assets.domains.custom.layout import free_name
from fraud_assets.domains.custom.plan import FEATURE
from fraud_assets.domains.custom.reading import SOURCE
from fraud_assets.quality.checks import has_rows, reconciled
from fraud_assets.quality.findings import Finding
from fraud_assets.store.connection import quoted
from fraud_assets.store.stages import StageStore
from fraud_assets.tables.table import Build, Output, Place, Table

_COLUMN_TYPES = {
    "column_name": "As the extract spells it.",
    "stored_as": "Its name in the other tables.",
    "type": "number, date, timestamp, category, code, text or flag.",
    "role": "id, label, time, feature, evidence only or left out. The audits may still bar a feature.",
    "why": "What the type or the role rests on.",
}


def own_tables(names: dict[str, str]) -> list[Table]:
    """`names` holds the stored name of the label and of the time, where there are such."""
    label = quoted(names["label"]) if "label" in names else "NULL"
    time = f", {quoted(names['time'])} AS time" if "time" in names else ""
    return [
        Table(
            "column_types",
            "One row a column of the extracts: the type that was inferred, and the use made of it.",
            _column_types,
            (SOURCE.table,),
            reports=("types",),
            columns=_COLUMN_TYPES,
            outside=lambda place: digest(_records(place)),
        ),
        Table(
            "features",
            "One row an id: its numbers, categories and codes, and what its dates say apart from the calendar.",
            _features,
            (SOURCE.table, "column_types"),
            key=("entity_id",),
            checks=(has_rows(), reconciled("rows", "count(*)", **{SOURCE.table: "count(*)"})),
        ),
        Table(
            "labels",
            "One row an id. Without a label it is new work.",
            lambda build: Output(
                f"SELECT entity_id, {label}::TINYINT AS label{time}, source, line FROM {SOURCE.table}"
            ),
            (SOURCE.table,),
            key=("entity_id",),
            lineage=lambda schemas: {
                column: [(SOURCE.table, name)]
                for column, name in (names | {same: same for same in ("entity_id", "source", "line")}).items()
            },
        ),
    ]


def _records(place: Place) -> list[dict[str, Any]]:
    """Noted while the rows were read, so that the extracts are not read twice."""
    stage = StageStore(place.home, place.domain).get(SOURCE.table, None)
    return list(stage.metadata["columns"]) if stage else []


def _column_types(build: Build) -> Output:
    records = _records(build.place)
    features = Counter(record["type"] for record in records if record["role"] == FEATURE)
    summary = ", ".join(f"{count} {kind}" for kind, count in features.most_common())
    findings = [Finding("types", "column_types", True, f"Of {len(records)} columns, these are features: {summary}")]
    for record in records:
        kind = f" ({record['type']})" if record["type"] else ""
        detail = f"{record['column_name']}: {record['role']}{kind}; {record['why']}"
        findings.append(Finding("types", record["column_name"], not record["is_doubtful"], detail))
    return Output(pl.DataFrame(records, dict.fromkeys(_COLUMN_TYPES, pl.String)), findings)


def _features(build: Build) -> Output:
    """In the order of their names, so that the order of a file's columns changes no model."""
    columns = build.polars("column_types").filter(pl.col("role").is_in([FEATURE, "time"]))
    columns = columns.sort(pl.col("stored_as").str.to_lowercase())
    is_dated = pl.col("type").is_in(["date", "timestamp"])
    selected = {name: quoted(name) for name in columns.filter(~is_dated, role=FEATURE)["stored_as"]}
    dated = columns.filter(is_dated).sort(pl.col("role") != "time", maintain_order=True)
    for name, expression in _date_features(dict(dated.select("stored_as", "type").rows())).items():
        selected[free_name(name, selected)] = expression
    if not selected:
        raise UserError("No column is left to rank by: each is the id, the label, the time, free text or left out.")
    listed = ", ".join(f"{expression} AS {quoted(name)}" for name, expression in selected.items())
    return Output(f"SELECT entity_id, {listed} FROM {SOURCE.table}")


def _date_features(types: dict[str, str]) -> dict[str, str]:
    """A date itself would teach a model when fraud was found, so only what recurs in later rows is kept."""
    features, first = {}, next(iter(types), "")
    for name, kind in types.items():
        features[f"{name}_weekday"] = f"dayname({quoted(name)})"
        if kind == "timestamp":
            features[f"{name}_hour"] = f"hour({quoted(name)})"
        if name != first:
            features[f"days_from_{name}_to_{first}"] = f"(epoch({quoted(first)}) - epoch({quoted(name)})) / 86400"
    return features
