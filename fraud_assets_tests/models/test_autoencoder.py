import numpy as np
import pandas as pd
import pytest

from fraud_assets.models.autoencoder import Autoencoder
from fraud_assets.models.metrics import Curve


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_it_suspects_rows_that_break_what_legitimate_rows_keep():
    random = np.random.default_rng(0)
    labels = (np.arange(3000) % 3 == 0).astype(int)
    paid = random.choice([-1, 1], 3000) * random.uniform(0.5, 2, 3000)
    features = pd.DataFrame({"paid": paid, "received": np.where(labels, -paid, paid), "fee": paid}, dtype="float32")
    scores = Autoencoder((8, 2, 8)).fit(features, labels).score(features)
    assert Curve.of(labels, scores).roc_auc() > 0.9
    alone = Autoencoder((8, 2, 8)).fit(features[labels == 0], labels[labels == 0])
    assert np.array_equal(alone.score(features), scores)
