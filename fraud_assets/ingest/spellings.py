"""Gives one spelling to the ids and categories that a domain's files write in several."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import polars as pl

from fraud_assets.ingest.cells import FLAGS
from fraud_assets.ingest.columns import Source
from fraud_assets.ingest.extract import Extract
from fraud_assets.ingest.machine import for_each
from fraud_assets.ingest.tidy import tidied

Aliases = dict[str, dict[str, str]]  # for each kind of id, its later spellings and the id that each stands for

_ID = pl.col("id")
_FOLDED = _ID.str.to_lowercase().str.replace(r"^0*([0-9]+)(\.0)?$", "${1}")


def id_columns(source: Source) -> dict[str, str]:
    """Each column of ids, and their kind. Columns of one kind name the same things, in whichever source."""
    ids = [column for column in source.columns if (column.kind == "id" or column.is_code) and not column.unpadded]
    return {column.name: column.same_ids_as or column.name for column in ids}


def with_new_aliases(
    aliases: Aliases, sources: Mapping[str, Source], earlier: Sequence[Extract], new: Sequence[Extract], exact: bool
) -> Aliases:
    """Ids that differ only in leading zeros, letter case or a `.0` are one, unless one file holds both."""

    def of_kind(kind: str) -> dict[str, str]:
        old, arriving = (list(_ids(kind, sources, extracts)) for extracts in (earlier, new))
        stored = _untidy_aliases(old) | aliases.get(kind, {})
        kept = pl.Series(list(stored.values()), dtype=pl.String)
        if exact or len(old) + len(arriving) < 2 or _are_spelt_one_way([*arriving, kept, *old]):
            return stored
        return stored | _new_aliases(stored, [each.unique() for each in old], [each.unique() for each in arriving])

    kinds = sorted({kind for extract in new for kind in id_columns(sources[extract.source]).values()})
    found = for_each(of_kind, kinds, int(sum(each.rows.estimated_size() for each in (*earlier, *new))))
    return aliases | {kind: own for kind, own in zip(kinds, found, strict=True) if own}


def exact_aliases(aliases: Aliases) -> Aliases:
    """Those that are the very same id, without what saving did to it."""
    pairs = {
        kind: zip(own.items(), tidied(pl.Series(list(own.values()))), strict=True) for kind, own in aliases.items()
    }
    return {kind: {alias: kept for (alias, kept), tidy in own if alias == tidy} for kind, own in pairs.items()}


def _untidy_aliases(old: list[pl.Series]) -> dict[str, str]:
    """An id that was published as `="007"` stays so, though files now give it as `007`."""
    ids = pl.concat([pl.Series([], dtype=pl.String), *old])
    if not (may_be_untidy := ids.str.contains(r"[^!-~]|^[=']")).any():
        return {}
    untidy = ids.filter(may_be_untidy).unique().sort()
    pairs = pl.DataFrame({"alias": tidied(untidy), "id": untidy})
    return dict(pairs.filter(~pl.col("alias").is_in(ids.implode())).rows())


def _are_spelt_one_way(ids: list[pl.Series]) -> bool:
    """All are in one letter case, with no zeros before a number and no `.0` after it."""
    others = ("[^ -`]", r"[^ -@\[-~]")
    return any(not any(each.str.contains(rf"{other}|^0[0-9]+$|\.0$").any() for each in ids) for other in others)


def _ids(kind: str, sources: Mapping[str, Source], extracts: Iterable[Extract]) -> Iterable[pl.Series]:
    for extract in extracts:
        if names := [name for name, each in id_columns(sources[extract.source]).items() if each == kind]:
            yield pl.concat(extract.rows[name].cast(pl.String) for name in names).drop_nulls()


def _new_aliases(stored: Mapping[str, str], old: list[pl.Series], arriving: list[pl.Series]) -> dict[str, str]:
    delivered = [*old, pl.Series(list(stored.values()), dtype=pl.String)]
    files = [(None, ids) for ids in delivered] + list(enumerate(arriving))
    every = pl.concat(_replaced(ids, stored).to_frame("id").with_columns(file=pl.lit(n, pl.Int32)) for n, ids in files)
    alike = every.select(_ID.unique()).with_columns(folded=_FOLDED).filter(pl.col("folded").is_duplicated())
    # Where one file, or what was delivered before, holds two spellings, they are two ids.
    spellings = every.join(alike, on="id").filter(_ID.n_unique().over("folded", "file").max().over("folded") == 1)
    first = pl.col("file").is_not_null(), _ID.str.ends_with(".0"), -_ID.str.len_chars().cast(pl.Int64), _ID
    chosen = spellings.sort(first).select("id", kept=_ID.first().over("folded"))
    return dict(chosen.filter(pl.col("kept") != _ID).sort("id").rows())


def respelt(extract: Extract, source: Source, aliases: Aliases) -> Extract:
    columns = [
        _replaced(extract.rows[name], aliases[kind]) for name, kind in id_columns(source).items() if kind in aliases
    ]
    return replace(extract, rows=extract.rows.with_columns(columns))


def category_columns(source: Source) -> list[str]:
    return [column.name for column in source.columns if column.kind == "category" and not column.choices]


def with_usual_categories(
    source: Source, frames: Sequence[pl.DataFrame], usual: Aliases | None = None
) -> list[pl.DataFrame]:
    """`usual` is for where these are only some of the source's rows."""
    usual = usual_categories(source, frames) if usual is None else usual
    return [
        frame.with_columns(_replaced(frame[name], usual[name]) for name in usual if usual[name]) for frame in frames
    ]


def usual_categories(source: Source, frames: Sequence[pl.DataFrame]) -> Aliases:
    """`cheque`, `Cheque.` and `CHEQUE` are one category, and so are `Y` and `Yes` where all values are such."""
    names = category_columns(source)
    columns = [pl.concat(frame[name] for frame in frames) for name in names if frames]
    found = for_each(_commonest_spellings, columns, int(sum(each.estimated_size() for each in columns)))
    return {column.name: own for column, own in zip(columns, found, strict=True)}


def _commonest_spellings(values: pl.Series) -> dict[str, str]:
    if not values.count():
        return {}
    counts = values.alias("value").drop_nulls().value_counts().cast({"value": pl.String})
    counts = counts.sort("count", "value", descending=[True, False])
    folded = counts["value"].str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+|\.$", "")
    if folded.is_in(list(FLAGS)).all():
        folded = folded.str.head(1)
    usual = counts.with_columns(folded=folded).select("value", usual=pl.col("value").first().over("folded"))
    return dict(usual.filter(pl.col("value") != pl.col("usual")).rows())


def _replaced(values: pl.Series, spellings: Mapping[str, str]) -> pl.Series:
    return values.cast(pl.String).replace(spellings).cast(values.dtype) if spellings else values
