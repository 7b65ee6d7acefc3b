"""The folds that keep a person from the model that judges them."""

import numpy as np


def folds(people: int, count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(people) % count
