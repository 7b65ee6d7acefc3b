"""Chooses what to make features of. No choice looks at a label."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, TypeVar

import numpy as np
import polars as pl

from fraud_assets.features.clock import Clock
from fraud_assets.features.entities import entity_word, find_entities, has_common_levels, is_an_id
from fraud_assets.features.notes import plural
from fraud_assets.features.query import verbatim
from fraud_assets.quality.samples import is_named_like_money, sample_rows
from fraud_assets.store.connection import quoted

_FEWEST_ROWS, _MOST_SAMPLED, _FEWEST_VALUES = 100, 100_000, 20
_MOST_MEASURES, _MOST_RATIOS, _MOST_PEERS, _MOST_HABITS = 6, 4, 6, 2
_ALIKE, _EXPLAINED = 0.5, 0.1

T = TypeVar("T")


@dataclass(frozen=True)
class Measure:
    """A quantity, or the ratio of two."""

    columns: tuple[str, ...]

    @property
    def name(self) -> str:
        return "_per_".join(self.columns)

    @property
    def words(self) -> str:
        return verbatim(" per ".join(name.replace("_", " ") for name in self.columns))

    @property
    def sql(self) -> str:
        top, *bottom = map(quoted, self.columns)
        return f"{top} / nullif({bottom[0]}, 0)" if bottom else top

    def values(self, rows: pl.DataFrame) -> pl.Series:
        top, *bottom = (rows[name] for name in self.columns)
        return top / bottom[0].replace(0, None) if bottom else top


@dataclass(frozen=True)
class Plan:
    noun: str
    types: Mapping[str, str]  # of the columns that features may be made from
    clock: Clock | None = None
    label: str | None = None  # only where the clock knows when labels arrive
    entities: tuple[str, ...] = ()  # the suspect first
    ids: tuple[str, ...] = ()  # columns that say who someone is, which no model reads
    amount: Measure | None = None
    ratios: tuple[Measure, ...] = ()
    peers: tuple[tuple[Measure, str], ...] = ()  # a measure, and the column whose rows it is set against
    habits: tuple[str, ...] = ()  # categories that may be new to the suspect
    past_dates: tuple[str, ...] = ()  # that are never later than the row's time

    @property
    def row(self) -> str:
        return verbatim(self.noun)

    @property
    def rows(self) -> str:
        return verbatim(plural(self.noun))

    @property
    def choices(self) -> dict[str, Any]:
        """What was chosen from the data, as JSON."""
        return {
            "entities": self.entities,
            "amount": self.amount and self.amount.columns,
            "ratios": [each.columns for each in self.ratios],
            "peers": [(each.columns, group) for each, group in self.peers],
            "habits": self.habits,
            "span": self.clock and self.clock.span,
            "step": self.clock and self.clock.step,
        }

    def keeping(self, choices: Mapping[str, Any]) -> "Plan":
        """Also makes the features of an earlier plan, as far as their columns remain, whatever new rows suggest."""

        def joined(old: Iterable[T], new: Iterable[T]) -> tuple[T, ...]:
            return tuple(dict.fromkeys([*old, *new]))

        def remain(*columns: str) -> bool:
            return set(columns) <= set(self.types)

        peers = [(Measure(tuple(each)), group) for each, group in choices["peers"] if remain(*each, group)]
        entities = joined(filter(remain, choices["entities"]), self.entities)
        clock, amount = self.clock, choices["amount"]
        if clock and choices["step"]:
            clock = replace(clock, span=max(clock.span, choices["span"]), step=choices["step"])
        return replace(
            self,
            clock=clock,
            entities=entities,
            amount=Measure(tuple(amount)) if amount and remain(*amount) else self.amount,
            ratios=joined((Measure(tuple(each)) for each in choices["ratios"] if remain(*each)), self.ratios),
            peers=joined(peers, self.peers),
            habits=tuple(
                name for name in joined(choices["habits"], self.habits) if remain(name) and name not in entities
            ),
        )

    def word(self, column: str) -> str:
        return verbatim(entity_word(column))


def make_plan(
    rows: pl.DataFrame,
    types: Mapping[str, str],
    noun: str,
    clock: Clock | None = None,
    label: str | None = None,
    amount: str | None = None,
    entities: Sequence[str] | None = None,
) -> Plan:
    """`rows` are in a fixed order, since some choices rest on a sample."""
    entities = tuple(find_entities(rows, types) if entities is None else entities)
    sample = rows[sample_rows(rows.height, _MOST_SAMPLED)]
    quantities = _quantities(sample, types, amount)
    ratios = _ratios(sample, quantities)
    categories = [
        name
        for name, kind in types.items()
        if kind in ("category", "code") and name not in entities and _is_a_category(sample[name])
    ]
    codes = [name for name, kind in types.items() if kind in ("category", "code")]
    dates = [name for name, kind in types.items() if kind in ("date", "timestamp")]
    is_dated = clock is not None and clock.type in ("date", "timestamp")
    return Plan(
        noun,
        types,
        clock,
        label if clock and clock.delay is not None else None,
        entities,
        tuple(name for name in codes if is_an_id(name, rows[name])),
        quantities[0] if quantities else None,
        ratios,
        _peers(sample, [*quantities[:3], *ratios], entities, categories),
        _habits(sample, entities[0], categories) if entities else (),
        tuple(name for name in dates if clock and is_dated and (rows[name] <= rows[clock.column]).all()),
    )


def _is_a_category(values: pl.Series) -> bool:
    return 1 < values.n_unique() < len(values) / 10 and has_common_levels(values)


def _quantities(rows: pl.DataFrame, types: Mapping[str, str], amount: str | None) -> list[Measure]:
    """The amount, other money, then numbers with a long tail, as counts and sizes have. Each by its median's size."""
    found = []
    for name in (name for name, kind in types.items() if kind == "number"):
        values = rows[name].drop_nulls().abs().to_numpy()
        if name == amount or len(np.unique(values)) > _FEWEST_VALUES:
            median, is_money = float(np.median(values)) if len(values) else 0.0, is_named_like_money(name)
            if name == amount or is_money or 0 < 1.2 * median < values.mean():
                found.append((name != amount, "balance" in name.lower(), not is_money, -median, name))
    return [Measure((name,)) for *_, name in sorted(found)[:_MOST_MEASURES]]


