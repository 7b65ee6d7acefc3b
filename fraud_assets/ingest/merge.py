"""Joins the extracts of one source so that no row counts twice."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.ingest.columns import ORIGIN, Source
from fraud_assets.ingest.cures import cure
from fraud_assets.ingest.extract import REJECTED, Extract
from fraud_assets.ingest.overlap import Neighbours, compared, label_columns, shared_rows, without
from fraud_assets.ingest.spellings import Aliases, with_usual_categories

_BATCH, _PLACE, _KEPT_IN = "_batch", "_place", "_kept_in"
_NO_REPEATS = pl.DataFrame(schema=REJECTED | {_KEPT_IN: pl.String()})


@dataclass(frozen=True)
class Merged:
    rows: pl.DataFrame
    rejected: pl.DataFrame
    read: dict[str, int]  # rows read from each extract
    doubts: tuple[tuple[str, str], ...] = ()  # an extract's name, and a sentence about it
    overlapping: frozenset[str] = frozenset()  # the extracts that share a row or a key


@dataclass(frozen=True)
class History:
    """What is known of the extracts beyond their rows. Without it, they all came at once."""

    batches: Mapping[str, int] = field(default_factory=dict)  # each extract's run, by number
    since: Mapping[str, int] = field(default_factory=dict)  # and that of the earliest whose rows it took over
    lookups: Mapping[str, pl.DataFrame] = field(default_factory=dict)  # for `Source.meaning`
    rule: str | None = None  # the source's setting under `deliveries`
    categories: Aliases | None = None  # the usual spellings, where these are only some of the source's extracts


def merge(source: Source, extracts: Sequence[Extract], history: History | None = None) -> Merged:
    history = history or History()
    frames = with_usual_categories(source, [extract.rows for extract in extracts], history.categories)
    rows, repeats = pl.concat([pl.DataFrame(schema=source.schema), *frames]), [_NO_REPEATS]
    doubts = [(extract.name, extract.doubt) for extract in extracts if extract.doubt]
    if may_repeat_a_key(rows, source):
        rows, of_keys = _one_row_a_key(rows, source, extracts, history)
        repeats.append(of_keys)
    if not source.key and len(extracts) > 1:
        rows, of_rows = _without_overlaps(rows, source, history, doubts)
        repeats.append(of_rows)
    repeated = pl.concat(repeats)
    rejected = pl.concat([repeated.drop(_KEPT_IN), *(extract.rejected for extract in extracts)]).sort(list(ORIGIN))
    read = {extract.name: extract.rows.height + extract.rejected.height for extract in extracts}
    overlapping = frozenset([*repeated["source"].unique(), *repeated[_KEPT_IN].unique()])
    return Merged(rows, rejected, read, tuple(doubts), overlapping)


def may_repeat_a_key(rows: pl.DataFrame, source: Source) -> bool:
    if not source.key and not (source.own_id and rows[source.own_id].count()):
        return False
    keys = rows.select(source.key) if source.key else rows.select(source.own_id).drop_nulls()
    return keys.hash_rows().n_unique() < keys.height


def refuse_many_bad_rows(merged: Merged, share: float) -> None:
    """Of the extracts in `merged.read`. One bad row never fails a file that has good ones, unless `share` is 0."""
    if not merged.rejected["bad"].any():
        return
    for (name,), bad in merged.rejected.filter("bad").group_by("source", maintain_order=True):
        read = merged.read.get(str(name))
        if read and bad.height > max(share * read, share > 0 and read > 1):
            reason, line = (
                bad.group_by("reason")
                .agg(pl.col("line").min(), pl.len())
                .sort("len", "line", descending=[True, False])
                .row(0)[:2]
            )
            raise UserError(
                f"{name}: {bad.height:,} of {read:,} rows are bad, more than max_rejected_share = {share:g}. "
                f"Most often, as on line {line}: {reason}." + f" {cure(reason)}" * ("deliveries." not in reason)
            )


def rule_setting(rule: str, source: str) -> str:
    return f'set deliveries.{source} = "{rule}"'


def name_order(name: str) -> list[str]:
    """As people count: `claims`, `claims (2)`, `claims (10)`."""
    stem = re.sub(r"(\.[a-z]+)+$", "", name.lower())
    return [re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), stem), name]


def _set_aside(rows: pl.DataFrame, kept_in: str, reason: pl.Expr, bad: pl.Expr) -> pl.DataFrame:
    told = rows.select(*ORIGIN, pl.col(kept_in).alias(_KEPT_IN), reason=reason, cells=pl.lit(None, pl.String), bad=bad)
    return told.select(_NO_REPEATS.columns)


def _by_extract(values: Mapping[str, int]) -> pl.Expr:
    return pl.col("source").replace_strict(dict(values), default=0, return_dtype=pl.Int64)


def _one_row_a_key(
    rows: pl.DataFrame, source: Source, extracts: Sequence[Extract], history: History
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The latest run's row stays; within a run a labelled one, then the fullest, then that of the last name."""
    key, labels = list(source.key) or [str(source.own_id)], label_columns(source)
    values = [column.name for column in source.columns]
    by_name = sorted((extract.name for extract in extracts), key=name_order, reverse=True)
    clashes = (pl.len().over(key) > 1) & (pl.col(key[0]).is_not_null() | bool(source.key))
    clashing = (
        rows.with_row_index(_PLACE)
        .filter(clashes)
        .with_columns(_by_extract(history.batches).alias(_BATCH))
        .sort(
            pl.col(_BATCH) * (1 if history.rule == "add" else -1),
            *(pl.col(name).is_null() for name in labels),
            pl.sum_horizontal(pl.col(values).is_null()),
            _by_extract({name: place for place, name in enumerate(by_name)}),
            "line",
        )
    )
    # A file that lacks a column, or a row's label, says nothing about it.
    lacking = {name: [e.name for e in extracts if name not in e.present] for name in values if name not in key}
    says = {name: ~pl.col("source").is_in(files) for name, files in lacking.items() if files}
    says |= {name: pl.col(name).is_not_null() for name in labels}
    kept = clashing.group_by(key).agg(
        pl.exclude(*key, *says).first(), *(pl.col(name).filter(said).first() for name, said in says.items())
    )
    others = clashing.join(kept.select(*key, pl.all().name.suffix("_kept")), on=key, nulls_equal=True).filter(
        pl.col(_PLACE) != pl.col(f"{_PLACE}_kept")
    )
    differs = pl.any_horizontal((pl.col(name) != pl.col(f"{name}_kept")).fill_null(False) for name in values)
    is_amended = (pl.col(_BATCH) < pl.col(f"{_BATCH}_kept")) | (
        (pl.col("source") != pl.col("source_kept")) & (history.rule in ("amend", "replace"))
    )
    clash = f"has the same {' and '.join(key)} as a row that was kept from "
    reason = (
        pl.when(~differs)
        .then("repeats a row in " + pl.col("source_kept"))
        .when(is_amended)
        .then("was amended by a row in " + pl.col("source_kept"))
        .when(pl.col("source") == pl.col("source_kept"))
        .then(clash + pl.col("source_kept") + ", with other values")
        .otherwise(
            clash + pl.col("source_kept") + f", with other values; to allow that, {rule_setting('amend', source.name)}"
        )
    )
    whole = pl.concat([rows.with_row_index(_PLACE).filter(~clashes), kept.select(_PLACE, *rows.columns)])
    return whole.sort(_PLACE).drop(_PLACE), _set_aside(others, "source_kept", reason, differs & ~is_amended)


