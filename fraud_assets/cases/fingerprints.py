"""Whether a case's source rows are still those that were judged, though columns or spellings have changed.

A fingerprint covers the columns of its day without naming them. So each layout that reviewers were shown is kept
in a file, and fingerprints are compared under all of them. A new file can change a category's commonest
spelling in old rows too, so a loose fingerprint, blind to letter case and spaces, is kept with each.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass

import duckdb
from filelock import FileLock

from fraud_assets.cases.events import Key
from fraud_assets.cases.location import FOLDER
from fraud_assets.cases.log_1 import damaged
from fraud_assets.core.home import Home, replacing
from fraud_assets.store.connection import quoted
from fraud_assets.tables.domain import Casework

NO_ROWS = "none"  # is judged of a case without any, such as an accounting that was never filed
_LAYOUTS = "layouts.json"
# A renamed or reordered file is no new evidence, and neither is a label.
_NOT_EVIDENCE = {"entity_id", "period", "source", "line", "label"}

Layout = tuple[str, ...]  # the columns that a fingerprint covers, sorted


@dataclass(frozen=True)
class Judged:
    """What is kept of a decided fingerprint."""

    loose: str
    digests: list[str]  # a loose one for each column, which still compare once a column has gone


Layouts = dict[Layout, dict[str, Judged]]


@dataclass(frozen=True)
class Evidence:
    """Of one case. Empty where it has left the extracts."""

    fingerprint: str = ""
    kept: Judged | None = None
    former: Collection[str] = ()  # the fingerprints of the same rows under other layouts or spellings

    def is_as(self, judged: str) -> bool:
        return judged == self.fingerprint or judged in self.former

    def differs_from(self, judged: str) -> bool:
        """A case that has left the extracts keeps its outcome."""
        return bool(judged and self.fingerprint) and not self.is_as(judged)


def layout_of(columns: Iterable[str], casework: Casework) -> Layout:
    return tuple(sorted(set(columns) - {*_NOT_EVIDENCE, *casework.derived}))


def measure_evidence(
    connection: duckdb.DuckDBPyConnection, rows: str, layout: Layout, layouts: Layouts
) -> dict[Key, Evidence]:
    """`rows` is a FROM item with entity_id, period and the layout's columns."""
    narrower = [old for old in layouts if set(old) < set(layout)]
    wider = {old: _by_remaining_columns(old, layout, layouts[old]) for old in layouts if not set(old) <= set(layout)}
    fingerprints = ", ".join(map(fingerprint_sql, [layout, *narrower]))
    loose = ", ".join(fingerprint_sql(each, is_loose=True) for each in [layout, *narrower])
    digests = ", ".join(fingerprint_sql([name], length=8, is_loose=True) for name in layout)
    filed = {each: (old, kept.digests) for old, judged in layouts.items() for each, kept in judged.items()}
    spellings = defaultdict(list)
    for judged in layouts.values():
        for each, kept in judged.items():
            spellings[kept.loose].append(each)
    found = {}
    for entity_id, period, (current, *narrow), alike, own in connection.execute(
        f"SELECT entity_id, period, [{fingerprints}], [{loose}], [{digests}] FROM {rows} GROUP BY entity_id, period"
    ).fetchall():
        narrow += [each for one in alike for each in spellings.get(one, ())]
        # An empty cell adds nothing to a fingerprint, so one that was judged empty looks like a column not yet there.
        former = [each for each in narrow if each not in filed or _agree(*filed[each], layout, own)]
        for old, remaining in wider.items():
            former += remaining.get(_of_shared(layout, own, old), ())
        found[entity_id, period] = Evidence(current, Judged(alike[0], own), former)
    return found


def fingerprint_sql(columns: Iterable[str], length: int = 12, is_loose: bool = False) -> str:
    """Decisions hold these, so the formula must never change. It ignores row order. DuckDB's hash is not stable."""
    cell = r", regexp_replace(lower({}::TEXT), '\s+|\.$', '', 'g')" if is_loose else ", {}::TEXT"
    cells = "".join(cell.format(quoted(name)) for name in columns)
    return f"left(md5(sum(md5_number_lower(concat_ws('|', ''{cells})))::TEXT), {length})"


def _by_remaining_columns(old: Layout, new: Layout, judged: Mapping[str, Judged]) -> dict[tuple[str, ...], list[str]]:
    """A few remaining columns could agree by chance, so most must remain."""
    fingerprints: dict[tuple[str, ...], list[str]] = {}
    if 2 * len(set(old) & set(new)) > len(old):
        for fingerprint, kept in judged.items():
            fingerprints.setdefault(_of_shared(old, kept.digests, new), []).append(fingerprint)
    return fingerprints


def _agree(old: Layout, old_digests: list[str], new: Layout, new_digests: list[str]) -> bool:
    return _of_shared(old, old_digests, new) == _of_shared(new, new_digests, old)


def _of_shared(layout: Layout, digests: Iterable[str], other: Layout) -> tuple[str, ...]:
    shared = set(other)
    return tuple(digest for name, digest in zip(layout, digests, strict=True) if name in shared)


def merged(*parts: Layouts) -> Layouts:
    layouts: Layouts = {}
    for part in parts:
        for layout, judged in part.items():
            layouts.setdefault(layout, {}).update(judged)
    return layouts


def read_layouts(home: Home, domain: str) -> Layouts:
    """Those that reviewers were shown, with what is kept of the decisions in log 1. Later ones have snapshots."""
    path = home.root / FOLDER / domain / _LAYOUTS
    try:
        return {
            tuple(layout["columns"]): {each: Judged(**kept) for each, kept in layout["judged"].items()}
            for layout in json.loads(path.read_text("utf-8"))
        }
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError, AttributeError):
        raise damaged(path) from None


def keep_layout(home: Home, domain: str, layout: Layout, judged: Mapping[str, Evidence]) -> None:
    """`judged` holds the rows that still stand behind each decided fingerprint."""
    folder = home.folder(FOLDER, domain)
    with FileLock(folder / ".lock"):
        layouts = read_layouts(home, domain)
        in_layout = {each for each, rows in judged.items() if each == rows.fingerprint}  # not from an older workbook
        new = in_layout - {fingerprint for kept in layouts.values() for fingerprint in kept}
        if new or layout not in layouts:
            layouts.setdefault(layout, {}).update({each: kept for each in sorted(new) if (kept := judged[each].kept)})
            with replacing(folder / _LAYOUTS) as draft:
                content = [{"columns": columns, "judged": kept} for columns, kept in layouts.items()]
                draft.write_text(json.dumps(content, ensure_ascii=False, default=asdict), "utf-8")
