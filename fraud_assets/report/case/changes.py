"""What was before the author of an outcome, and how the case has changed since."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fraud_assets.cases.case import Case
from fraud_assets.cases.results import Results, Row
from fraud_assets.report.case.reasons import Reason

if TYPE_CHECKING:
    from fraud_assets.cases.db.models import Snapshot


@dataclass(frozen=True)
class Judged:
    reasons: list[Reason]
    rows: list[Row] | None  # None where they were not kept


@dataclass(frozen=True)
class Changes:
    """A row that was altered is both removed and added."""

    are_rows_known: bool
    added: list[Row]
    removed: list[Row]
    new_reasons: list[str]
    dropped_reasons: list[str]
    former_model: str  # empty where it is the same


def as_judged(results: Results, case: Case, snapshot: "Snapshot") -> Judged:
    tables = {
        name: [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
        for name, columns in snapshot.tables.items()
    }
    cited = tables.get(results.reason_rows) or tables.get("reason_transactions", [])
    reasons = [
        Reason(sentence, None, [row for row in cited if row["position"] == place])
        for place, sentence in enumerate(() if case.is_blind else snapshot.reasons, start=1)
    ]
    return Judged(reasons, tables.get(results.casework.evidence))


def changes_since(results: Results, case: Case, rows: Sequence[Row]) -> Changes | None:
    """`rows` are the case's present source rows."""
    decision = case.standing.decision
    if not decision or not case.standing.opinions or not (snapshot := decision.snapshot):
        return None
    then, now = ((), ()) if case.is_blind or not snapshot.reasons else (snapshot.reasons, case.reasons)
    reasons = [each for each in now if each not in then], [each for each in then if each not in now]
    model = "" if snapshot.model_version == (case.model_version or "") else snapshot.model_version
    if not case.has_changed:
        return Changes(True, [], [], *reasons, model) if any(reasons) else None
    if not (judged := as_judged(results, case, snapshot).rows):
        return Changes(False, [], [], *reasons, model)
    shared = [name for name in results.layout if name in judged[0]]
    return Changes(True, _missing_from(judged, rows, shared), _missing_from(rows, judged, shared), *reasons, model)


def _missing_from(others: Sequence[Row], rows: Sequence[Row], columns: Sequence[str]) -> list[Row]:
    def content(row: Row) -> str:
        return json.dumps([row[name] for name in columns], default=str)

    left, missing = Counter(map(content, others)), []
    for row in rows:
        left[cells := content(row)] -= 1
        if left[cells] < 0:
            missing.append(row)
    return missing
