"""Forward trials: each fifth of the labelled transfers is scored by a model of the ones before it."""

import numpy as np

from fraud_assets.models.dataset import Dataset
from fraud_assets.models.trials import Split, Trial, random_splits, time_blocks
from fraud_assets.quality.samples import has_both_classes

VALIDATION, TEST = 3, 4  # the fifths that follow the first 60%


def forward_fifths(data: Dataset) -> list[Trial]:
    """Transfers whose window was still filling have time 0 (see labels.sql): nothing trains on them."""
    assert data.time is not None
    time, labels, rows = data.time, data.labels, np.arange(len(data.labels))
    fifth, usable = time_blocks(time), time > 0

    def inner(later: int) -> list[Split]:
        train = rows[usable & (fifth < later)]
        for is_late in (fifth[train] == later - 1, time_blocks(time[train], 3) == 2):
            if is_late.mean() <= 2 / 3 and all(
                has_both_classes(labels[train[side]], 5) for side in (is_late, ~is_late)
            ):
                return [(train[~is_late], train[is_late])]
        return random_splits(train, labels, 3)

    trained = {later: rows[usable & (fifth < later)] for later in np.unique(fifth).tolist()}
    trained = {later: train for later, train in trained.items() if has_both_classes(labels[train])}
    # Investigations lag, so the last fifth may hold no known laundering yet: then the one before it is the test.
    tested = max((later for later in trained if has_both_classes(labels[fifth == later], 1)), default=None)
    if tested is None:
        return []
    trials = [
        Trial("forward" if later == tested else "earlier", train, rows[fifth == later], inner(later), ranks=True)
        for later, train in trained.items()
    ]
    return [*trials, Trial("final", rows[usable], rows[:0], inner(TEST + 1))]
