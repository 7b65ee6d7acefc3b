"""The tables of the scoring path, from `features` and `labels` to `ranked`."""

import json
from functools import partial

import numpy as np
import polars as pl

from fraud_assets.models import evaluation
from fraud_assets.models.audits import audit_table, audit_tables
from fraud_assets.models.candidates import BEST_SINGLE_FEATURE
from fraud_assets.models.labels import label_tables
from fraud_assets.models.loading import open_study, study_inputs
from fraud_assets.models.ranking import RANKED, rank_rows
from fraud_assets.models.reasons import REASONS, importance
from fraud_assets.models.signal import judge_signal
from fraud_assets.models.spec import Scoring
from fraud_assets.models.study import SELECTED
from fraud_assets.quality.checks import no_rows_where
from fraud_assets.tables.table import Build, Output, Table

_TRIALS = {"trial": pl.Int32(), "protocol": pl.String(), "choice": pl.String(), "model_version": pl.String()}
_SCORED = {"entity_id": pl.String(), "score": pl.Float64(), "model_version": pl.String(), **REASONS}
_IMPORTANCE_ROWS = 500


def scoring_tables(spec: Scoring, budget: float) -> list[Table]:
    candidates, given = (*spec.candidates, BEST_SINGLE_FEATURE), study_inputs(spec)
    selectable = tuple(f"model_{candidate.name}" for candidate in candidates if candidate.selectable)
    every = (*given, "model_selected", *(f"model_{candidate.name}" for candidate in candidates))
    chosen = (*given, "model_selected")
    return [
        *label_tables(spec),
        *audit_tables(spec),
        *(
            Table(f"model_{c.name}", c.description, partial(_model, spec, c.name, budget), given, kind="model")
            for c in candidates
        ),
        Table(
            "model_selected",
            "The procedure behind the ranking: the candidates, blended by their worth on validation rows.",
            partial(_model, spec, SELECTED, budget),
            (*given, *selectable),
            kind="model",
        ),
        Table(
            "evaluation",
            "Each model's metrics on rows that it never saw, with 95% bootstrap intervals.",
            lambda build: Output(evaluation.evaluation(open_study(spec, build), budget)),
            every,
        ),
        Table(
            "curves",
            "Points of each model's ROC, precision-recall and found-against-reviewed curves.",
            lambda build: Output(evaluation.curves(open_study(spec, build))),
            every,
        ),
        Table("importance", "Each feature's share in moving the selected score.", partial(_importance, spec), chosen),
        audit_table("signal", "Whether the selected procedure beats chance.", partial(_signal, spec), chosen),
        Table(
            "ranked",
            f"One row a {spec.noun}, in the order to review them. Empty when the data holds no signal.",
            partial(_ranked, spec, budget),
            (*chosen, "features", "audit_signal"),
            checks=(
                no_rows_where("NOT isfinite(score) OR score IS NULL", "{} rows have no score", column="score"),
                no_rows_where(
                    f"rank <= {budget} * (SELECT count(*) FROM checked) AND len(reasons) = 0",
                    "{} rows in the review budget have no reason",
                    column="reasons",
                ),
            ),
            key=("rank",),
            columns=RANKED,
        ),
    ]


def _model(spec: Scoring, name: str, budget: float, build: Build) -> Output:
    study = open_study(spec, build)
    if not study.protocols:
        return Output(pl.DataFrame(schema=_TRIALS), metadata={"trained": "no: too few labels"})
    metadata: dict[str, object] = {"model_version": study.version}
    if name == SELECTED:
        choices = [", ".join(f"{n} {share:.0%}" for n, share in blend.shares.items()) for blend in study.blends]
    else:
        metadata["trained"] = "no: the stored model was used" if study.is_stored(name) else "yes"
        choices = [", ".join(f"{k} = {v}" for k, v in fit.settings.items()) for fit in study.fits(name)]
    curve = study.curve(study.in_protocol(name, study.protocols[0]))
    metadata |= {"protocol": study.protocols[0], "choice": choices[-1], **curve.metrics(budget)}
    metadata["curves"] = evaluation.curve_points(curve).to_dict(as_series=False)
    rows = [(n, trial.protocol, choices[n], study.version) for n, trial in enumerate(study.trials)]
    return Output(pl.DataFrame(rows, schema=_TRIALS, orient="row"), metadata=metadata)


def _importance(spec: Scoring, build: Build) -> Output:
    study, schema = open_study(spec, build), {"feature": pl.String, "importance": pl.Float64, "wording": pl.String}
    if not study.protocols:
        return Output(pl.DataFrame(schema=schema))
    rows = np.random.default_rng(0).permutation(len(study.data.labels))[:_IMPORTANCE_ROWS]
    shares = importance(study.blends[-1], study.data.features.take(rows), study.allowed)
    wording = [json.dumps(vars(spec.wording[name])) if name in spec.wording else None for name in shares.index]
    return Output(pl.DataFrame([shares.index.tolist(), shares.tolist(), wording], schema, orient="col"))


def _signal(spec: Scoring, build: Build) -> Output:
    signal = judge_signal(open_study(spec, build))
    return Output(pl.DataFrame({"verdict": [signal.verdict], "detail": [signal.detail]}), [signal.finding])


def _ranked(spec: Scoring, budget: float, build: Build) -> Output:
    study, verdict = open_study(spec, build), build.polars("audit_signal")["verdict"].item()
    if verdict == "noise":
        scored = pl.DataFrame(schema=_SCORED)
    else:
        scored = rank_rows(study, budget, with_labels=verdict == "signal")
    build.connection.register("scored", scored.with_row_index("place"))
    build.connection.execute("SET VARIABLE unscored_reason = ?", [spec.unscored_reason])
    return Output(
        """SELECT entity_id::TEXT AS entity_id, NULL::INTEGER AS period,
                  row_number() OVER (ORDER BY place NULLS LAST, entity_id) AS rank,
                  coalesce(score, 0) AS score,
                  coalesce(reasons, [getvariable('unscored_reason')]) AS reasons,
                  label::TINYINT AS label,
                  coalesce(model_version, 'unscored') AS model_version,
                  place IS NOT NULL AS is_scored,
                  coalesce(reason_features, []) AS reason_features
           FROM (SELECT entity_id FROM features) LEFT JOIN scored USING (entity_id)
           LEFT JOIN training_labels USING (entity_id)
           WHERE (SELECT count(*) FROM scored) > 0"""
    )
