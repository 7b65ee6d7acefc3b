"""Which labelled rows train, which choose, and which test."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from sklearn.model_selection import StratifiedKFold, train_test_split

from fraud_assets.models.dataset import Dataset
from fraud_assets.quality.samples import has_both_classes

SEED = 42
FOLDS = 5

Split = tuple[np.ndarray, np.ndarray]
Protocol = Literal["cross_validation", "holdout", "forward", "earlier", "reviewed", "final"]


@dataclass(frozen=True, eq=False)
class Trial:
    """Settings, blend and thresholds are chosen on `inner`, which splits `train`; `test` only measures.

    The one `final` trial has no test rows: its model scores the unlabelled ones. An `earlier` trial
    ranks an early block of time, and a `reviewed` one the decided cases; both are left out of the evaluation.
    """

    protocol: Protocol
    train: np.ndarray
    test: np.ndarray
    inner: list[Split]
    ranks: bool = False  # whether its scores place its test rows in `ranked`

    def __post_init__(self) -> None:
        inside = np.zeros(max(self.train.max(), self.test.max(initial=0)) + 1, bool)
        inside[self.train] = True
        if inside[self.test].any() or not all(inside[rows].all() for split in self.inner for rows in split):
            raise ValueError("a trial's test rows would take part in its training")

    @property
    def validation(self) -> np.ndarray:
        return np.concatenate([rows for _, rows in self.inner])

    def placed(self, rows: np.ndarray) -> "Trial":
        """For a trial that was drawn among `rows` alone."""
        inner = [(rows[fitted], rows[validated]) for fitted, validated in self.inner]
        return replace(self, train=rows[self.train], test=rows[self.test], inner=inner)


def with_reviewed(trials: list[Trial], reviewed: np.ndarray) -> list[Trial]:
    """The model of new work learns from the reviewed rows. They are ranked by the one that it replaces."""
    if not trials or not len(reviewed):
        return trials
    *measured, final = trials
    before = replace(final, protocol="reviewed", test=reviewed, ranks=True)
    return [*measured, before, replace(final, train=np.r_[final.train, reviewed])]


def random_trials(data: Dataset, holdout: float = 0.2, count: int = FOLDS) -> list[Trial]:
    """Nested validation on `count` folds in half the usual fits: the model without folds i and j validates for both."""
    folds, rows = stratified_folds(data.labels, count), np.arange(len(data.labels))

    def splits(*without: int) -> list[Split]:
        return [(rows[~np.isin(folds, [*without, j])], rows[folds == j]) for j in range(count) if j not in without]

    trials = [
        Trial("cross_validation", rows[folds != i], rows[folds == i], splits(i), ranks=True) for i in range(count)
    ]
    train, test = holdout_split(data.labels, holdout)
    inner = trials[0].inner if np.array_equal(test, trials[0].test) else random_splits(train, data.labels)
    return [*trials, Trial("holdout", train, test, inner), Trial("final", rows, rows[:0], splits())]


def forward_trials(data: Dataset, periods: np.ndarray | None = None) -> list[Trial]:
    """The last block of time tests, and every choice is validated on rows later than those it was fitted on.

    Cross-validation ranks all labelled rows. `periods`, such as each labelled row's year, are the blocks where
    there are several.
    """
    assert data.time is not None, "forward trials need a time column in labels"
    time, labels, rows = data.time, data.labels, np.arange(len(data.labels))
    block = np.unique(time_blocks(time) if periods is None or not np.ptp(periods) else periods, return_inverse=True)[1]
    # A last block with a handful of labels, such as this year's first decisions, could measure nothing.
    while block.max() > 1 and not has_both_classes(labels[block == block.max()]):
        block = block.clip(max=block.max() - 1)

    def splits(among: np.ndarray) -> list[Split]:
        return (
            _later_splits(among, block[among], labels)
            or _later_splits(among, time_blocks(time[among], 3), labels)
            or random_splits(among, labels, 3)
        )

    earlier, last = rows[block < block.max()], rows[block == block.max()]
    if not has_both_classes(labels[earlier], FOLDS):
        return random_trials(data)
    folds = stratified_folds(labels)
    crossed = [
        Trial("cross_validation", train, test, splits(train), ranks=True)
        for train, test in ((rows[folds != i], rows[folds == i]) for i in range(FOLDS))
    ]
    return [
        Trial("forward", earlier, last, splits(earlier)),
        *crossed,
        replace(crossed[0], protocol="holdout", ranks=False),
        Trial("final", rows, rows[:0], splits(rows)),
    ]


def time_blocks(time: np.ndarray, count: int = 5) -> np.ndarray:
    """Each row's block of the time order. Blocks are about equal in size, and rows of one moment stay together."""
    _, moment, rows = np.unique(time, return_inverse=True, return_counts=True)
    return ((np.cumsum(rows) - rows / 2) * count / len(time)).astype(int)[moment]


def stratified_folds(labels: np.ndarray, count: int = FOLDS) -> np.ndarray:
    """Of five, fold 0 is the usual 80/20 holdout, so that one set of fits serves both protocols."""
    rest, _ = holdout_split(labels, 1 / count)
    folds = np.zeros(len(labels), int)
    for number, (_, rows) in enumerate(random_splits(rest, labels, count - 1), start=1):
        folds[rows] = number
    return folds


def holdout_split(labels: np.ndarray, share: float) -> Split:
    train, test = train_test_split(np.arange(len(labels)), test_size=share, stratify=labels, random_state=SEED)
    return np.sort(train), np.sort(test)


def random_splits(rows: np.ndarray, labels: np.ndarray, folds: int = FOLDS) -> list[Split]:
    splitter = StratifiedKFold(folds, shuffle=True, random_state=SEED)
    return [(rows[train], rows[test]) for train, test in splitter.split(rows, labels[rows])]


def _later_splits(rows: np.ndarray, block: np.ndarray, labels: np.ndarray) -> list[Split]:
    pairs = [(rows[block < later], rows[block == later]) for later in np.unique(block)[1:]]
    return [pair for pair in pairs if all(has_both_classes(labels[part], 3) for part in pair)][-2:]
