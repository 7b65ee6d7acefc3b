"""The labels that models learn from: the extracts', with reviewers' decisions laid over them."""

from functools import partial

from fraud_assets.cases.queue import RANDOM
from fraud_assets.cases.tables import decisions_table, unchanged_decisions
from fraud_assets.models.loading import TRAINING_LABELS
from fraud_assets.models.spec import Scoring
from fraud_assets.quality.findings import Finding
from fraud_assets.quality.samples import FEWEST_OF_A_CLASS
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


def label_tables(spec: Scoring) -> list[Table]:
    labels = Table(
        TRAINING_LABELS,
        "The labels that models learn from. A reviewer's decision overrides the extract's label.",
        partial(_training_labels, spec),
        ("labels", "decisions", spec.inputs, *([spec.judged.evidence] if spec.judged else [])),
        key=("entity_id",),
        reports=("feedback",),
        columns={
            "from_review": "True where a decision is the only label.",
            "only_trains": "True where no model is tested on that label.",
        },
        lineage=lambda _: {name: [("decisions", name), ("labels", name)] for name in ("entity_id", "label")},
    )
    return [decisions_table(spec.judged), labels]


def _training_labels(spec: Scoring, build: Build) -> Output:
    decisions = build.polars("decisions")
    standing = (unchanged_decisions(build, spec.judged) if spec.judged else decisions).drop_nulls("label")
    build.connection.register("standing", standing)
    drawn = standing.filter(lane=RANDOM).height
    labels, objection = _overlay(spec, build, drawn) if standing.height else (_GIVEN, None)
    use = f"are not learned from yet: {objection}" if objection else "count as labels"
    detail = f"{standing.height:,} confirmed or cleared cases {use}."
    if lapsed := decisions["label"].count() - standing.height:
        detail += f" {lapsed:,} more do not: their rows have changed, or are no longer under those ids."
    return Output(labels, [Finding("feedback", TRAINING_LABELS, not lapsed, detail)])


def _overlay(spec: Scoring, build: Build, drawn: int) -> tuple[str, str | None]:
    """The labels' query, and why it leaves the decisions out, if it does.

    Decided cases come from the top of a queue, where any ranking looks like chance. So they test models only where
    the extracts have too few labels, and the signal audit then asks more of the model.
    """
    given, pooled = _rarer_class(spec, build, _GIVEN), _rarer_class(spec, build, _POOLED)
    is_learnable = given >= FEWEST_OF_A_CLASS
    if pooled < FEWEST_OF_A_CLASS or (is_learnable and given >= min(_ENOUGH_TO_TEST, pooled / 2)):
        return _APART, None
    if drawn >= FEWEST_RANDOM:
        return _POOLED, None
    objection = f"a model must see ordinary cases too, which takes {FEWEST_RANDOM} from the random sample, not {drawn}"
    return (_APART, None) if is_learnable else (_GIVEN, objection)


def _rarer_class(spec: Scoring, build: Build, labels: str) -> int:
    ((fewest,),) = build.connection.execute(
        f"""SELECT least(count(*) FILTER (label = 0), count(*) FILTER (label = 1)) FROM ({labels})
            WHERE entity_id IN (SELECT entity_id::TEXT FROM {quoted(spec.inputs)})"""
    ).fetchall()
    return int(fewest)