def _ratios(rows: pl.DataFrame, quantities: Sequence[Measure]) -> tuple[Measure, ...]:
    """Of two quantities that rise together, such as value and count, the news is in their ratio."""
    found = []
    for one, other in combinations(quantities, 2):
        pair = rows.select(*one.columns, *other.columns).drop_nulls()
        if pair.height >= _FEWEST_ROWS and (pair != 0).mean().min_horizontal().item() > 0.9:
            alike = pair.select(pl.corr(pl.nth(0), pl.nth(1), method="spearman").fill_nan(0)).item()
            if _ALIKE < alike < 0.999:
                is_part = is_named_like_money(other.name) and (pair[:, 1] <= pair[:, 0]).mean() > 0.9  # type: ignore[operator]
                found.append(Measure(other.columns + one.columns if is_part else one.columns + other.columns))
    return tuple(found[:_MOST_RATIOS])


def _peers(
    rows: pl.DataFrame, measures: Sequence[Measure], entities: Sequence[str], categories: Sequence[str]
) -> tuple[tuple[Measure, str], ...]:
    """The groups that explain most of a measure. The amount is always set against the suspect's."""
    found = []
    for measure in measures:
        ranks = measure.values(rows).abs().rank()
        for group in (*entities, *categories):
            is_own = measure == measures[0] and group in entities[:1]
            explained = 1.0 if is_own else _explained(ranks, rows[group])
            if explained >= _EXPLAINED:
                found.append((-round(explained, 2), measure.name, group, measure))
    return tuple((measure, group) for *_, group, measure in sorted(found, key=lambda each: each[:3])[:_MOST_PEERS])


def _explained(values: pl.Series, groups: pl.Series) -> float:
    """The share of the variance that lies between groups, less what chance would put there."""
    rows = pl.DataFrame({"value": values.cast(pl.Float64), "group": groups}).drop_nulls()
    freedom = rows.height - rows["group"].n_unique()
    if freedom < _FEWEST_ROWS:
        return 0.0
    value = pl.col("value")
    within, overall = rows.select(within=((value - value.mean().over("group")) ** 2).sum(), all=value.var()).row(0)
    return float(1 - within / freedom / overall) if overall else 0.0


def _habits(rows: pl.DataFrame, entity: str, categories: Sequence[str]) -> tuple[str, ...]:
    """Categories that vary within an entity, those that it keeps to most first."""
    found = []
    known = rows.filter(pl.col(entity).is_not_null())
    for name in categories:
        same, size = pl.len().over(entity, name) - 1, pl.len().over(entity) - 1
        kept, by_chance = known.select(
            kept=(same / size).filter(size > 0).mean(), chance=(pl.len().over(name) / pl.len()).mean()
        ).row(0)
        if kept is not None and by_chance + 0.02 < kept < 1:
            found.append((round(by_chance - kept, 2), name))
    return tuple(name for _, name in sorted(found)[:_MOST_HABITS])
