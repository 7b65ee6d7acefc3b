"""One dataset's trials, models and blends. A model is stored under its version, and fitted only once."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from filelock import FileLock

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import replacing
from fraud_assets.core.versions import code_version, digest
from fraud_assets.models.blend import Blend, blend
from fraud_assets.models.candidates import BEST_SINGLE_FEATURE, Candidate
from fraud_assets.models.dataset import Dataset, protected_columns
from fraud_assets.models.metrics import Curve
from fraud_assets.models.spec import Scoring
from fraud_assets.models.training import Fit, train
from fraud_assets.models.trials import Trial, with_reviewed
from fraud_assets.quality.copies import find_originals
from fraud_assets.quality.samples import has_both_classes

SELECTED = "selected"
_VERSIONS_KEPT = 3


@dataclass(frozen=True)
class Scored:
    """One model in one trial."""

    trial: Trial
    scores: np.ndarray  # of the test rows
    validation: Curve  # on the same scale, for thresholds

    def among(self, wanted: np.ndarray) -> "Scored":
        kept = wanted[self.trial.test]
        return Scored(replace(self.trial, test=self.trial.test[kept]), self.scores[kept], self.validation)


@dataclass
class Study:
    spec: Scoring
    data: Dataset
    leaks: Mapping[str, str] = field(default_factory=dict)
    folder: Path | None = None  # for stored models
    _fits: dict[str, list[Fit]] = field(default_factory=dict)

    @cached_property
    def barred(self) -> dict[str, str]:
        protected = dict.fromkeys(protected_columns(self.data.features), "is a protected attribute")
        barred = {**self.leaks, **self.spec.barred, **protected}
        return {name: why for name, why in barred.items() if name in self.data.features}

    @cached_property
    def allowed(self) -> list[str]:
        allowed = [name for name in self.data.features if name not in {*self.barred, *self.spec.context}]
        if not allowed:
            raise UserError(
                f"No column is left to rank by. Left out as identifiers, leaks or protected: {', '.join(self.barred)}."
            )
        return allowed

    @cached_property
    def version(self) -> str:
        return digest(code_version(), self.data.training_digest, self.allowed)[:12]

    @cached_property
    def originals(self) -> np.ndarray:
        """For each testable row, the first of its copies, which stands for them all."""
        data = self.data.testable
        if not (data.is_learnable and self.spec.merges_copies):
            return np.arange(len(data.labels))
        return find_originals(data.labelled[self.allowed], data.labels, data.time)

    @cached_property
    def tested(self) -> np.ndarray:
        return np.flatnonzero(self.originals == np.arange(len(self.originals)))

    @cached_property
    def trials(self) -> list[Trial]:
        if not has_both_classes(self.data.labels[self.tested]):
            return []
        if len(self.tested) == len(self.originals):
            trials = self.spec.trials(self.data.testable)
        else:
            trials = [trial.placed(self.tested) for trial in self.spec.trials(self.data.only(self.tested))]
        return with_reviewed(trials, np.arange(len(self.originals), len(self.data.labels)))

    @property
    def candidates(self) -> dict[str, Candidate]:
        return {candidate.name: candidate for candidate in (*self.spec.candidates, BEST_SINGLE_FEATURE)}

    def is_stored(self, name: str) -> bool:
        return self.folder is not None and (self.folder / f"{name}.{self.version}.pickle").exists()

    def fits(self, name: str) -> list[Fit]:
        if name not in self._fits:
            self._fits[name] = self._stored(name, self.folder) if self.folder else self._train(name)
        return self._fits[name]

    def _train(self, name: str) -> list[Fit]:
        candidate = self.candidates[name]
        context = self.spec.context if candidate.reads_context else ()
        return train(candidate, self.data, self.trials, [*self.allowed, *context])

    def _stored(self, name: str, folder: Path) -> list[Fit]:
        path = folder / f"{name}.{self.version}.pickle"
        with FileLock(folder / f".{name}.lock"):
            if path.exists():
                return list(pickle.loads(path.read_bytes()))
            fits = self._train(name)
            with replacing(path) as draft:
                draft.write_bytes(pickle.dumps(fits, pickle.HIGHEST_PROTOCOL))
            by_age = sorted(folder.glob(f"{name}.*.*"), key=lambda each: each.stat().st_mtime)
            for old in by_age[:-_VERSIONS_KEPT]:
                old.unlink()
        return fits

    @cached_property
    def blends(self) -> list[Blend]:
        """One for each trial."""
        names = [candidate.name for candidate in self.spec.candidates if candidate.selectable]
        return [
            blend({name: self.fits(name)[number] for name in names}, self.data.labels[trial.validation])
            for number, trial in enumerate(self.trials)
        ]

    def scored(self, name: str, number: int) -> Scored:
        trial = self.trials[number]
        if name == SELECTED:
            chosen = self.blends[number]
            fits = {member: self.fits(member)[number] for member in chosen.members}
            validation = chosen.combine({member: fit.validation_scores for member, fit in fits.items()})
            scores = chosen.combine({member: fit.test_scores for member, fit in fits.items()})
        else:
            # Standardised, so that folds with different settings can be pooled.
            fit = self.fits(name)[number]
            mean, spread = fit.validation_scores.mean(), fit.validation_scores.std() + 1e-9
            validation, scores = (fit.validation_scores - mean) / spread, (fit.test_scores - mean) / spread
        return Scored(trial, scores, Curve.of(self.data.labels[trial.validation], validation))

    @cached_property
    def protocols(self) -> list[str]:
        """Those that can be measured, the most telling first."""
        return [
            protocol
            for protocol in ("forward", "cross_validation", "holdout")
            if (tests := [trial.test for trial in self.trials if trial.protocol == protocol])
            and has_both_classes(self.data.labels[np.concatenate(tests)], 1)
        ]

    def in_protocol(self, name: str, protocol: str) -> list[Scored]:
        return [self.scored(name, number) for number, trial in enumerate(self.trials) if trial.protocol == protocol]

    def labels_of(self, results: list[Scored]) -> np.ndarray:
        return np.concatenate([self.data.labels[result.trial.test] for result in results])

    def curve(self, results: list[Scored]) -> Curve:
        return Curve.of(self.labels_of(results), np.concatenate([result.scores for result in results]))