def _without_overlaps(
    rows: pl.DataFrame, source: Source, history: History, doubts: list[tuple[str, str]]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A row stays as many times as any one extract has it, so that true twins within an export survive.

    It stays as it was first delivered, since a case's id may rest on its content.
    """
    frames = {str(name): frame for (name,), frame in rows.partition_by("source", as_dict=True).items()}
    files = dict(zip(frames, compared(source, list(frames.values()), history.lookups), strict=True))

    def order(name: str) -> tuple:
        is_labelled = any(frames[name][label].count() for label in label_columns(source))
        file = files[name]
        return history.since.get(name, 0), file.precision, not is_labelled, -len(file.filled), len(name), name

    names, matches = sorted(files, key=order), []
    neighbours = Neighbours(source, [files[name] for name in names]) if names else None
    own = {name: file.rows for name, file in files.items()}  # what is no repeat
    for number, name in enumerate(names):
        for earlier in (names[each] for each in neighbours.earlier(number)) if neighbours else ():
            if own[earlier].is_empty() or own[name].is_empty():
                continue
            shared = shared_rows(files[earlier], files[name], own[earlier], own[name], history.rule != "add")
            own[name] = without(own[name], shared.pairs["line"])
            matches.append(shared.pairs.with_columns(source=pl.lit(name), old_source=pl.lit(earlier)))
            if shared.minutes_ahead:
                doubts.append((name, _other_zone(name, earlier, shared.pairs.height, shared.minutes_ahead)))
    if not sum(each.height for each in matches):
        return rows, _NO_REPEATS
    kept = pl.concat(frame.join(own[n], on="line", how="semi", maintain_order="left") for n, frame in frames.items())
    repeats, contradicts = pl.concat(matches), pl.lit(False)
    for label in label_columns(source):
        kept, repeats = _with_latest_label(kept, repeats, rows.select(*ORIGIN, label), label, history)
        contradicts |= pl.col(f"contradicts {label}")
    ending = pl.when(contradicts).then(pl.lit(", with another label")).otherwise(pl.lit(""))
    return kept, _set_aside(repeats, "old_source", "repeats a row in " + pl.col("old_source") + ending, contradicts)


def _with_latest_label(
    kept: pl.DataFrame, repeats: pl.DataFrame, written: pl.DataFrame, label: str, history: History
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A later run's label amends an earlier one. Two of one run contradict each other, and the first stands."""
    first = ["old_source", "old_line"]
    origins = repeats.select(*first, source="old_source", line="old_line").unique()
    given = (
        pl.concat([origins, repeats.select(origins.columns)])
        .join(written.drop_nulls(label), on=list(ORIGIN), maintain_order="left")
        .with_columns(_by_extract(history.batches).alias(_BATCH))
        .filter(pl.col(_BATCH) == pl.col(_BATCH).max().over(first))
        .with_columns(_latest=pl.col(label).first().over(first))
    )
    latest = given.unique(first).select(pl.col("_latest").alias(label), source="old_source", line="old_line")
    flags = given.select(*ORIGIN, (pl.col(label) != pl.col("_latest")).alias(f"contradicts {label}"))
    repeats = repeats.join(flags, on=list(ORIGIN), how="left").with_columns(pl.col(flags.columns[-1]).fill_null(False))
    return kept.update(latest, on=list(ORIGIN)), repeats


def _other_zone(name: str, earlier: str, count: int, minutes: int) -> str:
    return (
        f"{name} repeats {count:,} rows of {earlier} at times {abs(minutes) / 60:g} hours "
        f"{'later' if minutes > 0 else 'earlier'}, as in another time zone. They count once. "
        "Its other rows keep their times, so export both with their offset from UTC"
    )
