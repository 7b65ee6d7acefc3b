"""The insider candidates. With so few positives a search would choose noise, so each has one fixed setting."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from fraud_assets.domains.insiders import published
from fraud_assets.models.candidates import Candidate
from fraud_assets.models.estimators import Classifier, Estimator
from fraud_assets.models.trials import SEED

_KEPT_FEATURES = 5


class Percentiles(TransformerMixin, BaseEstimator):
    """Each value's place among the training rows, since a few people's pay dwarfs the rest's. Ties share the middle."""

    def fit(self, matrix: np.ndarray, labels: object = None) -> Self:
        self.seen_ = np.sort(matrix, axis=0).T
        return self

    def transform(self, matrix: np.ndarray) -> np.ndarray:
        places = [
            np.searchsorted(seen, values, "left") + np.searchsorted(seen, values, "right")
            for seen, values in zip(self.seen_, matrix.T, strict=True)
        ]
        return np.column_stack(places) / (2 * self.seen_.shape[1])


def _pipeline(*steps: Any) -> Estimator:
    return Classifier(make_pipeline(FunctionTransformer(np.nan_to_num), *steps), scale=False)


def _naive_bayes() -> Estimator:
    return _pipeline(Percentiles(), GaussianNB(var_smoothing=0.1))


def _svm() -> Estimator:
    return _pipeline(Percentiles(), SVC(class_weight="balanced"))


def _logistic() -> Estimator:
    return _pipeline(
        FunctionTransformer(np.arcsinh), StandardScaler(), LogisticRegression(C=0.3, class_weight="balanced")
    )


def _tree_with_elimination() -> Estimator:
    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=5, class_weight="balanced", random_state=SEED)
    return _pipeline(RFE(tree, n_features_to_select=_KEPT_FEATURES, step=2))


def _published() -> Estimator:
    return _pipeline(published.published_tree())


CANDIDATES = (
    Candidate("gaussian_naive_bayes", "Gaussian naive Bayes on percentiles.", _naive_bayes),
    Candidate("svm", "A class-weighted support vector machine with a radial kernel, on percentiles.", _svm),
    Candidate("logistic_regression", "Class-weighted logistic regression on logarithms.", _logistic),
    Candidate(
        "decision_tree_rfe",
        "A decision tree after recursive feature elimination. It is too unsteady to rank by, so it is only reported.",
        _tree_with_elimination,
        selectable=False,
    ),
    Candidate(
        published.NAME,
        "The published tree on our folds. It uses label-derived features, so it is only reported.",
        _published,
        selectable=False,
        columns=published.COLUMNS,
    ),
)
