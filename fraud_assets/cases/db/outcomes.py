"""What the pipeline reads of the case database. It changes nothing there."""

from typing import Any

from django.db import transaction
from django.db.models import F

from fraud_assets.cases.case import judged_layouts
from fraud_assets.cases.db.history import cases_of
from fraud_assets.cases.db.models import Event
from fraud_assets.cases.db.moves import Moves, move_cases
from fraud_assets.cases.events import LABELS
from fraud_assets.cases.fingerprints import Layouts


def decisions(domain: str, moves: Moves) -> list[dict[str, Any]]:
    if not moves:
        return _decisions(domain)
    # Cases move for good only once their new ids are published, and this run may yet fail.
    with transaction.atomic():
        move_cases(domain, moves)
        rows = _decisions(domain)
        transaction.set_rollback(True)
    return rows


def _decisions(domain: str) -> list[dict[str, Any]]:
    own = ("entity_id", "period", "outcome", "lane", "loss_found", "loss_recovered", "signed_off_by")
    said = {name: F(f"decision__{name}") for name in ("text", "author", "at")} | {"seen": F("decision__evidence")}
    return [
        {name: row[name] for name in own}
        | {
            "period": row["period"] or None,
            "label": LABELS.get(row["outcome"]),
            "note": row["text"],
            "decided_by": row["author"],
            "decided_at": row["at"].strftime("%Y-%m-%d %H:%M:%S"),
            "evidence": row["seen"],
            "signed_off_by": row["signed_off_by"] or None,
        }
        for row in cases_of(domain).exclude(outcome="").values(*own, **said)
    ]


def layouts(domain: str) -> Layouts:
    judged = Event.objects.filter(case__domain=domain, snapshot__isnull=False).select_related("snapshot")
    return judged_layouts(judged.only("evidence", "snapshot__fingerprints").iterator())


def model_versions(domain: str) -> set[str]:
    judged = Event.objects.filter(case__domain=domain, snapshot__isnull=False)
    return set(judged.values_list("snapshot__model_version", flat=True).distinct()) - {""}
