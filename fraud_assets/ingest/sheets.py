"""Tells a workbook's sheets of data from its notes and summaries."""

from dataclasses import replace

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import DomainOptions
from fraud_assets.ingest.columns import plain_name
from fraud_assets.ingest.cures import file_setting
from fraud_assets.ingest.grid import Grid
from fraud_assets.ingest.header import OtherTable, Recogniser


def data_sheets(name: str, grids: list[Grid], recogniser: Recogniser, options: DomainOptions) -> list[Grid]:
    if options.file_format(name).sheets:
        return grids
    return _without_summaries(name, _without_notes(grids, recogniser), recogniser)


def _without_notes(grids: list[Grid], recogniser: Recogniser) -> list[Grid]:
    """Beside a sheet of data, one that only mentions a column, as a data dictionary does, is passed over."""
    known = recogniser.known_names()
    enough = [
        {name for column in source.columns for name in recogniser.spellings(column)}
        for source in recogniser.sources
        if sum(column.required for column in source.columns) <= 1
    ]
    names = [known.intersection(map(plain_name, grid.header)) for grid in grids]
    data = [g for g, own in zip(grids, names, strict=True) if len(own) > 1 or any(own <= each for each in enough)]
    doubts = [doubt for grid in grids for doubt in grid.doubts]
    return [replace(grid, doubts=[] if n else doubts) for n, grid in enumerate(data)] or grids


def _without_summaries(name: str, grids: list[Grid], recogniser: Recogniser) -> list[Grid]:
    """Beside a sheet of data, one with a few of its columns and little else, as a pivot table has, is passed over."""
    if len(grids) < 2:
        return grids
    data, doubts = [], [doubt for grid in grids for doubt in grid.doubts]
    headers = [set(map(plain_name, grid.header)) - {""} for grid in grids]
    for grid, header in zip(grids, headers, strict=True):
        try:
            _refuse_summary(grid, header, [g for g, h in zip(grids, headers, strict=True) if header < h], recogniser)
            data.append(replace(grid, doubts=[]))
        except OtherTable:
            doubts.append(
                f"{grid.name} lacks the columns of an extract, and was not read. Map them under `columns`, or name "
                f"the sheets to read in {file_setting(name, 'sheets')}"
            )
        except UserError as error:
            error.args = (f"{error} If it is no data, name the sheets to read in {file_setting(name, 'sheets')}.",)
            raise
    return [replace(data[0], doubts=doubts), *data[1:]] if data else grids


def _refuse_summary(grid: Grid, header: set[str], fuller: list[Grid], recogniser: Recogniser) -> None:
    """`fuller` are the sheets that have all of its columns, and more."""
    try:
        source, positions = recogniser.recognise(grid.name, grid.header)
    except UserError:
        if fuller:
            raise OtherTable(grid.name) from None
        raise
    is_other_kind = not source.required and fuller and recogniser.closest(fuller[0].header) is not source
    if (len(positions) == 1 < len(header) and not source.required) or is_other_kind:
        raise OtherTable(grid.name)
