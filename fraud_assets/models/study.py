"""Fitted models' scores, by trial and by protocol. Nothing here fits."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from fraud_assets.models.blend import Blend
from fraud_assets.models.metrics import Curve
from fraud_assets.models.plan import Plan
from fraud_assets.models.spec import Scoring
from fraud_assets.models.training import Fit
from fraud_assets.models.trials import Trial

SELECTED = "selected"


@dataclass(frozen=True)
class Scored:
    """One model in one trial."""

    trial: Trial
    scores: np.ndarray  # of the test rows
    validation: Curve  # on the same scale, for thresholds

    def among(self, wanted: np.ndarray) -> "Scored":
        kept = wanted[self.trial.test]
        return Scored(replace(self.trial, test=self.trial.test[kept]), self.scores[kept], self.validation)


@dataclass(frozen=True)
class Study:
    spec: Scoring
    plan: Plan
    fits: Mapping[str, Mapping[int, Fit]]  # of each model, by trial: all for `selected`, else those that are measured

    @property
    def selected(self) -> list[Fit]:
        return list(self.fits[SELECTED].values())

    @property
    def blends(self) -> list[Blend]:
        return [fit.model for fit in self.selected]

    def version(self, name: str = SELECTED) -> str:
        """Of the training rows and of how the model scores them, so an upgrade that changes no score keeps it."""
        state = hashlib.sha256(self.plan.digest.encode())
        for fit in self.fits[name].values():
            state.update(fit.validation_scores.tobytes() + fit.test_scores.tobytes())
        return state.hexdigest()[:12]

    def scored(self, name: str, number: int) -> Scored:
        trial, fit = self.plan.trials[number], self.fits[name][number]
        validation, scores = fit.validation_scores, fit.test_scores
        if name != SELECTED:
            # Standardised, so that folds with different settings can be pooled.
            mean, spread = validation.mean(), validation.std() + 1e-9
            validation, scores = (validation - mean) / spread, (scores - mean) / spread
        return Scored(trial, scores, Curve.of(self.plan.labels[trial.validation], validation))

    def in_protocol(self, name: str, protocol: str) -> list[Scored]:
        return [self.scored(name, n) for n, trial in enumerate(self.plan.trials) if trial.protocol == protocol]

    def labels_of(self, results: list[Scored]) -> np.ndarray:
        return np.concatenate([self.plan.labels[result.trial.test] for result in results])

    def curve(self, results: list[Scored]) -> Curve:
        return Curve.of(self.labels_of(results), np.concatenate([result.scores for result in results]))
