"""Pairs rows that differ only in their amounts, only in their description, or only by some days."""

from collections.abc import Collection
from datetime import timedelta

import polars as pl

from fraud_assets.ingest.columns import Source
from fraud_assets.ingest.overlap import party_columns, time_column

MOST_MOVED = timedelta(days=20)  # further apart, equal rows may be monthly payments
_COMMON_SHARE, _COMMON_COUNT = 1 / 20, 10  # of rows with a twin on their day, as on purchase cards

# For each kind of correction: what stays the same beside the party, and how far the time may move.
_KINDS = {"amounts": timedelta(0), "description": timedelta(0), "both": MOST_MOVED}


def has_look_alikes(source: Source) -> bool:
    return bool(not source.key and time_column(source) and _amounts(source))


def marked(source: Source, rows: pl.DataFrame, columns: Collection[str]) -> pl.DataFrame:
    """Each row's `line` and `time`, and hashes of its cells. A flag, such as "amended", may change along."""
    time, party = str(time_column(source)), set(party_columns(source))
    amounts = _amounts(source).intersection(columns)
    rest = {each.name for each in source.columns if each.kind != "flag"}.intersection(columns) - {time, *amounts}
    cells = {"party": (), "row": {time, *columns}, "amounts": amounts, "description": rest, "both": amounts | rest}
    hashes = {
        kind: rows.select(*sorted(party.union(names)), _=pl.col("line") * 0).hash_rows()
        for kind, names in cells.items()
    }
    return rows.select("line", time=pl.col(time).cast(pl.Datetime("us")), **hashes)


def look_alikes(added: pl.DataFrame, own: pl.DataFrame, earlier: pl.DataFrame) -> pl.DataFrame:
    """Pairs the `marked` rows that a file adds, among its `own`, with earlier ones that it lacks, one to one.

    Gives each earlier `file`, `line` and `old_time` with the `new_line` and `time`. A pair `is_usual` if that
    party has another such pair with the same cells, and `is_common` if the source is full of its kind.
    """
    lacking = earlier.filter(pl.col("time") >= pl.lit(added["time"]).min() - MOST_MOVED)
    lacking = lacking.join(own, on="row", how="anti", maintain_order="left")
    # An earlier row goes with its copies in other files.
    lacking, found = lacking.with_columns(count=pl.int_range(pl.len()).over("row", "file")), []
    for kind, reach in _KINDS.items():
        if (old := lacking.join(added, on=[kind] if reach else [kind, "time"], how="semi")).is_empty():
            continue
        old = old.sort("time", "file", "line").unique(["row", "count"], keep="first", maintain_order=True)
        old = old.select(kind, "time", "row", "count", old_time="time")
        new = added.sort("time", "line").select(kind, "time", new_line="line")
        old, new = (rows.with_columns(place=pl.int_range(pl.len()).over(kind, "time")) for rows in (old, new))
        pairs = new.join_asof(
            old, on="time", by=[kind, "place"], strategy="nearest", tolerance=reach, check_sortedness=False
        )
        pairs = pairs.drop_nulls("row").unique(["row", "count"], keep="first", maintain_order=True)
        others = pl.concat([earlier.drop("file"), own.filter(~pl.col("line").is_in(pairs["new_line"].implode()))])
        twins = _twins(others if pairs.height else others.clear(), kind)
        is_common = not reach and len(twins) > max(_COMMON_SHARE * others.height, _COMMON_COUNT)
        pairs = pairs.with_columns(is_usual=pl.col(kind).is_in(twins.implode()), is_common=is_common)
        if reach:
            pairs = pairs.filter(~pl.col("is_usual"))  # such as a weekly payment
        found.append(lacking.select("file", "line", "row", "count").join(pairs.drop(kind), on=["row", "count"]))
        added = added.filter(~pl.col("line").is_in(pairs["new_line"].implode()))
        lacking = lacking.join(pairs, on=["row", "count"], how="anti", maintain_order="left")
    return pl.concat(found) if found else pl.DataFrame()


def _twins(rows: pl.DataFrame, kind: str) -> pl.Series:
    """The hash of each row that makes this kind of pair with one before it."""
    rows = rows.select(kind, "time", "row").unique("row").sort(kind, "time")
    return rows.filter(pl.col(kind) == pl.col(kind).shift(), pl.col("time").diff() <= _KINDS[kind])[kind]


def _amounts(source: Source) -> set[str]:
    return {column.name for column in source.columns if column.kind in ("money", "number")}
