"""The labels that models learn from: the extracts', with reviewers' decisions laid over them."""

from functools import partial

import numpy as np

from fraud_assets.decisions.queue import RANDOM
from fraud_assets.decisions.tables import decisions_table, unchanged_decisions
from fraud_assets.pipeline.table import Build, Output, Table
from fraud_assets.quality.findings import Finding
from fraud_assets.quality.samples import FEWEST_OF_A_CLASS
from fraud_assets.scoring.loading import load_study
from fraud_assets.scoring.metrics import Curve
from fraud_assets.scoring.outliers import Outlierness
from fraud_assets.scoring.signal import judge_signal
from fraud_assets.scoring.spec import Scoring
from fraud_assets.scoring.study import SELECTED
from fraud_assets.warehouse.connection import quoted

TRAINING_LABELS = "training_labels"
FEWEST_RANDOM = 20

_GIVEN = "SELECT * REPLACE (entity_id::TEXT AS entity_id) FROM labels"
_OVERLAID = f"""
    SELECT * EXCLUDE (decision) REPLACE (coalesce(decision, label) AS label)
    FROM ({_GIVEN}) FULL JOIN (SELECT entity_id, label AS decision FROM standing)
    USING (entity_id)"""


def label_tables(spec: Scoring) -> list[Table]:
    labels = Table(
        TRAINING_LABELS,
        "The labels that models learn from. A reviewer's decision overrides the extract's label.",
        partial(_training_labels, spec),
        ("labels", "decisions", spec.inputs, *([spec.judged.evidence] if spec.judged else [])),
        key=("entity_id",),
        reports=("feedback",),
        lineage=lambda _: {name: [("decisions", name), ("labels", name)] for name in ("entity_id", "label")},
    )
    return [decisions_table(), labels]


def _training_labels(spec: Scoring, build: Build) -> Output:
    """Decided cases come from the top of a queue, so alone they must earn the right to replace its ranking."""
    decisions = unchanged_decisions(build, spec.judged) if spec.judged else build.polars("decisions")
    build.connection.register("standing", decisions.drop_nulls("label"))
    query = "SELECT count(*), count(*) FILTER (lane = ?) FROM standing"
    ((decided, drawn),) = build.connection.execute(query, [RANDOM]).fetchall()
    objection = None
    if decided and not _is_learnable(spec, build, _GIVEN) and _is_learnable(spec, build, _OVERLAID):
        objection = (
            f"a model must see ordinary cases too, which takes {FEWEST_RANDOM} from the random sample, not {drawn}"
            if drawn < FEWEST_RANDOM
            else _rehearse(spec, build)
        )
    use = f"are not learned from yet: {objection}" if objection else "count as labels"
    finding = Finding("feedback", TRAINING_LABELS, True, f"{decided:,} confirmed or cleared cases {use}.")
    return Output(_OVERLAID if decided and not objection else _GIVEN, [finding])


def _is_learnable(spec: Scoring, build: Build, labels: str) -> bool:
    ((fewest,),) = build.connection.execute(
        f"""SELECT least(count(*) FILTER (label = 0), count(*) FILTER (label = 1)) FROM ({labels})
            WHERE entity_id IN (SELECT entity_id::TEXT FROM {quoted(spec.inputs)})"""
    ).fetchall()
    return bool(fewest >= FEWEST_OF_A_CLASS)


def _rehearse(spec: Scoring, build: Build) -> str | None:
    """Why a model of the decisions would do no better, if so. Its fits are stored, and used again if it would."""
    build.connection.execute(f"CREATE VIEW {TRAINING_LABELS} AS {_OVERLAID}")
    study = load_study(spec, build)
    data = study.data
    if judge_signal(study).verdict != "signal":
        return "a model of them does not beat chance"
    tested = study.in_protocol(SELECTED, study.protocols[0])
    rows = data.features[study.allowed].take(np.concatenate([result.trial.test for result in tested]))
    unusual = Curve.of(study.labels_of(tested), Outlierness().fit(data.features[study.allowed]).score(rows))
    if study.curve(tested).average_precision() <= unusual.average_precision():
        return "a model of them does no better than ranking by how unusual a case is"
    return None
