"""How unlikely it is that so many of a person's payments fall in a slice, given how many they make in all."""

import numpy as np
from scipy.special import betaln

_PAST_COUNTS_FOR = 0.4  # habits drift, so one of last year's payments says less than one of this year's


class Proportions:
    """A beta-binomial for each slice, fitted to everyone and updated by the person's own past."""

    def __init__(self, within: np.ndarray, overall: np.ndarray) -> None:
        """`within` is by person and slice, `overall` by person."""
        shares = within / np.maximum(overall, 1)[:, None]
        mean = (shares.sum(0) + 0.05) / (len(shares) + 1)
        # The weight of the prior, in payments: the likeliest of a few.
        weights = np.array([2.0, 4, 8, 16, 32, 64])[:, None, None]
        fits = _log_chance(within, overall[:, None], weights * mean, weights * (1 - mean)).sum(1)
        weight = weights.ravel()[fits.argmax(0)]
        self._yes, self._no = weight * mean, weight * (1 - mean)

    def surprise(
        self, within: np.ndarray, overall: np.ndarray, past_within: np.ndarray, past_overall: np.ndarray
    ) -> np.ndarray:
        """The log-odds that a third or so of the payments were added, all of them in the slice."""
        discount = _PAST_COUNTS_FOR / (1 + past_overall[:, None] / 150)
        yes, no = self._yes + discount * past_within, self._no + discount * (past_overall[:, None] - past_within)
        raised = 0.3 + 0.7 * yes / (yes + no)
        honest = _log_chance(within, overall[:, None], yes, no)
        return _log_chance(within, overall[:, None], 8 * raised, 8 * (1 - raised)) - honest


def _log_chance(within: np.ndarray, overall: np.ndarray, yes: np.ndarray, no: np.ndarray) -> np.ndarray:
    return betaln(within + yes, overall - within + no) - betaln(yes, no)
