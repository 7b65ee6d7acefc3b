"""How a folder's files would be read, in words for `fraud-assets inspect`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE, DateOrder, DomainOptions
from fraud_assets.ingest.columns import Source
from fraud_assets.ingest.cures import cure
from fraud_assets.ingest.date_order import FIRST, UnclearOrder
from fraud_assets.ingest.extract import Extract, read_file
from fraud_assets.ingest.feed import read_feed
from fraud_assets.ingest.files import data_files
from fraud_assets.ingest.merge import Merged, refuse_many_bad_rows
from fraud_assets.ingest.years import without_impossible_dates

_MOST_LISTED = 8
_SETTINGS = (
    f"  To read them otherwise, in this domain's section of {SETTINGS_FILE}:",
    '    columns.<ours> = "<yours>"',
    "    formats.<column>.empty, .means, .date, .time_zone, .decimal_mark, .units, .swapped, .verbatim",
    '    files."<pattern>".header, .sheets, .skip, .date_order, .decimal_mark, .encoding',
)


@dataclass(frozen=True)
class Inspection:
    lines: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)


def inspect_files(
    folder: Path, sources: tuple[Source, ...], options: DomainOptions, first_year: int | None
) -> Inspection:
    """One file's fault does not hide how the others are read."""

    @cache
    def read(name: str, order: DateOrder | None) -> list[Extract]:
        return list(read_file(folder / name, name, sources, options.model_copy(update={"date_order": order})))

    names, clear, refusals = [], [], []
    for name in (path.relative_to(folder).as_posix() for path in data_files(folder)):
        try:
            clear += read(name, options.date_order)
            names.append(name)
        except UnclearOrder:
            names.append(name)
        except UserError as error:
            refusals.append(str(error))
    try:
        extracts = read_feed(names, lambda name, given: read(name, given.date_order), options)
    except UserError as error:
        extracts, refusals = clear, [*refusals, str(error)]
    served = {extract.source for extract in extracts} | set(options.sql_tables)
    served |= {each.stands_in_for for each in sources if each.stands_in_for and each.name in served}
    if not refusals:
        refusals = [f"No file holds {each.name}." for each in sources if each.required and each.name not in served]
    days = {source.name: source.year_column for source in sources}
    extracts = [_dated(extract, days[extract.source], first_year) for extract in extracts]
    return _inspection(folder, extracts, refusals, options)


def inspect_extracts(folder: Path, read: Callable[[], list[Extract]], options: DomainOptions) -> Inspection:
    """For a domain whose columns are inferred from all of its files together."""
    try:
        return _inspection(folder, read(), [], options)
    except UserError as error:
        return _inspection(folder, [], [str(error)], options)


def _alone(extract: Extract) -> Merged:
    return Merged(extract.rows, extract.rejected, {extract.name: extract.rows.height + extract.rejected.height})


def _dated(extract: Extract, day: str | None, first_year: int | None) -> Extract:
    if not (day and first_year):
        return extract
    possible = without_impossible_dates(_alone(extract), day, first_year)
    return replace(extract, rows=possible.rows, rejected=possible.rejected)


def _inspection(folder: Path, extracts: Sequence[Extract], refusals: list[str], options: DomainOptions) -> Inspection:
    for extract in extracts:
        try:
            refuse_many_bad_rows(_alone(extract), options.max_rejected_share)
        except UserError as error:
            refusals.append(str(error))
    lines = [line for extract in extracts for line in _extract_lines(extract)]
    read = {path for path in data_files(folder) if not options.file_format(path.relative_to(folder).as_posix()).skip}
    others = [
        path.relative_to(folder).as_posix() for path in sorted(folder.rglob("*")) if path.is_file() and path not in read
    ]
    if others:
        lines.append(f"  Not data: {_listed(others)}")
    return Inspection([*lines, *_SETTINGS], refusals)


def _extract_lines(extract: Extract) -> Iterator[str]:
    yield f"  {extract.name} -> {extract.source}: {extract.rows.height:,} rows, {extract.rejected.height:,} set aside"
    table = [
        (
            name if about["header"] in ("", name) else f"{name} <- {about['header']}",
            about["kind"],
            "; ".join(filter(None, [_summary(extract.rows[name], about["kind"]), _spelling(about), about.get("use")])),
        )
        for name, about in extract.columns.items()
    ]
    width = max((len(name) for name, _, _ in table), default=0)
    yield from (f"    {name:{width}}  {kind:9}  {summary}" for name, kind, summary in table)
    if extract.unread:
        yield f"    Not read: {', '.join(extract.unread)}"
    reasons = extract.rejected.sort("line").group_by("reason", "bad", maintain_order=True).agg("line")
    for reason, is_bad, lines in reasons.iter_rows():
        advice = f" {cure(reason)}" if is_bad else ""
        yield f"    Set aside, line{'s' * (len(lines) > 1)} {_listed(lines)}: {reason}.{advice}"
    if extract.doubt:
        yield f"    ! {extract.doubt}."


def _spelling(about: dict[str, str]) -> str:
    return ", ".join(FIRST.get(each, each) for each in about["spelling"].split(", "))


def _summary(values: pl.Series, kind: str) -> str:
    """Figures to check against the system that made the file. No name or id is shown."""
    filled = values.drop_nulls()
    if filled.is_empty():
        return "empty"
    if kind == "flag":
        said = f"{filled.sum():,} yes"
    elif values.dtype.is_numeric():
        said = "sum {}, from {} to {}".format(*map(_figure, (filled.sum(), filled.min(), filled.max())))
    elif values.dtype.is_temporal():
        said = f"{filled.min()!s} to {filled.max()!s}"
    else:
        said = f"{filled.n_unique():,} different"
    return said + f", {values.null_count():,} empty" * values.has_nulls()


def _figure(number: object) -> str:
    value = float(str(number))
    return f"{value:.3g}" if 0 < abs(value) < 1 else f"{number:,.2f}".removesuffix(".00")


def _listed(items: Sequence[object]) -> str:
    more = f" and {len(items) - _MOST_LISTED:,} more" * (len(items) > _MOST_LISTED)
    return ", ".join(map(str, items[:_MOST_LISTED])) + more
