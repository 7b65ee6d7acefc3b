"""The tables that fit models. They read the training set alone, so most deliveries refit nothing."""

import hashlib
from functools import partial

import polars as pl

from fraud_assets.core.versions import digest
from fraud_assets.models.candidates import Candidate
from fraud_assets.models.evaluation import curve_points
from fraud_assets.models.loading import (
    TRAINING_SET,
    TRIALS,
    model_table,
    open_plan,
    open_study,
    open_training_set,
)
from fraud_assets.models.plan import all_candidates, make_plan
from fraud_assets.models.race import compare, select
from fraud_assets.models.spec import Scoring
from fraud_assets.models.study import SELECTED, Study
from fraud_assets.tables.table import Build, Output, Table

_TRIALS = dict.fromkeys(("trial", "training_rows", "validation_rows", "test_rows"), pl.Int64()) | dict.fromkeys(
    ("protocol", "held_out", "digest"), pl.String()
)
_FITS = {
    "trial": pl.Int32(),
    **dict.fromkeys(("protocol", "choice", "model_version"), pl.String()),
    "is_full": pl.Boolean(),
}


def fitting_tables(spec: Scoring, budget: float) -> list[Table]:
    return [
        Table(
            TRIALS,
            "One row a split of the labelled rows into those that train, choose and test.",
            partial(_trials, spec),
            (TRAINING_SET,),
        ),
        Table(
            model_table(SELECTED),
            "The procedure behind the ranking: in each trial the candidates race, and the best three are blended.",
            partial(_selected, spec, budget),
            (TRAINING_SET, TRIALS),
            kind="model",
        ),
        *(
            Table(
                model_table(candidate.name),
                candidate.description,
                partial(_candidate, spec, candidate, budget),
                (TRAINING_SET, TRIALS, *[model_table(SELECTED)] * candidate.selectable),
                kind="model",
            )
            for candidate in all_candidates(spec)
        ),
    ]


def _trials(spec: Scoring, build: Build) -> Output:
    plan = make_plan(spec, open_training_set(build))
    splits = [(trial.protocol, trial.train.tobytes(), trial.test.tobytes()) for trial in plan.trials]
    state = digest(plan.digest, vars(plan.screening), hashlib.sha256(b"".join(b + c for _, b, c in splits)).hexdigest())
    rows = [
        (number, len(trial.train), len(trial.validation), len(trial.test), trial.protocol, trial.held_out, state)
        for number, trial in enumerate(plan.trials)
    ]
    return Output(pl.DataFrame(rows or [(None, 0, 0, 0, None, None, state)], _TRIALS, orient="row"), model=plan)


def _candidate(spec: Scoring, candidate: Candidate, budget: float, build: Build) -> Output:
    plan = open_plan(build)
    if not plan.protocols:
        return _unfitted("too few labels")
    if candidate.name not in plan.columns:
        return _unfitted(
            f"it is for tables of up to {candidate.most_rows:,} labelled rows"
            if len(plan.labels) > candidate.most_rows
            else "no column is of its kind"
        )
    selected = open_study(spec, build).selected if candidate.selectable else ()
    fits = compare(candidate, open_training_set(build), plan, selected)
    choices = {n: ", ".join(f"{name} = {value}" for name, value in fit.settings.items()) for n, fit in fits.items()}
    return _fitted(Study(spec, plan, {candidate.name: fits}), choices, budget)


def _selected(spec: Scoring, budget: float, build: Build) -> Output:
    plan = open_plan(build)
    if not plan.protocols:
        return _unfitted("too few labels")
    fits = dict(enumerate(select(spec.candidates, open_training_set(build), plan)))
    choices = {n: ", ".join(f"{name} {part:.0%}" for name, part in fit.model.shares.items()) for n, fit in fits.items()}
    return _fitted(Study(spec, plan, {SELECTED: fits}), choices, budget)


def _unfitted(why: str) -> Output:
    return Output(pl.DataFrame(schema=_FITS), metadata={"trained": f"no: {why}"})


def _fitted(study: Study, choices: dict[int, str], budget: float) -> Output:
    ((name, fits),), plan = study.fits.items(), study.plan
    version, curve = study.version(name), study.curve(study.in_protocol(name, plan.protocols[0]))
    choice = choices[max(choices)]
    metadata = {"model_version": version, "trained": "yes", "protocol": plan.protocols[0], "choice": choice}
    rows = [(n, plan.trials[n].protocol, choices[n], version, fit.is_full) for n, fit in fits.items()]
    return Output(
        pl.DataFrame(rows, _FITS, orient="row"),
        metadata={**metadata, **curve.metrics(budget), "curves": curve_points(curve).to_dict(as_series=False)},
        model=fits,
    )
