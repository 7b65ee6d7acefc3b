"""Logistic regression on a few terms, each a product of up to three simple shapes of columns.

Trees find an interaction only through its parts, and spend splits on noise. This searches for the
interaction itself, and keeps a term only if it pays for the search that found it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit
from sklearn.impute import SimpleImputer

from fraud_assets.domains.payments.shapes import Shapes
from fraud_assets.models.encoding import Encoder

Term = tuple[int, ...]  # the shapes that are multiplied

_MOST_TERMS, _MOST_FACTORS, _STARTS = 12, 3, 3
_FEWEST_BINS, _MOST_BINS, _POSITIVES_A_BIN = 12, 48, 5
_TERM_PENALTY, _MOST_SLOPE_PENALTY = 0.05, 300.0


class Interactions:
    """`combined` names numbers whose products and ratios, two at a time, count as columns too."""

    def __init__(self, combined: tuple[str, ...] = ()) -> None:
        self.combined, self.encoder = combined, Encoder()
        self.imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)

    def fit(self, features: pd.DataFrame, labels: np.ndarray) -> Self:
        plain = self.imputer.fit_transform(self.encoder.fit_transform(features))
        matrix, count = self._with_combinations(plain), int(labels.sum()) // _POSITIVES_A_BIN
        self.shapes = Shapes(matrix, plain.shape[1], min(max(count, _FEWEST_BINS), _MOST_BINS))
        bins = self.shapes.bins(matrix)
        search = _Search(self.shapes, bins, labels)
        found, slopes = search.terms(), [(slope,) for slope in self.shapes.slopes]
        penalties = np.repeat([_TERM_PENALTY, search.ridge(slopes, found)], [1 + len(found), len(slopes)])
        self.terms = [(), *found, *slopes]
        self.weights = _regress(self.shapes.products(self.terms, bins), labels, penalties).weights
        return self

    def score(self, features: pd.DataFrame) -> np.ndarray:
        plain = self.imputer.transform(self.encoder.transform(features))
        products = self.shapes.products(self.terms, self.shapes.bins(self._with_combinations(plain)))
        return np.asarray((products * self.weights).sum(axis=1))

    def _with_combinations(self, plain: np.ndarray) -> np.ndarray:
        numbers = [plain[:, i] for i, name in enumerate(self.encoder.numbers) if name in self.combined]
        # The angle orders rows as the ratio does, and a zero denominator does it no harm.
        combined = [column for a, b in combinations(numbers, 2) for column in (a * b, np.arctan2(a + 1e-3, b + 1e-3))]
        return np.column_stack([plain, *combined])


@dataclass(frozen=True)
class _Regression:
    weights: np.ndarray
    chances: np.ndarray
    deviance: float


def _regress(design: np.ndarray, labels: np.ndarray, penalty: np.ndarray | float = _TERM_PENALTY) -> _Regression:
    """Newton's method with bounded steps. The search runs it hundreds of times, on a few columns."""
    weights = np.zeros(design.shape[1])
    weights[0] = np.log(labels.mean() / (1 - labels.mean()))
    for _ in range(30):
        chances = expit(design @ weights)
        curvature = (design.T * (chances * (1 - chances))) @ design + penalty * np.eye(len(weights))
        step = np.linalg.solve(curvature, design.T @ (labels - chances) - penalty * weights)
        size = np.abs(design @ step).max()
        weights += step * min(1, 3 / (size + 1e-9))
        if size < 0.02:
            break
    margin = design @ weights
    return _Regression(weights, expit(margin), 2 * float((np.logaddexp(0, margin) - labels * margin).sum()))


def _score_test(gradient: np.ndarray, total: np.ndarray, squares: np.ndarray, variance: float) -> np.ndarray:
    """About the deviance that a term would explain. The added 1 keeps a handful of rows from looking significant."""
    return gradient**2 / (squares - total**2 / variance + 1)


