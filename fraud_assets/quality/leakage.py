"""Finds columns that would flatter a model: identifiers, row order, and copies of the label."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl

from fraud_assets.quality.findings import Finding
from fraud_assets.quality.identifiers import identifier_reason, runs_in_streaks
from fraud_assets.quality.samples import FEWEST_OF_A_CLASS, has_both_classes, is_named_like_money, sample_rows

_MOST_OF_A_CLASS, _FEW_VALUES, _TELLING_LEVELS, _FEWEST_LATER = 50_000, 20, 30, 30


def find_leaks(
    features: pd.DataFrame,
    labels: np.ndarray | None = None,
    filed: np.ndarray | None = None,
    time: np.ndarray | None = None,
    derived: Collection[str] = (),
    entities: Collection[str] = (),
) -> dict[str, str]:
    """Each leaking column, and why. With `labels`, `features` are the labelled rows.

    `derived` columns are ours, so they identify no row. In `entities`, labels repeat by nature.
    """
    given = [name for name in features if name not in derived]
    leaks = {name: why for name in given if (why := identifier_reason(features[name], filed))}
    if labels is None or not has_both_classes(labels):
        return leaks
    whole, later = _Sample.of(labels, np.arange(len(labels))), _later_sample(labels, time)
    for name in features.columns.difference([*leaks, *entities], sort=False):
        column = features[name]
        if (why := _giveaway_reason(column.take(whole.rows), whole)) and _holds_later(column, labels, later):
            leaks[name] = why
        elif later and _has_many_levels(column) and later.is_foretold(_marked_by_earlier(column, labels, later)):
            leaks[name] = (
                "is nearly a copy of the label: its values in earlier rows tell that of almost every later one"
            )
    streaky = [name for name in given if name not in leaks and runs_in_streaks(features[name], labels)]
    # Streaks in many columns at once come from near-copies of whole rows, and no one column is at fault.
    if len(streaky) <= 2:
        leaks |= dict.fromkeys(streaky, "follows the order of filing: neighbouring values share their label")
    return {name: leaks[name] for name in features.columns if name in leaks}


def leakage(leaks: Mapping[str, str], tested: int, trusted: Sequence[str] = ()) -> tuple[pl.DataFrame, list[Finding]]:
    table = pl.DataFrame(list(leaks.items()), {"feature": pl.String, "reason": pl.String}, orient="row")
    findings = [
        Finding("leakage", name, False, f"{name} is left out of the ranking: it {why.rstrip('.')}.")
        for name, why in leaks.items()
    ]
    clean = f"None of {tested} columns is an identifier, follows the row order or gives away the label."
    untested = [Finding("leakage", name, True, f"{name} is not tested: the settings trust it.") for name in trusted]
    return table, [*(findings or [Finding("leakage", "features", True, clean)]), *untested]


@dataclass(frozen=True)
class _Sample:
    rows: np.ndarray
    positive: np.ndarray
    weights: np.ndarray  # how many labelled rows each stands for
    earlier: np.ndarray | None = None  # the rows before these, if they are the last in time

    @classmethod
    def of(cls, labels: np.ndarray, among: np.ndarray, earlier: np.ndarray | None = None) -> "_Sample":
        classes = [among[labels[among] == label] for label in (0, 1)]
        kept = [rows[sample_rows(len(rows), _MOST_OF_A_CLASS)] for rows in classes]
        rows = np.sort(np.concatenate(kept))
        weights = np.array([len(every) / len(some) for every, some in zip(classes, kept, strict=True)])
        return cls(rows, labels[rows] == 1, weights[labels[rows]], earlier)

    def precision(self, marked: np.ndarray) -> float:
        return float(self.weights[marked & self.positive].sum() / max(self.weights[marked].sum(), 1))

    def is_only_for_positives(self, marked: np.ndarray) -> bool:
        by_chance = np.average(self.positive, weights=self.weights) ** (marked & self.positive).sum()
        return bool(self.precision(marked) >= 0.98 and marked[self.positive].mean() >= 0.25 and by_chance < 1e-9)

    def is_a_copy(self, marked: np.ndarray) -> bool:
        """A flag that most positives and a fair part of the others carry is merely a good feature."""
        recall, spared = marked[self.positive].mean(), 1 - marked[~self.positive].mean()
        agreement, precision = (recall + spared) / 2 - 0.2 / self.positive.sum(), self.precision(marked)
        return bool(agreement >= 0.97 or (agreement >= 0.885 and precision >= 0.3) or min(recall, precision) >= 0.75)

    def is_foretold(self, marked: np.ndarray) -> bool:
        return bool(min(marked[self.positive].mean(), self.precision(marked)) >= 0.95)

    def separation(self, scores: np.ndarray) -> tuple[float, float]:
        """ROC AUC, and the precision among the rows that hold half the positives."""
        others, own = np.sort(scores[~self.positive]), scores[self.positive]
        auc = (np.searchsorted(others, own).mean() + np.searchsorted(others, own, "right").mean()) / 2 / len(others)
        return float(auc), self.precision(scores >= np.median(own))


def _later_sample(labels: np.ndarray, time: np.ndarray | None) -> _Sample | None:
    """The last third in time, if it has enough labels to clear a column."""
    if time is None:
        return None
    is_later = time > np.quantile(time, 2 / 3)
    if not has_both_classes(labels[is_later], _FEWEST_LATER):
        return None
    return _Sample.of(labels, np.flatnonzero(is_later), np.flatnonzero(~is_later))


def _holds_later(column: pd.Series, labels: np.ndarray, later: _Sample | None) -> bool:
    """A leak gives the label away in later rows too, by the same values. A run of frauds by one user does not."""
    if later is None:
        return True
    if not _has_many_levels(column):
        return bool(_giveaway_reason(column.take(later.rows), later))
    marked = _marked_by_earlier(column, labels, later)
    return later.is_only_for_positives(marked) or later.is_a_copy(marked)


def _has_many_levels(column: pd.Series) -> bool:
    return not pd.api.types.is_numeric_dtype(column) and column.nunique() > _FEW_VALUES


def _marked_by_earlier(column: pd.Series, labels: np.ndarray, later: _Sample) -> np.ndarray:
    """The later rows whose level was mostly positive before."""
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    seen, hits = (np.bincount(codes[later.earlier], each, codes.max() + 1) for each in (None, labels[later.earlier]))
    return np.asarray((hits > seen / 2)[codes[later.rows]])


def _giveaway_reason(column: pd.Series, sample: _Sample) -> str | None:
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    counts, positives = np.bincount(codes), np.bincount(codes, sample.positive)
    is_number, empty = pd.api.types.is_numeric_dtype(column), column.isna().to_numpy()
    usual = codes == (counts - positives).argmax()
    # Where fraud repeats by user or by address, many rare levels are pure. A leak tells the label in a few.
    is_common = (np.argsort(-counts, kind="stable").argsort() < _TELLING_LEVELS) | is_number
    pure = (counts >= 5) & (positives >= 0.95 * counts) & is_common
    if is_number and len(counts) > _FEW_VALUES and is_named_like_money(str(column.name)):
        # Frauds do repeat one sum, to test a card or to stay under a limit. A refusal leaves 0.
        pure[codes[column.to_numpy(float) > 0]] = False
    # Several pure values of a number may be the top of an honest scale.
    telling = pure[codes] if not is_number else pure[codes] & (codes == (positives * pure).argmax())
    if any(sample.is_only_for_positives(marked) for marked in (~empty, empty, ~usual, telling)):
        return "gives away the label: it has values, or gaps, that only positive rows have"
    rates = _rates_elsewhere(np.where(is_common[codes], codes, len(counts)), sample.positive)
    marks = [empty, ~empty]
    if not is_number or len(counts) <= 2 + empty.any():
        marks.append(rates > sample.positive.mean())
    if any(sample.is_a_copy(marked) for marked in marks) or (
        sample.precision(~usual) >= 0.75 and sample.is_a_copy(~usual)
    ):
        return "is nearly a copy of the label"
    orders = [rates] if not is_number or len(counts) <= _FEW_VALUES else []
    if is_number:
        values = column.to_numpy(float)
        orders += [np.nan_to_num(sign * values, nan=-np.inf) for sign in (1, -1)]
    auc, precision = max(sample.separation(scores) for scores in orders)
    if auc - 0.2 / sample.positive.sum() >= 0.975 and precision >= 0.7:
        return f"nearly gives away the label: alone it has ROC AUC {auc:.3f}"
    if is_number and auc >= 0.85 and len(counts) > _FEW_VALUES and _is_label_plus_noise(values, sample.positive):
        return "is the label with noise added"
    return None


def _rates_elsewhere(codes: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """Each row's level's share of positives in the other folds, so that a rare level cannot recall its own label."""
    folds = np.empty(len(codes), int)
    folds[np.argsort(positive, kind="stable")] = np.arange(len(codes)) % 5
    size = 5 * (codes.max() + 1)
    seen, hits = (np.bincount(5 * codes + folds, each, size).reshape(-1, 5) for each in (None, positive))
    rates = (hits.sum(1, keepdims=True) - hits + positive.mean()) / (seen.sum(1, keepdims=True) - seen + 1)
    return np.asarray(rates[codes, folds])


def _is_label_plus_noise(values: np.ndarray, positive: np.ndarray) -> bool:
    noise = values - positive
    parts = [noise[rows & ~np.isnan(noise)] for rows in (positive, ~positive)]
    if min(map(len, parts)) < 3 * FEWEST_OF_A_CLASS:
        return False
    is_centred = all(abs(part.mean()) < 0.02 + 3 * part.std() / np.sqrt(len(part)) for part in parts)
    return is_centred and 0.7 * parts[1].std() < parts[0].std() < 1.4 * parts[1].std()
