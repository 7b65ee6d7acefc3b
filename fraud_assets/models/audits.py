"""The audit tables of a labelled domain."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from fraud_assets.models.dataset import load_dataset
from fraud_assets.models.loading import open_study, study_inputs, trusted_columns
from fraud_assets.models.spec import Scoring
from fraud_assets.models.study import Study
from fraud_assets.models.threads import one_thread
from fraud_assets.quality.copies import copies_findings
from fraud_assets.quality.correlation import correlation
from fraud_assets.quality.drift import drift
from fraud_assets.quality.leakage import leakage
from fraud_assets.quality.uniformity import MOST_AMOUNTS, likely_amounts, uniformity
from fraud_assets.store.connection import quoted
from fraud_assets.tables.table import Build, Output, Table


def audit_tables(spec: Scoring) -> list[Table]:
    given = study_inputs(spec)
    holders = tuple(dict.fromkeys(amount.partition(".")[0] for amount in spec.amounts))
    return [
        audit_table(name, description, partial(audit, spec), inputs)
        for name, description, audit, inputs in (
            ("uniformity", "Amounts against uniform, log-normal and Benford's law.", _uniformity, holders or given),
            ("correlation", "How features move with each other and with the label.", _correlation, given),
            ("leakage", "Columns kept from the ranking because they would flatter it.", _leakage, given),
            (
                "drift",
                "How far each feature of the new work lies from the labelled rows'.",
                _drift,
                (*given, "features"),
            ),
        )
    ]


def audit_table(
    name: str, description: str, build: Callable[[Build], Output], inputs: tuple[str, ...], *also_reports: str
) -> Table:
    return Table(f"audit_{name}", description, one_thread()(build), inputs, reports=(name, *also_reports), kind="audit")


def _uniformity(spec: Scoring, build: Build) -> Output:
    if spec.amounts:
        return Output(*uniformity({amount: _amounts(build, *amount.split(".", 1)) for amount in spec.amounts}))
    study = open_study(spec, build)
    features = _honest(study, study.data.features)
    return Output(*uniformity({name: features[name] for name in likely_amounts(features)}))


def _amounts(build: Build, table: str, column: str) -> np.ndarray:
    """Sorted before it is thinned, so that the order of the rows plays no part."""
    values = build.connection.sql(f"SELECT {quoted(column)}::DOUBLE FROM {quoted(table)}").pl().to_series()
    return values.drop_nulls().sort().gather_every(len(values) // MOST_AMOUNTS + 1).to_numpy()


def _correlation(spec: Scoring, build: Build) -> Output:
    study = open_study(spec, build)
    return Output(*correlation(_honest(study, study.data.features), study.data.labels))


def _leakage(spec: Scoring, build: Build) -> Output:
    study = open_study(spec, build)
    leaks = {name: why for name, why in study.barred.items() if name in study.leaks or name in spec.barred}
    trusted = trusted_columns(spec, study.data)
    rows, findings = leakage(leaks, len(study.data.features.columns.difference([*spec.context, *trusted])), trusted)
    return Output(rows, [*findings, *copies_findings(study.originals, study.data.testable.labels)])


def _drift(spec: Scoring, build: Build) -> Output:
    study = open_study(spec, build)
    data = study.data if spec.inputs == "features" else load_dataset(build.connection, "features")
    features = _honest(study, data.features)
    return Output(*drift(features.iloc[: len(data.labels)], features.iloc[len(data.labels) :]))


def _honest(study: Study, features: pd.DataFrame) -> pd.DataFrame:
    """Protected columns stay: an audit describes the data, and ranks nobody."""
    return features.drop(columns=[*study.leaks, *study.spec.barred, *study.spec.context], errors="ignore")
