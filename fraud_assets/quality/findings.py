"""The outcome of a check or an audit."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """Findings reach Dagster's event log, so `detail` holds counts and statistics, never a cell."""

    check_name: str
    subject: str
    passed: bool
    detail: str
