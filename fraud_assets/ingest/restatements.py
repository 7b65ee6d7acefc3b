"""Finds a file of corrections, which may share no row with the files that it corrects."""

from collections.abc import Collection, Mapping, Sequence

import polars as pl

from fraud_assets.ingest.overlap import Compared, time_column


class Restatements:
    """A row restates another of the same subject and time if it has the same amounts, or differs only in them."""

    def __init__(self, files: Sequence[Compared]) -> None:
        source, self._heights = files[0].source, [file.rows.height for file in files]
        filled = set.intersection(*(file.filled for file in files if file.rows.height), set(source.schema))
        amounts = {column.name for column in source.columns if column.kind in ("money", "number")} & filled
        time, self._marks = time_column(source), pl.DataFrame(schema={"file": pl.Int32})
        if source.key or source.own_id in filled or not amounts or not time:
            return
        subject = {*source.subject, time}
        # Only rows whose subject and time are in several files matter, and those are usually few.
        subjects = [_hashes(file.rows, subject) for file in files]
        seen = pl.concat(each.unique() for each in subjects)
        shared = seen.filter(seen.is_duplicated()).implode()
        kinds = {"row": source.identity or filled, "amounts": subject | amounts, "rest": subject | filled - amounts}
        near = [file.rows.filter(own.is_in(shared)) for file, own in zip(files, subjects, strict=True)]
        self._marks = pl.concat(
            rows.select("line", **{kind: _hashes(rows, names) for kind, names in kinds.items()}).with_columns(
                file=pl.lit(number, pl.Int32)
            )
            for number, rows in enumerate(near)
        )

    def by(self, number: int, left: Mapping[int, pl.Series]) -> dict[int, pl.Series]:
        """Of the lines that are `left` in earlier files, those that this one restates, if most rows that it adds do."""
        own, earlier = self._marks.filter(file=number), self._marks.filter(pl.col("file") < number)
        if own.is_empty() or earlier.is_empty():
            return {}
        added = own.join(earlier, on="row", how="anti", maintain_order="left")
        adds = self._heights[number] - own.height + added.height
        is_left = [
            (pl.col("file") == n) & pl.col("line").is_in(left[n].implode()) for n in set(earlier["file"]) & set(left)
        ]
        if 2 * added.height <= adds or not is_left:
            return {}
        lacking = earlier.filter(pl.any_horizontal(is_left)).join(own, "row", "anti", maintain_order="left")
        restated = []
        for kind in ("amounts", "rest"):
            # One to one, with each copy of an earlier row in every file that holds it.
            old = lacking.with_columns(count=pl.int_range(pl.len()).over("row", "file"))
            old = old.with_columns(place=pl.struct("row", "count").rank("dense").over(kind).cast(pl.Int64))
            new = added.select(kind, place=pl.int_range(1, pl.len() + 1).over(kind), new_line="line")
            restated.append(pairs := old.join(new, on=[kind, "place"]).select("file", "line", "new_line"))
            added = added.filter(~pl.col("line").is_in(pairs["new_line"].implode()))
            lacking = lacking.join(pairs, on=["file", "line"], how="anti", maintain_order="left")
        pairs = pl.concat(restated).sort("file", "line")
        if 2 * pairs["new_line"].n_unique() <= adds:
            return {}
        return {int(file): rows["line"] for (file,), rows in pairs.partition_by("file", as_dict=True).items()}


def _hashes(rows: pl.DataFrame, names: Collection[str]) -> pl.Series:
    return rows.select(sorted(names)).hash_rows()