class _Search:
    """Forward selection. Score tests propose terms, and the likelihood decides."""

    def __init__(self, shapes: Shapes, bins: np.ndarray, labels: np.ndarray) -> None:
        self.shapes, self.bins, self.labels = shapes, bins, labels
        self.coarse = shapes.products([(shape,) for shape in shapes.coarse], bins).astype(np.float32)
        rows = np.repeat(np.arange(len(bins)), bins.shape[1])
        self.rows_in_bin = sparse.csc_array(
            (np.ones(bins.size, np.float32), (bins.ravel(), rows)), shape=(shapes.offsets[-1], len(bins))
        )

    def terms(self) -> list[Term]:
        terms: list[Term] = []
        for _ in range(_MOST_TERMS):
            chances = self._fit(terms).chances
            better = self._best_addition(terms, [(), *self._promising_pairs(chances)], chances)
            if better == terms:
                break
            terms = better
        # An early term was shaped while later ones were still noise: it is reshaped, or dropped.
        for term in list(terms) if len(terms) > 1 else []:
            rest = [other for other in terms if other != term]
            terms = min(terms, self._best_addition(rest, [term], self._fit(rest).chances), key=self._price)
        return terms

    def ridge(self, others: Sequence[Term], terms: list[Term]) -> float:
        """The penalty for `others`, kept untested: the lower, the more they explain beyond `terms` and chance."""
        products, chances = self.shapes.products(others, self.bins), self._fit(terms).chances
        information = chances * (1 - chances) @ (products - products.mean(axis=0)) ** 2
        excess = (((self.labels - chances) @ products) ** 2).sum() - information.sum()
        return float(min((information**2).sum() / excess, _MOST_SLOPE_PENALTY) if excess > 0 else _MOST_SLOPE_PENALTY)

    def _promising_pairs(self, chances: np.ndarray) -> list[Term]:
        """Of all pairs of coarse shapes, the best few that share none."""
        coarse, variance = self.coarse, (chances * (1 - chances)).astype(np.float32)
        gradient = (coarse.T * (self.labels - chances).astype(np.float32)) @ coarse
        total, squares = (coarse.T * variance) @ coarse, (coarse.T**2 * variance) @ coarse**2
        worth, pairs = _score_test(gradient, total, squares, variance.sum()), []
        for _ in range(_STARTS * bool(worth.size)):
            pair = list(np.unravel_index(worth.argmax(), worth.shape))
            worth[pair], worth[:, pair] = 0, 0
            pairs.append(tuple(sorted(self.shapes.coarse[i] for i in pair)))
        return pairs

    def _best_addition(self, terms: list[Term], starts: list[Term], chances: np.ndarray) -> list[Term]:
        tried: dict[Term, tuple[float, Term]] = {}
        proposals = sorted({term for start in starts for term in self._improve(start, chances, tried)})
        return min(terms, *([*terms, term] for term in proposals), key=self._price)

    def _improve(self, term: Term, chances: np.ndarray, tried: dict[Term, tuple[float, Term]]) -> list[Term]:
        """Exchanges and adds one factor at a time. Gives the best term met of each length."""
        met: list[tuple[float, Term]] = []
        for _ in range(2 * _MOST_FACTORS):
            parents = [term[:i] + term[i + 1 :] for i in range(len(term))] + [term] * (len(term) < _MOST_FACTORS)
            if new := [parent for parent in parents if parent not in tried]:
                tried.update(zip(new, self._extend(new, chances), strict=True))
            met += [tried[parent] for parent in parents]
            if max(met)[1] == term:
                break
            term = max(met)[1]
        return list({len(term): term for _, term in sorted(met)}.values())

    def _extend(self, parents: list[Term], chances: np.ndarray) -> list[tuple[float, Term]]:
        """For each parent, its product with the shape that best explains the residuals, and that term's worth."""
        products, variance = self.shapes.products(parents, self.bins), (chances * (1 - chances))[:, None]
        weighted = [products * (self.labels - chances)[:, None], products * variance, products**2 * variance]
        by_bin, count = self.rows_in_bin @ np.hstack(weighted, dtype=np.float32), len(parents)
        gradient, total = np.hsplit(self.shapes.values @ by_bin[:, :-count], 2)
        squares = self.shapes.squares @ by_bin[:, -count:]
        worth = _score_test(gradient, total, squares, variance.sum()) - self.shapes.costs[:, None]
        return [
            (round(worth[best, i] - self._cost(parent), 2), tuple(sorted((*parent, best))))
            for i, (parent, best) in enumerate(zip(parents, worth.argmax(axis=0).tolist(), strict=True))
        ]

    def _fit(self, terms: list[Term]) -> _Regression:
        return _regress(self.shapes.products([(), *terms], self.bins), self.labels)

    def _price(self, terms: list[Term]) -> float:
        return self._fit(terms).deviance + sum(map(self._cost, terms))

    def _cost(self, term: Term) -> float:
        return float(self.shapes.costs[list(term)].sum())
