"""Records a reviewer's workbook or CSV in the case database, whole or not at all."""

import getpass
import shutil
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl
from filelock import FileLock

from fraud_assets.cases.case import OTHER, load_cases
from fraud_assets.cases.entries import Entry, read_entries, refuse
from fraud_assets.cases.events import DISPUTED, FILE, NEEDS_DOCUMENTS, OUTCOME, REQUEST, Key
from fraud_assets.cases.fingerprints import read_layouts
from fraud_assets.cases.former_ids import find_by_content
from fraud_assets.cases.location import FOLDER
from fraud_assets.cases.log_1 import revision_at
from fraud_assets.cases.merging import FileRow
from fraud_assets.cases.progress import read_histories, read_progress
from fraud_assets.cases.queue import draw_lanes
from fraud_assets.cases.results import Results, open_results
from fraud_assets.cases.shown import Shown
from fraud_assets.core.home import Home, replacing
from fraud_assets.core.versions import file_sha256
from fraud_assets.ingest.tidy import tidied


@dataclass
class Import:
    recorded: Counter[str] = field(default_factory=Counter)  # by outcome, or else by kind of event
    known: int = 0  # rows whose outcome was there already
    disputed: list[str] = field(default_factory=list)  # rows that left their case so
    passed_over: list[str] = field(default_factory=list)  # rows, and why


def record(home: Home, domain: str, path: Path, by: str | None = None, settles: bool = False) -> Import:
    from django.db import transaction

    from fraud_assets.cases.db.connection import open_cases
    from fraud_assets.cases.db.saving import Author, judged_tables, save

    with open_results(home, domain) as results, open_cases(home):
        (rows, strays), done = read_rows(results, path, by, settles), Import()
        merges = [row.merge(row.case.history) for row in rows]
        done.passed_over = [f"{entry.where}: it has a note but no entity_id" for entry in strays] + [
            f"{row.entry.where}: {merge.objection}" for row, merge in zip(rows, merges, strict=True) if merge.objection
        ]
        done.known = sum(
            bool(row.entry.outcome and not (merge.changes or merge.objection))
            for row, merge in zip(rows, merges, strict=True)
        )
        news = [row for row, merge in zip(rows, merges, strict=True) if merge.changes]
        if not news and not done.passed_over:
            return done
        results.remember_layout()
        tables = judged_tables(results, [row.case.key for row in news if row.entry.outcome])
        origin = {"file": str(path.resolve()), "copy": copy_of(results, path).name, "login": getpass.getuser()}
        with transaction.atomic():
            for row in sorted(news, key=lambda row: (row.case.entity_id, row.case.period or 0)):
                author = Author(row.reviewer or origin["login"], FILE, origin)
                standing, saved = save(results, row.case, author, row.shown, row.changes, tables.get(row.case.key))
                done.recorded.update(
                    {OUTCOME: event.value, REQUEST: NEEDS_DOCUMENTS}.get(event.kind, event.kind) for event in saved
                )
                if standing.outcome == DISPUTED and any(event.kind == OUTCOME for event in saved):
                    done.disputed.append(row.entry.where)
        keep_copy(results, path)
    return done


def copy_of(results: Results, path: Path) -> Path:
    return results.home.root / FOLDER / results.domain / "received" / f"{file_sha256(path)[:16]}{path.suffix}"


def keep_copy(results: Results, path: Path) -> None:
    """The file may hold more than the database takes from it."""
    folder = results.home.folder(FOLDER, results.domain, "received")
    with FileLock(folder.parent / ".lock"), replacing(copy_of(results, path)) as draft:
        shutil.copyfile(path, draft)


def read_rows(
    results: Results, path: Path, by: str | None = None, settles: bool = False
) -> tuple[list[FileRow], list[Entry]]:
    """Those of a case, and the notes of none."""
    progress, written = read_progress(results), read_entries(path)
    entries = _identify(results, [entry for entry in written if entry.entity_id], list(progress.lanes), path)
    drawn = {} if all(entry.stamp for _, entry in entries) else draw_lanes(results, progress)
    lanes = {key: progress.lanes.get(key) or drawn.get(key, OTHER) for key, _ in entries}
    cases, rows = load_cases(results, lanes, read_histories(results, lanes)), []
    for key, entry in entries:
        case, stamp = cases[key], entry.stamp
        shown = replace(Shown.of(case), revision=0)
        if stamp and stamp.model_version is None:
            revision = revision_at(case.history, stamp.revision)
            shown = replace(shown, revision=revision, lane=stamp.lane, evidence=stamp.evidence)
        elif stamp:
            shown = Shown(stamp.revision, stamp.lane, stamp.evidence, stamp.model_version or "", entry.reasons)
        rows.append(FileRow(entry, case, shown, entry.reviewer or by, settles))
    return rows, [entry for entry in written if not entry.entity_id]


