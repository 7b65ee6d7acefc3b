"""The audit tables of a labelled domain."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import polars as pl

from fraud_assets.core.settings import ModelOptions
from fraud_assets.models.dataset import read_cases
from fraud_assets.models.loading import (
    TRAINING_LABELS,
    TRAINING_SET,
    TRIALS,
    dataset_inputs,
    model_table,
    open_dataset,
    open_notes,
    open_plan,
    open_study,
    open_training_set,
)
from fraud_assets.models.signal import judge_signal
from fraud_assets.models.spec import Scoring
from fraud_assets.models.study import SELECTED
from fraud_assets.models.threads import one_thread
from fraud_assets.quality.copies import copies_findings
from fraud_assets.quality.correlation import correlation
from fraud_assets.quality.drift import MOST_COMPARED, drift
from fraud_assets.quality.fairness import fairness, protected_findings
from fraud_assets.quality.findings import Finding
from fraud_assets.quality.leakage import leakage
from fraud_assets.quality.samples import sample_rows
from fraud_assets.quality.uniformity import MOST_AMOUNTS, likely_amounts, uniformity
from fraud_assets.store.connection import quoted
from fraud_assets.tables.table import Build, Output, Table

_FOR_PROXIES = 5_000  # rows


def audit_tables(spec: Scoring, options: ModelOptions) -> list[Table]:
    learned = (TRAINING_SET, TRIALS)
    given = (*dataset_inputs(spec), TRIALS)
    holders = tuple(dict.fromkeys(amount.partition(".")[0] for amount in spec.amounts))
    return [
        audit_table(
            "uniformity",
            "Amounts against uniform, log-normal and Benford's law.",
            partial(_uniformity, spec),
            holders or learned,
        ),
        audit_table(
            "correlation", "How features move with each other and with the label.", partial(_correlation, spec), learned
        ),
        audit_table("leakage", "Columns kept from the ranking because they would flatter it.", _leakage, (TRIALS,)),
        audit_table(
            "drift",
            "How far each feature of the new work lies from the labelled rows'.",
            partial(_drift, spec),
            (*learned, TRAINING_LABELS, "features"),
        ),
        audit_table(
            "signal",
            "Whether the selected procedure beats chance.",
            partial(_signal, spec),
            (*given, model_table(SELECTED)),
        ),
        audit_table(
            "fairness",
            "How often each protected group is queued, and the features that could stand in for it.",
            partial(_fairness, spec, options),
            (*learned, spec.inputs, "ranked"),
            "protected",
        ),
    ]


def audit_table(
    name: str, description: str, build: Callable[[Build], Output], inputs: tuple[str, ...], *also_reports: str
) -> Table:
    return Table(f"audit_{name}", description, one_thread()(build), inputs, reports=(name, *also_reports), kind="audit")


def _uniformity(spec: Scoring, build: Build) -> Output:
    if spec.amounts:
        return Output(*uniformity({amount: _amounts(build, *amount.split(".", 1)) for amount in spec.amounts}))
    data = open_training_set(build)
    features = data.features[[name for name in _described(spec, build) if not data.note(name).origins]]
    return Output(*uniformity({name: features[name] for name in likely_amounts(features)}))


def _amounts(build: Build, table: str, column: str) -> np.ndarray:
    """Sorted before it is thinned, so that the order of the rows plays no part."""
    values = build.connection.sql(f"SELECT {quoted(column)}::DOUBLE FROM {quoted(table)}").pl().to_series()
    return values.drop_nulls().sort().gather_every(len(values) // MOST_AMOUNTS + 1).to_numpy()


def _correlation(spec: Scoring, build: Build) -> Output:
    data = open_training_set(build)
    return Output(*correlation(data.features[_described(spec, build)], data.labels))


def _leakage(build: Build) -> Output:
    plan = open_plan(build)
    rows, findings = leakage(plan.screening.leaks, plan.screening.examined, plan.screening.trusted)
    findings += copies_findings(plan.originals, plan.labels[: len(plan.originals)])
    if plan.held_out:
        detail = (
            f"Rows with the same {plan.held_out} tend to share their label, so each one's rows are held out together. "
            "The figures are those to expect for one that the model has not seen."
        )
        findings.append(Finding("leakage", plan.held_out, True, detail))
    return Output(rows, findings)


def _drift(spec: Scoring, build: Build) -> Output:
    data, connection = open_training_set(build), build.connection
    # While history builds up, all features of it shift. Real change shows in the columns that they are made from.
    columns = [name for name in _described(spec, build) if not (data.note(name).is_past and data.note(name).origins)]
    earlier = sample_rows(len(data.labels), MOST_COMPARED)
    before = data.features.take(earlier)[columns]
    if spec.inputs != "features":
        before = read_cases(connection, "features", data.ids.gather(earlier), columns)
    new_work = connection.sql(
        f"""SELECT entity_id::TEXT AS entity_id FROM features
            ANTI JOIN (FROM {TRAINING_LABELS} WHERE label IS NOT NULL) USING (entity_id)
            ORDER BY hash(entity_id), entity_id LIMIT {MOST_COMPARED}"""
    ).pl()
    after = read_cases(connection, "features", new_work.to_series(), columns) if new_work.height else before[:0]
    return Output(*drift(before, after))


def _described(spec: Scoring, build: Build) -> list[str]:
    """Protected columns stay: an audit describes the data, and ranks nobody."""
    data, left_out = open_training_set(build), {*open_plan(build).screening.leaks, *spec.context}
    return [name for name in data.features if name not in left_out and data.note(name).role == "feature"]


def _signal(spec: Scoring, build: Build) -> Output:
    by_review = build.connection.sql(
        f"FROM {TRAINING_LABELS} WHERE from_review AND NOT (only_trains OR waits) LIMIT 1"
    ).fetchall()
    data = open_dataset(spec, build) if by_review else None
    unused = [name for name, note in open_notes(spec, build).items() if note.role == "unused"]
    signal = judge_signal(open_study(spec, build), unused, data)
    return Output(pl.DataFrame({"verdict": [signal.verdict], "detail": [signal.detail]}), [signal.finding])


def _fairness(spec: Scoring, options: ModelOptions, build: Build) -> Output:
    """Over all scored rows, labelled or not, as if all were new work."""
    screening = open_plan(build).screening
    named = protected_findings(screening.protected, screening.barred)
    query = "SELECT entity_id, rank, label FROM ranked WHERE is_scored"
    if not screening.protected or (scored := build.connection.sql(query).pl().sort("entity_id")).is_empty():
        rows, findings = fairness(pd.DataFrame(), pd.DataFrame(), np.empty(0, bool), np.empty(0))
        return Output(rows, [*named, *findings])
    data, ids, some = open_training_set(build), scored["entity_id"], sample_rows(scored.height, _FOR_PROXIES)
    # A column that is made from another protected one would only repeat it.
    attributes = [name for name in screening.protected if not set(data.note(name).made_from) & set(screening.protected)]
    protected = read_cases(build.connection, spec.inputs, ids, attributes)
    used = read_cases(build.connection, spec.inputs, ids.gather(some), screening.allowed).set_axis(some)
    queued = scored["rank"] <= (options.review_cases or math.ceil(options.review_budget * scored.height))
    rows, findings = fairness(protected, used, queued.to_numpy(), scored["label"].cast(pl.Float64).to_numpy())
    return Output(rows, [*named, *findings])
