"""What the report and the workbench show of the models' figures and of the data checks."""

from fraud_assets.cases.results import Results, Row
from fraud_assets.report.verdict import main_protocol, signal_audit

_MOST_FINDINGS = _MOST_ROWS = 200
_AUDITS = ["uniformity", "correlation", "leakage", "drift", "signal", "feedback", "protected", "fairness", "approval"]
_TABLES = {
    "rules": "Your rules",
    "past_queues": "How past queues did",
    "backtest": "Backtest, period by period",
    "audit_fairness": "Queue rates by protected group",
    "column_types": "How each column was read",
}


def checks_context(results: Results) -> dict[str, object]:
    protocol = main_protocol(results)
    return {
        "signal": signal_audit(results).get("detail"),
        "protocol": protocol,
        "models": _models(results, protocol),
        "findings": _findings(results),
        "checks": results.rows("SELECT count(*) AS run, count(*) FILTER (passed) AS passed FROM findings")[0],
        "audit_tables": {
            title: [
                {name: round(cell, 3) if isinstance(cell, float) else cell for name, cell in row.items()}
                for row in rows
            ]
            for table, title in _TABLES.items()
            if results.has(table) and (rows := results.rows(f"FROM {table} LIMIT {_MOST_ROWS}"))
        },
    }


def _models(results: Results, protocol: str | None) -> dict[str, dict[str, Row]]:
    models: dict[str, dict[str, Row]] = {}
    query = "FROM evaluation WHERE protocol = ? ORDER BY model <> 'selected', model = 'chance', model"
    for row in results.rows(query, protocol):
        models.setdefault(row["model"], {})[row["metric"]] = row
    return models


def _findings(results: Results) -> list[Row]:
    """All that failed, and the audits whatever they found."""
    return results.rows(
        """SELECT check_name, subject, passed, detail, list(DISTINCT period ORDER BY period DESC) AS periods
           FROM findings
           WHERE NOT passed OR list_contains(?, check_name)
           GROUP BY 1, 2, 3, 4 ORDER BY passed, check_name, periods DESC, min(rowid) LIMIT ?""",
        _AUDITS,
        _MOST_FINDINGS,
    )
