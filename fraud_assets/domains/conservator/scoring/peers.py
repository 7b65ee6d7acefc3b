"""What is usual in each slice for a person like this one, and how far above it they are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fraud_assets.domains.conservator.scoring.ledger import Ledger
from fraud_assets.domains.conservator.scoring.slices import Slices

# Added before logarithms are taken, so that a rise from nothing to a trifle is no surprise.
_TRIFLING_SHARE, _TRIFLING_COUNT = 0.06, 3.0
_LEAST_SPREAD, _SPREAD_IF_RARE = 0.03, 0.17
_RIDGE, _FEWEST_PEERS = 2.0, 40
_STRATA = 6  # thirds by how finely the ledger is itemised, at home and in care


@dataclass(frozen=True)
class Totals:
    """By person and slice."""

    dollars: np.ndarray
    counted: np.ndarray  # the dollars that are compared
    payments: np.ndarray

    @classmethod
    def of(cls, ledger: Ledger, slices: Slices) -> "Totals":
        shape = len(ledger), len(slices.names)
        cell, dollars = ledger.rows.person[slices.row] * shape[1] + slices.slice, ledger.rows.dollars[slices.row]
        total, payments = (np.bincount(cell, weights, shape[0] * shape[1]).astype(float) for weights in (dollars, None))
        largest, second = np.zeros((2, len(total)))
        if slices.ignores_one_off:
            np.maximum.at(largest, cell, dollars)
            is_largest = dollars == largest[cell]
            np.maximum.at(second, cell[~is_largest], dollars[~is_largest])
            second = np.where(np.bincount(cell[is_largest], minlength=len(total)) > 1, largest, second)
        return cls(total.reshape(shape), (total - largest + second).clip(0).reshape(shape), payments.reshape(shape))


@dataclass(frozen=True)
class Circumstances:
    """What makes people peers. Person i is a version of the real person `origin[i]`."""

    now: Ledger
    past: Ledger
    origin: np.ndarray

    @property
    def has_past(self) -> np.ndarray:
        return self.past.is_a_precedent[self.origin]

    def means(self, with_past: bool) -> np.ndarray:
        """Without income, last year's spending is the better yardstick: a scheme of this year has not swollen it."""
        is_better = with_past & self.has_past & ~self.now.has_income
        return np.where(is_better, self.past.means[self.origin], self.now.means)

    def traits(self, with_past: bool) -> np.ndarray:
        return self._traits_by_past[with_past]

    @cached_property
    def _traits_by_past(self) -> tuple[np.ndarray, np.ndarray]:
        return self._traits(False), self._traits(True)

    def _traits(self, with_past: bool) -> np.ndarray:
        """Beside their own past, a person's itemising is taken from then, when no scheme of this year touched it."""
        now, past, origin = self.now, self.past, self.origin
        means, care = np.log(self.means(with_past)), now.care_share
        detail, variety = (past.detail[origin], past.variety[origin]) if with_past else (now.detail, now.variety)
        traits = [means, means**2, detail, variety, np.log(now.years), now.has_income]
        traits += [care, care * means, care * detail, care * (1 - care)]
        bills = now.total(now.spent & now.has_role("care_bill", "home_bill", "bill")) / now.years
        traits += [np.minimum(bills / now.means, 1.5) * now.has_income]
        if with_past:
            traits += [past.care_share[origin], np.log(past.years[origin])]
        return np.column_stack(traits)


class Norm:
    """A robust regression for each slice, and the spread of its upper tail among like people."""

    def __init__(self, values: np.ndarray, traits: np.ndarray, past: np.ndarray | None, strata: np.ndarray) -> None:
        """Slices run down the first axis of `values` and `past`, and people along the second."""
        self._centre, self._unit = traits.mean(0), np.maximum(traits.std(0), 0.25)
        self._base = np.median(values, axis=1, keepdims=True)
        design = self._design(traits, past, len(values))
        gram = design.transpose(0, 2, 1) @ design + _RIDGE * np.eye(design.shape[2])
        solver = np.linalg.solve(gram, design.transpose(0, 2, 1))
        target = values - self._start(past)
        fitted = np.zeros_like(target)
        for _ in range(3):
            bound = 2 * np.quantile(np.abs(target - fitted), 0.8, axis=1, keepdims=True) + 0.05
            self._slopes = solver @ (fitted + np.clip(target - fitted, -bound, bound))[..., None]
            fitted = (design @ self._slopes)[..., 0]
        residuals = target - fitted
        pooled = _upper_spread(residuals)
        self._spreads = np.repeat(pooled[:, None], _STRATA, axis=1)
        for stratum in np.flatnonzero(np.bincount(strata) >= _FEWEST_PEERS):
            own = residuals[:, strata == stratum]
            trust = own.shape[1] / (own.shape[1] + _FEWEST_PEERS)
            self._spreads[:, stratum] = trust * _upper_spread(own) + (1 - trust) * pooled

    def expected(self, traits: np.ndarray, past: np.ndarray | None) -> np.ndarray:
        return self._start(past) + (self._design(traits, past, len(self._base)) @ self._slopes)[..., 0]

    def spread(self, strata: np.ndarray) -> np.ndarray:
        return self._spreads[:, strata]

    def _start(self, past: np.ndarray | None) -> np.ndarray:
        """What a handful of people leave standing: the median, or the person's own past."""
        return self._base if past is None else past

    def _design(self, traits: np.ndarray, past: np.ndarray | None, slices: int) -> np.ndarray:
        shared = np.column_stack([np.ones(len(traits)), np.clip((traits - self._centre) / self._unit, -4, 4)])
        if past is None:
            return shared[None]
        return np.dstack([np.broadcast_to(shared, (slices, *shared.shape)), 2 * (past - self._base)])


