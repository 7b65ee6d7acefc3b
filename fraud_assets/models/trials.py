"""Which labelled rows train, which choose, and which test."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from sklearn.model_selection import StratifiedKFold, train_test_split

from fraud_assets.models.dataset import Dataset
from fraud_assets.quality.samples import FEWEST_OF_A_CLASS, has_both_classes

SEED = 42
FOLDS = 5
_BACKTESTED_PERIODS, _ENOUGH_TO_CHOOSE = 3, 200
# The race of five folds takes two fits, each of which leaves out these folds.
_LEFT_OUT = ((0, 1, 2), (2, 3, 4))
# With few frauds it takes four, so that every training row has a say in the choice.
_ALL_LEFT_OUT = ((0, 1, 2), (0, 3, 4), (1, 3, 4), (2, 3, 4))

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
    held_out: str | None = None  # the column whose entities are never split between training and test
    design_effect: float = 1  # how many test rows then count as one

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


def random_trials(
    data: Dataset, holdout: float = 0.2, count: int = FOLDS, left_out: Sequence[tuple[int, ...]] = ()
) -> list[Trial]:
    """Nested validation in few fits: a model that leaves some folds out validates each one's trial on the others."""
    rows, entities = np.arange(len(data.labels)), data.entities
    if entities and min(len(np.unique(entities.groups[data.labels == label])) for label in (0, 1)) < FEWEST_OF_A_CLASS:
        return []
    folds = _entity_folds(entities.groups, data.labels, count) if entities else stratified_folds(data.labels, count)
    left_out = left_out or (_LEFT_OUT if has_both_classes(data.labels, _ENOUGH_TO_CHOOSE) else _ALL_LEFT_OUT)

    def splits(*tested: int) -> list[Split]:
        first = {j: out for out in reversed(left_out) if set(tested) <= set(out) for j in out if j not in tested}
        return [(rows[~np.isin(folds, out)], rows[folds == j]) for j, out in sorted(first.items())]

    trials = [
        Trial("cross_validation", rows[folds != i], rows[folds == i], splits(i), ranks=True) for i in range(count)
    ]
    train, test = (trials[0].train, trials[0].test) if entities else holdout_split(data.labels, holdout)
    inner = trials[0].inner if np.array_equal(test, trials[0].test) else random_splits(train, data.labels, 2)
    trials += [Trial("holdout", train, test, inner), Trial("final", rows, rows[:0], splits())]
    if entities:
        return [replace(trial, held_out=entities.column, design_effect=entities.design_effect) for trial in trials]
    return trials


def rolling_trials(data: Dataset) -> list[Trial]:
    """Each block of time is tested by a model of the labels that were known when it began.

    Without a delay, that model also validates the choices of later blocks, so a block costs one fit.
    """
    assert data.time is not None, "rolling trials need a time column in labels"
    time, labels, rows = data.time, data.labels, np.arange(len(data.labels))
    known = time if data.known is None else data.known

    def periods(usable: np.ndarray, known: np.ndarray) -> list[Split]:
        block = _with_thin_end_merged(time_blocks(time[usable]), labels[usable])
        tests = [usable[block == later] for later in range(1, block.max() + 1)]
        splits = [(usable[(usable < test[0]) & (known[usable] <= time[test[0]])], test) for test in tests]
        splits = [(train, test) for train, test in splits if has_both_classes(labels[train], FOLDS)]
        return splits if any(has_both_classes(labels[test], 1) for _, test in splits) else []

    # Until the first label is known, features of past fraud are empty, and such rows would teach a model to do without.
    usable = rows[time >= known[time > 0].min(initial=time.max())] if data.has_label_history else rows
    if 2 * len(usable) < len(rows) or not periods(usable, known):
        usable = rows
    # A delay nearly as long as the labelled history would leave nothing to test.
    unbroken = periods(usable, time)
    if not (splits := periods(usable, known) or unbroken):
        return random_trials(data)

    def inner(among: np.ndarray) -> list[Split]:
        within = [(train, np.intersect1d(test, among, True)) for train, test in unbroken if np.isin(train, among).all()]
        shared = [split for split in within if has_both_classes(labels[split[1]])]
        return (
            shared[-1 if shared and has_both_classes(labels[shared[-1][1]], _ENOUGH_TO_CHOOSE) else -2 :]
            or _later_splits(among, time_blocks(time[among], 3), labels)[-1:]
            or random_splits(among, labels, 3)
        )

    trials = [
        Trial("forward" if len(splits) - number <= _BACKTESTED_PERIODS else "earlier", train, test, inner(train), True)
        for number, (train, test) in enumerate(splits)
    ]
    # Too little comes before the first rows, so a model of the later ones ranks them. That is never measured.
    first, later = np.split(rows, splits[0][1][:1])
    if has_both_classes(labels[later], FOLDS):
        trials.insert(0, Trial("earlier", later, first, inner(later)[-1:], ranks=True))
    return [*trials, Trial("final", usable, rows[:0], inner(usable))]


def forward_trials(data: Dataset, periods: np.ndarray | None = None) -> list[Trial]:
    """The last block of time tests, and every choice is validated on rows later than those it was fitted on.

    Cross-validation ranks all labelled rows. `periods`, such as each labelled row's year, are the blocks where
    there are several.
    """
    assert data.time is not None, "forward trials need a time column in labels"
    time, labels, rows = data.time, data.labels, np.arange(len(data.labels))
    block = _with_thin_end_merged(time_blocks(time) if periods is None or not np.ptp(periods) else periods, labels)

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

    def fold_trial(number: int) -> Trial:
        """Folds share a race: it is fitted on the earlier rows of two others."""
        out, train = next(each for each in _LEFT_OUT if number in each), rows[folds != number]
        shared = earlier[~np.isin(folds[earlier], out)], last[folds[last] != number]
        inner = [shared] if all(has_both_classes(labels[part]) for part in shared) else splits(train)
        return Trial("cross_validation", train, rows[folds == number], inner, ranks=True)

    crossed = [fold_trial(number) for number in range(FOLDS)]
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


def _with_thin_end_merged(periods: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Numbered from 0. A last period with a handful of labels, such as this year's first, could measure nothing."""
    block = np.unique(periods, return_inverse=True)[1]
    while block.max() > 1 and not has_both_classes(labels[block == block.max()]):
        block = block.clip(max=block.max() - 1)
    return np.asarray(block)


def _entity_folds(groups: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Entities are dealt out in the order of their frauds, so that each fold gets its share."""
    shuffled = np.random.default_rng(SEED).permutation(groups.max() + 1)
    order = shuffled[np.argsort(-np.bincount(groups, labels)[shuffled], kind="stable")]
    return np.asarray(order.argsort()[groups] % count)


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
