"""The tables that fit models. They read the labelled rows alone, so new work refits nothing."""

import hashlib
from functools import partial

import polars as pl

from fraud_assets.core.versions import digest
from fraud_assets.models.blend import blend_trials
from fraud_assets.models.candidates import Candidate
from fraud_assets.models.evaluation import curve_points
from fraud_assets.models.loading import (
    TRAINING_SET,
    TRIALS,
    dataset_inputs,
    model_table,
    open_dataset,
    open_study,
    open_training_set,
)
from fraud_assets.models.plan import Plan, all_candidates, make_plan
from fraud_assets.models.spec import Scoring
from fraud_assets.models.study import SELECTED, Study
from fraud_assets.models.training import Fit, train
from fraud_assets.tables.table import Build, Output, Table

_TRIALS = dict.fromkeys(("trial", "training_rows", "validation_rows", "test_rows"), pl.Int64()) | dict.fromkeys(
    ("protocol", "held_out", "digest"), pl.String()
)
_FITS = {"trial": pl.Int32(), "protocol": pl.String(), "choice": pl.String(), "model_version": pl.String()}


def fitting_tables(spec: Scoring, budget: float) -> list[Table]:
    candidates = all_candidates(spec)
    return [
        Table(
            TRAINING_SET,
            "The size and fingerprint of what models learn from. The rows themselves are stored beside it.",
            partial(_training_set, spec),
            dataset_inputs(spec),
        ),
        Table(
            TRIALS,
            "One row a split of the labelled rows into those that train, choose and test.",
            partial(_trials, spec),
            (TRAINING_SET,),
        ),
        *(
            Table(
                model_table(candidate.name),
                candidate.description,
                partial(_candidate, spec, candidate, budget),
                (TRAINING_SET, TRIALS),
                kind="model",
            )
            for candidate in candidates
        ),
        Table(
            model_table(SELECTED),
            "The procedure behind the ranking: the candidates, blended by their worth on validation rows.",
            partial(_selected, spec, budget),
            (TRIALS, *(model_table(candidate.name) for candidate in candidates if candidate.selectable)),
            kind="model",
        ),
    ]


def model_version(plan: Plan, fits: list[Fit]) -> str:
    """Of the training rows and of how the models score them, so an upgrade that changes no score keeps it."""
    state = hashlib.sha256(plan.digest.encode())
    for fit in fits:
        state.update(fit.validation_scores.tobytes() + fit.test_scores.tobytes())
    return state.hexdigest()[:12]


def _training_set(spec: Scoring, build: Build) -> Output:
    data = open_dataset(spec, build).training_set
    order = b"" if data.filed is None else data.filed.tobytes()
    summary = {
        "labelled_rows": len(data.labels),
        "positives": int(data.labels.sum()),
        "columns": data.features.shape[1],
        "digest": data.digest,
        "ids_and_order": hashlib.sha256(data.ids.hash().to_numpy().tobytes() + order).hexdigest()[:16],
    }
    return Output(pl.DataFrame([summary]), model=data)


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
    plan: Plan = build.model(TRIALS)
    if not plan.protocols:
        return _unfitted("too few labels")
    if candidate.name not in plan.columns:
        return _unfitted(
            f"it is for tables of up to {candidate.most_rows:,} labelled rows"
            if len(plan.labels) > candidate.most_rows
            else "no column is of its kind"
        )
    fits = train(candidate, open_training_set(build), plan.trials, plan.columns[candidate.name])
    choices = [", ".join(f"{name} = {value}" for name, value in fit.settings.items()) for fit in fits]
    return _fitted(Study(spec, plan, {candidate.name: fits}), choices, budget)


def _selected(spec: Scoring, budget: float, build: Build) -> Output:
    members = open_study(spec, build)
    if not members.plan.protocols:
        return _unfitted("too few labels")
    fits = blend_trials(members.fits, members.plan.trials, members.plan.labels)
    choices = [", ".join(f"{name} {share:.0%}" for name, share in fit.model.shares.items()) for fit in fits]
    return _fitted(Study(spec, members.plan, {SELECTED: fits}), choices, budget)


def _unfitted(why: str) -> Output:
    return Output(pl.DataFrame(schema=_FITS), metadata={"trained": f"no: {why}"})


def _fitted(study: Study, choices: list[str], budget: float) -> Output:
    ((name, fits),), plan = study.fits.items(), study.plan
    version, curve = model_version(plan, fits), study.curve(study.in_protocol(name, plan.protocols[0]))
    metadata = {"model_version": version, "trained": "yes", "protocol": plan.protocols[0], "choice": choices[-1]}
    rows = [(number, trial.protocol, choices[number], version) for number, trial in enumerate(plan.trials)]
    return Output(
        pl.DataFrame(rows, _FITS, orient="row"),
        metadata={**metadata, **curve.metrics(budget), "curves": curve_points(curve).to_dict(as_series=False)},
        model=fits,
    )
