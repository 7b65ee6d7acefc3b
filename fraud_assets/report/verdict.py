"""How far to trust a ranking, and why."""

from dataclasses import dataclass
from typing import Literal

from fraud_assets.cases.case import QUEUE, RANDOM
from fraud_assets.cases.progress import HitRates
from fraud_assets.cases.queue import work_out_budget
from fraud_assets.cases.results import Results, Row
from fraud_assets.report.words import PROTOCOLS, percent, plural

Level = Literal["good", "care", "unproven", "none"]

_CAUTIONS = {
    "stale": "some years are out of date and must be run again",
    "drift": "the new rows differ from the earlier ones",
    "uniformity": "some amounts look generated rather than real",
    "correlation": "some columns look generated rather than real",
}


@dataclass(frozen=True)
class Verdict:
    level: Level
    sentence: str
    details: list[str]


def main_protocol(results: Results) -> str | None:
    measured = {row["protocol"] for row in results.rows("SELECT DISTINCT protocol FROM evaluation")}
    return next((protocol for protocol in PROTOCOLS if protocol in measured), None)


def signal_audit(results: Results) -> Row:
    return results.rows("FROM audit_signal")[0] if results.has("audit_signal", "verdict") else {}


def reach_verdict(results: Results, hit_rates: HitRates) -> Verdict:
    nouns, tested = plural(results.casework.noun), signal_audit(results)
    failed = {row["check_name"] for row in results.rows("SELECT DISTINCT check_name FROM findings WHERE NOT passed")}
    cautions = [text for check, text in _CAUTIONS.items() if check in failed]
    rates, budget = {rate.name: rate for rate in hit_rates.lanes}, results.once(work_out_budget)
    level: Level
    if not budget.is_ranked:
        level = "none"
        sentence = f"No signal: no model tells fraud from the rest better than chance, so no {nouns} are ranked."
    elif tested.get("verdict") != "signal" and _is_by_approved_model(results):
        level = "care"
        sentence = "Use this ranking with care: it is the approved model's, and the present labels cannot confirm that."
    elif tested.get("verdict") == "noise":
        level = "none"
        sentence = f"No signal: no model does better than chance, so only the {nouns} that your rules name are listed."
    elif tested.get("verdict") == "signal":
        level, sentence = _measured(results, caution=cautions.pop(0) if cautions else None)
    elif QUEUE in rates and RANDOM in rates and rates[QUEUE].interval[0] > rates[RANDOM].interval[1]:
        level = "care" if cautions else "good"
        sentence = (
            f"Reviews bear this ranking out: {percent(rates[QUEUE].share)} of the queued {nouns} that were decided "
            f"were confirmed, clearly more than the {percent(rates[RANDOM].share)} of those drawn by lot."
        )
    else:
        level = "unproven"
        sentence = (
            f"Treat this ranking as leads, not findings: it puts the most unusual {nouns} first, "
            "and known outcomes do not yet show that they are confirmed more often than the rest."
        )
    details = [f"{text[0].upper()}{text[1:]}; see the checks." for text in cautions]
    if level == "unproven":
        for row in results.rows("FROM findings WHERE check_name = 'signal' ORDER BY period DESC LIMIT 1"):
            details.insert(0, f"{row['period']}: " * bool(row["period"]) + row["detail"])
    if unscored := sum(capacity.unscored for capacity in budget.capacities) * (level != "none"):
        details.append(f"{unscored:,} of the {nouns} could not be judged. That does not make them low risk.")
    if bad := results.rows("SELECT count(*) AS bad FROM rejected WHERE bad")[0]["bad"]:
        details.append(f"{bad:,} source {plural('row', bad)} could not be read and played no part.")
    places = {QUEUE: "in the queue", RANDOM: "in the random sample"}
    if found := [f"{r.confirmed} of {r.decided} {place}" for lane, place in places.items() if (r := rates.get(lane))]:
        details.insert(0, f"Reviewers have confirmed {' and '.join(found)}.")
    return Verdict(level, sentence, details)


def _is_by_approved_model(results: Results) -> bool:
    return results.has("model_in_use") and bool(results.rows("FROM model_in_use WHERE role = 'approved'"))


def _measured(results: Results, caution: str | None) -> tuple[Level, str]:
    query = "FROM evaluation WHERE metric = 'precision_at_budget' AND protocol = ?"
    top = {row["model"]: row for row in results.rows(query, main_protocol(results))}
    own, chance = top["selected"], top["chance"]
    measured = (
        f"among {plural(results.casework.noun)} that the model never saw, {percent(own['value'])} of its top "
        f"{percent(results.about['review_budget'])} were known positives (likely {percent(own['low'])} to "
        f"{percent(own['high'])}), against {percent(chance['value'])} by chance"
    )
    if caution:
        return "care", f"Use this ranking with care: {measured}, but {caution}, so that may not hold."
    if own["low"] <= chance["value"]:
        return "care", f"Use this ranking with care: {measured}, which is too close to be sure of."
    return "good", f"This ranking is a sound guide to what to review first: {measured}."
