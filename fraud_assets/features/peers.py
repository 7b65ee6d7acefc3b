"""Each measure against the rows of the same entity or category: the earlier ones, or without a time all."""

from typing import Any

from fraud_assets.features.clock import Clock
from fraud_assets.features.plan import Measure, Plan
from fraud_assets.features.query import Frame, Query, exact
from fraud_assets.store.connection import quoted

_SPIKE = 3
_LEAST_SPREAD = 0.1  # on a log scale, so that a group with one price does not make every cent an outlier


def add_peers(query: Query, plan: Plan) -> None:
    earlier = "earlier " * bool(plan.clock)
    sizes = {}
    for group in dict.fromkeys([*(group for _, group in plan.peers), *(() if plan.clock else plan.entities)]):
        sizes[group] = query.add(
            f"{group}_count",
            _for(group, query.over("count(*)", _peers(plan, group))),
            sentence=f"This {plan.word(group)} has {{0:{earlier}{plan.row}}}",
            role="context" if plan.clock else "feature",
            origins=(group,),
        )
    for measure, group in plan.peers:
        _add_comparison(query, plan, measure, group, sizes[group])
    if not plan.clock:
        for entity in plan.entities:
            for partner in plan.entities[1:] if entity == plan.entities[0] else plan.entities[:1]:
                query.add(
                    f"{entity}_distinct_{partner}",
                    _for(entity, query.over(f"count(DISTINCT {quoted(partner)})", _peers(plan, entity))),
                    sentence=f"This {plan.word(entity)} is seen with {{0:{plan.word(partner)}}}",
                    origins=(entity, partner),
                )


def _peers(plan: Plan, group: str) -> Frame:
    return plan.clock.earlier(group) if plan.clock else Frame((group,))


def _for(group: str, sql: str) -> str:
    return f"CASE WHEN {quoted(group)} IS NOT NULL THEN {sql} END"


def _add_comparison(query: Query, plan: Plan, measure: Measure, group: str, size: str) -> None:
    name, word, origins = f"{measure.name}_by_{group}", plan.word(group), (*measure.columns, group)
    value = f"nullif(abs({measure.sql}), 0)"
    quartiles = query.over(f"quantile_cont({value}, [0.25, 0.5, 0.75])", _peers(plan, group))
    quartiles = quoted(query.helper(f"{name}_quartiles", _for(group, quartiles)))
    median = query.add(f"{name}_median", f"{quartiles}[2]", 2, role="context", origins=origins)
    told: dict[str, Any] = {
        "sentence": f"{measure.words} is {{1}}; its usual size in this {word}'s "
        f"{{3:{'earlier ' * bool(plan.clock)}{plan.row}}} is {{2}}",
        "cites": (measure.name, median, size),
        "if_empty": f"{measure.words} cannot be compared with this {word}'s usual",
        "origins": origins,
    }
    ratio = quoted(query.add(f"{name}_ratio", f"{value} / {quartiles}[2]", 2, **told))
    spread = f"ln({quartiles}[3] / {quartiles}[1]) + {_LEAST_SPREAD}"
    gap = quoted(query.add(f"{name}_gap", f"abs(ln({ratio})) / ({spread})", 3, **told))
    if not plan.entities:
        return
    suspect = plan.entities[0]
    if plan.clock:
        window = plan.clock.windows[1]
        recent = plan.clock.earlier(suspect, within=window)
        query.add(
            f"{name}_top_ratio_{window.name}",
            _for(suspect, query.over(f"max({ratio})", recent)),
            4,
            sentence=f"In the {window.words} before, this {plan.word(suspect)}'s {measure.words} "
            f"reached {{0}} times the {word}'s usual",
            if_empty=f"This {plan.word(suspect)} has no {measure.words} in the {window.words} before",
            origins=(*origins, suspect),
            is_past=True,
        )
        query.add(
            f"{name}_spikes_{window.name}",
            _for(suspect, query.over(f"count(CASE WHEN {ratio} > {_SPIKE} THEN 1 END)", recent)),
            4,
            sentence=f"In the {window.words} before, this {plan.word(suspect)} had {{0:{plan.row}}} with "
            f"{measure.words} over {_SPIKE} times the {word}'s usual",
            origins=(*origins, suspect),
            is_past=True,
        )
        if plan.label and group == suspect:
            _add_ordinary_frauds(query, plan, plan.clock, measure, ratio)
    elif group != suspect:
        own = _peers(plan, suspect)
        total, count = query.over(f"sum({exact(gap)})", own), query.over(f"count({gap})", own)
        query.add(
            f"{name}_mean_gap",
            _for(suspect, f"{total}::DOUBLE / nullif({count}, 0)"),
            4,
            sentence=f"This {plan.word(suspect)}'s {measure.words} lies on average {{0}} spreads "
            f"from the {word}'s usual",
            origins=(*origins, suspect),
        )
        query.add(
            f"{name}_median_ratio",
            _for(suspect, query.over(f"median({ratio})", own)),
            4,
            sentence=f"This {plan.word(suspect)}'s {measure.words} is typically {{0}} times the {word}'s usual",
            origins=(*origins, suspect),
        )


def _add_ordinary_frauds(query: Query, plan: Plan, clock: Clock, measure: Measure, ratio: str) -> None:
    """A fraud that was ordinary for its customer points at the terminal, and one that was not points away from it."""
    suspect, window = plan.entities[0], clock.windows[2]
    for entity in plan.entities[1:] if measure == plan.amount else ():
        least = f"min(CASE WHEN {quoted(str(plan.label))} = 1 THEN {ratio} END)"
        query.add(
            f"{entity}_least_fraud_ratio_{window.name}",
            _for(entity, query.over(least, clock.known(entity, within=window))),
            4,
            sentence=f"This {plan.word(entity)} had a known fraud whose {measure.words} was {{0}} times "
            f"its {plan.word(suspect)}'s usual",
            if_empty=f"This {plan.word(entity)} has no recent known fraud",
            origins=(*measure.columns, suspect, entity),
            uses_labels=True,
            is_past=True,
        )
