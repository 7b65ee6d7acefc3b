"""The outcome of a check or an audit."""

from dataclasses import dataclass

# Of the checks that a table's function reports. Any other is described by its table.
MEANINGS = {
    "periods": "How many rows are placed by their accounting, and how many by date alone.",
    "contradictions": "No record contradicts itself or another.",
    "coverage": "What cannot be seen for want of an optional table.",
    "approval": "No challenger is clearly better than the approved model version.",
    "fairness": "No protected group is queued clearly more often than everyone else.",
    "protected": "No protected attribute, such as sex or age, feeds the ranking.",
    "reading": "Every row that was read is kept or listed in `rejected`, and none of them is bad.",
    "signal": "The ranking beats chance on cases that it was not fitted to.",
    "feedback": "Reviewers' decisions still match their rows, and whether models learn from them.",
}


@dataclass(frozen=True)
class Finding:
    """Findings reach Dagster's event log, so `detail` holds counts and statistics, never a cell."""

    check_name: str
    subject: str
    passed: bool
    detail: str
