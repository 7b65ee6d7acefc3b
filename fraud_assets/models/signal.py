"""Whether `selected` beats chance. Its test rows took no part in any choice, so selection is allowed for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.stats import hypergeom, norm

from fraud_assets.models.dataset import Dataset
from fraud_assets.models.metrics import Curve
from fraud_assets.models.outliers import Outlierness
from fraud_assets.models.study import SELECTED, Study
from fraud_assets.quality.findings import Finding
from fraud_assets.quality.samples import FEWEST_OF_A_CLASS, has_both_classes

_SIGNIFICANCE = 0.01
_TOP_SHARES, _TOP_PENALTY = (0.01, 0.05), 20
# A test settles nothing while its interval still reaches these ROC AUCs.
_USEFUL, _STRONG = 0.65, 0.75
_MOST_NAMED = 12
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
    def of(cls, curve: Curve, protocol: str, design_effect: float = 1) -> "_Test":
        """On the whole order, and on its top: a model that finds only one kind of fraud shows there alone."""
        positives, negatives, auc = int(curve.positives.sum()), int(curve.negatives.sum()), curve.roc_auc()
        rows = positives + negatives
        error = np.sqrt((rows + 1) / (12 * positives * negatives) * design_effect)
        tops = [int(np.ceil(share * rows)) for share in _TOP_SHARES]
        counts = np.array([(round(curve.found_within(top / rows), 6), rows, positives, top) for top in tops])
        found, *drawn = (counts / design_effect).astype(int).T
        at_top = hypergeom.sf(found - 1, *drawn).min()
        # Across folds, two rows that agree by luck each train for the other, which doubles the variance.
        by_luck = error * (1 if protocol in ("forward", "holdout") else np.sqrt(2))
        p_value = min(norm.sf((auc - 0.5) / by_luck), _TOP_PENALTY * at_top)
        odds = "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.2g}"
        summary = (
            f"ROC AUC {auc:.3f} against 0.5 for chance, on {rows:,} rows it never saw, "
            f"{positives:,} of them positive ({protocol}, {odds})"
        )
        return cls(p_value, auc + 1.96 * error, summary)


def judge_signal(study: Study, unused: Sequence[str] = (), decided: Dataset | None = None) -> Signal:
    """`unused` are columns that never became features. `decided` is the data, where decisions test the model."""
    plan = study.plan
    if not plan.protocols:
        labels = plan.labels[np.unique(plan.originals)]
        negatives, positives = np.bincount(labels, minlength=2)
        spread = ", in as many entities or again later in time" * has_both_classes(labels)
        return Signal(
            "too_few_labels",
            f"Too few labels to learn from or test on ({positives:,} positive, {negatives:,} negative; "
            f"{FEWEST_OF_A_CLASS} of each are needed{spread}). {_WITHOUT_LABELS}",
        )
    test, measured = _test(study)
    beats_chance = test.p_value < _SIGNIFICANCE
    # Decided cases come from the top of a queue, where any ranking looks like chance. So they never prove noise.
    if decided is not None and not (beats_chance and _beats_outlierness(study, decided)):
        rival = "ranking by how unusual a case is" if beats_chance else "chance"
        detail = f"A model of the reviewers' decisions does not beat {rival} yet: {measured}. {_WITHOUT_LABELS}"
        return Signal("too_few_labels", detail)
    if beats_chance:
        return Signal("signal", f"The model beats chance: {measured}.")
    if test.highest_auc >= _STRONG:
        return Signal("too_few_labels", f"Too few labels to tell signal from chance: {measured}. {_WITHOUT_LABELS}")
    left_out = [*unused, *plan.screening.barred]
    named = ", ".join(left_out[:_MOST_NAMED]) + f" and {len(left_out) - _MOST_NAMED} more" * (
        len(left_out) > _MOST_NAMED
    )
    use = f"These columns went unused, and other findings say why: {named}." if left_out else "Every column was used."
    return Signal("noise", f"No signal: the model does not beat chance, so nobody is ranked. {measured}. {use}")


def _test(study: Study) -> tuple[_Test, str]:
    """Forward in time the last period decides, since a pattern may have ended."""
    plan, protocol = study.plan, study.plan.protocols[0]
    results = study.in_protocol(SELECTED, protocol)
    if protocol == "forward" and has_both_classes(study.labels_of(results[-1:]), 1):
        results = results[-1:]
    test = _Test.of(study.curve(results), protocol, plan.design_effect)
    if protocol == "forward" and test.p_value >= _SIGNIFICANCE and test.highest_auc >= _USEFUL:
        numbers = [n for n, trial in enumerate(plan.trials) if trial.ranks and trial.protocol != "reviewed"]
        if len(numbers) > 1:
            whole = _Test.of(study.curve([study.scored(SELECTED, number) for number in numbers]), "all periods")
            return whole, f"{whole.summary}. The last period alone has too few labels to tell: {test.summary}"
    return test, test.summary


def _beats_outlierness(study: Study, data: Dataset) -> bool:
    if not study.plan.screening.allowed:
        return True
    tested, features = study.in_protocol(SELECTED, study.plan.protocols[0]), data.features[study.plan.screening.allowed]
    scores = Outlierness().fit(features).score(features.take(np.concatenate([each.trial.test for each in tested])))
    return study.curve(tested).average_precision() > Curve.of(study.labels_of(tested), scores).average_precision()
