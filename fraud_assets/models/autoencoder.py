"""An autoencoder: it learns to reproduce legitimate rows, and suspects those that it reproduces badly."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.neural_network import MLPRegressor

from fraud_assets.models.encoding import Encoder
from fraud_assets.models.trials import SEED


class Autoencoder:
    """`shape` is the hidden layers: (8, 6, 5, 6, 8) over ten inputs is the network 10-8-6-5-6-8-10."""

    def __init__(self, shape: tuple[int, ...], epochs: int = 30) -> None:
        self.encoder = Encoder(scale=True)
        self.network = MLPRegressor(
            hidden_layer_sizes=shape, learning_rate_init=3e-3, max_iter=epochs, n_iter_no_change=3, random_state=SEED
        )

    def fit(self, features: pd.DataFrame, labels: np.ndarray) -> Self:
        legitimate = self.encoder.fit_transform(features[labels == 0])
        self.network.set_params(batch_size=min(256, len(legitimate)))
        self.network.fit(legitimate, legitimate if legitimate.shape[1] > 1 else legitimate.ravel())
        return self

    def score(self, features: pd.DataFrame) -> np.ndarray:
        """The mean squared error of the reconstruction."""
        matrix = self.encoder.transform(features).astype(float)
        return np.asarray(((self.network.predict(matrix).reshape(matrix.shape) - matrix) ** 2).mean(axis=1))
