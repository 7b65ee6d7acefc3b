"""Payments that don't belong: by amount, day and category, they look more like planted ones than like real ones.

This finds a skim that is too thin to raise any one total.
"""

import numpy as np
import xgboost
from scipy.special import expit

from fraud_assets.domains.conservator.scoring.customs import Customs
from fraud_assets.domains.conservator.scoring.folds import folds
from fraud_assets.domains.conservator.scoring.ledger import PLANTED, Ledger, Rows
from fraud_assets.domains.conservator.scoring.peers import Circumstances
from fraud_assets.domains.conservator.scoring.signals import Reading, material
from fraud_assets.domains.conservator.scoring.traits import traits

_FOLDS, _TREES, _MOST_ROWS, _ROWS_A_LEDGER = 2, 70, 30_000, 20
_BINS, _JUDGED_AT_ONCE = 40, 8_192
_BOOSTING = {
    "objective": "binary:logistic",
    "base_score": 0.5,
    "max_bin": _BINS,
    "max_depth": 5,
    "eta": 0.2,
    "min_child_weight": 20,
    "subsample": 0.8,
    "colsample_bytree": 0.5,
    "nthread": 1,
}
_PRIOR = -2.0  # log-odds: even in an exploited ledger, most payments are honest


def strangers(real: Circumstances, copies: Circumstances, is_honest: np.ndarray) -> tuple[Reading, Reading]:
    """For the real people and for the copies, each judged by trees that never saw that person."""
    customs, rng = Customs(real.now), np.random.default_rng(0)
    own, planted = (people.now.rows.take(people.now.open_to_question) for people in (real, copies))
    own_traits, planted_traits = traits(customs, real, own), traits(customs, copies, planted)
    fold = folds(len(real.now), _FOLDS)
    own_fold, planted_fold = fold[own.person], fold[copies.origin[planted.person]]
    own_odds, planted_odds = np.zeros(len(own)), np.zeros(len(planted))
    # A scheme of a few large payments must not be drowned out by those of many small ones.
    scheme_rows = np.bincount(planted.person, planted.position == PLANTED)[planted.person]
    weights = np.sqrt(_ROWS_A_LEDGER / scheme_rows.clip(1, _ROWS_A_LEDGER))
    for number in range(_FOLDS):
        honest = _sample(own, (own_fold != number) & is_honest[own.person], rng)
        added = _sample(planted, (planted_fold != number) & (planted.position == PLANTED), rng)
        # With the honest rows of the copies, the trees must learn which payments are wrong, not only which ledgers.
        beside = _sample(planted, (planted_fold != number) & (planted.position != PLANTED), rng)[::5]
        if len(honest) and len(added):
            innocent = np.vstack([own_traits[honest], planted_traits[beside]])
            trees = _tell_apart(innocent, planted_traits[added], weights[added])
            _judge(trees, own_traits, own_fold == number, own_odds)
            _judge(trees, planted_traits, planted_fold == number, planted_odds)
    return _reading(real.now, own_odds), _reading(copies.now, planted_odds)


def _tell_apart(real: np.ndarray, planted: np.ndarray, weights: np.ndarray) -> xgboost.Booster:
    """Its margin is the log-odds of a planted row, were both kinds equally common. `weights` are the planted's."""
    labels = np.repeat([0, 1], [len(real), len(planted)])
    both = np.vstack([real, planted])
    # Finding the bins' edges among all rows would take longer than growing the trees.
    edges = xgboost.QuantileDMatrix(both[:: 1 + len(both) // 4000], max_bin=_BINS, nthread=1)
    balanced = np.concatenate([np.ones(len(real)), weights * len(real) / weights.sum()])
    rows = xgboost.QuantileDMatrix(both, labels, weight=balanced, max_bin=_BINS, nthread=1, ref=edges)
    return xgboost.train(_BOOSTING, rows, _TREES)


def _judge(trees: xgboost.Booster, described: np.ndarray, which: np.ndarray, odds: np.ndarray) -> None:
    """Fills in the odds of those rows, a few at a time, so that no copy of them all is made."""
    chosen = np.flatnonzero(which)
    for start in range(0, len(chosen), _JUDGED_AT_ONCE):
        rows = chosen[start : start + _JUDGED_AT_ONCE]
        odds[rows] = trees.inplace_predict(described.T.take(rows, axis=1).T.copy(), predict_type="margin")


def _sample(rows: Rows, which: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A long ledger must not drown out the short ones."""
    chosen = np.flatnonzero(which)
    chance = np.minimum(_ROWS_A_LEDGER / np.bincount(rows.person[chosen])[rows.person[chosen]], 1)
    return chosen[rng.random(len(chosen)) < chance * min(_MOST_ROWS / max(chance.sum(), 1), 1)]


def _reading(ledger: Ledger, odds: np.ndarray) -> Reading:
    rows, people = np.flatnonzero(ledger.open_to_question), len(ledger)
    person, dollars, chance = ledger.rows.person[rows], ledger.rows.dollars[rows], expit(odds + _PRIOR)
    doubted, share = np.bincount(person, chance, people), np.bincount(person, chance * dollars, people)
    share = share / (ledger.means * ledger.years)
    highest = np.full(people, -5.0)
    np.maximum.at(highest, person, odds)
    evidence = np.bincount(person, np.log1p(0.25 * np.expm1(odds)), people)
    measures = {"share": share, "payments": doubted, "highest": highest, "evidence": evidence}
    is_shown = odds > np.clip(highest - 1.5, 0, 1.5)[person]
    questioned = np.bincount(person[is_shown], (chance * dollars)[is_shown], people)
    strength = np.clip(highest, 0, 4) * np.minimum(material(share), 1)
    return Reading(
        strength, measures, np.full(people, "payments", object), questioned, np.zeros(people), rows[is_shown]
    )
