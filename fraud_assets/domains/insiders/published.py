"""The published model, measured the published way. It reads label-derived features, so it ranks nobody."""

import numpy as np
import polars as pl
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.tree import DecisionTreeClassifier

from fraud_assets.models.evaluation import evaluation_rows
from fraud_assets.models.metrics import Estimate, confusion_metrics
from fraud_assets.models.threads import one_thread
from fraud_assets.models.trials import SEED
from fraud_assets.quality.samples import has_both_classes
from fraud_assets.tables.table import Build, Output, Table

COLUMNS = ("ratio_to_poi", "ratio_from_poi", "shared_receipt_with_poi")
NAME = "published_tree_label_derived"
_SHUFFLES, _TEST_SHARE, _RESAMPLES = 1_000, 0.1, 400
_METRICS = ("precision", "recall", "f1", "f2", "balanced_accuracy")


def published_tree(seed: int = SEED) -> DecisionTreeClassifier:
    return DecisionTreeClassifier(criterion="entropy", min_samples_split=3, random_state=seed)


@one_thread()
def reproduce(matrix: np.ndarray, labels: np.ndarray) -> dict[str, Estimate]:
    """Pools the shuffles' predictions. Intervals resample people, since more shuffles bring no more evidence."""
    matrix, outcomes = matrix.astype(np.float32), np.zeros((len(labels), 4))
    shuffles = StratifiedShuffleSplit(_SHUFFLES, test_size=_TEST_SHARE, random_state=SEED)
    for number, (train, test) in enumerate(shuffles.split(matrix, labels)):
        # Tied splits are common on so few rows. One seed would break them the same way in every shuffle.
        tree = published_tree(seed=number).fit(matrix[train], labels[train], check_input=False)
        outcomes[test, 2 * labels[test] + tree.predict(matrix[test], check_input=False)] += 1
    draws = np.random.default_rng(SEED).poisson(size=(_RESAMPLES, len(labels)))
    measured, resampled = confusion_metrics(outcomes.sum(axis=0)), confusion_metrics((draws @ outcomes).T)
    return {name: (measured[name], *np.quantile(resampled[name], [0.025, 0.975]).tolist()) for name in _METRICS}


def _build(build: Build) -> Output:
    people = build.polars("features").join(build.polars("labels"), on="entity_id")
    people = people.drop_nulls([*COLUMNS, "label"]).sort("entity_id")
    labels = people["label"].to_numpy().astype(int)
    measured = reproduce(people.select(COLUMNS).to_numpy(), labels) if has_both_classes(labels) else {}
    rows = evaluation_rows(NAME, "shuffles", measured)
    return Output(rows.with_columns(people=pl.lit(len(labels)), uses_label_derived_features=pl.lit(True)))


PUBLISHED_MODEL = Table(
    "published_model",
    "The published decision tree over 1,000 stratified 90/10 shuffles of the people with e-mail. "
    "It uses label-derived features, so its figures flatter it and it ranks nobody.",
    _build,
    ("features", "labels"),
    kind="model",
)
