"""What will be fitted: which candidates, on which columns, in which trials. It holds no feature's values."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fraud_assets.core.versions import digest
from fraud_assets.models.candidates import BEST_SINGLE_FEATURE, Candidate
from fraud_assets.models.dataset import Dataset
from fraud_assets.models.screening import Screening, screen
from fraud_assets.models.spec import Scoring
from fraud_assets.models.trials import Trial, with_reviewed
from fraud_assets.quality.copies import find_originals
from fraud_assets.quality.samples import has_both_classes


@dataclass(frozen=True)
class Plan:
    digest: str  # of the rows and columns that models may see
    labels: np.ndarray
    screening: Screening
    columns: dict[str, list[str]]  # for each candidate that takes part
    originals: np.ndarray  # for each testable row, the first of its copies, which stands for them all
    trials: list[Trial]

    @cached_property
    def protocols(self) -> list[str]:
        """Those that can be measured, the most telling first."""
        return [
            protocol
            for protocol in ("forward", "cross_validation", "holdout")
            if (tests := [trial.test for trial in self.trials if trial.protocol == protocol])
            and has_both_classes(self.labels[np.concatenate(tests)], 1)
        ]

    @property
    def first_copies(self) -> np.ndarray:
        """`originals` for every labelled row: a reviewed one stands for itself."""
        return np.r_[self.originals, np.arange(len(self.originals), len(self.labels))]

    @property
    def design_effect(self) -> float:
        return max((trial.design_effect for trial in self.trials), default=1)

    @property
    def held_out(self) -> str | None:
        """The column whose entities no trial splits."""
        return next((trial.held_out for trial in self.trials if trial.held_out), None)


def all_candidates(spec: Scoring) -> tuple[Candidate, ...]:
    return *spec.candidates, BEST_SINGLE_FEATURE


def make_plan(spec: Scoring, data: Dataset) -> Plan:
    """`data` is a training set."""
    screening, testable = screen(spec, data), data.testable
    used = [*screening.allowed, *screening.text]
    originals = np.arange(len(testable.labels))
    if testable.is_learnable and spec.merges_copies:
        originals = find_originals(testable.labelled[used], testable.labels, testable.time)
    tested = np.flatnonzero(originals == np.arange(len(originals)))
    if not has_both_classes(data.labels[tested]):
        trials = []
    elif len(tested) == len(originals):
        trials = spec.trials(testable)
    else:
        trials = [trial.placed(tested) for trial in spec.trials(data.only(tested))]
    trials = with_reviewed(trials, np.arange(len(originals), len(data.labels)))
    columns = {
        candidate.name: given
        for candidate in all_candidates(spec)
        if len(data.labels) <= candidate.most_rows and (given := _columns(candidate, spec, screening))
        if not candidate.applies or candidate.applies(data.labelled[given])
    }
    return Plan(digest(data.digest, columns), data.labels, screening, columns, originals, trials)


def _columns(candidate: Candidate, spec: Scoring, screening: Screening) -> list[str]:
    assert not (candidate.columns and candidate.selectable), "a selectable candidate cannot pick its own columns"
    if candidate.columns:
        return list(candidate.columns)
    if candidate.reads_text or (candidate is BEST_SINGLE_FEATURE and not screening.allowed):
        return screening.text
    given = [*screening.allowed, *(spec.context if candidate.reads_context else ())]
    return [name for name in given if name not in candidate.without] or given
