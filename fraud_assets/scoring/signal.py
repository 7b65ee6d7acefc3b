"""Whether `selected` beats chance. Its test rows took no part in any choice, so selection is allowed for."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.stats import norm

from fraud_assets.quality.findings import Finding
from fraud_assets.scoring.dataset import FEWEST_OF_A_CLASS
from fraud_assets.scoring.study import SELECTED, Study

# Stricter than 5%, because folds share training rows and their errors are not independent.
_SIGNIFICANCE = 0.005


@dataclass(frozen=True)
class Signal:
    verdict: Literal["signal", "noise", "too_few_labels"]
    detail: str

    @property
    def finding(self) -> Finding:
        return Finding("signal", SELECTED, self.verdict == "signal", self.detail)


def judge_signal(study: Study) -> Signal:
    if not study.protocols:
        negatives, positives = np.bincount(study.data.labels, minlength=2)
        return Signal(
            "too_few_labels",
            f"Too few labels to learn from or test on ({positives:,} positive, {negatives:,} negative; "
            f"{FEWEST_OF_A_CLASS} of each are needed). Rows are ranked without labels, by how unusual they are; "
            "unusual does not mean fraudulent.",
        )
    protocol = study.protocols[0]
    curve = study.curve(study.in_protocol(SELECTED, protocol))
    positives, negatives, auc = curve.positives.sum(), curve.negatives.sum(), curve.roc_auc()
    p_value = norm.sf((auc - 0.5) / np.sqrt((positives + negatives + 1) / (12 * positives * negatives)))
    odds = "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.2g}"
    measured = f"ROC AUC {auc:.3f} on rows it never saw, against 0.5 for chance ({protocol}, {odds})"
    if p_value < _SIGNIFICANCE:
        return Signal("signal", f"The model beats chance: {measured}.")
    return Signal("noise", f"No signal: the model does not beat chance, so nobody is ranked. {measured}.")
