"""Reads an own table, and the tables related to it, with the shared reader."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl
import pyarrow as pa

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE
from fraud_assets.domains.custom.grouping import CASES, Group, group_extracts, split_cases, table_name
from fraud_assets.domains.custom.joins import find_links
from fraud_assets.domains.custom.labels import Label
from fraud_assets.domains.custom.layout import lay_out, role_names
from fraud_assets.domains.custom.options import Options
from fraud_assets.domains.custom.related import Related, relate
from fraud_assets.domains.custom.typed import LABELS, SOURCE, Typed, type_cases, type_related
from fraud_assets.features.entities import is_named_like_an_entity
from fraud_assets.ingest.columns import ORIGIN, plain_name
from fraud_assets.ingest.files import data_files, unpack
from fraud_assets.ingest.folder import file_hashes
from fraud_assets.ingest.grid import Grid, Unrecognised, read_grids
from fraud_assets.ingest.merge import merge, refuse_many_bad_rows
from fraud_assets.ingest.sqlserver_table import ServerTable
from fraud_assets.quality.findings import Finding
from fraud_assets.tables.raw import reading_finding, server_finding
from fraud_assets.tables.table import Output, Place


@dataclass(frozen=True)
class Reading:
    """What else one pass over the extracts gave. It is stored beside the cases, so that they are read only once."""

    columns: list[dict[str, Any]]
    related: Related


def read_table(place: Place, options: Options) -> Output:
    if options.sql_tables:
        groups = [_server_group(name, table, options) for name, table in options.sql_tables.items()]
        output, has_files = _read(groups, place, options), bool(data_files(place.folder))
        findings = [server_finding(SOURCE, table, has_files) for table in options.sql_tables.values()]
        return replace(output, findings=[*output.findings, *findings])
    hashes = file_hashes(place.folder)
    if not hashes:
        raise UserError(f"{place.folder} holds no extract.")
    grids = _file_grids(place, list(hashes), options)
    if file_hashes(place.folder) != hashes:
        raise UserError(f"A file in {place.folder} changed while it was read. Run again when the copy has finished.")
    output = _read(group_extracts(grids, options), place, options)
    return replace(output, metadata={**output.metadata, "sha256": hashes})


def _server_group(name: str, sql_table: str, options: Options) -> Group:
    table = ServerTable.described(sql_table)
    fields = lay_out([table.schema.names], options.among(table.schema.names))
    wanted = [field.positions[0] for field in fields if field.role != "ignore"]
    ids = [field.positions[0] for field in fields if field.role == "id"]
    grid = table.grid([place for place in wanted if table.schema.types[place] != pa.binary()], ids)
    return Group(table_name(sql_table.rpartition(".")[2], ()) if name == CASES else name, [grid], options)


def _file_grids(place: Place, names: Sequence[str], options: Options) -> list[Grid]:
    """A header is known by a column that the settings name, or else by a column of another file."""
    known = {plain_name(name) for name in (*options.roles.values(), *options.columns.values(), *options.joined_columns)}
    grids: dict[str, list[Grid]] = {}
    while True:
        unread = []
        for name in (name for name in names if name not in grids):
            try:
                members = unpack(place.folder / name, name)
                grids[name] = [g for each in members for g in read_grids(*each, known, options.encoding)]
            except Unrecognised:
                unread.append(name)
        headers = [cell for each in grids.values() for grid in each for cell in grid.header]
        more = {plain_name(cell) for cell in headers} | (
            {"id"} if any(map(is_named_like_an_entity, headers)) else set()
        )
        if not unread:
            return [grid for name in names for grid in grids[name]]
        if more - {""} <= known:
            raise UserError(
                f"{unread[0]} is not recognised: it lacks the column {options.id}. "
                f"Correct `id` in {SETTINGS_FILE}, or move the file out of the folder."
            )
        known |= more - {""}


def _read(groups: Sequence[Group], place: Place, options: Options) -> Output:
    cases, others = split_cases(groups, options)
    links = find_links(cases, others, options, place.domain)
    typed, label = type_cases(cases, others, links, options)
    typed += [type_related(table, links, options) for table in others]
    merged = {each.source.name: merge(each.source, each.extracts) for each in typed}
    for each in merged.values():
        refuse_many_bad_rows(each, options.max_rejected_share)
    findings = [reading_finding(each.source, merged[each.source.name]) for each in typed]
    rows, key = merged[SOURCE.name].rows, role_names(options)["id"]
    if label and LABELS in merged:
        rows, finding = _with_listed_labels(rows, merged[LABELS].rows, key, label)
        findings.append(finding)
    rows = rows.with_columns([label.flag] if label else []).rename({key: "entity_id"})
    rows = rows.select("entity_id", pl.exclude("entity_id", *ORIGIN), *ORIGIN)
    related = relate(rows, typed, {name: each.rows for name, each in merged.items()}, links, options)
    rejected = pl.concat([each.rejected for each in merged.values()])
    return Output(rows, findings, rejected, {"rows_rejected": rejected.height}, Reading(_records(typed), related))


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
