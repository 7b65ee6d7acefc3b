"""Decides what a reviewer's file adds to the log, and adds it."""

import shutil
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from fraud_assets.cases.entries import Entry, read_entries, refuse, saved_at
from fraud_assets.cases.log import Decision, Key, Log, by_case, last_number
from fraud_assets.cases.queue import OTHER, Case, load_cases, select_queue
from fraud_assets.cases.results import Results, open_results
from fraud_assets.core.home import replacing
from fraud_assets.core.versions import file_sha256


@dataclass
class Import:
    new: list[Decision] = field(default_factory=list)
    known: int = 0
    passed_over: list[str] = field(default_factory=list)  # rows that were not recorded, and why


@dataclass(frozen=True)
class _File:
    path: str
    saved_at: str
    is_repeat: bool  # these very bytes were imported before


def record(log: Log, path: Path, by: str) -> Import:
    with open_results(log.home, log.domain) as results, log.lock():
        plan = plan_import(results, path, by)
        if plan.new:
            log.append(plan.new)
        if plan.new or plan.passed_over:
            keep_copy(log, path)
    return plan


def copy_of(log: Log, path: Path) -> Path:
    return log.folder / "received" / f"{file_sha256(path)[:16]}{path.suffix}"


def keep_copy(log: Log, path: Path) -> None:
    """The file may hold more than the log takes from it. The caller holds the log's lock."""
    log.home.folder("decisions", log.domain, "received")
    with replacing(copy_of(log, path)) as draft:
        shutil.copyfile(path, draft)


def plan_import(results: Results, path: Path, by: str) -> Import:
    decisions, entries = results.log.read(), read_entries(path)
    file = _File(str(path.resolve()), saved_at(path), is_repeat=copy_of(results.log, path).exists())
    plan = Import(passed_over=[f"{each.where}: it has a note but no outcome" for each in entries if not each.outcome])
    history = by_case(decisions)
    decided = _identify(results, [entry for entry in entries if entry.outcome], list(history), path)
    cases = load_cases(results, decided, history)
    is_stamped = all(entry.stamp and entry.stamp.is_of(key) for key, entry in decided.items())
    lanes = {} if is_stamped else {case.key: case.lane for case in select_queue(results, decisions).cases}
    now = datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S")
    for key, entry in decided.items():
        case, stamp, lane = cases[key], entry.stamp, lanes.get(key, OTHER)
        if stamp and not stamp.is_of(key):
            stamp = replace(stamp, lane=lane, evidence=case.evidence.fingerprint)
        entry = replace(entry, stamp=stamp, reviewer=entry.reviewer or by)
        if _is_known(entry, case):
            plan.known += 1
        elif objection := _objection(entry, case, file):
            plan.passed_over.append(f"{entry.where}: {objection}")
        else:
            plan.new.append(_decision(entry, case, lane, file, last_number(decisions) + 1, now))
    return plan


def _decision(entry: Entry, case: Case, lane: str, file: _File, number: int, now: str) -> Decision:
    stamp = entry.stamp
    return Decision(
        *case.key,
        outcome=str(entry.outcome),
        note=entry.note,
        decided_by=str(entry.reviewer),
        decided_at=now,
        number=number,
        file=file.path,
        saved_at=file.saved_at,
        edition=stamp.edition if stamp else None,
        evidence=stamp.evidence if stamp else case.evidence.fingerprint,
        lane=case.history[0].lane if case.history else stamp.lane if stamp else lane,
        rank=case.rank,
        reasons=list(case.signals),
        model_version=case.model_version,
    )


def _says(entry: Entry, decision: Decision) -> bool:
    return (entry.outcome, entry.note) == (decision.outcome, decision.note)


def _is_known(entry: Entry, case: Case) -> bool:
    if not case.history or not _says(entry, case.history[-1]):
        return False
    if not entry.stamp:
        return not case.is_open
    shown = entry.stamp.evidence
    return shown == case.history[-1].evidence or (case.evidence.is_as(shown) and not case.is_open)


def _objection(entry: Entry, case: Case, file: _File) -> str | None:
    """A row replaces a decision that its author saw, or made in the same workbook, or any if it is news in a CSV."""
    if not case.history:
        return None
    last = case.history[-1]
    if entry.stamp and entry.stamp.edition >= last.number:
        return None
    stands = f"a newer decision stands ({last.outcome}, {last.decided_at[:10]})"
    is_same_file = file.path == last.file
    # Colleagues' copies of one workbook do not show each other's decisions.
    is_own = is_same_file or entry.reviewer == last.decided_by
    if file.saved_at < last.saved_at or (entry.stamp and not (is_own and entry.stamp.edition == last.edition)):
        return f"{stands}. To change it, use the current workbook"
    # The file that made the last decision now says otherwise, so somebody changed this very row.
    is_changed_back = is_same_file and not file.is_repeat and not _says(entry, last)
    if not is_changed_back and any(_says(entry, earlier) for earlier in case.history):
        since = "its evidence has changed" if _says(entry, last) else stands
        return f"it was recorded before, and {since}. To decide so again, change the note"
    return None


def _identify(results: Results, entries: list[Entry], logged: list[Key], path: Path) -> dict[Key, Entry]:
    ids, years = [entry.entity_id for entry in entries], dict[str, set[int | None]]()
    for table in filter(results.has, ("ranked", "features")):
        query = f"SELECT entity_id, period FROM {results.keyed(table)} WHERE entity_id IN (SELECT unnest(?::TEXT[]))"
        logged = logged + results.connection.execute(query, [ids]).fetchall()
    for entity_id, period in logged:
        years.setdefault(entity_id, set()).add(period)
    found: dict[Key, Entry] = {}
    faults = []
    for entry in entries:
        own = years.get(entry.entity_id, set())
        matches = [period for period in own if entry.period in (None, str(period))]
        if not own:
            faults.append(f"{entry.where}: unknown entity_id; no {results.casework.noun} has it")
        elif own == {None} and not matches:
            faults.append(f"{entry.where}: period must be empty, since {results.about['domain']} has no years")
        elif len(matches) != 1:
            faults.append(f"{entry.where}: period must be one of {', '.join(sorted(map(str, own)))}")
        else:
            first = found.setdefault((entry.entity_id, matches[0]), entry)
            if (first.outcome, first.note) != (entry.outcome, entry.note):
                faults.append(f"{entry.where}: it decides the same case as {first.where}, differently")
    refuse(path, faults)
    return found
