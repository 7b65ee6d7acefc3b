"""Reads an own table, and the tables related to it, with the shared reader."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE
from fraud_assets.domains.custom.cache import Cache
from fraud_assets.domains.custom.grids import file_grids_of, server_grids
from fraud_assets.domains.custom.grouping import group_extracts, split_cases
from fraud_assets.domains.custom.joins import Link, find_links
from fraud_assets.domains.custom.labels import Label, as_written
from fraud_assets.domains.custom.layout import role_names
from fraud_assets.domains.custom.options import Options
from fraud_assets.domains.custom.related import Related, relate
from fraud_assets.domains.custom.typed import LABELS, SOURCE, Typed, type_cases, type_related
from fraud_assets.ingest.columns import ORIGIN
from fraud_assets.ingest.extract import Extract
from fraud_assets.ingest.files import data_files
from fraud_assets.ingest.folder import file_hashes
from fraud_assets.ingest.grid import Grid
from fraud_assets.quality.findings import Finding
from fraud_assets.tables.own_deliveries import OwnDeliveries
from fraud_assets.tables.raw import reading_finding, server_finding
from fraud_assets.tables.table import Output, Place


@dataclass(frozen=True)
class Reading:
    """What else one pass over the extracts gave. It is stored beside the cases, so that they are read only once."""

    columns: list[dict[str, Any]]
    related: Related


def read_table(place: Place, options: Options) -> Output:
    deliveries = OwnDeliveries(place, options, partial(as_written, options))
    cache, folder = Cache(place.cache("extracts")), deliveries.folder
    files = server_grids(options) if options.sql_tables else file_grids_of(place.folder, folder, options, cache)
    for grids in deliveries.readings(files):
        typed, links, label = _typed(grids, place, options, cache)
        merged = deliveries.merged([each.source for each in typed], _extracts(typed))
    cache.drop_unused()
    findings = [*(reading_finding(each.source, merged[each.source.name]) for each in typed), *deliveries.findings]
    findings += [server_finding(SOURCE, name, bool(data_files(place.folder))) for name in options.sql_tables.values()]
    rows, key = merged[SOURCE.name].rows, role_names(options)["id"]
    if label and LABELS in merged:
        rows, finding = _with_listed_labels(rows, merged[LABELS].rows, key, label)
        findings.append(finding)
    rows = rows.with_columns([label.flag] if label else []).rename({key: "entity_id"})
    rows = rows.select("entity_id", pl.exclude("entity_id", *ORIGIN), *ORIGIN)
    related = relate(rows.columns, typed, {name: each.rows for name, each in merged.items()}, links, options)
    rejected = pl.concat([each.rejected for each in merged.values()])
    metadata = {"rows_rejected": rejected.height} | ({} if options.sql_tables else {"sha256": deliveries.hashes})
    return Output(rows, findings, rejected, metadata, model=Reading(_records(typed), related))


def folder_extracts(place: Place, options: Options) -> list[Extract]:
    """How the folder's files would be read. Nothing is stored."""
    files = file_grids_of(place.folder, file_hashes(place.folder), options, Cache())
    grids = [grid for grids in files.values() for grid in grids]
    return _extracts(_typed(grids, place, options, Cache())[0]) if files else []


def _typed(
    grids: Sequence[Grid], place: Place, options: Options, cache: Cache
) -> tuple[list[Typed], list[Link], Label | None]:
    cases, others = split_cases(group_extracts(grids, options), options)
    if unknown := [name for name in options.formats if not any(table.has(name) for table in (cases, *others))]:
        raise UserError(f"`formats` in {SETTINGS_FILE} names {unknown[0]}, but no extract has that column.")
    links = find_links(cases, others, options, place.domain)
    others = list(dict.fromkeys(link.table for link in links))
    typed, label = type_cases(cases, others, links, options, cache)
    return [*typed, *(type_related(table, links, options, cache) for table in others)], links, label


def _extracts(typed: Sequence[Typed]) -> list[Extract]:
    return [extract for each in typed for extract in each.extracts]


def _records(typed: Sequence[Typed]) -> list[dict[str, Any]]:
    return [{"table_name": each.source.name, **column.record} for each in typed for column in each.planned]


def _with_listed_labels(
    rows: pl.DataFrame, lists: pl.DataFrame, key: str, label: Label
) -> tuple[pl.DataFrame, Finding]:
    unknown, updated = lists.join(rows, on=key, how="anti").height, rows.update(lists.select(key, label.name), on=key)
    changed = (rows.select(label.flag).to_series() != updated.select(label.flag).to_series()).sum()
    detail = f"{unknown:,} ids in a list of labels have no row"
    detail += f", and {changed:,} overrule another label in their row" * bool(changed)
    return updated, Finding("reading", SOURCE.table, not unknown and not changed, detail)
