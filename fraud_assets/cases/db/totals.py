"""A domain's cases, taken together."""

from django.db.models import Count, Max, Sum

from fraud_assets.cases.case import RANDOM
from fraud_assets.cases.db.history import cases_of
from fraud_assets.cases.db.models import Case
from fraud_assets.cases.events import LABELS
from fraud_assets.cases.progress import HitRates, Progress
from fraud_assets.cases.rates import hit_rates


def progress(domain: str) -> Progress:
    worked = cases_of(domain).filter(revision__gt=0).order_by("-decided_at", "-pk")
    rows = list(worked.values_list("entity_id", "period", "lane", "is_open"))
    return Progress(
        {(entity_id, period or None): lane for entity_id, period, lane, _ in rows},
        [(entity_id, period or None) for entity_id, period, _, is_open in rows if not is_open],
    )


def rates(domain: str) -> HitRates:
    """A case counts once, by its outcome, under the lane and the reasons that first brought it to review."""
    decided = cases_of(domain).filter(outcome__in=list(LABELS))
    counts = list(decided.values_list("outcome", "lane", "first_signals").annotate(Count("pk")))
    return HitRates(
        hit_rates((lane, outcome, cases) for outcome, lane, _, cases in counts),
        hit_rates(
            (signal, outcome, cases)
            for outcome, lane, signals, cases in counts
            for signal in set(signals.splitlines())
            if lane != RANDOM
        ),
    )


def version(domain: str) -> str:
    events, last = Case.objects.filter(domain=domain).aggregate(Sum("revision"), Max("changed_at")).values()
    return f"{events} {last}" if events else ""
