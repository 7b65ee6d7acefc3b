"""The files of one source are a feed, which has one order of dates and one currency."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import DomainOptions
from fraud_assets.ingest.cures import file_setting, format_setting
from fraud_assets.ingest.currencies import are_one_currency
from fraud_assets.ingest.date_order import FIRST, UnclearOrder

if TYPE_CHECKING:
    from fraud_assets.ingest.extract import Extract

Part = TypeVar("Part")
Options = TypeVar("Options", bound=DomainOptions)


def about(source: str, error: UserError) -> UserError:
    """Marks a refusal as one source's, so that it need not fail the others."""
    vars(error)["source"] = source
    return error


def read_feed(
    parts: Iterable[Part],
    read: Callable[[Part, Options], Iterable["Extract"]],
    options: Options,
    earlier: Mapping[str, str] | None = None,
) -> list["Extract"]:
    """`earlier` holds each source's order of dates in files that are no longer there."""
    extracts = in_one_order(parts, read, options, earlier)
    if extracts and all(extract.is_empty for extract in extracts):
        raise about(extracts[0].source, UserError(f"{extracts[0].name} is empty: it has a header and no rows."))
    _refuse_other_currency(extracts)
    return extracts


def in_one_order(
    parts: Iterable[Part],
    read: Callable[[Part, Options], Iterable["Extract"]],
    options: Options,
    earlier: Mapping[str, str] | None = None,
) -> list["Extract"]:
    """A part whose own dates leave the order open is read again, in the order that the others show."""
    results: list[list[Extract]] = []
    unclear: dict[int, tuple[Part, UnclearOrder]] = {}
    for number, part in enumerate(parts):
        try:
            results.append(list(read(part, options)))
        except UnclearOrder as error:
            results.append([])
            unclear[number] = part, error.with_traceback(None)
    known = {} if options.date_order or not earlier else earlier
    shown = {source: (order, "earlier files") for source, order in known.items()}
    for extract in (extract for result in results for extract in result if extract.date_order):
        order, where = shown.setdefault(extract.source, (str(extract.date_order), extract.name))
        if order != extract.date_order:
            raise about(extract.source, _contradiction(extract, order, where))
    for number, (part, doubt) in unclear.items():
        if (source := vars(doubt).get("source")) not in shown:
            raise doubt
        results[number] = list(read(part, options.model_copy(update={"date_order": shown[source][0]})))
    return [extract for result in results for extract in result]


def _contradiction(extract: "Extract", order: str, where: str) -> UserError:
    return UserError(
        f"{extract.name} has dates with {FIRST[str(extract.date_order)]}, unlike {where}, with {FIRST[order]}. "
        f"One feed has one order. If it does come from elsewhere, set {file_setting(extract.name, 'date_order')} = "
        f'"{extract.date_order}" in the domain\'s section of the settings.'
    )


def _refuse_other_currency(extracts: Sequence["Extract"]) -> None:
    seen: dict[tuple[str, str], set[str]] = {}
    for extract in extracts:
        for column, marks in extract.currencies.items():
            every = seen.setdefault((extract.source, column), set())
            every.update(marks)
            if not are_one_currency(every):
                raise about(extract.source, UserError(f"{extract.name}: with other files, {mixed(column, every)}"))


def mixed(column: str, marks: Iterable[str]) -> str:
    rates = ", ".join(f'"{mark}" = ...' for mark in sorted(marks))
    return (
        f"{column} is in more than one currency. Export it in one, or give each currency's rate in "
        f"{format_setting(column, 'units')} = {{ {rates} }} in the domain's section of the settings."
    )
