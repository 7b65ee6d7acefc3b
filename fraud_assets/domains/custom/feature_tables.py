"""The tables that make features of the joined rows, by generated SQL."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE
from fraud_assets.core.versions import digest
from fraud_assets.domains.custom.grouping import CASES
from fraud_assets.domains.custom.layout import role_names
from fraud_assets.domains.custom.options import Options
from fraud_assets.domains.custom.plan import FEATURE, FEWEST_NEW_ROWS, FILLED_LATER, NEARLY_ALWAYS, SHOWN
from fraud_assets.domains.custom.tables import (
    COLUMN_TYPES,
    EVERY_CASE,
    JOINED,
    JOINS,
    SUMMARIES,
    approval,
    clock_of,
    joins_of,
    kept_choices,
)
from fraud_assets.features.history import add_history
from fraud_assets.features.notes import NOTE_COLUMNS, NOTES, Note, notes_frame
from fraud_assets.features.own_columns import add_own_columns
from fraud_assets.features.own_sql import OWN_FEATURES
from fraud_assets.features.peers import add_peers
from fraud_assets.features.plan import Plan, make_plan
from fraud_assets.features.query import Query
from fraud_assets.features.update import Previous, due_sql, first_change, kept_sql
from fraud_assets.ingest.columns import plain_name
from fraud_assets.models.boundary import learned_until
from fraud_assets.quality.checks import has_rows
from fraud_assets.quality.findings import Finding
from fraud_assets.quality.samples import has_both_classes
from fraud_assets.store.connection import literal, quoted
from fraud_assets.tables.table import PREVIOUS, UNCHANGED, Build, Output, Table

FEATURES, LINKS = "features", "entity_links"
_PREVIOUS = Previous(PREVIOUS + JOINED, PREVIOUS + FEATURES)
_MOST_FILES = 30


@dataclass(frozen=True)
class Generated:
    plan: Plan
    query: Query  # of all features but the summaries
    summaries: list[str]  # their names
    links: str
    choices: dict[str, Any]  # plain data, since it is stored with each model version

    def features(self, rows: str) -> str:
        """`rows` is a SELECT that gives the rows of `query`."""
        columns = ", ".join(["entity_id", *map(quoted, self.summaries)])
        joined = f"SELECT * FROM (\n{rows}\n) AS cases\nJOIN (SELECT {columns} FROM {SUMMARIES}) AS s USING (entity_id)"
        return joined if self.summaries else rows


def feature_tables(options: Options) -> list[Table]:
    return [
        Table(
            NOTES,
            "One row a feature: what it is made from, and how a reason words it.",
            partial(_notes, options),
            (JOINED, SUMMARIES, JOINS, COLUMN_TYPES),
            reports=("entities",),
            columns=NOTE_COLUMNS,
            outside=approval,
        ),
        Table(
            FEATURES,
            "One row a case: all that models and reasons read.",
            _features,
            (NOTES, JOINED, SUMMARIES),
            key=("entity_id",),
            checks=(has_rows(), EVERY_CASE),
            kind="sql",
            remembers=(FEATURES, JOINED),
        ),
        Table(
            LINKS,
            "One row for each entity, such as a customer or a card, that a case names.",
            lambda build: Output(build.model(NOTES).links),
            (NOTES, JOINED),
            kind="sql",
            is_view=True,
        ),
    ]


def _features(build: Build) -> Output:
    generated: Generated = build.model(NOTES)
    query, plan, cases = generated.query, generated.plan, build.connection.table(JOINED)
    recipe = digest(query.sql, generated.summaries, cases.columns, cases.types)
    output = Output(generated.features(query.sql), model=recipe)
    # Without a time, a new row is a peer of all others.
    if not (plan.clock and query.windows and build.has_previous and build.model(_PREVIOUS.features) == recipe):
        return output
    ticks, start = plan.clock.ticks, first_change(build.connection, query, plan, _PREVIOUS)
    due = due_sql(build.connection, query, ticks, start, _PREVIOUS)
    has_stale, has_due = (
        len(build.connection.sql(f"FROM {rows} WHERE {ticks} >= {start}")) for rows in (_PREVIOUS.source, JOINED)
    )
    # Summaries and the user's own features may change in any row.
    if (
        has_stale
        or generated.summaries
        or OWN_FEATURES in build.versions
        or len(build.parts[_PREVIOUS.features]) >= _MOST_FILES
    ):
        rows = f"{kept_sql(query, ticks, start, _PREVIOUS)}\nUNION ALL FROM ({due})"
        return replace(output, shortcut=generated.features(rows))
    return replace(output, shortcut=due, adds=True) if has_due else UNCHANGED


def _notes(options: Options, build: Build) -> Output:
    plan, unused = _plan(options, build)
    summaries = joins_of(build)[1]
    query = Query(JOINED, [*build.connection.table(JOINED).columns, *(note.feature for note in summaries.notes)])
    for add in (add_own_columns, add_history, add_peers):
        add(query, plan)
    notes = [*query.notes, *summaries.notes]
    if all(note.role == "context" for note in notes):
        raise UserError("No column is left to rank by: each is the id, the label, the time or left out.")
    rows = notes_frame([*notes, *(Note(name, "unused") for name in unused)])
    choices = {"plan": plan.choices, SUMMARIES: summaries.choices}
    generated = Generated(plan, query, [note.feature for note in summaries.notes], _links(plan), choices)
    version = pl.lit(digest(query.sql, generated.links))
    return Output(rows.with_columns(version=version), list(_findings(plan, unused)), model=generated)


def _plan(options: Options, build: Build) -> tuple[Plan, dict[str, str]]:
    """Also gives the columns that go unused, and why. Rows later than all that models learn from have no say."""
    names, rows = role_names(options), build.polars(JOINED).sort("entity_id")
    own = build.polars(COLUMN_TYPES).filter(table_name=CASES)
    types = dict(own.filter(role=FEATURE).select("stored_as", "type").rows())
    unused = dict(own.filter(role=SHOWN).select("stored_as", "why").rows())
    is_new = rows[names["label"]].is_null() if options.label else pl.repeat(False, rows.height, eager=True)
    for (_, column), name in joins_of(build)[0].borrowed().items():
        if column.is_feature and _is_filled_later(rows[name], is_new):
            unused[name] = FILLED_LATER
        elif column.is_feature:
            types[name] = column.type
    if options.time and options.label and has_both_classes(rows[names["label"]].drop_nulls().to_numpy()):
        times = rows[names["time"]]
        boundary = learned_until(times, rows[names["label"]], options.refit_growth)
        rows = rows.filter(times <= (times.filter(~is_new).max() if boundary is None else boundary))
    clock = clock_of(build, options, rows[names["time"]] if options.time else None)
    entities = None if options.entities is None else [_entity(name, types) for name in options.entities]
    plan = make_plan(rows, types, options.noun, clock, names.get("label"), names.get("amount"), entities)
    if kept := kept_choices(build.place).get("plan"):
        plan = plan.keeping(kept)
    return plan, unused


def _is_filled_later(values: pl.Series, is_new: pl.Series) -> bool:
    is_missed = is_new.sum() >= FEWEST_NEW_ROWS and not values.filter(is_new).count()
    return bool(is_missed and values.count() > NEARLY_ALWAYS * int((~is_new).sum()))


def _entity(name: str, types: Mapping[str, str]) -> str:
    found = [each for each in types if each == name] or [each for each in types if plain_name(each) == plain_name(name)]
    if not found:
        raise UserError(
            f"`entities` in {SETTINGS_FILE} names {name}, which is no feature of the cases or their parents."
        )
    return found[0]


def _findings(plan: Plan, unused: Mapping[str, str]) -> Iterator[Finding]:
    found = f"These columns name entities: {', '.join(plan.entities)}" if plan.entities else "No column names an entity"
    yield Finding("entities", "entities", True, f"{found}. To choose others, set `entities` in {SETTINGS_FILE}.")
    if plan.entities and not plan.label:
        settings = "`label_delay`" if plan.clock else "`time` and `label_delay`"
        yield Finding(
            "entities",
            "label_delay",
            True,
            f'No feature uses a label. With {settings}, such as "7 days" until an outcome is known, models would '
            f"also see the share of known fraud of each {' and '.join(plan.entities)}.",
        )
    for name in (name for name, why in unused.items() if why == FILLED_LATER):
        yield Finding("entities", name, False, f"{name} is no feature: it {FILLED_LATER}.")


def _links(plan: Plan) -> str:
    parts = [
        f"SELECT entity_id, {literal(name)} AS kind, {quoted(name)} AS party_id, {not place} AS is_main "
        f"FROM {JOINED} WHERE {quoted(name)} IS NOT NULL"
        for place, name in enumerate(plan.entities)
    ]
    none = f"SELECT entity_id, '' AS kind, '' AS party_id, false AS is_main FROM {JOINED} WHERE false"
    return "\nUNION ALL\n".join(parts) or none
