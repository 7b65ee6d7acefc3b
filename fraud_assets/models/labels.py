"""The labels that models learn from: the extracts', with reviewers' decisions laid over them."""

from functools import partial

import polars as pl

from fraud_assets.cases.queue import RANDOM
from fraud_assets.cases.tables import decisions_table, unchanged_decisions
from fraud_assets.models.boundary import learned_until
from fraud_assets.models.loading import TRAINING_LABELS
from fraud_assets.models.spec import Scoring
from fraud_assets.quality.findings import Finding
from fraud_assets.store.connection import quoted
from fraud_assets.tables.table import Build, Output, Table

FEWEST_RANDOM = 20
_ENOUGH_TO_TEST = 50  # labels of the rarer class

_GIVEN = "SELECT * REPLACE (entity_id::TEXT AS entity_id), false AS only_trains, false AS from_review FROM labels"
_FROM_REVIEW = "given.label IS NULL AND decision IS NOT NULL"
_OVERLAID = f"""
    SELECT * EXCLUDE (decision)
        REPLACE (coalesce(decision, label) AS label, {{}} AS only_trains, {_FROM_REVIEW} AS from_review)
    FROM ({_GIVEN}) AS given FULL JOIN (SELECT entity_id, label AS decision FROM standing)
    USING (entity_id)"""
_POOLED, _APART = _OVERLAID.format("false"), _OVERLAID.format(_FROM_REVIEW)


def label_tables(spec: Scoring, growth: float) -> list[Table]:
    labels = Table(
        TRAINING_LABELS,
        "The labels that models learn from. A reviewer's decision overrides the extract's label.",
        partial(_training_labels, spec, growth),
        ("labels", "decisions", spec.inputs, *([spec.judged.evidence] if spec.judged else [])),
        key=("entity_id",),
        reports=("feedback",),
        columns={
            "from_review": "True where a decision is the only label.",
            "only_trains": "True where no model is tested on that label.",
            "waits": "True where the label is newer than all that models learn from until their next fit.",
        },
        lineage=lambda _: {name: [("decisions", name), ("labels", name)] for name in ("entity_id", "label")},
    )
    return [decisions_table(spec.judged), labels]


def _training_labels(spec: Scoring, growth: float, build: Build) -> Output:
    decisions = build.polars("decisions")
    standing = (unchanged_decisions(build, spec.judged) if spec.judged else decisions).drop_nulls("label")
    build.connection.register("standing", standing)
    labels, use = _overlay(spec, build, standing.filter(lane=RANDOM).height) if standing.height else (_GIVEN, "")
    detail = f"{standing.height:,} confirmed or cleared cases count as labels.{use}"
    if lapsed := decisions["label"].count() - standing.height:
        detail += f" {lapsed:,} more do not: their rows have changed, or are no longer under those ids."
    waits, waiting = _waiting(build, labels, growth)
    if waiting:
        detail += f" The newest {waiting:,} labels of any kind wait for the next fit."
    return Output(
        f"SELECT *, {waits} AS waits FROM ({labels})", [Finding("feedback", TRAINING_LABELS, not lapsed, detail)]
    )


def _overlay(spec: Scoring, build: Build, drawn: int) -> tuple[str, str]:
    """The labels' query, and what the decisions still lack.

    Decided cases come from the top of a queue, where any ranking looks like chance. So they test models only where
    the extracts have few labels, and the signal audit then asks more of the model.
    """
    ((rarer_class,),) = build.connection.execute(
        f"""SELECT least(count(*) FILTER (label = 0), count(*) FILTER (label = 1)) FROM ({_GIVEN})
            WHERE entity_id IN (SELECT entity_id::TEXT FROM {quoted(spec.inputs)})"""
    ).fetchall()
    if rarer_class >= _ENOUGH_TO_TEST:
        return _APART, ""
    if drawn >= FEWEST_RANDOM:
        return _POOLED, ""
    return _APART, f" To test a model they need {FEWEST_RANDOM} cases from the random sample, and have {drawn}."


def _waiting(build: Build, labels: str, growth: float) -> tuple[str, int]:
    """The condition for a label that waits, and how many do."""
    if "time" not in build.connection.table("labels").columns:
        return "false", 0
    known = build.connection.sql(f"SELECT time, label FROM ({labels}) WHERE label IS NOT NULL").pl()
    if (boundary := learned_until(known["time"], known["label"], growth)) is None:
        return "false", 0
    build.connection.register("boundary", pl.Series("time", [boundary], known["time"].dtype).to_frame())
    return "label IS NOT NULL AND coalesce(time > (FROM boundary), false)", int((known["time"] > boundary).sum())
