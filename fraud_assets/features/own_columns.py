"""A row's own features: its numbers, categories and texts, their ratios, and what its dates say."""

from fraud_assets.features.notes import Note, Role
from fraud_assets.features.plan import Plan
from fraud_assets.features.query import Query, verbatim
from fraud_assets.store.connection import quoted

_DATED = ("date", "timestamp")


def add_own_columns(query: Query, plan: Plan) -> None:
    """In the order of their names, so that the order of a file's columns changes no model."""
    types = {name: plan.types[name] for name in sorted(plan.types, key=str.lower)}
    for name, kind in types.items():
        if kind not in _DATED:
            role: Role = "context" if name in plan.ids else "text" if kind == "text" else "feature"
            query.notes.append(Note(name, role, is_entity=name in plan.entities))
    dates = {name: kind for name, kind in types.items() if kind in _DATED}
    if plan.clock and plan.clock.type in _DATED:
        dates = {plan.clock.column: plan.clock.type} | dates
    _add_dates(query, plan, dates)
    for ratio in plan.ratios:
        query.add(ratio.name, ratio.sql, origins=ratio.columns)


def _add_dates(query: Query, plan: Plan, dates: dict[str, str]) -> None:
    """A date itself would teach a model when fraud was found, so only what recurs in later rows is kept."""
    first = next(iter(dates), "")
    for name, kind in dates.items():
        query.add(f"{name}_weekday", f"dayname({quoted(name)})", origins=(name,))
        if kind == "timestamp":
            query.add(f"{name}_hour", f"hour({quoted(name)})", origins=(name,))
        if name != first:
            is_past = name in plan.past_dates
            early, late = (f"“{verbatim(each.replace('_', ' '))}”" for each in (name, first))
            query.add(
                f"days_from_{name}_to_{first}",
                f"(epoch({quoted(first)}) - epoch({quoted(name)})) / 86400",
                sentence=f"{late} is {{0:d}} after {early}" if is_past else None,
                if_empty=f"{early} is empty",
                origins=(name, first),
                is_past=is_past,
            )
