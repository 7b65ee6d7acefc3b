"""Reads an own table with the shared reader, once its columns have been inferred."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl
import pyarrow as pa

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE
from fraud_assets.domains.custom.labels import Label, read_label
from fraud_assets.domains.custom.layout import lay_out, role_names
from fraud_assets.domains.custom.options import Options
from fraud_assets.domains.custom.percentages import has_percent, on_one_scale, without_percent
from fraud_assets.domains.custom.plan import LEFT_OUT, make_plan
from fraud_assets.ingest.columns import ORIGIN, Source, plain_name
from fraud_assets.ingest.extract import Extract, extract_rows
from fraud_assets.ingest.files import data_files, unpack
from fraud_assets.ingest.folder import file_hashes
from fraud_assets.ingest.grid import Grid, Unrecognised, read_grids
from fraud_assets.ingest.merge import Merged, merge, refuse_many_bad_rows
from fraud_assets.ingest.sqlserver_table import ServerTable
from fraud_assets.quality.findings import Finding
from fraud_assets.tables.raw import reading_finding, server_finding
from fraud_assets.tables.table import Output, Place

SOURCE = Source("rows", "The table as it was read, typed, with every row's file and line.", ())


def read_table(place: Place, options: Options) -> Output:
    if SOURCE.name not in options.sql_tables:
        return _read_files(place, options)
    table = ServerTable.described(options.sql_tables[SOURCE.name])
    fields = lay_out([table.schema.names], options)
    wanted = [field.positions[0] for field in fields if field.role != "ignore"]
    ids = [field.positions[0] for field in fields if field.role == "id"]
    output = _type_rows([table.grid([p for p in wanted if table.schema.types[p] != pa.binary()], ids)], options)
    finding = server_finding(SOURCE, table.name, bool(data_files(place.folder)))
    return replace(output, findings=[*output.findings, finding])


def _read_files(place: Place, options: Options) -> Output:
    hashes = file_hashes(place.folder)
    if not hashes:
        raise UserError(f"{place.folder} holds no extract.")
    known = {plain_name(name) for name in (*options.roles.values(), *options.columns.values())}
    grids: list[Grid] = []
    for name in hashes:
        for member, content in unpack(place.folder / name, name):
            try:
                grids += read_grids(member, content, known, options.encoding)
            except Unrecognised:
                raise UserError(
                    f"{member} is not recognised: it lacks the column {options.id}. "
                    f"Correct `id` in {SETTINGS_FILE}, or move the file out of the folder."
                ) from None
    if file_hashes(place.folder) != hashes:
        raise UserError(f"A file in {place.folder} changed while it was read. Run again when the copy has finished.")
    output = _type_rows(grids, options)
    return replace(output, metadata={**output.metadata, "sha256": hashes})


def _type_rows(grids: Sequence[Grid], options: Options) -> Output:
    plan, names = make_plan(grids, options), role_names(options)
    kept = {each.field.stored: each for each in plan.columns if each.role != LEFT_OUT}
    columns, label = {name: each.column for name, each in kept.items()}, None
    if name := names.get("label"):
        parts = {
            grids[number].name: grids[number].cells.column(place)
            for number, place in kept[name].field.positions.items()
        }
        label = read_label(name, parts, options)
        columns[name] = label.column
    source = replace(SOURCE, columns=tuple(columns.values()), key=(names["id"],))

    def read(numbers: set[int]) -> Merged:
        extracts, percentages = [], []
        for n in sorted(numbers):
            positions = {name: each.field.positions[n] for name, each in kept.items() if n in each.field.positions}
            numeric = [name for name in positions if columns[name].kind == "number"]
            percentages.append({name for name in numeric if has_percent(grids[n].cells[positions[name]])})
            extracts.append(_extract(grids[n], source, positions, percentages[-1], options))
        merged = merge(source, on_one_scale(extracts, percentages))
        refuse_many_bad_rows(merged, options.max_rejected_share)
        return merged

    merged = read(set(range(len(grids))) - plan.label_lists)
    rows, rejected, findings = merged.rows, merged.rejected, [reading_finding(source, merged)]
    if label and plan.label_lists:
        lists = read(plan.label_lists)
        rows, finding = _with_listed_labels(rows, lists.rows, names["id"], label)
        rejected, findings = pl.concat([rejected, lists.rejected]), [*findings, reading_finding(source, lists), finding]
    rows = rows.with_columns([label.flag] if label else []).rename({names["id"]: "entity_id"})
    metadata = {"rows_rejected": rejected.height, "columns": [each.record for each in plan.columns]}
    return Output(rows.select("entity_id", pl.exclude("entity_id", *ORIGIN), *ORIGIN), findings, rejected, metadata)


def _extract(
    grid: Grid, source: Source, positions: Mapping[str, int], percentages: set[str], options: Options
) -> Extract:
    """Columns that are left out go first, so that `rejected` does not hold them either."""
    places = dict(sorted(positions.items(), key=lambda item: item[1]))
    cells = [without_percent(grid.cells[p]) if name in percentages else grid.cells[p] for name, p in places.items()]
    narrow = replace(grid, header=[grid.header[p] for p in places.values()], cells=pa.table(cells, names=list(places)))
    extract = extract_rows(narrow, source, {name: place for place, name in enumerate(places)}, options)
    if extract.rows.is_empty() and extract.rejected.is_empty():
        raise UserError(f"{grid.name} is empty: it has a header and no rows.")
    return extract


def _with_listed_labels(
    rows: pl.DataFrame, lists: pl.DataFrame, key: str, label: Label
) -> tuple[pl.DataFrame, Finding]:
    unknown, updated = lists.join(rows, on=key, how="anti").height, rows.update(lists.select(key, label.name), on=key)
    changed = (rows.select(label.flag).to_series() != updated.select(label.flag).to_series()).sum()
    detail = f"{unknown:,} ids in a list of labels have no row"
    detail += f", and {changed:,} overrule another label in their row" * bool(changed)
    return updated, Finding("reading", SOURCE.table, not unknown and not changed, detail)
