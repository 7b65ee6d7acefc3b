"""`selected`: a blend of the candidates, weighted on validation rows. A useless one gets no weight."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

from fraud_assets.models.threads import one_thread
from fraud_assets.models.training import Fit, Model
from fraud_assets.models.trials import Trial

# Shrinks toward equal weights, since candidates that agree cannot be told apart on a few hundred positives.
_PENALTY = 10.0
_NEGLIGIBLE = 0.03


@dataclass(frozen=True)
class Blend:
    """Scores are log-odds of the label, so that those of different trials can share one ranking."""

    members: dict[str, Model]
    weights: dict[str, float]
    shares: dict[str, float]  # each member's part in the blend
    intercept: float

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for model in self.members.values() for name in model.columns))

    def combine(self, scores: Mapping[str, np.ndarray]) -> np.ndarray:
        return (
            np.sum([weight * scores[name].astype(float) for name, weight in self.weights.items()], 0) + self.intercept
        )

    def score(self, features: pd.DataFrame, rows: np.ndarray | None = None) -> np.ndarray:
        return self.combine({name: model.score(features, rows) for name, model in self.members.items()})


def blend_trials(members: Mapping[str, Sequence[Fit]], trials: Sequence[Trial], labels: np.ndarray) -> list[Fit]:
    """From each candidate's fits, one for each trial, the fits of their blend."""
    blended = []
    for number, trial in enumerate(trials):
        fits = {name: own[number] for name, own in members.items()}
        model = blend(fits, labels[trial.validation])
        validation = model.combine({name: fit.validation_scores for name, fit in fits.items()})
        test = model.combine({name: fit.test_scores for name, fit in fits.items()})
        blended.append(Fit(model, {name: fits[name].settings for name in model.members}, validation, test))
    return blended


@one_thread()
def blend(fits: Mapping[str, Fit], labels: np.ndarray) -> Blend:
    """`labels` are those of the trial's validation rows."""
    names = np.array(list(fits))
    scores = np.column_stack([fit.validation_scores for fit in fits.values()]).astype(float)
    mean, spread = scores.mean(axis=0), scores.std(axis=0) + 1e-9
    standard = (scores - mean) / spread
    weights, _ = _weigh(standard, labels)
    # With no signal every weight is zero; the order must still be some model's, to be measured.
    kept = weights >= _NEGLIGIBLE * weights.sum() if weights.any() else np.arange(len(names)) == 0
    weights, intercept = _weigh(standard[:, kept], labels)
    weights = weights.clip(min=0.02)
    raw = weights / spread[kept]
    return Blend(
        {name: fits[name].model for name in names[kept].tolist()},
        dict(zip(names[kept].tolist(), raw.tolist(), strict=True)),
        dict(zip(names[kept].tolist(), (weights / weights.sum()).tolist(), strict=True)),
        float(intercept - raw @ mean[kept]),
    )


def _weigh(standard: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, float]:
    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights, margin = point[1:], standard @ point[1:] + point[0]
        residual, uneven = expit(margin) - labels, weights - weights.mean()
        value = (
            (np.logaddexp(0, margin) - labels * margin).sum() + _PENALTY * uneven @ uneven / 2 + weights @ weights / 2
        )
        return value, np.r_[residual.sum(), residual @ standard + _PENALTY * uneven + weights]

    start = np.r_[np.log(labels.mean()), np.zeros(standard.shape[1])]
    bounds = [(None, None)] + [(0, None)] * standard.shape[1]
    point = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return point[1:], float(point[0])
