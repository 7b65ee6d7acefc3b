"""Learns from reviewers' decisions on earlier years, once there are enough and only where it validates better."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression

from fraud_assets.domains.conservator.model import folds
from fraud_assets.domains.conservator.signals import SIGNALS
from fraud_assets.models.metrics import Curve
from fraud_assets.models.threads import one_thread
from fraud_assets.quality.findings import Finding
from fraud_assets.quality.samples import has_both_classes

FEWEST_OF_EACH = 20
_FOLDS, _RESAMPLES, _CONFIDENCE = 5, 500, 0.95


@dataclass(frozen=True)
class Feedback:
    suspicion: np.ndarray
    is_used: bool
    finding: Finding


@one_thread()
def learn_from_decisions(decided: pl.DataFrame, features: pl.DataFrame) -> Feedback:
    """`decided` holds the features and `label` of earlier years' decided cases."""
    suspicion, labels = features["suspicion"].to_numpy(), decided["label"].to_numpy()
    confirmed, cleared = int(labels.sum()), int((labels == 0).sum())
    detail = f"Earlier years hold {confirmed:,} confirmed and {cleared:,} cleared cases"
    if min(confirmed, cleared) < FEWEST_OF_EACH:
        detail += f"; learning from them takes {FEWEST_OF_EACH} of each."
        return Feedback(suspicion, False, Finding("feedback", "ranked", True, detail))
    inputs, people = _inputs(decided), decided["entity_id"].rank("dense").to_numpy().astype(int)
    fold = folds(people.max() + 1, _FOLDS)[people]
    held_out = np.zeros(len(labels))
    for number in np.unique(fold):
        held_out[fold == number] = _adjusted(inputs[fold != number], labels[fold != number], inputs[fold == number])
    before, after = _auc(labels, inputs[:, 0]), _auc(labels, held_out)
    samples = np.random.default_rng(0).integers(len(labels), size=(_RESAMPLES, len(labels)))
    wins = np.mean([_auc(labels[rows], held_out[rows]) > _auc(labels[rows], inputs[rows, 0]) for rows in samples])
    is_used = bool(wins >= _CONFIDENCE)
    detail += f". On people held out, learning from them takes ROC AUC from {before:.2f} to {after:.2f}, "
    detail += "so it is used." if is_used else "which is not clearly better, so it is not used."
    if is_used:
        suspicion = _adjusted(inputs, labels, _inputs(features))
    return Feedback(suspicion, is_used, Finding("feedback", "ranked", True, detail))


def _inputs(features: pl.DataFrame) -> np.ndarray:
    """Decided cases come from the top of a queue, so only a signal that stands out is given a say."""
    return features.select("suspicion", (pl.col(list(SIGNALS)) - 1.5).clip(0, 3)).to_numpy()


def _adjusted(inputs: np.ndarray, labels: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Reweighs the signals. The suspicion always counts, as it alone knows the cases that nobody reviewed."""
    if not has_both_classes(labels, 1):
        return new[:, 0]
    slopes = LogisticRegression(C=0.5, max_iter=1000).fit(inputs, labels).coef_[0]
    return new[:, 0] + new[:, 1:] @ slopes[1:] / max(slopes[0], 0.5)


def _auc(labels: np.ndarray, scores: np.ndarray) -> float:
    return Curve.of(labels, scores).roc_auc()
