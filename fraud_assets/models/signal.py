"""Whether `selected` beats chance. Its test rows took no part in any choice, so selection is allowed for."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.stats import hypergeom, norm

from fraud_assets.models.metrics import Curve
from fraud_assets.models.study import SELECTED, Study
from fraud_assets.quality.findings import Finding
from fraud_assets.quality.samples import FEWEST_OF_A_CLASS, has_both_classes

_SIGNIFICANCE = 0.01
_TOP_SHARES, _TOP_PENALTY = (0.01, 0.05), 20
# A test settles nothing while its interval still reaches these ROC AUCs.
_USEFUL, _STRONG = 0.65, 0.75
_WITHOUT_LABELS = "Rows are ranked without labels, by how unusual they are; unusual does not mean fraudulent."


@dataclass(frozen=True)
class Signal:
    verdict: Literal["signal", "noise", "too_few_labels"]
    detail: str

    @property
    def finding(self) -> Finding:
        return Finding("signal", SELECTED, self.verdict == "signal", self.detail)


@dataclass(frozen=True)
class _Test:
    p_value: float
    highest_auc: float  # the top of its 95% interval
    summary: str

    @classmethod
    def of(cls, curve: Curve, protocol: str) -> "_Test":
        """On the whole order, and on its top: a model that finds only one kind of fraud shows there alone."""
        positives, negatives, auc = int(curve.positives.sum()), int(curve.negatives.sum()), curve.roc_auc()
        rows = positives + negatives
        error = np.sqrt((rows + 1) / (12 * positives * negatives))
        tops = [int(np.ceil(share * rows)) for share in _TOP_SHARES]
        at_top = min(
            hypergeom.sf(int(round(curve.found_within(top / rows), 6)) - 1, rows, positives, top) for top in tops
        )
        # Across folds, two rows that agree by luck each train for the other, which doubles the variance.
        by_luck = error * (1 if protocol in ("forward", "holdout") else np.sqrt(2))
        p_value = min(norm.sf((auc - 0.5) / by_luck), _TOP_PENALTY * at_top)
        odds = "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.2g}"
        summary = (
            f"ROC AUC {auc:.3f} against 0.5 for chance, on {rows:,} rows it never saw, "
            f"{positives:,} of them positive ({protocol}, {odds})"
        )
        return cls(p_value, auc + 1.96 * error, summary)


def judge_signal(study: Study) -> Signal:
    if not study.protocols:
        labels = study.data.labels[study.tested]
        negatives, positives = np.bincount(labels, minlength=2)
        later = ", and both classes again later in time" * has_both_classes(labels)
        return Signal(
            "too_few_labels",
            f"Too few labels to learn from or test on ({positives:,} positive, {negatives:,} negative; "
            f"{FEWEST_OF_A_CLASS} of each are needed{later}). {_WITHOUT_LABELS}",
        )
    protocol = study.protocols[0]
    test = _Test.of(study.curve(study.in_protocol(SELECTED, protocol)), protocol)
    measured = test.summary
    if protocol == "forward" and test.p_value >= _SIGNIFICANCE and test.highest_auc >= _USEFUL:
        numbers = [n for n, trial in enumerate(study.trials) if trial.ranks and trial.protocol != "reviewed"]
        ranking = [study.scored(SELECTED, number) for number in numbers]
        if len(ranking) > 1:
            test = _Test.of(study.curve(ranking), "all periods")
            measured = f"{test.summary}. The last period alone has too few labels to tell: {measured}"
    if test.p_value < _SIGNIFICANCE:
        return Signal("signal", f"The model beats chance: {measured}.")
    if test.highest_auc >= _STRONG:
        return Signal("too_few_labels", f"Too few labels to tell signal from chance: {measured}. {_WITHOUT_LABELS}")
    return Signal("noise", f"No signal: the model does not beat chance, so nobody is ranked. {measured}.")
