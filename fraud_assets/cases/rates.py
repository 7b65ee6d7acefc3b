"""How often reviewers confirmed a case, for each lane and each reason."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from fraud_assets.cases.events import CONFIRMED


@dataclass(frozen=True)
class Rate:
    name: str
    confirmed: int
    decided: int  # confirmed or cleared

    @property
    def share(self) -> float:
        return self.confirmed / self.decided

    @property
    def interval(self) -> tuple[float, float]:
        return _exact_interval(self.confirmed, self.decided)


@lru_cache(1_000)
def _exact_interval(hits: int, cases: int) -> tuple[float, float]:
    """Clopper and Pearson's 95%, since counts are small."""
    from scipy.stats import binomtest  # slow to import, and most reports have no rate yet

    low, high = binomtest(hits, cases).proportion_ci(method="exact")
    return float(low), float(high)


def hit_rates(counts: Iterable[tuple[str, str, int]]) -> list[Rate]:
    """From a group's name, confirmed or cleared, and a number of cases."""
    confirmed, decided = Counter[str](), Counter[str]()
    for name, outcome, cases in counts:
        confirmed[name] += cases * (outcome == CONFIRMED)
        decided[name] += cases
    rates = [Rate(name, confirmed[name], cases) for name, cases in decided.items()]
    return sorted(rates, key=lambda rate: (-rate.decided, rate.name))
