"""Writes the static pages. Each carries its own style, so that a case file can be sent or filed alone."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from fraud_assets.cases.progress import HitRates
from fraud_assets.cases.queue import Queue
from fraud_assets.cases.results import Results, Row
from fraud_assets.report.case.files import case_files
from fraud_assets.report.case.parties import Party, leading_parties, links_of, party_files, party_of
from fraud_assets.report.checks import checks_context
from fraud_assets.report.folder import CASES, PARTIES, PICTURES, Workbooks
from fraud_assets.report.pictures import Sections
from fraud_assets.report.rendering import Links, domain_context, templates
from fraud_assets.report.verdict import Verdict
from fraud_assets.report.words import LANES, file_name

_MOST_UNJUDGED, _LEADING_PARTIES = 200, 10
_PUBLISHED = re.compile(rb"<time>[^<]*</time>")


@dataclass(frozen=True)
class Draft:
    """The files of the next report that differ from the last one's."""

    folder: Path
    last: Path
    unchanged: list[str] = field(default_factory=list)

    def write(self, name: str, text: str) -> None:
        """A page that differs only in the time of its results is still true, and stays as it is."""
        content = text.encode()
        with suppress(OSError):
            if _is_alike((self.last / name).read_bytes(), content):
                self.unchanged.append(name)
                return
        (self.folder / name).write_bytes(content)


def _is_alike(old: bytes, new: bytes) -> bool:
    return len(old) == len(new) and _PUBLISHED.split(old) == _PUBLISHED.split(new)


@dataclass(frozen=True)
class _Files(Links):
    parties: Collection[Party] = ()
    root: str = "../"

    def case(self, entity_id: str, period: int | None) -> str | None:
        return f"{self.root}{CASES}/{file_name(entity_id, period)}" if (entity_id, period) in self.known else None

    def party(self, party: Party) -> str | None:
        return f"{self.root}{PARTIES}/{_party_file(party)}" if party in self.parties else None


@dataclass(frozen=True)
class Site:
    results: Results
    queue: Queue
    verdict: Verdict
    leading: dict[str, list[Row]]
    parties: set[Party]  # that get a page

    @classmethod
    def of(cls, results: Results, queue: Queue, verdict: Verdict) -> "Site":
        leading = leading_parties(results, _LEADING_PARTIES) if queue.is_ranked else {}
        links = links_of(results, [case.key for case in queue.cases]) if results.casework.parties else {}
        ranked = [row for rows in (*leading.values(), *links.values()) for row in rows if row["rank"] or row["reasons"]]
        return cls(results, queue, verdict, leading, set(map(party_of, ranked)))

    def context(self, root: str = "../") -> dict[str, object]:
        links = _Files({case.key: case for case in self.queue.cases}, self.parties, root)
        return domain_context(self.results) | {"queue": self.queue, "verdict": self.verdict, "links": links}


def _party_file(party: Party) -> str:
    return file_name(f"{party.kind} {party.party_id}", party.period)


def write_pages(site: Site, pictures: Sections, draft: Draft) -> None:
    """All but the first."""
    svgs = ((name, picture.drawing.svg) for section in pictures.values() for name, picture in section.items())
    for folder, files in ((CASES, _case_pages(site)), (PARTIES, _party_pages(site)), (PICTURES, svgs)):
        if folder != PARTIES or site.parties:
            (draft.folder / folder).mkdir()
        for name, text in files:
            draft.write(f"{folder}/{name}", text)


def _case_pages(site: Site) -> Iterator[tuple[str, str]]:
    template, context, cases = templates().get_template("case.html"), site.context(), site.queue.cases
    in_lanes = sorted(cases, key=lambda case: list(LANES).index(case.lane))
    following = {case.key: after for case, after in pairwise(in_lanes)}
    for case, file in zip(cases, case_files(site.results, cases), strict=True):
        yield file_name(*case.key), template.render(context, case=case, file=file, following=following.get(case.key))


def _party_pages(site: Site) -> Iterator[tuple[str, str]]:
    template, context = templates().get_template("party.html"), site.context()
    for file in party_files(site.results, list(site.parties)):
        yield _party_file(file.party), template.render(context, file=file)


def write_index(site: Site, rates: HitRates, pictures: Sections, workbooks: Workbooks, path: Path) -> None:
    results, queue = site.results, site.queue
    page = templates().get_template("index.html")
    text = page.render(
        site.context(root="") | checks_context(results),
        pictures=pictures,
        workbook=workbooks.current,
        in_use=workbooks.in_use,
        periods=sorted({case.period for case in queue.cases if case.period}, reverse=True),
        rates=rates,
        leading=site.leading,
        groups=_groups(results, queue),
        unjudged=_unjudged(results),
        inputs=results.rows("SELECT DISTINCT source, sha256 FROM inputs ORDER BY ALL"),
    )
    path.write_text(text, "utf-8")


def _groups(results: Results, queue: Queue) -> dict[str, Row]:
    """Of cases that belong together, so that a search finds them all."""
    if not results.has("case_transfers", "case_id"):
        return {}
    listed = results.of_cases("case_transfers", [case.key for case in queue.cases if not case.is_blind])
    query = f"SELECT entity_id, case_id, shape FROM {listed} JOIN cases USING (case_id) WHERE transfers > 1"
    return {row["entity_id"]: row for row in results.rows(query)}


def _unjudged(results: Results) -> list[Row]:
    if not results.has("ranked", "is_scored"):
        return []
    apart = "".join(f" AND {name} IS NULL" for name in ("lane", "queue_rule") if results.has("ranked", name))
    query = f"FROM ranked WHERE NOT is_scored AND label IS NULL{apart} ORDER BY period DESC, rank LIMIT ?"
    return results.rows(query, _MOST_UNJUDGED)
