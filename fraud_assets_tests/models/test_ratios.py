import numpy as np
import pandas as pd
import pytest

from fraud_assets.models.metrics import Curve
from fraud_assets.models.ratios import RatioModels

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def test_a_price_hidden_between_count_and_total_is_found():
    random = np.random.default_rng(0)
    count, price = random.lognormal(3, 2, 800), random.lognormal(0, 0.1, 800)
    features = pd.DataFrame({"count": count, "total": count * price, "other": random.random(800)}, dtype="f4")
    labels = (price > 1.12).astype(np.int8)
    scores = RatioModels().fit(features[:400], labels[:400]).score(features[400:])
    assert Curve.of(labels[400:], scores).roc_auc() > 0.98


def test_a_table_without_numbers_needs_no_ratio():
    features, labels = pd.DataFrame({"kind": pd.Categorical(["a", "b"] * 30)}), np.tile([0, 1], 30)
    assert Curve.of(labels, RatioModels().fit(features, labels).score(features)).roc_auc() == 1
