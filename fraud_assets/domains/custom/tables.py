"""What follows from the extracts as they were read: their columns, the joins between them, and the labels."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE
from fraud_assets.core.versions import digest
from fraud_assets.domains.custom.grouping import CASES
from fraud_assets.domains.custom.layout import role_names
from fraud_assets.domains.custom.options import Options
from fraud_assets.domains.custom.plan import FEATURE
from fraud_assets.domains.custom.reading import Reading
from fraud_assets.domains.custom.typed import SOURCE
from fraud_assets.features.clock import Clock
from fraud_assets.features.query import select
from fraud_assets.features.relations import JOINED, RELATED, TABLE_NAME, Join, Relations
from fraud_assets.features.summaries import Summaries, summarise
from fraud_assets.models.registry import approved_choices, approved_version
from fraud_assets.quality.checks import reconciled
from fraud_assets.quality.findings import Finding
from fraud_assets.store.connection import quoted
from fraud_assets.tables.raw import ORIGIN_COLUMNS
from fraud_assets.tables.table import Build, Output, Place, Table

COLUMN_TYPES, JOINS, SUMMARIES, DETAILS = "column_types", "joins", "summaries", "related_rows"
EVERY_CASE = reconciled("rows", "count(*)", **{SOURCE.table: "count(*)"})
_UNTIMED = f"SELECT source, line FROM {SOURCE.table} WHERE ({{}}) IS NULL ORDER BY ALL LIMIT 1"
_COLUMN_TYPES = {
    "column_name": "As the extract spells it.",
    "stored_as": "Its name in the other tables.",
    "type": "number, date, timestamp, category, code, text or flag.",
    "role": "id, label, time, feature, evidence only or left out. The audits may still bar a feature.",
    "why": "What the type or the role rests on.",
    TABLE_NAME: f"{CASES} for the cases, or a related table.",
}
_JOINS = {
    TABLE_NAME: "A related table.",
    "condition": "How it is joined, as the setting `joins` would state it.",
    "gives": "columns, or summaries.",
    "rows": "How many it has.",
    "rows_matched": "How many of them have a match.",
    "others": "How many rows it is joined to.",
    "others_matched": "How many of those have a match.",
}


def read_tables(options: Options, version: Callable[[Place], str | None]) -> list[Table]:
    """`version` is that of the extracts: a related table can change while the cases do not."""
    read, joined = (SOURCE.table,), (SOURCE.table, RELATED, JOINS, COLUMN_TYPES)
    return [
        Table(
            RELATED,
            "The rows of all related tables, typed. A column is empty in the rows of a table that lacks it.",
            lambda build: Output(_reading(build).related.rows),
            read,
            columns={TABLE_NAME: "The table that the row belongs to."} | ORIGIN_COLUMNS,
            outside=version,
        ),
        Table(
            COLUMN_TYPES,
            "One row a column of the extracts: the type that was inferred, and the use made of it.",
            _column_types,
            read,
            reports=("types",),
            columns=_COLUMN_TYPES,
            outside=version,
        ),
        Table(
            JOINS,
            "One row a join to a related table, with the rows that it matches.",
            partial(_joins, options),
            (SOURCE.table, RELATED, COLUMN_TYPES),
            reports=("joins",),
            columns=_JOINS,
            outside=approval,
        ),
        Table(
            SUMMARIES,
            "One row a case: counts, sums and shares of its child rows, as they stood at its time.",
            lambda build: Output(joins_of(build)[1].sql),
            joined,
            key=("entity_id",),
            checks=(EVERY_CASE,),
            kind="sql",
        ),
        Table(
            JOINED,
            "One row a case, with its parents' columns. It is the evidence behind the case.",
            _joined_rows,
            (*joined, SUMMARIES),
            key=("entity_id",),
            checks=(EVERY_CASE,),
            kind="sql",
        ),
        Table(
            DETAILS,
            "The child rows behind each case.",
            lambda build: Output(joins_of(build)[0].details_sql(clock_of(build, options))),
            (*joined, JOINED),
            kind="sql",
            is_view=True,
        ),
        Table(
            "labels",
            "One row an id. Without a label it is new work.",
            partial(_labels, options),
            (SOURCE.table, COLUMN_TYPES),
            key=("entity_id",),
            kind="sql",
        ),
    ]


def approval(place: Place) -> str:
    return approved_version(place.home, place.domain) or ""


def kept_choices(place: Place) -> dict[str, Any]:
    """The approved model's features are made whatever later rows suggest, since it cannot do without them."""
    return approved_choices(place.home, place.domain) or {}


