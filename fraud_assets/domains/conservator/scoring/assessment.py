"""Reads every signal for a year, and weighs them into one suspicion a person.

A fixed weighing needs no data. With enough people, boosted trees also learn to tell the real ledgers from copies
with planted schemes. That shows which signals are rare in this court's data, and which are everyday noise.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from fraud_assets.domains.conservator.scoring.ledger import Year
from fraud_assets.domains.conservator.scoring.peers import Circumstances
from fraud_assets.domains.conservator.scoring.planting import plant
from fraud_assets.domains.conservator.scoring.signals import Excess, Reading, Signal
from fraud_assets.domains.conservator.scoring.slices import SLICERS
from fraud_assets.domains.conservator.scoring.timing import Onset, Shortfall

SIGNALS = (*SLICERS, "missing_income", "stopped_bills", "new_habit", "surge")
FEWEST_TO_REHEARSE = 100
_COPIES_A_PERSON, _MOST_COPIES, _FOLDS, _TREES = 6, 6000, 4, 150
_SUSPECT_SHARE, _FIXED_WEIGHT, _ORDINARY_STRENGTH = 0.02, 0.25, 4.0
_BOOSTING = {
    "objective": "binary:logistic",
    "max_depth": 4,
    "eta": 0.12,
    "min_child_weight": 2,
    "lambda": 5,
    "subsample": 0.8,
    "colsample_bytree": 0.3,
    "max_bin": 48,
    "base_score": 0.5,
    "nthread": 1,
}


@dataclass(frozen=True)
class Assessment:
    readings: dict[str, Reading]
    suspicion: np.ndarray  # about the log-odds that a ledger holds a scheme, were half of all ledgers to
    weights: np.ndarray  # by person and signal: its part in the suspicion
    rehearsed: np.ndarray  # the suspicion of each planted copy; none where there were too few people


def assess(year: Year) -> Assessment:
    real = Circumstances(year.now, year.past, np.arange(len(year.now)))
    signals: dict[str, Signal] = {name: Excess(name, real) for name in SLICERS}
    signals |= {"missing_income": Shortfall(of_income=True), "stopped_bills": Shortfall(of_income=False)}
    signals |= {"new_habit": Onset(True, real), "surge": Onset(False, real)}
    readings = {name: signal.read(real) for name, signal in signals.items()}
    fixed, parts = _fixed(readings)
    people = int(year.now.has_enough.sum())
    if people < FEWEST_TO_REHEARSE:
        return Assessment(readings, fixed, parts, np.empty(0))
    ledger, origin = plant(year.now, min(_COPIES_A_PERSON * people, _MOST_COPIES), np.random.default_rng(0))
    if len(origin) < FEWEST_TO_REHEARSE:
        return Assessment(readings, fixed, parts, np.empty(0))
    copies = Circumstances(ledger, year.past, origin)
    planted = {name: signal.read(copies) for name, signal in signals.items()}
    # Some real ledgers hold schemes too, so the most glaring are not held up as honest.
    is_honest = year.now.has_enough & (fixed <= np.quantile(fixed[year.now.has_enough], 1 - _SUSPECT_SHARE))
    learned, weights, rehearsed = _rehearse(
        _matrix(real, readings), is_honest, _matrix(copies, planted), origin, readings
    )
    weight = _FIXED_WEIGHT + (1 - _FIXED_WEIGHT) * FEWEST_TO_REHEARSE / people
    return Assessment(
        readings,
        weight * fixed + (1 - weight) * learned,
        weight * parts + (1 - weight) * weights,
        weight * _fixed(planted)[0] + (1 - weight) * rehearsed,
    )


def _fixed(readings: dict[str, Reading]) -> tuple[np.ndarray, np.ndarray]:
    """One strong signal counts for more than many weak ones."""
    strengths = np.column_stack([reading.strength for reading in readings.values()])
    combined = logsumexp(1.5 * strengths, axis=1) - np.log(strengths.shape[1])
    return combined - _ORDINARY_STRENGTH + 1, softmax(strengths, axis=1) * combined[:, None]


def _matrix(people: Circumstances, readings: dict[str, Reading]) -> np.ndarray:
    """Each signal's strength and measures, then the circumstances."""
    now, past, origin = people.now, people.past, people.origin
    columns = [values for reading in readings.values() for values in (reading.strength, *reading.measures.values())]
    columns += [now.years, now.care_share, now.care_share - past.care_share[origin], now.detail, np.log(now.means)]
    columns += [np.where(people.has_past, past.years[origin], 0), now.payments.sum(1)]
    return np.column_stack(columns).astype(np.float32)


def _rehearse(
    real: np.ndarray, is_honest: np.ndarray, planted: np.ndarray, origin: np.ndarray, readings: dict[str, Reading]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Nobody is scored by trees that saw their ledger, or a copy of it. No signal can lower a score by rising."""
    import xgboost

    signal_of = np.repeat(np.arange(len(readings)), [1 + len(reading.measures) for reading in readings.values()])
    rising = (1,) * len(signal_of) + (0,) * (real.shape[1] - len(signal_of))
    fold = np.random.default_rng(0).permutation(len(real)) % _FOLDS
    learned, weights, rehearsed = np.zeros(len(real)), np.zeros((len(real), len(readings))), np.zeros(len(planted))
    for number in range(_FOLDS):
        own, own_copies = fold == number, fold[origin] == number
        honest, schemes = real[is_honest & ~own], planted[~own_copies]
        labels = np.repeat([0, 1], [len(honest), len(schemes)])
        rows = xgboost.QuantileDMatrix(np.vstack([honest, schemes]), labels, max_bin=_BOOSTING["max_bin"], nthread=1)
        balance = len(honest) / max(len(schemes), 1)
        trees = xgboost.train(_BOOSTING | {"monotone_constraints": rising, "scale_pos_weight": balance}, rows, _TREES)
        parts = trees.predict(xgboost.DMatrix(real[own], nthread=1), pred_contribs=True, approx_contribs=True)
        learned[own] = parts.sum(1)
        weights[own] = parts[:, : len(signal_of)] @ np.eye(len(readings))[signal_of]
        if own_copies.any():
            rehearsed[own_copies] = trees.inplace_predict(planted[own_copies], predict_type="margin")
    return learned, weights, rehearsed
