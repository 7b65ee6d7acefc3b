"""The table `past_queues`: how new work was ranked when it arrived, against the labels that came later."""

from datetime import UTC, datetime
from functools import partial

import polars as pl

from fraud_assets.core.home import replacing
from fraud_assets.core.settings import ModelOptions
from fraud_assets.models.loading import TRAINING_LABELS
from fraud_assets.models.metrics import Curve
from fraud_assets.quality.samples import has_both_classes
from fraud_assets.tables.table import Build, Output, Table

_COLUMNS = {
    "batch": (pl.Int64(), "1 is the first run that had new work."),
    "scored_on": (pl.Date(), "The day of that run, in UTC."),
    "model_version": (pl.String(), "The model that scored it."),
    "cases": (pl.Int64(), "Cases that were new in that run."),
    "queued": (pl.Int64(), "Of those, the ones within the review budget."),
    "labelled": (pl.Int64(), "Of the cases, those that have a label by now."),
    "hit_rate": (pl.Float64(), "The share of fraud among the queued cases that have a label."),
    "others_rate": (pl.Float64(), "The same among the cases that were not queued."),
    "recall": (pl.Float64(), "The share of the batch's known fraud that was queued."),
    "average_precision": (pl.Float64(), "Of the scores as they were then, over the cases that have a label."),
}
# As in the reviewers' queue, a share also takes in the new cases that rank within that share of all.
_NEW_WORK = """
    SELECT entity_id, score, model_version,
        queue_rule IS DISTINCT FROM 'never' AND (
            queue_rule IS NOT NULL
            OR row_number() OVER (ORDER BY rank) <= coalesce($cases, ceil(round($share * count(*) OVER (), 9)))
            OR $cases IS NULL AND rank <= (SELECT ceil(round($share * count(*), 9)) FROM ranked)
        ) AS is_queued
    FROM ranked
    WHERE label IS NULL AND is_scored
    ORDER BY rank"""


def past_queues_table(options: ModelOptions) -> Table:
    return Table(
        "past_queues",
        "One row a run that had new work: how its queue did, by the labels that have arrived since.",
        partial(_past_queues, options.review_budget, options.review_cases),
        ("ranked", TRAINING_LABELS),
        columns={name: meaning for name, (_, meaning) in _COLUMNS.items()},
    )


def _past_queues(share: float, cases: int | None, build: Build) -> Output:
    """A case's first score is kept for good, since no later run could give it again."""
    folder = build.place.home.folder("models", build.place.domain, "queues")
    batches = [pl.read_parquet(path) for path in sorted(folder.glob("[0-9]*.parquet"))]
    new = build.connection.sql(_NEW_WORK, params={"share": share, "cases": cases}).pl()
    if batches:
        new = new.join(pl.concat(each.select("entity_id") for each in batches), "entity_id", "anti")
    if new.height:
        batches.append(new.with_columns(scored_on=datetime.now(UTC).date()))
        with replacing(folder / f"{len(batches):06}.parquet") as draft:
            batches[-1].write_parquet(draft)
    rows = []
    if batches:
        labels = build.connection.sql(f"SELECT entity_id, label FROM {TRAINING_LABELS} WHERE label IS NOT NULL").pl()
        ranked = pl.concat(each.with_columns(batch=pl.lit(number)) for number, each in enumerate(batches, start=1))
        ranked = ranked.join(labels, "entity_id", "left", maintain_order="left")
        rows = [_outcome(batch) for batch in ranked.partition_by("batch")]
    return Output(pl.DataFrame(rows, {name: dtype for name, (dtype, _) in _COLUMNS.items()}, orient="row"))


def _outcome(batch: pl.DataFrame) -> tuple:
    known, label, queued = batch.drop_nulls("label"), pl.col("label"), pl.col("is_queued")
    rates = known.select(
        hits=label.filter(queued).mean(), others=label.filter(~queued).mean(), recall=queued.filter(label == 1).mean()
    )
    truth, scores = known["label"].to_numpy(), known["score"].to_numpy()
    precision = Curve.of(truth, scores).average_precision() if has_both_classes(truth, 1) else None
    first = batch.select("batch", "scored_on", "model_version").row(0)
    return *first, batch.height, batch["is_queued"].sum(), known.height, *rates.row(0), precision
