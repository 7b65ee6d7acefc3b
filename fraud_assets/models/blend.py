"""`selected`: a blend of the candidates, weighted on validation rows. A useless one gets no weight."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

from fraud_assets.models.threads import one_thread
from fraud_assets.models.training import Model

# Shrinks toward equal weights, since candidates that agree cannot be told apart on a few hundred positives.
_PENALTY = 10.0
_NEGLIGIBLE, _MOST_MEMBERS = 0.03, 3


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


@one_thread()
def blend(validation_scores: Mapping[str, np.ndarray], labels: np.ndarray) -> Blend:
    """The weights of the best few candidates. The caller fits those as its members."""
    names = np.array(list(validation_scores))
    scores = np.column_stack(list(validation_scores.values())).astype(float)
    mean, spread = scores.mean(axis=0), scores.std(axis=0) + 1e-9
    standard, kept = (scores - mean) / spread, np.arange(len(names))
    weights, intercept = _weigh(standard, labels)
    # With no signal every weight is zero; the order must still be some model's, to be measured.
    while len(kept) > _MOST_MEMBERS or (len(kept) > 1 and weights.min() <= _NEGLIGIBLE * weights.sum()):
        kept = np.delete(kept, len(kept) - 1 - weights[::-1].argmin())
        weights, intercept = _weigh(standard[:, kept], labels)
    weights = weights.clip(min=0.02)
    raw = weights / spread[kept]
    return Blend(
        {},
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
