"""The published baseline: an autoencoder over the ten input columns, ids and timestamp among them."""

import numpy as np
import polars as pl

from fraud_assets.domains.laundering.trials import TEST, VALIDATION
from fraud_assets.models.autoencoder import Autoencoder
from fraud_assets.models.evaluation import EVALUATION, evaluation_rows
from fraud_assets.models.loading import TRAINING_LABELS, TRAINING_SET
from fraud_assets.models.metrics import Curve, ranking_estimates, threshold_estimates
from fraud_assets.models.threads import one_thread
from fraud_assets.models.training import Model
from fraud_assets.models.trials import time_blocks
from fraud_assets.quality.samples import has_both_classes
from fraud_assets.tables.table import PREVIOUS, UNCHANGED, Build, Output, Table

BASELINE = "model_autoencoder"
_HIDDEN_LAYERS, _MOST_TRAINING_ROWS = (8, 6, 5, 6, 8), 50_000
# Each text becomes an arbitrary code, as under label encoding, with nothing to fit.
_INPUTS = """
    SELECT label, epoch("at") AS time, (time - min(time) OVER ())::FLOAT AS seconds,
        amount_paid::FLOAT AS amount_paid, amount_received::FLOAT AS amount_received,
        (hash(COLUMNS('^(from|to)_(bank|account)$|^(payment|receiving)_currency$|^payment_format$')) % 1000000)::FLOAT
    FROM (SELECT * EXCLUDE (label) FROM evidence)
    JOIN (SELECT entity_id, label FROM training_labels WHERE NOT only_trains AND NOT waits) USING (entity_id)
    WHERE label IS NOT NULL
    ORDER BY time, entity_id"""


def baseline_table(budget: float) -> Table:
    return Table(
        BASELINE,
        "The published baseline's metrics: a 10-8-6-5-6-8-10 autoencoder of legitimate transfers. It ranks nothing.",
        lambda build: _baseline(build, budget),
        ("evidence", TRAINING_LABELS, TRAINING_SET),
        kind="model",
        remembers=(BASELINE, TRAINING_SET),
    )


@one_thread()
def _baseline(build: Build, budget: float) -> Output:
    """It is fitted again only when the other models are."""
    if build.has_previous and build.polars(PREVIOUS + TRAINING_SET).equals(build.polars(TRAINING_SET)):
        return UNCHANGED
    rows = build.connection.sql(_INPUTS).df()
    labels, fifth = rows.pop("label").to_numpy(np.int8), time_blocks(rows.pop("time").to_numpy())
    train = np.flatnonzero((fifth < VALIDATION) & (labels == 0))
    validation, test = np.flatnonzero(fifth == VALIDATION), np.flatnonzero(fifth == TEST)
    if not (
        len(train) and has_both_classes(labels) and all(has_both_classes(labels[p], 1) for p in (validation, test))
    ):
        return Output(pl.DataFrame(schema=EVALUATION), metadata={"trained": "no: too few labels"})
    train = train[:: len(train) // _MOST_TRAINING_ROWS + 1]
    model = Model(Autoencoder(_HIDDEN_LAYERS).fit(rows.take(train), labels[train]), list(rows.columns))
    threshold = Curve.of(labels[validation], model.score(rows, validation)).threshold_nearest_corner()
    scores = model.score(rows, test)
    measured = ranking_estimates(Curve.of(labels[test], scores), budget)
    measured |= threshold_estimates(labels[test], scores >= threshold)
    metadata = {"inputs": rows.shape[1], "threshold": threshold} | {m: measured[m][0] for m in ("roc_auc", "f1")}
    return Output(evaluation_rows("autoencoder", "forward", measured), metadata=metadata)
