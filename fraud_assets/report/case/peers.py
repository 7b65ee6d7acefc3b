"""Where a case's values lie among its peers'."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from markupsafe import Markup

from fraud_assets.cases.case import Case
from fraud_assets.cases.events import Key
from fraud_assets.cases.results import Results
from fraud_assets.models.wording import Wording
from fraud_assets.report.samples import comparable, feature_wording, important_features, model_table, sample_features
from fraud_assets.report.verdict import signal_audit
from fraud_assets.report.words import percent, plural, spaced
from fraud_assets.store.connection import quoted

_SHOWN, _WIDTH = 5, 244
_BOX = (
    '<path d="M%.1f 10H%.1f" stroke="#9aa5b1" stroke-width="2"/>'
    '<path d="M%.1f 10H%.1f" stroke="#b9cfea" stroke-width="12"/>'
    '<path d="M%.1f 2V18" stroke="#1f5fa8" stroke-width="2"/>'
    '<circle cx="%.1f" cy="10" r="5.5" fill="#d1620a" stroke="white"/>'
)
_SHARE = (
    '<path d="M0 10H%d" stroke="#e4e8ed" stroke-width="10"/><path d="M0 10H%.1f" stroke="#d1620a" stroke-width="10"/>'
)
_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


@dataclass(frozen=True)
class Strip:
    """Positions run from 0 to 1. Without `peers`, `own` is the share of peers that have the same value."""

    sentence: str
    standing: str
    own: float
    peers: Sequence[float] = ()  # at each of the quantiles

    @property
    def shapes(self) -> Markup:
        """As SVG. A report has ten thousand, which is too many for a template."""
        if not self.peers:
            return Markup(_SHARE % (_WIDTH, 1 + (_WIDTH - 1) * self.own))
        least, low, median, high, most = self.peers
        return Markup(_BOX % tuple(_WIDTH * place for place in (least, most, low, high, median, self.own)))


def compare_with_peers(results: Results, cases: Sequence[Case]) -> dict[Key, dict[str, Strip]]:
    """For each case, the features behind its reasons, and then those that matter most."""
    table = model_table(results)
    if not results.has("importance") or not any(case.rank for case in cases):
        return {}
    cited = {name for case in cases for name in case.signals if results.has(table, name)}
    usual, peers = results.once(_usual_features), results.once(_known_peers)
    if not (names := sorted({*cited, *usual})):
        return {}
    if unknown := [name for name in names if name not in peers]:
        sample = sample_features(results, unknown, (0, 1) if _is_supervised(results) else ())
        wording = results.once(feature_wording)
        for name in unknown:
            peers[name] = _Peers(sample[name], wording.get(name) or Wording.plain(spaced(name)), results.casework.noun)
    wanted = results.of_cases(table, [case.key for case in cases])
    own = comparable(results.frame(f"SELECT entity_id, {', '.join(map(quoted, names))} FROM {wanted}"))
    values = {row["entity_id"]: row for row in own.to_dicts()}
    strips: dict[Key, dict[str, Strip]] = {}
    for case in cases:
        if row := values.get(case.entity_id):
            signals = [] if case.is_blind else [name for name in case.signals if name in cited]
            shown = list(dict.fromkeys([*signals, *usual]))[:_SHOWN]
            strips[case.key] = {name: strip for name in shown if (strip := peers[name].strip(row[name]))}
    return strips


def _is_supervised(results: Results) -> bool:
    return signal_audit(results).get("verdict") == "signal"


def _usual_features(results: Results) -> list[str]:
    """The most important, or without labels the most often cited."""
    if _is_supervised(results) or not results.has("ranked", "reason_features"):
        return important_features(results)[:_SHOWN]
    query = "SELECT name FROM (SELECT unnest(reason_features) AS name FROM ranked) GROUP BY 1 ORDER BY count(*) DESC, 1"
    return [row["name"] for row in results.rows(query) if results.has(model_table(results), row["name"])][:_SHOWN]


def _known_peers(_: Results) -> dict[str, "_Peers"]:
    """Filled as features are asked for."""
    return {}


class _Peers:
    def __init__(self, values: pl.Series, wording: Wording, noun: str) -> None:
        self.wording, self.noun, self.nouns = wording, noun, plural(noun)
        known = values.drop_nulls()
        numbers = np.sort(known.to_numpy()) if known.dtype.is_numeric() else np.empty(0)
        self.sorted = numbers.data  # bisect searches this sooner than NumPy does, for one value
        self.quantiles = np.quantile(numbers, _QUANTILES).tolist() if len(numbers) else []
        self.is_flag = bool(np.isin(numbers, (0, 1)).all())
        self.counts = Counter(dict(values.alias("value").value_counts().rows()) if self.is_flag else {})
        self.commonest = min(self.counts, key=lambda value: (-self.counts[value], str(value)), default=None)
        self.size = len(values)

    def strip(self, value: float | str | None) -> Strip | None:
        if value is None or not self.size:
            return None
        if self.is_flag or isinstance(value, str):
            share = self.counts[value] / self.size
            return Strip(self._sentence(value, self.commonest), f"the same in {percent(share)} of {self.nouns}", share)
        below = bisect_left(self.sorted, value) / len(self.sorted)
        above = 1 - bisect_right(self.sorted, value) / len(self.sorted)
        part = "nearly all" if max(below, above) > 0.999 else f"{percent(max(below, above))} of"
        standing = f"{'higher' if below >= above else 'lower'} than {part} {self.nouns}"
        low, high = min(self.quantiles[0], value), max(self.quantiles[-1], value)
        own, *peers = [(each - low) / (high - low) if high > low else 0.5 for each in (value, *self.quantiles)]
        return Strip(self._sentence(value, self.quantiles[2]), standing, own, peers)

    def _sentence(self, value: float | str, typical: object) -> str:
        return self.wording.phrase(value) if value == typical else self.wording.sentence(value, typical, self.noun)
