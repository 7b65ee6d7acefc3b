"""What each feature is worth: how much worse unseen rows are scored once its values are shuffled."""

import numpy as np
import pandas as pd
from scipy.special import logit

from fraud_assets.models.dataset import Dataset
from fraud_assets.models.reasons import swap_moves
from fraud_assets.models.study import Study
from fraud_assets.models.threads import one_thread

_MOST_NEGATIVES, _MOST_POSITIVES = 1_200, 400


@one_thread()
def importance(study: Study, data: Dataset) -> pd.Series:
    """Shares of the rise in log loss, on the test rows of the most telling protocol."""
    plan, random = study.plan, np.random.default_rng(0)
    numbers = [number for number, trial in enumerate(plan.trials) if trial.protocol == plan.protocols[0]]
    tested = random.permutation(np.concatenate([plan.trials[number].test for number in numbers]))
    classes = [tested[plan.labels[tested] == label] for label in (0, 1)]
    rows = np.r_[classes[0][:_MOST_NEGATIVES], classes[1][:_MOST_POSITIVES]]
    donors = random.choice(tested, len(rows))
    features = pd.Index([*plan.screening.allowed, *plan.screening.text])
    scores, moves = np.zeros(len(rows)), np.zeros((len(rows), len(features)))
    for number in numbers:
        blend, places = study.blends[number], np.flatnonzero(np.isin(rows, plan.trials[number].test))
        if not len(places):
            continue
        own, others = data.features.take(rows[places]), data.features.take(donors[places])
        scores[places] = blend.score(own)
        for name, model in blend.members.items():
            moved = swap_moves(model, own[model.columns], others[model.columns])
            moved = pd.DataFrame(moved, columns=model.columns).reindex(columns=features, fill_value=0).to_numpy()
            moves[places] += blend.weights[name] * moved

    # The sample holds more fraud than the rows do, which shifts the odds.
    truth = plan.labels[rows]
    scores += logit(truth.mean()) - logit(plan.labels[tested].mean())

    def loss(values: np.ndarray) -> float:
        return float(np.mean(np.logaddexp(0, values) - truth * values))

    lost = pd.Series([loss(scores + move) - loss(scores) for move in moves.T], features).clip(lower=0)
    return (lost / (lost.sum() or 1)).sort_values(ascending=False, kind="stable")
