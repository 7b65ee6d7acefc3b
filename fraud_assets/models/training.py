"""Fits candidates on some of the labelled rows and scores others. Trials that train on the same rows share the fit."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from fraud_assets.models.candidates import FEW_LABELS, Candidate
from fraud_assets.models.dataset import Dataset
from fraud_assets.models.estimators import Boosted, Estimator
from fraud_assets.models.metrics import Curve
from fraud_assets.models.threads import run_fits
from fraud_assets.models.trials import SEED, Trial

_BATCH_ROWS, _FEWEST_DRAWN = 200_000, 100


@dataclass(frozen=True)
class Model:
    """A fitted estimator and the columns that it was given."""

    estimator: Estimator
    columns: list[str]

    @property
    def used(self) -> list[str]:
        """The columns that can move its score."""
        return list(getattr(self.estimator, "used", self.columns))

    def score(self, features: pd.DataFrame, rows: np.ndarray | None = None) -> np.ndarray:
        given = features if features.columns.tolist() == self.columns else features[self.columns]
        if rows is None and 0 < len(given) <= _BATCH_ROWS:
            return self.estimator.score(given).astype(np.float32)
        rows = np.arange(len(features)) if rows is None else rows
        batches = [rows[start : start + _BATCH_ROWS] for start in range(0, len(rows), _BATCH_ROWS)]
        scores = [np.empty(0), *(self.estimator.score(given.take(batch)) for batch in batches)]
        return np.concatenate(scores, dtype=np.float32)


@dataclass(frozen=True)
class Fit:
    """A candidate, or the blend of them, in one trial."""

    model: Any  # a Model or a Blend; None where only its scores are kept
    settings: Mapping[str, Any]
    validation_scores: np.ndarray
    test_scores: np.ndarray
    is_full: bool = True  # else it was fitted on only a part of the trial's training rows
    entrants: Mapping[str, "Fit"] = field(default_factory=dict)  # of a blend: each candidate in its race


@dataclass(frozen=True)
class _Job:
    candidate: Candidate
    settings: Mapping[str, Any]
    columns: list[str]
    rows: np.ndarray  # to fit on

    @property
    def is_boosted(self) -> bool:
        return isinstance(self.candidate.make, type) and issubclass(self.candidate.make, Boosted)

    @cached_property
    def key(self) -> tuple:
        rows = hashlib.sha1(self.rows.data, usedforsecurity=False).digest()
        return self.candidate.name, repr(self.settings), len(self.columns), rows


class Trainer:
    """`columns` are each candidate's."""

    def __init__(self, data: Dataset, columns: Mapping[str, list[str]]) -> None:
        self.data, self.columns = data, columns
        self._fitted: dict[tuple, tuple[Model, np.ndarray]] = {}  # with its score of each row, or NaN so far

    def validate(self, entries: Sequence[tuple[Candidate, Trial]]) -> list[Fit]:
        """Each candidate with its best settings, fitted only on the trial's inner splits."""
        options = [
            [[(self._job(each, option, trial, rows), target) for rows, target in trial.inner] for option in grid]
            for each, trial in entries
            for grid in [self._grid(each)]
        ]
        self._run(task for grid in options for tasks in grid for task in tasks)
        best = []
        for (_, trial), grid in zip(entries, options, strict=True):
            scores = [np.concatenate([self._scores(*task) for task in tasks]) for tasks in grid]
            labels = self.data.labels[trial.validation]
            option = int(np.argmax([Curve.of(labels, each).merit() for each in scores])) if len(grid) > 1 else 0
            best.append(Fit(None, grid[option][0][0].settings, scores[option], np.empty(0), is_full=False))
        return best

    def test(self, entries: Sequence[tuple[Candidate, Trial, Fit, bool]]) -> list[Fit]:
        """Scores each trial's test rows: by a full fit where that is asked for or at hand, else by an inner one."""
        tasks = []
        for candidate, trial, fit, in_full in entries:
            job = self._job(candidate, fit.settings, trial, trial.train)
            in_full |= job.key in self._fitted
            tasks.append((job if in_full else replace(job, rows=trial.inner[-1][0]), trial.test, in_full))
        self._run((job, target) for job, target, _ in tasks)
        return [
            replace(fit, model=self._fitted[job.key][0], test_scores=self._scores(job, target), is_full=in_full)
            for (_, _, fit, _), (job, target, in_full) in zip(entries, tasks, strict=True)
        ]

    def _grid(self, candidate: Candidate) -> Sequence[Mapping[str, Any]]:
        return (candidate.if_many,) if candidate.if_many and len(self.data.labels) > FEW_LABELS else candidate.grid

    def _job(self, candidate: Candidate, settings: Mapping[str, Any], trial: Trial, rows: np.ndarray) -> _Job:
        columns = self.columns[candidate.name]
        # A row's label feeds the history of later rows, so a model of those must do without such features.
        if self.data.has_label_history and _looks_back(trial, self.data.time):
            columns = [name for name in columns if not self.data.note(name).uses_labels] or columns
        return _Job(candidate, settings, columns, rows)

    def _scores(self, job: _Job, target: np.ndarray) -> np.ndarray:
        return self._fitted[job.key][1][target]

    def _run(self, tasks: Iterable[tuple[_Job, np.ndarray]]) -> None:
        merged: dict[tuple, tuple[_Job, list[np.ndarray]]] = {}
        for job, target in tasks:
            merged.setdefault(job.key, (job, []))[1].append(target)
        # Boosted trees on the same rows run in turn, and share their bins.
        groups: dict[object, list[tuple[_Job, list[np.ndarray]]]] = {}
        for key, (job, targets) in merged.items():
            groups.setdefault((key[-1], job.candidate.most_negatives) if job.is_boosted else key, []).append(
                (job, targets)
            )
        largest_first = sorted(groups.values(), key=lambda group: -len(group) * len(group[0][0].rows))
        run_fits([partial(self._run_group, group) for group in largest_first], len(self.data.labels))

    def _run_group(self, group: list[tuple[_Job, list[np.ndarray]]]) -> None:
        shared: dict = {}
        for job, targets in group:
            self._fit_and_score(job, targets, shared)

    def _fit_and_score(self, job: _Job, targets: list[np.ndarray], shared: dict) -> None:
        features, labels, key = self.data.features, self.data.labels, job.key
        if key not in self._fitted:
            sample, estimator = training_sample(job.rows, labels, job.candidate), job.candidate.make(**job.settings)
            estimator.fit(features.take(sample)[job.columns], labels[sample], *[shared] * job.is_boosted)
            self._fitted[key] = Model(estimator, job.columns), np.full(len(labels), np.nan, np.float32)
        (model, scores), is_wanted = self._fitted[key], np.zeros(len(labels), bool)
        is_wanted[np.concatenate(targets)] = True
        rows = np.flatnonzero(is_wanted & np.isnan(scores))
        scores[rows] = model.score(features, rows)


def train(candidate: Candidate, data: Dataset, trials: Sequence[Trial], columns: list[str]) -> list[Fit]:
    """One candidate, in full in every trial."""
    trainer = Trainer(data, {candidate.name: columns})
    fits = trainer.validate([(candidate, trial) for trial in trials])
    return trainer.test([(candidate, trial, fit, True) for trial, fit in zip(trials, fits, strict=True)])


def _looks_back(trial: Trial, time: np.ndarray | None) -> bool:
    if time is None or trial.protocol in ("reviewed", "final"):
        return False
    return bool(time[trial.train].max() > time[trial.test].min())


def training_sample(rows: np.ndarray, labels: np.ndarray, candidate: Candidate) -> np.ndarray:
    """Every fit keeps the same share of the honest rows, so that all give scores on one scale."""
    if len(labels) <= candidate.most_negatives:
        return rows
    is_drawn = np.random.default_rng(SEED).random(len(labels))[rows] < candidate.most_negatives / len(labels)
    return rows[is_drawn | ((labels[rows] == 1) & candidate.uses_labels)] if is_drawn.sum() >= _FEWEST_DRAWN else rows
