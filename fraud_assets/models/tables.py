"""The tables of the scoring path, from `features` and `labels` to `ranked`."""

import json
from dataclasses import replace
from functools import partial

import polars as pl

from fraud_assets.core.settings import ModelOptions
from fraud_assets.models import evaluation
from fraud_assets.models.audits import audit_tables
from fraud_assets.models.fitting import fitting_tables
from fraud_assets.models.importance import importance
from fraud_assets.models.in_use import in_use_table
from fraud_assets.models.labels import label_tables
from fraud_assets.models.loading import TRAINING_SET, TRIALS, model_table, open_study, open_training_set
from fraud_assets.models.past_queues import past_queues_table
from fraud_assets.models.plan import all_candidates
from fraud_assets.models.ranked import ranked_tables
from fraud_assets.models.rules import rule_tables
from fraud_assets.models.spec import Scoring
from fraud_assets.models.study import SELECTED
from fraud_assets.models.training_set import training_set_tables
from fraud_assets.tables.domain import Casework
from fraud_assets.tables.table import Build, Output, Table


def scoring_tables(spec: Scoring, options: ModelOptions, casework: Casework) -> list[Table]:
    spec, budget = replace(spec, admitted=options.admit_protected), options.review_budget
    selected = (TRIALS, model_table(SELECTED))
    every = (*selected, *(model_table(candidate.name) for candidate in all_candidates(spec)))
    return [
        *label_tables(spec, options.refit_growth),
        *training_set_tables(spec),
        *fitting_tables(spec, budget),
        *audit_tables(spec, options),
        Table(
            "evaluation",
            "Each model's metrics on rows that it never saw, with 95% intervals.",
            lambda build: Output(evaluation.evaluation(open_study(spec, build), budget)),
            every,
        ),
        Table(
            "backtest",
            "One row a block of time, oldest first: how a model of the labels known by then ranked it.",
            lambda build: Output(evaluation.backtest(open_study(spec, build), budget)),
            selected,
        ),
        Table(
            "curves",
            "Points of each model's ROC, precision-recall and found-against-reviewed curves.",
            lambda build: Output(evaluation.curves(open_study(spec, build))),
            every,
        ),
        Table(
            "importance",
            "Each feature's share of the harm to unseen rows' scores when its values are shuffled.",
            partial(_importance, spec),
            (TRAINING_SET, *selected),
        ),
        *rule_tables(options, casework.evidence),
        in_use_table(spec, options),
        *ranked_tables(spec, options, casework),
        past_queues_table(options),
    ]


def _importance(spec: Scoring, build: Build) -> Output:
    study, schema = open_study(spec, build), {"feature": pl.String, "importance": pl.Float64, "wording": pl.String}
    if not study.plan.protocols:
        return Output(pl.DataFrame(schema=schema))
    shares = importance(study, open_training_set(build))
    wording = [json.dumps(vars(spec.wording[name])) if name in spec.wording else None for name in shares.index]
    return Output(pl.DataFrame([shares.index.tolist(), shares.tolist(), wording], schema, orient="col"))
