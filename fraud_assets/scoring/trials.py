"""Which labelled rows train, which choose, and which test."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from sklearn.model_selection import StratifiedKFold, train_test_split

from fraud_assets.scoring.dataset import FEWEST_OF_A_CLASS, Dataset

SEED = 42
FOLDS = 5

Split = tuple[np.ndarray, np.ndarray]
Protocol = Literal["cross_validation", "holdout", "forward", "earlier", "final"]


@dataclass(frozen=True, eq=False)
class Trial:
    """Settings, blend and thresholds are chosen on `inner`, which splits `train`; `test` only measures.

    The one `final` trial has no test rows: its model scores the unlabelled ones. An `earlier` trial
    ranks an early block of time, and is left out of the evaluation.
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


def forward_trials(
    data: Dataset, blocks: int = 5, cross_validate: bool = True, periods: np.ndarray | None = None
) -> list[Trial]:
    """The last block of time tests, and every choice is validated on rows later than those it was fitted on.

    Cross-validation ranks all labelled rows. Without it, each block is ranked by the blocks before it.
    `periods`, such as each labelled row's year, are the blocks where there are several.
    """
    rows = np.arange(len(data.labels))
    block = time_blocks(data, blocks)
    if periods is not None and np.ptp(periods):
        block = np.unique(periods, return_inverse=True)[1]
    # A last block with a handful of labels, such as this year's first decisions, could measure nothing.
    while block.max() > 1 and not _both_classes(data.labels[block == block.max()], FEWEST_OF_A_CLASS):
        block = block.clip(max=block.max() - 1)

    def splits(among: np.ndarray) -> list[Split]:
        return (
            _later_splits(among, block[among], data.labels)
            or _later_splits(among, time_blocks(data, 3, among), data.labels)
            or random_splits(among, data.labels, 3)
        )

    last = block.max()
    if not last or not _both_classes(data.labels[block < last], FOLDS):
        return random_trials(data)
    trials = []
    for later in [last] if cross_validate else range(1, last + 1):
        train = rows[block < later]
        if _both_classes(data.labels[train], FOLDS):
            protocol: Protocol = "forward" if later == last else "earlier"
            trials.append(Trial(protocol, train, rows[block == later], splits(train), not cross_validate))
    if cross_validate:
        folds = stratified_folds(data.labels)
        for train, test in ((rows[folds != i], rows[folds == i]) for i in range(FOLDS)):
            trials.append(Trial("cross_validation", train, test, splits(train), ranks=True))
        trials.append(replace(trials[-FOLDS], protocol="holdout", ranks=False))
    return [*trials, Trial("final", rows, rows[:0], splits(rows))]


def time_blocks(data: Dataset, blocks: int, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """About equal in size. Rows of one moment stay together."""
    assert data.time is not None, "forward trials need a time column in labels"
    moments, counts = np.unique(data.time[rows], return_counts=True)
    middle = (np.cumsum(counts) - counts / 2) / counts.sum()
    block = np.unique((middle * blocks).astype(int), return_inverse=True)[1]
    return block[np.searchsorted(moments, data.time[rows])]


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
    return [pair for pair in pairs if all(_both_classes(labels[part], 3) for part in pair)][-2:]


def _both_classes(labels: np.ndarray, fewest: int) -> bool:
    return bool(np.bincount(labels, minlength=2).min() >= fewest)
