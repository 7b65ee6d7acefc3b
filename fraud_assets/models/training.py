"""Fits one candidate in every trial, tuning it on the trial's training rows alone."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fraud_assets.models.candidates import FEW_LABELS, Candidate
from fraud_assets.models.dataset import Dataset
from fraud_assets.models.estimators import Estimator
from fraud_assets.models.metrics import Curve
from fraud_assets.models.threads import run_fits
from fraud_assets.models.trials import SEED, Split, Trial

_BATCH_ROWS = 200_000


@dataclass(frozen=True)
class Model:
    """A fitted estimator and the columns that it was given."""

    estimator: Estimator
    columns: list[str]

    def score(self, features: pd.DataFrame, rows: np.ndarray | None = None) -> np.ndarray:
        given = features if features.columns.tolist() == self.columns else features[self.columns]
        rows = np.arange(len(features)) if rows is None else rows
        batches = [rows[start : start + _BATCH_ROWS] for start in range(0, len(rows), _BATCH_ROWS)]
        scores = [np.empty(0), *(self.estimator.score(given.take(batch)) for batch in batches)]
        return np.concatenate(scores, dtype=np.float32)


@dataclass(frozen=True)
class Fit:
    """A candidate, or the blend of them, in one trial."""

    model: Any  # a Model or a Blend
    settings: Mapping[str, Any]
    validation_scores: np.ndarray
    test_scores: np.ndarray


def train(candidate: Candidate, data: Dataset, trials: Sequence[Trial], columns: list[str]) -> list[Fit]:
    """One fit for each trial. Trials that train on the same rows share the work."""
    if candidate.untuned and len(data.labels) > FEW_LABELS:
        candidate = replace(candidate, grid=(candidate.untuned,))
    # A row's label feeds the history of later rows, so a model of those must do without such features.
    label_free = [name for name in columns if not data.note(name).uses_labels] or columns
    backward = [trial for trial in trials if label_free != columns and _looks_back(trial, data.time)]
    forward = [trial for trial in trials if trial not in backward]
    fits = dict(zip(forward, _train(candidate, data, forward, columns), strict=True))
    fits |= dict(zip(backward, _train(candidate, data, backward, label_free), strict=True))
    return [fits[trial] for trial in trials]


def _looks_back(trial: Trial, time: np.ndarray | None) -> bool:
    if time is None or trial.protocol in ("reviewed", "final"):
        return False
    return bool(time[trial.train].max() > time[trial.test].min())


def _train(candidate: Candidate, data: Dataset, trials: Sequence[Trial], columns: list[str]) -> list[Fit]:
    features, options = data.features[columns], range(len(candidate.grid))
    models: dict[tuple[bytes, int], Model] = {}
    scores: dict[tuple[bytes, int, bytes], np.ndarray] = {}

    def fit_and_score(rows: np.ndarray, option: int, targets: Mapping[bytes, np.ndarray]) -> None:
        key = _key(rows), option
        if key not in models:
            sample = training_sample(rows, data.labels, candidate)
            estimator = candidate.make(**candidate.grid[option])
            models[key] = Model(estimator.fit(features.take(sample), data.labels[sample]), columns)
        for name, target in targets.items():
            if (*key, name) not in scores:
                scores[*key, name] = models[key].score(features, target)

    def run(tasks: list[tuple[np.ndarray, int, np.ndarray]]) -> None:
        merged: dict[tuple[bytes, int], tuple[np.ndarray, int, dict[bytes, np.ndarray]]] = {}
        for rows, option, target in tasks:
            merged.setdefault((_key(rows), option), (rows, option, {}))[2][_key(target)] = target
        run_fits([partial(fit_and_score, *task) for task in merged.values()], len(data.labels))

    def inner(trial: Trial) -> list[Split]:
        return trial.inner if candidate.uses_labels else [(trial.train, trial.validation)]

    def validation_scores(trial: Trial, option: int) -> np.ndarray:
        return np.concatenate([scores[_key(rows), option, _key(target)] for rows, target in inner(trial)])

    def merit(trial: Trial, option: int) -> float:
        return Curve.of(data.labels[trial.validation], validation_scores(trial, option)).merit()

    run([(rows, option, target) for trial in trials for rows, target in inner(trial) for option in options])
    best = [int(np.argmax([merit(trial, option) for option in options])) for trial in trials]
    run([(trial.train, option, trial.test) for trial, option in zip(trials, best, strict=True)])
    return [
        Fit(
            models[_key(trial.train), option],
            candidate.grid[option],
            validation_scores(trial, option),
            scores[_key(trial.train), option, _key(trial.test)],
        )
        for trial, option in zip(trials, best, strict=True)
    ]


def _key(rows: np.ndarray) -> bytes:
    return hashlib.sha1(rows.data, usedforsecurity=False).digest()


def training_sample(rows: np.ndarray, labels: np.ndarray, candidate: Candidate) -> np.ndarray:
    """Every positive is kept, unless the candidate must not know which they are."""
    kept = (labels[rows] == 1) & candidate.uses_labels
    if np.count_nonzero(~kept) <= candidate.most_negatives:
        return rows
    chosen = np.random.default_rng(SEED).choice(rows[~kept], candidate.most_negatives, replace=False)
    return np.sort(np.concatenate([rows[kept], chosen]))
