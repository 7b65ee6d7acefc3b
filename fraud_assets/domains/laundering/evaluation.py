"""Adds the baseline to the shared evaluation, and measures again without any thin tail of days."""

from dataclasses import replace

import numpy as np
import polars as pl

from fraud_assets.domains.laundering.baseline import BASELINE
from fraud_assets.models.evaluation import EVALUATION, protocol_evaluation
from fraud_assets.models.loading import TRAINING_LABELS, TRAINING_SET, open_study, open_training_set
from fraud_assets.models.spec import Scoring
from fraud_assets.models.study import Study
from fraud_assets.quality.findings import Finding
from fraud_assets.quality.samples import has_both_classes
from fraud_assets.tables.table import Build, Output, Table

WITHOUT_TAIL = "forward_without_thin_tail"

THIN_TAIL = """SELECT entity_id FROM evidence SEMI JOIN (FROM days WHERE is_thin_tail) ON day = "at"::DATE"""
_LEARNED_TAIL = f"""
    SELECT entity_id FROM training_labels WHERE label IS NOT NULL AND NOT waits AND entity_id IN ({THIN_TAIL})"""


def extended(shared: Table, spec: Scoring, budget: float) -> Table:
    def evaluate(build: Build) -> Output:
        output = shared.build(build)
        assert isinstance(output.rows, pl.DataFrame)
        study, tail = open_study(spec, build), build.connection.sql(_LEARNED_TAIL).pl().to_series()
        in_tail = np.zeros(len(study.plan.labels), bool)
        if len(tail):  # else the training set, which is large, need not be loaded
            in_tail = open_training_set(build).ids[: len(in_tail)].is_in(tail.implode()).to_numpy()
        rows, finding = without_tail(study, in_tail, budget)
        table = pl.concat([output.rows, build.polars(BASELINE), rows])
        return replace(output, rows=table, findings=[*output.findings, finding])

    inputs = (*shared.inputs, TRAINING_LABELS, TRAINING_SET, BASELINE, "evidence", "days")
    return replace(shared, build=evaluate, inputs=inputs, reports=(*shared.reports, "thin_tail"))


def without_tail(study: Study, in_tail: np.ndarray, budget: float) -> tuple[pl.DataFrame, Finding]:
    labels, rows = study.plan.labels, pl.DataFrame(schema=EVALUATION)
    tested = [trial.test[~in_tail[trial.test]] for trial in study.plan.trials if trial.protocol == "forward"]
    if in_tail.any() and any(has_both_classes(labels[test], 1) for test in tested):
        rows = protocol_evaluation(study, "forward", budget, in_tail).with_columns(protocol=pl.lit(WITHOUT_TAIL))
    is_flattering = bool(in_tail.any() and labels[in_tail].mean() > 2 * labels.mean())
    detail = "The labelled transfers end in no thin tail of days."
    if in_tail.any():
        detail = (
            f"The last days are thin: {in_tail.sum():,} transfers, {labels[in_tail].mean():.1%} of them laundering, "
            f"against {labels.mean():.2%} in all."
        ) + f" That flatters `forward`; read `{WITHOUT_TAIL}`." * (is_flattering and not rows.is_empty())
    return rows, Finding("thin_tail", "evidence", not is_flattering, detail)
