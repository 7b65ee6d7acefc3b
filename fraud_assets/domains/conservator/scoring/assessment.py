"""Reads every signal for a year, and weighs them into one suspicion a person.

A fixed weighing needs no data. With enough people, a rehearsal also learns to tell the real ledgers from copies
with planted schemes. That shows which signals are rare in this court's data, and which are everyday noise.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import logsumexp, softmax

from fraud_assets.domains.conservator.scoring.peers import Circumstances
from fraud_assets.domains.conservator.scoring.planting import plant
from fraud_assets.domains.conservator.scoring.rehearsal import Rehearsal
from fraud_assets.domains.conservator.scoring.signals import Excess, Readings, Signal
from fraud_assets.domains.conservator.scoring.slices import SLICERS
from fraud_assets.domains.conservator.scoring.strangers import strangers
from fraud_assets.domains.conservator.scoring.timing import Onset, Shortfall
from fraud_assets.domains.conservator.scoring.years import Year, read_year
from fraud_assets.models.threads import one_thread

SIGNALS = (*SLICERS, "missing_income", "stopped_bills", "new_habit", "surge", "out_of_character")
FEWEST_TO_REHEARSE = 100
_COPIES_A_PERSON, _MOST_COPIES, _FOLDS = 7, 5000, 8
_SUSPECT_SHARE, _FIXED_WEIGHT, _HEAD_START = 0.04, 0.1, 2.0
_DOUBTED_SHARE, _DOUBTFUL = 0.08, -1.5
_USUAL_TAIL, _EVEN_ODDS = 1.8, 3.0


@dataclass(frozen=True)
class Assessment:
    readings: Readings
    suspicion: np.ndarray  # on a scale of log-odds
    weights: np.ndarray  # by person and signal: its part in the suspicion
    rehearsed: np.ndarray  # the suspicion of each planted copy; none where there were too few people


def _read(year: Year) -> tuple[Circumstances, dict[str, Signal], Readings]:
    real = Circumstances(year.now, year.past, np.arange(len(year.now)))
    signals: dict[str, Signal] = {name: Excess(name, real) for name in SLICERS}
    signals |= {"missing_income": Shortfall(of_income=True), "stopped_bills": Shortfall(of_income=False)}
    signals |= {"new_habit": Onset(True, real), "surge": Onset(False, real)}
    return real, signals, {name: signal.read(real) for name, signal in signals.items()}


@one_thread()
def year_with_trusted_past(entries: pl.DataFrame, time_on_record: pl.DataFrame, year: int) -> Year:
    has_last_year = (time_on_record["last_day"].dt.year() == year - 1).any()
    doubted = _doubted(read_year(entries, time_on_record, year - 1)) if has_last_year else []
    return read_year(entries, time_on_record, year, doubted)


def _doubted(year: Year) -> list[str]:
    """Those whose year stands out by the fixed weighing. It must not excuse the next, as exploitation goes on."""
    readings, is_scored = _read(year)[2], year.now.has_enough
    suspicion = np.where(is_scored, _fixed(readings, _scales(readings, is_scored))[0], -np.inf)
    top = np.argsort(-suspicion, kind="stable")[: int(np.ceil(_DOUBTED_SHARE * is_scored.sum()))]
    return year.people["entity_id"].gather(top[suspicion[top] > _DOUBTFUL]).to_list()


@one_thread()
def assess(year: Year) -> Assessment:
    (real, signals, readings), is_scored = _read(year), year.now.has_enough
    by_rule = Assessment(readings, *_fixed(readings, _scales(readings, is_scored)), np.empty(0))
    people = int(is_scored.sum())
    if people < FEWEST_TO_REHEARSE:
        return by_rule
    ledger, origin, schemes = plant(year.now, min(_COPIES_A_PERSON * people, _MOST_COPIES), np.random.default_rng(0))
    if len(origin) < FEWEST_TO_REHEARSE:
        return by_rule
    copies = Circumstances(ledger, year.past, origin)
    planted = {name: signal.read(copies) for name, signal in signals.items()}
    is_honest = _presumed_honest(by_rule.suspicion, is_scored)
    readings["out_of_character"], planted["out_of_character"] = strangers(real, copies, is_honest)
    scales, rehearsal = _scales(readings, is_scored), Rehearsal(real, readings, copies, planted)
    fixed, parts = _fixed(readings, scales)
    say = _FIXED_WEIGHT + (1 - _FIXED_WEIGHT) * FEWEST_TO_REHEARSE / people / 2

    def blend(by_rule: np.ndarray, *learned: np.ndarray) -> np.ndarray:
        """A glaring signal stands even if the rehearsal, which knows only the planted schemes, makes nothing of it."""
        return np.maximum(say * by_rule + (1 - say) * np.mean(learned, axis=0), by_rule - _HEAD_START)

    alike = np.ones_like(schemes)
    is_honest = _presumed_honest(blend(fixed, rehearsal.learn(is_honest, alike, _FOLDS // 2).odds), is_scored)
    # Weighing each kind of scheme apart is sharper; weighing all alike also finds mixtures that were not rehearsed.
    apart, together = (rehearsal.learn(is_honest, kinds, _FOLDS) for kinds in (schemes, alike))
    return Assessment(
        readings,
        blend(fixed, apart.odds, together.odds),
        say * parts + (1 - say) * (apart.weights + together.weights) / 2,
        blend(_fixed(planted, scales)[0], apart.rehearsed, together.rehearsed),
    )


def _presumed_honest(suspicion: np.ndarray, is_scored: np.ndarray) -> np.ndarray:
    """Some real ledgers hold schemes too, so the most glaring are not held up as honest."""
    return is_scored & (suspicion <= np.quantile(suspicion[is_scored], 1 - _SUSPECT_SHARE))


def _strengths(readings: Readings) -> np.ndarray:
    return np.column_stack([reading.strength for reading in readings.values()])


def _scales(readings: Readings, is_scored: np.ndarray) -> np.ndarray:
    """A signal that is strong for one person in twenty is noise in this data, and is turned down."""
    padded = np.vstack([_strengths(readings)[is_scored], np.zeros((20, len(readings)))])
    return _USUAL_TAIL / np.maximum(np.quantile(padded, 0.95, axis=0), _USUAL_TAIL)


def _fixed(readings: Readings, scales: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One strong signal counts for more than many weak ones. Also gives each signal's part."""
    strengths = _strengths(readings) * scales
    combined = logsumexp(1.5 * strengths, axis=1) - np.log(strengths.shape[1])
    return combined - _EVEN_ODDS, softmax(strengths, axis=1) * combined[:, None]
