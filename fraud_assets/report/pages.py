"""Renders the pages. Each carries its own style, so that a case file can be sent or filed alone."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

import jinja2

from fraud_assets.cases.log import Decision
from fraud_assets.cases.queue import RANDOM, Queue
from fraud_assets.cases.rates import hit_rates
from fraud_assets.cases.results import Results, Row
from fraud_assets.report import words
from fraud_assets.report.case.files import case_files
from fraud_assets.report.folder import Workbooks
from fraud_assets.report.pictures import Sections
from fraud_assets.report.verdict import Verdict, main_protocol, signal_audit

_MOST_FINDINGS = _MOST_UNJUDGED = 200


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fraud_assets.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters = "cell css_string file_name money on_record percent plural signed spaced why"
    environment.filters |= {name: getattr(words, name) for name in filters.split()} | {"commas": "{:,}".format}
    environment.globals |= {"LANES": words.LANES, "PROTOCOLS": words.PROTOCOLS, "zip": zip}
    return environment


def _common(results: Results, queue: Queue, verdict: Verdict) -> dict[str, object]:
    return {
        "about": results.about,
        "casework": results.casework,
        "dollars_are": results.dollars_are,
        "money_name": words.money_name(results.casework),
        "queue": queue,
        "verdict": verdict,
    }


def write_case_files(results: Results, queue: Queue, verdict: Verdict, folder: Path) -> None:
    folder.mkdir()
    template, common = _templates().get_template("case.html"), _common(results, queue, verdict)
    listed = {case.key: case for case in queue.cases}
    in_lanes = sorted(queue.cases, key=lambda case: list(words.LANES).index(case.lane))
    following = {case.key: after for case, after in pairwise(in_lanes)}
    for file in case_files(results, queue):
        page = template.render(common, file=file, case=file.case, listed=listed, following=following.get(file.case.key))
        (folder / words.file_name(file.case)).write_text(page, "utf-8")


def write_index(
    results: Results,
    queue: Queue,
    verdict: Verdict,
    decisions: Sequence[Decision],
    pictures: Sections,
    workbooks: Workbooks,
    path: Path,
) -> None:
    protocol = main_protocol(results)
    page = _templates().get_template("index.html")
    text = page.render(
        _common(results, queue, verdict),
        pictures=pictures,
        workbook=workbooks.current,
        in_use=workbooks.in_use,
        periods=sorted({case.period for case in queue.cases if case.period}, reverse=True),
        lane_rates=hit_rates(decisions, lambda decision: [words.LANES[decision.lane]]),
        reason_rates=hit_rates(decisions, lambda decision: () if decision.lane == RANDOM else decision.reasons),
        signal=signal_audit(results).get("detail"),
        protocol=protocol,
        models=_models(results, protocol),
        findings=_findings(results),
        checks=results.rows("SELECT count(*) AS run, count(*) FILTER (passed) AS passed FROM findings")[0],
        column_types=results.rows("FROM column_types") if results.has("column_types") else [],
        groups=_groups(results, queue),
        unjudged=_unjudged(results),
        inputs=results.rows("SELECT DISTINCT source, sha256 FROM inputs ORDER BY ALL"),
    )
    path.write_text(text, "utf-8")


def _models(results: Results, protocol: str | None) -> dict[str, dict[str, Row]]:
    models: dict[str, dict[str, Row]] = {}
    query = "FROM evaluation WHERE protocol = ? ORDER BY model <> 'selected', model = 'chance', model"
    for row in results.rows(query, protocol):
        models.setdefault(row["model"], {})[row["metric"]] = row
    return models


def _groups(results: Results, queue: Queue) -> dict[str, Row]:
    """Of cases that belong together, so that a search finds them all."""
    if not results.has("case_transfers", "case_id"):
        return {}
    listed = results.of_cases("case_transfers", [case.key for case in queue.cases if case.lane != RANDOM])
    query = f"SELECT entity_id, case_id, shape FROM {listed} JOIN cases USING (case_id) WHERE transfers > 1"
    return {row["entity_id"]: row for row in results.rows(query)}


def _unjudged(results: Results) -> list[Row]:
    if not results.has("ranked", "is_scored"):
        return []
    query = "FROM ranked WHERE NOT is_scored AND label IS NULL ORDER BY period DESC, rank LIMIT ?"
    return results.rows(query, _MOST_UNJUDGED)


def _findings(results: Results) -> list[Row]:
    """All that failed, and the audits whatever they found."""
    return results.rows(
        """SELECT check_name, subject, passed, detail, list(DISTINCT period ORDER BY period DESC) AS periods
           FROM findings
           WHERE NOT passed OR check_name IN ('uniformity', 'correlation', 'leakage', 'drift', 'signal', 'feedback')
           GROUP BY 1, 2, 3, 4 ORDER BY passed, check_name, periods DESC, min(rowid) LIMIT ?""",
        _MOST_FINDINGS,
    )