def _upper_spread(residuals: np.ndarray) -> np.ndarray:
    """The standard deviation of a normal curve with the same upper tail. Few people say little about a far tail."""
    near, middle, far = np.quantile(residuals, [0.8, 0.95, 0.98], axis=1) / np.array([[0.84], [1.645], [2.054]])
    people = residuals.shape[1]
    return np.max([near, middle * (people >= 60), far * (people >= 200)], axis=0)


@dataclass(frozen=True)
class Surprise:
    """By person and slice; not a number for a person without the past that it needs."""

    dollars: np.ndarray  # standard deviations above what is usual
    count: np.ndarray
    usual: np.ndarray  # dollars, over the person's time on record


class Comparison:
    """With peers alone, or with peers and the person's own past. Fitted on the real people who have enough data."""

    def __init__(self, real: Circumstances, totals: Totals, past: Totals | None) -> None:
        self._past = past
        known = real.now.has_enough & self._applies(real)
        self._is_fitted = bool(known.any())
        if self._is_fitted:
            self._volumes = np.quantile(real.now.detail[known], [1 / 3, 2 / 3])
            self._usage = (totals.payments[known] > 0).mean(0)[:, None]
            traits, strata = real.traits(past is not None)[known], self._strata(real)[known]
            self._norms = [
                Norm(values[:, known], traits, None if before is None else before[:, known], strata)
                for values, before in self._measures(real, totals)
            ]

    def surprise(self, people: Circumstances, totals: Totals) -> Surprise:
        if not self._is_fitted:
            return Surprise(*np.full((3, *totals.dollars.shape), np.nan))
        traits, strata, years = people.traits(self._past is not None), self._strata(people), people.now.years
        (share, past_share), (rate, past_rate) = self._measures(people, totals)
        usual_share, usual_rate = (
            self._norms[0].expected(traits, past_share),
            self._norms[1].expected(traits, past_rate),
        )
        # Where few people spend at all, the residuals show no spread, though any one of them might start.
        share_spread = np.maximum(self._norms[0].spread(strata), _LEAST_SPREAD + _SPREAD_IF_RARE * (1 - self._usage))
        rate_spread = np.maximum(self._norms[1].spread(strata), 0.8 * np.exp(-np.maximum(usual_rate, 1) / 2))
        usual = np.maximum(np.exp(usual_share) - _TRIFLING_SHARE, 0) * people.means(self._past is not None) * years
        measures = (
            (share - usual_share) / share_spread * np.sqrt(years),
            (rate - usual_rate) / rate_spread * np.sqrt(years),
        )
        return Surprise(*(np.where(self._applies(people), values, np.nan).T for values in (*measures, usual)))

    def _applies(self, people: Circumstances) -> np.ndarray:
        return people.has_past | (self._past is None)

    def _strata(self, people: Circumstances) -> np.ndarray:
        return np.searchsorted(self._volumes, people.now.detail) + 3 * (people.now.care_share >= 0.5)

    def _measures(self, people: Circumstances, totals: Totals) -> list[tuple[np.ndarray, np.ndarray | None]]:
        """Share of means and payments a year, as logarithms, each beside the past's."""

        def logarithms(of: Totals, rows: np.ndarray | slice, years: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            share = of.counted[rows].T / years / people.means(self._past is not None)
            return np.log(share + _TRIFLING_SHARE), np.log(of.payments[rows].T / years + _TRIFLING_COUNT)

        now = logarithms(totals, slice(None), people.now.years)
        before = logarithms(self._past, people.origin, people.past.years[people.origin]) if self._past else (None, None)
        return list(zip(now, before, strict=True))
