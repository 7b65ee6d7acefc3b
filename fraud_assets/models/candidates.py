"""The models that race for a place in `selected`."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.linear_model import LogisticRegression

from fraud_assets.models.encoding import has_many_levels
from fraud_assets.models.estimators import Boosted, CategoryTrees, Estimator, Focused, Isolation, Linear, Network
from fraud_assets.models.single_feature import BestSingleFeature

# Candidates that make up for few labels add little but time beyond this many.
FEW_LABELS = 20_000
_DEEP: dict[str, Any] = {"max_depth": 6, "balance": 0}


@dataclass(frozen=True)
class Candidate:
    name: str
    description: str
    make: Callable[..., Estimator]
    grid: tuple[Mapping[str, Any], ...] = ({},)  # arguments for `make`; the best on validation rows is kept
    if_many: Mapping[str, Any] | None = None  # the arguments past `FEW_LABELS`
    selectable: bool = True  # else it is only reported
    columns: tuple[str, ...] | None = None  # exactly these, barred or not, for one that is only reported
    without: tuple[str, ...] = ()  # columns that it is not given
    always_in_full: bool = False  # for one that is only reported: no fit on fewer rows may stand in for it
    uses_labels: bool = True
    reads_context: bool = False  # whether it is also given `Scoring.context`
    reads_text: bool = False  # it is then given the columns of text, and no others
    applies: Callable[[pd.DataFrame], bool] | None = None  # it sits out where this is false of its columns
    most_rows: float = math.inf  # it sits out where more rows are labelled
    most_negatives: int = 40_000  # with more labelled rows, it trains on all frauds and a sample of the rest


def _logistic(strength: float) -> Estimator:
    return Linear(LogisticRegression(C=strength, class_weight="balanced", max_iter=300, tol=1e-3))


LOGISTIC_REGRESSION = Candidate(
    "logistic_regression",
    "Class-weighted logistic regression on scaled features.",
    _logistic,
    ({"strength": 0.1},),
    most_negatives=20_000,
)
NEURAL_NETWORK = Candidate(
    "neural_network",
    "A class-weighted neural network with early stopping.",
    Network,
    ({"shape": (64, 32, 16), "penalty": 1.0},),
    most_rows=FEW_LABELS,
    most_negatives=4_000,
)
XGBOOST = Candidate(
    "xgboost",
    "Gradient-boosted trees of depth 6.",
    Boosted,
    (_DEEP | {"rounds": 80, "stop_early": False},),
    if_many=_DEEP,
)
CATEGORY_TREES = Candidate(
    "category_trees",
    "Boosted trees that read up to 2,000 levels of a category, where one has more than 60.",
    CategoryTrees,
    (_DEEP,),
    applies=has_many_levels,
)
SHALLOW_TREES = Candidate(
    "shallow_trees",
    "Boosted one-split trees: a sum of one curve for each feature.",
    Boosted,
    ({"max_depth": 1, "rounds": 125, "eta": 0.16, "stop_early": False, "balance": 0, "colsample_bytree": 0.3},),
)
FOCUSED_TREES = Candidate(
    "focused_trees",
    "Small boosted trees on the 15 most useful features.",
    Focused,
    ({"features": 15, "max_depth": 3, "rounds": 75, "eta": 0.08, "min_child_weight": 2, "scouted": 25},),
    most_rows=FEW_LABELS,
)
ISOLATION_FOREST = Candidate(
    "isolation_forest",
    "Isolation Forest of 50 trees; it uses no label.",
    Isolation,
    ({"trees": 50},),
    uses_labels=False,
    most_rows=FEW_LABELS,
    most_negatives=4_000,
)
BEST_SINGLE_FEATURE = Candidate(
    "best_single_feature",
    "The baseline to beat: the one feature that ranks the training rows best.",
    BestSingleFeature,
    selectable=False,
    always_in_full=True,
)
STANDARD_CANDIDATES = (LOGISTIC_REGRESSION, NEURAL_NETWORK, XGBOOST, SHALLOW_TREES, FOCUSED_TREES, ISOLATION_FOREST)
