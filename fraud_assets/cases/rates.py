"""How often reviewers confirmed a case, for each lane and each reason."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from fraud_assets.cases.log import LABELS, Decision, by_case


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
        """Clopper and Pearson's exact 95%, since counts are small."""
        from scipy.stats import binomtest  # slow to import, and most reports have no rate yet

        low, high = binomtest(self.confirmed, self.decided).proportion_ci(method="exact")
        return float(low), float(high)


def hit_rates(decisions: Sequence[Decision], groups: Callable[[Decision], Iterable[str]]) -> list[Rate]:
    """A case counts once, by its last outcome, in the groups that first brought it to review."""
    labels: dict[str, list[int]] = {}
    for history in by_case(decisions).values():
        if history[-1].outcome in LABELS:
            for name in set(groups(history[0])):
                labels.setdefault(name, []).append(LABELS[history[-1].outcome])
    rates = [Rate(name, sum(own), len(own)) for name, own in labels.items()]
    return sorted(rates, key=lambda rate: (-rate.decided, rate.name))