def _identify(results: Results, entries: list[Entry], stored: list[Key], path: Path) -> list[tuple[Key, Entry]]:
    entries = _as_published(results, entries, stored)
    years = _years(results, [entry.entity_id for entry in entries], stored)
    moved = _moved(results, [entry for entry in entries if entry.entity_id not in years])
    years |= {entity_id: {None} for entity_id in moved.values()}
    found, faults = list[tuple[Key, Entry]](), list[str]()
    outcomes: dict[tuple[Key, str | None], Entry] = {}
    for entry in entries:
        entity_id = moved.get(entry.where, entry.entity_id)
        own = years.get(entity_id, set())
        matches = [period for period in own if entry.period in (None, str(period))]
        if len(matches) == 1:
            key = entity_id, matches[0]
            if entry.stamp and not entry.stamp.is_of((entry.entity_id, key[1])):
                entry = replace(entry, stamp=None)  # a copied row
            found.append((key, entry))
            first = outcomes.setdefault((key, entry.reviewer), entry) if entry.outcome else entry
            if (first.outcome, first.note) != (entry.outcome, entry.note):
                faults.append(f"{entry.where}: it decides the same case as {first.where}, differently")
        elif not (entry.outcome or entry.note or entry.remarks or any(entry.fields.values())):
            continue  # an untouched row of a case that has left the extracts
        elif not own:
            faults.append(f"{entry.where}: unknown entity_id; no {results.casework.noun} has it")
        elif own == {None}:
            faults.append(f"{entry.where}: period must be empty, since {results.domain} has no years")
        else:
            faults.append(f"{entry.where}: period must be one of {', '.join(sorted(map(str, own)))}")
    refuse(path, faults)
    return found


def _as_published(results: Results, entries: list[Entry], stored: list[Key]) -> list[Entry]:
    """A case that was published as `="007"` keeps that id, though a file's cell gives it as `007`."""
    known = _years(results, [entry.entity_id for entry in entries], stored)
    if all(entry.entity_id in known for entry in entries) or not results.has("ranked"):
        return entries
    ranked = results.connection.sql("SELECT DISTINCT entity_id FROM ranked").pl()["entity_id"]
    ids = ranked.append(pl.Series([entity_id for entity_id, _ in stored], dtype=pl.String)).sort()
    pairs = pl.DataFrame({"read": tidied(ids), "id": ids})
    published = dict(pairs.filter(pl.col("read") != pl.col("id"), ~pl.col("read").is_in(list(known))).rows())
    return [replace(entry, entity_id=published.get(entry.entity_id, entry.entity_id)) for entry in entries]


def _years(results: Results, ids: list[str], stored: list[Key]) -> dict[str, set[int | None]]:
    keys, years = list(stored), dict[str, set[int | None]]()
    for table in filter(results.has, ("ranked", "features")):
        query = f"SELECT entity_id, period FROM {results.keyed(table)} WHERE entity_id IN (SELECT unnest(?::TEXT[]))"
        keys += results.connection.execute(query, [ids]).fetchall()
    for entity_id, period in keys:
        years.setdefault(entity_id, set()).add(period)
    return years


def _moved(results: Results, unknown: list[Entry]) -> dict[str, str]:
    """The present id of each row from a workbook that was written before the domain changed its ids."""
    wanted = {
        entry.where: (entry.entity_id, entry.stamp.evidence)
        for entry in unknown
        if entry.stamp and entry.stamp.is_of((entry.entity_id, None))
    }
    if not wanted or not results.casework.former_id:
        return {}
    layouts = read_layouts(results.home, results.domain)
    found = find_by_content(results.connection, results.casework, layouts, set(wanted.values()))
    return {where: found[former] for where, former in wanted.items() if former in found}
