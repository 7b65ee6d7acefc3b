"""Simple shapes of a column: slopes, steps and bands. Each is a value for every quantile bin."""

from collections.abc import Sequence
from itertools import accumulate, combinations, pairwise, starmap

import numpy as np
from scipy.special import logit

_BAND_EDGES = 12
# The deviance that a shape must explain: about twice the log of how many of its kind there are to try.
_SLOPE_COST, _STEP_COST, _BAND_COST, _COMBINATION_COST = 12.0, 15.0, 19.0, 3.0


class Shapes:
    """All shapes of a matrix, numbered. Columns past the first `plain` are combinations, with fewer shapes."""

    def __init__(self, matrix: np.ndarray, plain: int, bins: int) -> None:
        self.edges = [_edges(column, bins) for column in matrix.T]
        self.offsets = np.cumsum([0, *(len(edges) + 1 for edges in self.edges)])
        self.slopes: list[int] = []  # one for each plain column
        self.coarse: list[int] = []  # the few from which a search for pairs sets out
        self.tables: list[tuple[int, np.ndarray]] = []  # each shape's column, and its value in each bin
        costs, blocks = [], []
        for number, (column, edges) in enumerate(zip(matrix.T, self.edges, strict=True)):
            block, cost, coarse = _shapes(column, edges, with_bands=number < plain)
            if number < plain:
                self.slopes.append(len(self.tables))
                self.coarse += [len(self.tables) + shape for shape in coarse]
            self.tables += [(number, values) for values in block]
            costs.append(cost + _COMBINATION_COST * (number >= plain))
            blocks.append(block)
        self.costs = np.concatenate(costs)
        self.values, self.squares = _Blocks(blocks), _Blocks([block**2 for block in blocks])

    def bins(self, matrix: np.ndarray) -> np.ndarray:
        """Each cell's bin, numbered through all columns."""
        own = [np.searchsorted(edges, column) for edges, column in zip(self.edges, matrix.T, strict=True)]
        return (np.array(own) + self.offsets[:-1, None]).T

    def products(self, terms: Sequence[tuple[int, ...]], bins: np.ndarray) -> np.ndarray:
        products = np.ones((len(terms), len(bins)))
        for product, term in zip(products, terms, strict=True):
            for column, values in (self.tables[shape] for shape in term):
                product *= values[bins[:, column] - self.offsets[column]]
        return products.T


class _Blocks:
    """A block-diagonal matrix. Its blocks are dense, so this is quicker than a sparse one."""

    def __init__(self, blocks: list[np.ndarray]) -> None:
        self.blocks = [block.astype(np.float32) for block in blocks]
        self.spans = list(starmap(slice, pairwise(accumulate((block.shape[1] for block in blocks), initial=0))))

    def __matmul__(self, other: np.ndarray) -> np.ndarray:
        return np.concatenate([block @ other[span] for block, span in zip(self.blocks, self.spans, strict=True)])


def _edges(column: np.ndarray, bins: int) -> np.ndarray:
    """The highest value of each bin but the last."""
    ordered = np.sort(column)
    edges = np.unique(ordered[len(ordered) * np.arange(1, bins) // bins])
    return edges[edges < ordered[-1]]


def _shapes(column: np.ndarray, edges: np.ndarray, with_bands: bool) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """The shapes, with the centred slope first; their costs; and which are coarse."""
    bins, places = np.searchsorted(edges, column), np.arange(len(edges) + 1)
    counts = np.bincount(bins)
    rank = (counts.cumsum() - counts / 2) / len(column)
    size = np.bincount(bins, column) / counts
    size = (size - size[0]) / (size[-1] - size[0] or 1)
    centred = 2 * rank - 1
    if len(edges) < 2:
        return np.array([centred, size, 1 - size, 2 * size - 1]), np.full(4, _SLOPE_COST), [1, 2] * len(edges)
    slopes = [centred, centred**2, rank, 1 - rank, size, 1 - size, np.log(rank), np.log(1 - rank), logit(rank)]
    slopes.append(np.where(centred > 0, 1.0, -1.0))
    above = places > places[:-1, None]
    cuts = range(0, len(edges), 1 if len(edges) <= 2 * _BAND_EDGES else len(edges) // _BAND_EDGES + 1)
    inside = [above[low] & ~above[high] for low, high in combinations(cuts, 2)] if with_bands else []
    shapes = np.array([*slopes, *above, *~above, *inside, *(~band for band in inside)], float)
    costs = np.repeat([_SLOPE_COST, _STEP_COST, _BAND_COST], [len(slopes), 2 * len(above), 2 * len(inside)])
    tenth, low, high, ninth = np.searchsorted(rank, [0.1, 0.3, 0.7, 0.9]).clip(1, len(edges)) - 1
    steps = np.unique([high, ninth, len(above) + tenth, len(above) + low]) + len(slopes)
    return shapes, costs, [0, 1, *steps.tolist()]
