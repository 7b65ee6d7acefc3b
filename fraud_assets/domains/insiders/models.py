"""The insider candidates. With so few positives a search would choose noise, so each has one fixed setting."""

from sklearn.feature_selection import RFE
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from fraud_assets.domains.insiders import published
from fraud_assets.scoring.candidates import EXTRA_TREES, SHALLOW_TREES, Candidate
from fraud_assets.scoring.estimators import Classifier, Estimator
from fraud_assets.scoring.trials import SEED

_KEPT_FEATURES = 5


def _tree() -> DecisionTreeClassifier:
    return DecisionTreeClassifier(criterion="entropy", min_samples_leaf=5, class_weight="balanced", random_state=SEED)


def _naive_bayes() -> Estimator:
    return Classifier(GaussianNB(var_smoothing=0.1))


def _svm() -> Estimator:
    return Classifier(SVC(class_weight="balanced"))


def _tree_with_elimination() -> Estimator:
    return Classifier(make_pipeline(RFE(_tree(), n_features_to_select=_KEPT_FEATURES, step=2), _tree()), scale=False)


def _published() -> Estimator:
    return Classifier(published.published_tree(), scale=False)


CANDIDATES = (
    Candidate("gaussian_naive_bayes", "Gaussian naive Bayes on scaled features.", _naive_bayes),
    Candidate("svm", "A class-weighted support vector machine with a radial kernel.", _svm),
    Candidate("decision_tree_rfe", "A decision tree after recursive feature elimination.", _tree_with_elimination),
    SHALLOW_TREES,
    EXTRA_TREES,
    Candidate(
        published.NAME,
        "The published tree on our folds. It uses label-derived features, so it is only reported.",
        _published,
        selectable=False,
        columns=published.COLUMNS,
    ),
)
