"""A case as it stands: its rank and reasons in the published results, and its events."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from fraud_assets.cases.events import LABELS, Key, Standing
from fraud_assets.cases.fingerprints import Evidence, Judged, Layouts
from fraud_assets.cases.results import Results, Row

if TYPE_CHECKING:
    from fraud_assets.cases.db.models import Event

QUEUE, RANDOM, UNFAMILIAR, LABELLED, OTHER = "queue", "random", "unfamiliar", "labelled", "other"


@dataclass
class Case:
    entity_id: str
    period: int | None
    lane: str = OTHER
    rank: int | None = None  # None where it was not judged
    is_unfamiliar: bool = False  # it is unlike any labelled case, and ranked only among such
    reasons: Sequence[str] = ()
    signals: Sequence[str] = ()  # the feature or rule behind each reason
    dollars: float | None = None
    expected_loss: float | None = None
    label: int | None = None  # from the extracts
    model_version: str | None = None
    party: str = ""  # the main one, whose cases stand together
    evidence: Evidence = field(default_factory=Evidence)
    history: Sequence["Event"] = ()

    @property
    def key(self) -> Key:
        return self.entity_id, self.period

    @cached_property
    def standing(self) -> Standing:
        return Standing.after(self.history)

    @property
    def decision(self) -> "Event | None":
        return self.standing.decision

    @property
    def has_changed(self) -> bool:
        return self.evidence.differs_from(self.standing.judged)

    @property
    def status(self) -> str:
        return self.standing.status(self.has_changed)

    @property
    def is_open(self) -> bool:
        return self.status not in LABELS

    @property
    def sign_off(self) -> "Event | None":
        return None if self.is_open else self.standing.sign_off

    @property
    def is_blind(self) -> bool:
        """The random sample is judged without the model's view of it, or its hit rate would be biased."""
        return self.lane == RANDOM


def load_cases(
    results: Results, lanes: Mapping[Key, str], histories: Mapping[Key, Sequence["Event"]]
) -> dict[Key, Case]:
    if not lanes:
        return {}
    ranked, reasons = results.grouped("ranked", lanes, "rank"), results.grouped("reasons", lanes, "position")
    labels, dollars, parties = results.grouped("labels", lanes), results.dollars(lanes), main_parties(results, lanes)
    evidence = results.evidence(lanes, judged_layouts(event for key in lanes for event in histories.get(key, ())))
    cases = {}
    for key, lane in lanes.items():
        row: Row = ranked.get(key, [{}])[0]
        cases[key] = Case(
            *key,
            lane=lane,
            rank=_rank(row),
            is_unfamiliar=row.get("lane") == UNFAMILIAR,
            reasons=row.get("reasons") or (),
            signals=[reason["signal"] for reason in reasons.get(key, ())] or row.get("reason_features") or (),
            dollars=dollars.get(key),
            expected_loss=row.get("expected_loss"),
            label=labels.get(key, [{}])[0].get("label"),
            model_version=row.get("model_version"),
            party=parties.get(key, ""),
            evidence=evidence.get(key, Evidence()),
            history=histories.get(key, ()),
        )
    return cases


def _rank(row: Row) -> int | None:
    if row.get("lane") == UNFAMILIAR:
        return row.get("lane_rank")
    return row.get("rank") if row.get("is_scored", True) or row.get("queue_rule") == "always" else None


def main_parties(results: Results, keys: Collection[Key]) -> dict[Key, str]:
    links = results.casework.links
    if not links or not results.has(links, "is_main"):
        return {}
    query = f"SELECT entity_id, period, party_id::TEXT FROM {results.of_cases(links, keys)} WHERE is_main"
    return {(entity_id, period): party for entity_id, period, party in results.connection.execute(query).fetchall()}


def judged_layouts(events: Iterable["Event"]) -> Layouts:
    layouts: Layouts = {}
    for event in events:
        if event.snapshot and (kept := event.snapshot.fingerprints):
            layouts.setdefault(tuple(kept["columns"]), {})[event.evidence] = Judged(kept["loose"], kept["digests"])
    return layouts
