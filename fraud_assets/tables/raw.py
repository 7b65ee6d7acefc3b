"""Each source is a table `raw_<name>`: its declared columns, typed, with every row's file and line."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import replacing
from fraud_assets.core.settings import SETTINGS_FILE, DomainOptions
from fraud_assets.core.versions import code_version, digest
from fraud_assets.ingest.columns import Source
from fraud_assets.ingest.deliveries import Delivery
from fraud_assets.ingest.files import data_files
from fraud_assets.ingest.intake import Intake
from fraud_assets.ingest.merge import Merged, merge, refuse_many_bad_rows, rule_setting
from fraud_assets.ingest.merged_files import merged_files
from fraud_assets.ingest.parts import read_note, scan_part
from fraud_assets.ingest.sqlserver import MissingTable
from fraud_assets.ingest.sqlserver_source import ServerSource, ServerYears
from fraud_assets.ingest.sqlserver_table import ServerTable
from fraud_assets.ingest.years import by_year, without_impossible_dates
from fraud_assets.quality.checks import has_rows
from fraud_assets.quality.findings import Finding
from fraud_assets.tables.deliveries import has_deliveries
from fraud_assets.tables.domain import Domain
from fraud_assets.tables.inbox import Inbox, content_version, server_table
from fraud_assets.tables.server_inbox import ServerInbox
from fraud_assets.tables.table import Build, Output, Place, Table

ORIGIN_COLUMNS = {"source": "The file or server table that the row was read from.", "line": "Its line there."}


def raw_tables(sources: tuple[Source, ...], options: DomainOptions, first_year: int | None = None) -> list[Table]:
    names = [source.name for source in sources]
    for setting in ("sql_tables", "deliveries"):
        if unknown := sorted(set(getattr(options, setting)) - set(names)):
            raise UserError(f"{SETTINGS_FILE}: {setting}.{unknown[0]} is no source. There are {', '.join(names)}.")
    inbox = Inbox(sources, options, first_year)
    reader = _Reader(inbox, ServerInbox(inbox))
    return [
        Table(
            source.table,
            source.description,
            partial(reader.build, source),
            key=source.key,
            checks_key=any(column.nullable for column in source.columns if column.name in source.key),
            checks=(has_rows(),) if source.required and not source.year_column else (),
            reports=("reading",),
            columns={column.name: column.description for column in source.columns} | ORIGIN_COLUMNS,
            kind="source",
            yearly=source.year_column is not None,
            outside=partial(reader.version, source),
        )
        for source in sources
    ]


def reads_server(domain: Domain, place: Place) -> bool:
    return any(server_table(source, domain.options, place) for source in domain.sources)


def has_source(domain: Domain, place: Place) -> bool:
    """A URL may be meant for another domain, so a table that no setting names counts only if it is there."""
    if domain.options.sql_tables or data_files(place.folder) or (place.folder.is_dir() and has_deliveries(place)):
        return True
    usual = [server_table(source, domain.options, place) for source in domain.sources if source.required]
    if not usual or not all(usual):
        return False
    try:
        ServerTable.described(str(usual[0]))
    except UserError as error:
        return not isinstance(error, MissingTable)  # the run reports any other fault
    return True


def reading_finding(source: Source, merged: Merged) -> Finding:
    read, kept, rejected = sum(merged.read.values()), merged.rows.height, merged.rejected.height
    bad = int(merged.rejected["bad"].sum())
    detail = (
        f"{read:,} rows read from {len(merged.read)} extracts = {kept:,} kept + "
        f"{rejected:,} rejected ({bad:,} bad, {rejected - bad:,} repeats, amended rows or totals)"
    )
    return Finding("reading", source.table, not bad, detail)


def server_finding(source: Source, table: str, has_files_too: bool) -> Finding:
    detail = f"read from {table} on SQL Server, whose counts and sums agree"
    unread = "; the folder's files of this kind were not read" * has_files_too
    return Finding("reading", source.table, not has_files_too, detail + unread)


def delivery_findings(intake: Intake, source: Source, merged: Merged) -> list[Finding]:
    """What a user would not expect from the files alone."""
    deliveries = [each for each in intake.record.of(source.name) if each.name in merged.read]
    notes = [(False, doubt) for _, doubt in merged.doubts]
    for each in deliveries:
        for column, count in intake.aliases_in(each).items():
            detail = f"{each.name} spells {count:,} ids of {column} in another way. Each is an alias of the first one"
            notes.append((True, detail))
    if (left := [each for each in deliveries if each.is_left_over]) and source.name not in intake.options.deliveries:
        detail = (
            f"{sum(merged.read[each.name] for each in left):,} rows that a changed file no longer holds were kept. "
            "To take the latest out, run "
            f'`fraud-assets remove {intake.store.domain} "{left[-1].superseded().name}"`. '
            f"If its old rows are meant to drop off, {rule_setting('amend', source.name)}"
        )
        notes.append((False, detail))
    return [Finding("reading", source.table, passed, detail) for passed, detail in notes]


@dataclass
class _Reader:
    inbox: Inbox
    server: ServerInbox
    # What was last worked out for each source, since every year is cut from the same rows.
    _years: dict[str, tuple[str, dict[int, Merged]]] = field(default_factory=dict)

    def version(self, source: Source, place: Place) -> str | dict[int, str | None] | None:
        """Of what the table would read; for a yearly one, of each year that has rows. None where one cannot tell."""
        table = server_table(source, self.inbox.options, place)
        if table and not source.year_column:
            return None
        server = self.server.opened(source, table) if table else None
        if isinstance(server, ServerSource):
            self.server.read_whole(source, place, server, None)
        with self.inbox.opened(source, place) as intake:
            if not source.year_column:
                return self._state(intake, source)
            if not server:
                return self._year_versions(intake, source, place)
            years = set[int]()
            if isinstance(server, ServerYears):
                self.server.forget_unpublished(intake, source, server)
                years.update(server.years)
            years.update(year for each in intake.record.of(source.name) for year in each.years)
            return dict.fromkeys(sorted(self.inbox.possible(years)))

    def build(self, source: Source, build: Build) -> Output:
        place, year, notes = build.place, build.year or 0, []
        table, server = server_table(source, self.inbox.options, place), None
        if table:
            server = self.server.opened(source, table)
            if isinstance(server, ServerYears):
                self.server.receive_parts(source, place, list(server.parts(year)))
            elif server:
                self.server.read_whole(source, place, server, year)
            if server:
                has_files = bool(self.inbox.folder(place).read({}, only=())[0].get(source.name))
                notes.append(server_finding(source, table, has_files))
        with self.inbox.opened(source, place) as intake:
            if not source.year_column:
                output = self._whole_table(intake, source, place)
            elif isinstance(server, ServerYears):
                output = self._server_year(intake, source, year, max(server.years, default=year))
            else:
                output = self._output(
                    intake, source, self._yearly(intake, source, place).get(year) or merge(source, [])
                )
        return replace(output, findings=[*output.findings, *notes])

    def _whole_table(self, intake: Intake, source: Source, place: Place) -> Output:
        if not (deliveries := intake.record.of(source.name)):
            return self._output(intake, source, merge(source, []))
        merged, files = merged_files(intake, source, place.cache(f"merged-{source.name}"))
        return replace(self._output(intake, source, self._judged(intake, merged, deliveries)), rows=files)

    def _output(self, intake: Intake, source: Source, merged: Merged) -> Output:
        read = [each for each in intake.record.of(source.name) if each.name in merged.read]
        hashes = {each.name if each.is_superseded else each.file: each.sha256 for each in read if each.sha256}
        findings = [reading_finding(source, merged), *delivery_findings(intake, source, merged)]
        return Output(
            merged.rows, findings, merged.rejected, {"sha256": hashes, "rows_rejected": merged.rejected.height}
        )

    def _by_year(
        self,
        intake: Intake,
        source: Source,
        merged: Merged,
        deliveries: Sequence[Delivery],
        last_year: int | None = None,
    ) -> dict[int, Merged]:
        column = str(source.year_column)
        if self.inbox.first_year:
            merged = without_impossible_dates(merged, column, self.inbox.first_year)
        extracts = [intake.written(each, [column]) for each in deliveries] if merged.rejected.height else []
        return by_year(self._judged(intake, merged, deliveries), extracts, column, last_year)

    def _judged(self, intake: Intake, merged: Merged, deliveries: Sequence[Delivery]) -> Merged:
        """A file that has left the folder was judged when it came."""
        held = {each.name: merged.read[each.name] for each in deliveries if intake.record.holds(each)}
        refuse_many_bad_rows(replace(merged, read=held), self.inbox.options.max_rejected_share)
        return merged

    def _state(self, intake: Intake, source: Source) -> str:
        deliveries = [vars(each) for name in (source.name, *source.looks_up) for each in intake.record.of(name)]
        aliases = [intake.record.aliases.get(column.same_ids_as or column.name) for column in source.columns]
        return digest(deliveries, aliases, intake.record.reading)

    def _state_today(self, intake: Intake, source: Source) -> str:
        """Dates in the future become possible as days pass."""
        return digest(self._state(intake, source), date.today(), self.inbox.first_year, code_version(__name__))

    def _year_versions(self, intake: Intake, source: Source, place: Place) -> dict[int, str | None]:
        """Noted in the home, so that looking at unchanged extracts loads no row."""
        if not intake.record.of(source.name):
            return {}
        note, state = place.cache("year-versions") / f"{source.name}.json", self._state_today(intake, source)
        noted_state, versions = read_note(note) or ("", [])
        if noted_state != state:
            versions = [
                (year, digest(content_version(part.rows, part.rejected), self._output(intake, source, part).findings))
                for year, part in self._yearly(intake, source, place).items()
            ]
            with replacing(note) as draft:
                draft.write_text(json.dumps([state, versions]), "utf-8")
        return dict(versions)

    def _yearly(self, intake: Intake, source: Source, place: Place) -> dict[int, Merged]:
        state = self._state_today(intake, source)
        if self._years.get(source.name, ("",))[0] != state:
            deliveries = intake.record.of(source.name)
            if len(deliveries) > 1:
                merged, files = merged_files(intake, source, place.cache(f"merged-{source.name}"))
                merged = replace(merged, rows=pl.concat(map(scan_part, files)).collect())
            else:
                merged = intake.merged(source, deliveries)
            self._years[source.name] = state, self._by_year(intake, source, merged, deliveries)
        return self._years[source.name][1]

    def _server_year(self, intake: Intake, source: Source, year: int, last_year: int) -> Output:
        def belongs(delivery: Delivery) -> bool:
            return year in delivery.years or (year == last_year and not self.inbox.possible(set(delivery.years)))

        deliveries = [each for each in intake.record.of(source.name) if belongs(each) or each.file.endswith("/undated")]
        parts = self._by_year(intake, source, intake.merged(source, deliveries), deliveries, last_year)
        return self._output(intake, source, parts.get(year) or merge(source, []))
