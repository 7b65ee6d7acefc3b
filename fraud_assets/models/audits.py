"""The audit tables of a labelled domain."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import polars as pl

from fraud_assets.core.settings import ModelOptions
from fraud_assets.models.dataset import Dataset, load_dataset
from fraud_assets.models.loading import (
    TRAINING_LABELS,
    TRIALS,
    dataset_inputs,
    model_table,
    open_dataset,
    open_notes,
    open_study,
)
from fraud_assets.models.plan import Plan
from fraud_assets.models.signal import judge_signal
from fraud_assets.models.spec import Scoring
from fraud_assets.models.study import SELECTED
from fraud_assets.models.threads import one_thread
from fraud_assets.quality.copies import copies_findings
from fraud_assets.quality.correlation import correlation
from fraud_assets.quality.drift import drift
from fraud_assets.quality.fairness import fairness, protected_findings
from fraud_assets.quality.findings import Finding
from fraud_assets.quality.leakage import leakage
from fraud_assets.quality.uniformity import MOST_AMOUNTS, likely_amounts, uniformity
from fraud_assets.store.connection import quoted
from fraud_assets.tables.table import Build, Output, Table


def audit_tables(spec: Scoring, options: ModelOptions) -> list[Table]:
    given = (*dataset_inputs(spec), TRIALS)
    holders = tuple(dict.fromkeys(amount.partition(".")[0] for amount in spec.amounts))
    return [
        audit_table(
            "uniformity",
            "Amounts against uniform, log-normal and Benford's law.",
            partial(_uniformity, spec),
            holders or given,
        ),
        audit_table(
            "correlation", "How features move with each other and with the label.", partial(_correlation, spec), given
        ),
        audit_table("leakage", "Columns kept from the ranking because they would flatter it.", _leakage, (TRIALS,)),
        audit_table(
            "drift",
            "How far each feature of the new work lies from the labelled rows'.",
            partial(_drift, spec),
            (*given, "features"),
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
            (*given, "ranked"),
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
    data = open_dataset(spec, build)
    features = _described(spec, build, data)
    features = features[[name for name in features if not data.note(name).origins]]
    return Output(*uniformity({name: features[name] for name in likely_amounts(features)}))


def _amounts(build: Build, table: str, column: str) -> np.ndarray:
    """Sorted before it is thinned, so that the order of the rows plays no part."""
    values = build.connection.sql(f"SELECT {quoted(column)}::DOUBLE FROM {quoted(table)}").pl().to_series()
    return values.drop_nulls().sort().gather_every(len(values) // MOST_AMOUNTS + 1).to_numpy()


def _correlation(spec: Scoring, build: Build) -> Output:
    data = open_dataset(spec, build)
    return Output(*correlation(_described(spec, build, data), data.labels))


def _leakage(build: Build) -> Output:
    plan: Plan = build.model(TRIALS)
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
    is_same = spec.inputs == "features"
    data = open_dataset(spec, build) if is_same else load_dataset(build.connection, "features", open_notes(spec, build))
    features = _described(spec, build, data)
    # While history builds up, all features of it shift. Real change shows in the columns that they are made from.
    features = features[[name for name in features if not (data.note(name).is_past and data.note(name).origins)]]
    return Output(*drift(features.iloc[: len(data.labels)], features.iloc[len(data.labels) :]))


def _described(spec: Scoring, build: Build, data: Dataset) -> pd.DataFrame:
    """Protected columns stay: an audit describes the data, and ranks nobody."""
    left_out = {*build.model(TRIALS).screening.leaks, *spec.context}
    return data.features[[n for n in data.features if n not in left_out and data.note(n).role == "feature"]]


def _signal(spec: Scoring, build: Build) -> Output:
    by_review = build.connection.sql(f"FROM {TRAINING_LABELS} WHERE from_review AND NOT only_trains LIMIT 1").fetchall()
    data = open_dataset(spec, build) if by_review else None
    unused = [name for name, note in open_notes(spec, build).items() if note.role == "unused"]
    signal = judge_signal(open_study(spec, build), unused, data)
    return Output(pl.DataFrame({"verdict": [signal.verdict], "detail": [signal.detail]}), [signal.finding])


def _fairness(spec: Scoring, options: ModelOptions, build: Build) -> Output:
    """Over all scored rows, labelled or not, as if all were new work."""
    screening = build.model(TRIALS).screening
    named = protected_findings(screening.protected, screening.barred)
    ranks = build.connection.sql("SELECT entity_id, rank FROM ranked WHERE is_scored").pl()
    if not screening.protected or ranks.is_empty():
        rows, findings = fairness(pd.DataFrame(), pd.DataFrame(), np.empty(0, bool), np.empty(0))
        return Output(rows, [*named, *findings])
    data = open_dataset(spec, build)
    scored = data.ids.to_frame().with_row_index().join(ranks, "entity_id", maintain_order="left")
    places, budget = scored["index"].to_numpy(), options.review_cases or math.ceil(options.review_budget * len(scored))
    labels = np.r_[data.labels, np.full(len(data.features) - len(data.labels), np.nan)]
    # A column that is made from another protected one would only repeat it.
    attributes = [name for name in screening.protected if not set(data.note(name).made_from) & set(screening.protected)]
    features = data.features.take(places)
    queued = (scored["rank"] <= budget).to_numpy()
    rows, findings = fairness(features[attributes], features[screening.allowed], queued, labels[places])
    return Output(rows, [*named, *findings])