def joins_of(build: Build) -> tuple[Relations, Summaries]:
    relations, summaries = build.model(JOINS)
    return relations, summaries


def clock_of(build: Build, options: Options, times: pl.Series | None = None) -> Clock | None:
    time = build.polars(COLUMN_TYPES).filter(role="time")
    return Clock.of(time["stored_as"][0], time["type"][0], options.label_delay, times) if time.height else None


def _checked_clock(build: Build, options: Options) -> Clock | None:
    """Rows without a time would be their own history."""
    clock = clock_of(build, options)
    if clock and (rows := build.connection.sql(_UNTIMED.format(clock.time)).fetchall()):
        raise UserError(
            f"{options.time} is no date, number or period such as 2024-03 in {rows[0][0]}, line {rows[0][1]}."
        )
    return clock


def _reading(build: Build) -> Reading:
    reading: Reading = build.model(SOURCE.table)
    return reading


def _column_types(build: Build) -> Output:
    records = _reading(build).columns
    features = Counter(record["type"] for record in records if record["role"] == FEATURE)
    summary = ", ".join(f"{count} {kind}" for kind, count in features.most_common())
    findings = [Finding("types", COLUMN_TYPES, True, f"Of {len(records)} columns, these are features: {summary}")]
    for record in records:
        kind = f" ({record['type']})" if record["type"] else ""
        name = f"{record[TABLE_NAME]}." * (record[TABLE_NAME] != CASES) + record["column_name"]
        findings.append(
            Finding("types", name, not record["is_doubtful"], f"{name}: {record['role']}{kind}; {record['why']}")
        )
    return Output(pl.DataFrame(records, dict.fromkeys(_COLUMN_TYPES, pl.String)), findings)


def _joins(options: Options, build: Build) -> Output:
    relations, clock = _reading(build).related.relations, _checked_clock(build, options)
    children = [child for child in relations.children(clock) if clock and not child.is_dated]
    if named := [child.join.table for child in children if child.join.table in options.times]:
        raise UserError(
            f"`times` in {SETTINGS_FILE} names {options.times[named[0]]}, which holds no time that compares with "
            f"{options.time}. Name another column, or its type under `types`."
        )
    undated = [child.join for child in children if child.case_key != "entity_id"]
    rows, findings = [], []
    for join in relations.joins:
        (counts,) = build.connection.sql(relations.matches_sql(join)).fetchall()
        to_column = options.id if join.to_column == "entity_id" else join.to_column
        condition = f"{join.to.table if join.to else CASES}.{to_column} = {join.table}.{join.column}"
        rows.append((join.table, condition, "columns" if join.gives_columns else "summaries", *counts))
        findings.append(_join_finding(join, condition, counts, join in undated))
    schema = dict(zip(_JOINS, [pl.String] * 3 + [pl.Int64] * 4, strict=True))
    summaries = summarise(build.connection, relations, clock, kept_choices(build.place).get(SUMMARIES, {}))
    return Output(
        pl.DataFrame(rows, schema, orient="row").with_columns(version=pl.lit(digest(summaries.sql))),
        findings or [Finding("joins", JOINS, True, "There is no related table.")],
        model=(relations, summaries),
    )


def _join_finding(join: Join, condition: str, counts: tuple[int, ...], is_undated: bool) -> Finding:
    """A parent may have rows to spare, and a case may have no child. A child without a case is lost to the ranking."""
    own, own_matched, others, others_matched = counts
    detail = f"{condition}: {others_matched:,} of {others:,} rows on the left have a match, and "
    detail += f"{own_matched:,} of {own:,} on the right"
    detail += "; it has no date, so its rows count at any time" * is_undated
    is_whole = others_matched == others if join.is_parent else own_matched == own
    return Finding("joins", join.name, is_whole and not is_undated, detail)


def _joined_rows(build: Build) -> Output:
    relations, summaries = joins_of(build)
    if not summaries.evidence:
        return Output(relations.cases_sql())
    columns = ["cases.* EXCLUDE (source, line)", *map(quoted, summaries.evidence), "source", "line"]
    return Output(f"{select(columns)}\nFROM ({relations.cases_sql()}) AS cases\nJOIN {SUMMARIES} USING (entity_id)")


def _labels(options: Options, build: Build) -> Output:
    label, clock = role_names(options).get("label"), _checked_clock(build, options)
    columns = ["entity_id", f"{quoted(label) if label else 'NULL'}::TINYINT AS label"]
    if clock:
        columns += [f"{clock.time} AS time", *[f"{clock.known_at} AS known_at"] * (clock.delay is not None)]
    return Output(f"{select([*columns, 'source', 'line'])}\nFROM {SOURCE.table}")
