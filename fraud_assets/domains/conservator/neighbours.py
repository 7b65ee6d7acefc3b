"""Counts each point's neighbours within the median of all pairwise distances, exactly, without a distance matrix.

A sample of pairs brackets the median. One walk over pairs of k-d tree nodes then counts whole nodes that lie nearer
than the bracket, skips those beyond it, and keeps only the few pairs inside, among which the median is found.
"""

from collections.abc import Iterator

import numpy as np

_LEAF, _CHUNK, _MOST_SAMPLED = 6, 4096, 3_000_000
_STANDARD_ERRORS = 3.0

_Pairs = tuple[np.ndarray, np.ndarray, np.ndarray]  # two slots of the tree, and their distance


def neighbour_ranks(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's neighbours and its rank, after both axes are scaled to a standard deviation of 1."""
    spread = points.std(axis=0)
    counts = neighbour_counts(points / np.where(spread > 1e-12, spread, 1))
    return counts, 1 - counts / counts.max() if counts.any() else np.zeros(len(counts))


def neighbour_counts(points: np.ndarray, standard_errors: float = _STANDARD_ERRORS) -> np.ndarray:
    """A point at exactly the median distance is a neighbour. No point is its own."""
    if len(points) < 2:
        return np.zeros(len(points), np.int64)
    places, place_of, weights = np.unique(points[:, 0] + 1j * points[:, 1], return_inverse=True, return_counts=True)
    tree = _Tree(places.real, places.imag, weights)
    # With an even number of pairs no distance lies between the middle two, so the lower one draws the same line.
    wanted = (len(points) * (len(points) - 1) // 2 + 1) // 2 - int((weights * (weights - 1) // 2).sum())
    if wanted <= 0:
        return weights[place_of] - 1
    while (counts := tree.count(*_bracket(points, standard_errors), wanted)) is None:
        standard_errors = 4 * standard_errors + 1
    return (counts + weights - 1)[place_of]


def _bracket(points: np.ndarray, standard_errors: float) -> tuple[float, float]:
    """Squared distances that very likely enclose the median."""
    size = min(_MOST_SAMPLED, int(len(points) ** 1.3) + 16)
    first, second = np.random.default_rng(0).integers(len(points), size=(2, size))
    x, y = points.T
    squares = (x[first] - x[second]) ** 2 + (y[first] - y[second]) ** 2
    margin = standard_errors / 2 / np.sqrt(size)
    if margin >= 0.5:
        return 0.0, np.inf
    low, high = np.quantile(squares, [0.5 - margin, 0.5 + margin])
    return low * (1 - 1e-9), high * (1 + 1e-9)


class _Tree:
    """Balanced and implicit: node i has the children 2i and 2i + 1. Weightless copies fill the last leaves."""

    def __init__(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        self.depth = max(int(np.ceil(np.log2(len(x) / _LEAF))), 0)
        self.leaf = -(-len(x) // 2**self.depth)
        slots = np.arange(self.leaf * 2**self.depth)
        for level in range(self.depth):
            nodes = slots.reshape(2**level, -1)
            xs, ys = x[nodes % len(x)], y[nodes % len(x)]
            along = np.where((np.ptp(xs, axis=1) >= np.ptp(ys, axis=1))[:, None], xs, ys)
            slots = np.take_along_axis(nodes, np.argpartition(along, nodes.shape[1] // 2, axis=1), 1).ravel()
        self.slot_of = np.argsort(slots)[: len(x)]
        self.axes = x[slots % len(x)], y[slots % len(x)]
        self.weights = np.where(slots < len(x), weights[slots % len(x)], 0).astype(float)
        levels = [[axis.reshape(2**level, -1) for axis in self.axes] for level in range(self.depth + 1)]
        self.boxes = [[(axis.min(1), axis.max(1)) for axis in level] for level in levels]
        self.totals = [self.weights.reshape(2**level, -1).sum(1) for level in range(self.depth + 1)]

    def count(self, low: float, high: float, wanted: int) -> np.ndarray | None:
        """The weight within the `wanted`-th smallest distance of each point; None if the bracket misses it."""
        near_nodes = [np.zeros(2**level) for level in range(self.depth + 1)]
        near = np.zeros(len(self.weights))
        root = np.zeros(1, np.int32)
        undecided = [self._compare(*pair, low, high, near) for pair in self._walk(0, root, root, low, high, near_nodes)]
        for nodes in near_nodes:
            near += np.repeat(nodes, len(near) // len(nodes))
        median = self._smallest(undecided, wanted - round(float((near * self.weights).sum()) / 2))
        if median is None:
            return None
        for first, second, distances in undecided:
            within = distances <= median
            np.add.at(near, first[within], self.weights[second[within]])
            np.add.at(near, second[within], self.weights[first[within]])
        return near[self.slot_of].astype(np.int64)

    def _smallest(self, pairs: list[_Pairs], wanted: int) -> float | None:
        """The `wanted`-th distance by weight. Sampled distances cut the range first, so that few are ever sorted."""

        def reached(edges: np.ndarray) -> np.ndarray:
            weight = np.zeros(len(edges) + 1)
            for first, second, distances in pairs:
                np.add.at(weight, np.searchsorted(edges, distances), self.weights[first] * self.weights[second])
            return np.cumsum(weight)

        edges = np.unique(np.concatenate([[-1, np.inf], *(distances[::5000] for *_, distances in pairs)]))
        weights = reached(edges)
        if not 0 < wanted <= weights[-1]:
            return None
        place = np.searchsorted(weights, wanted)
        low, high = edges[place - 1 : place + 1]
        edges = np.unique(np.concatenate([found[(found > low) & (found <= high)] for *_, found in pairs]))
        return float(edges[np.searchsorted(reached(edges), wanted)])

    def _walk(
        self, level: int, a: np.ndarray, b: np.ndarray, low: float, high: float, near: list[np.ndarray]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Pairs of leaves that straddle the bracket, a few at a time. Nearer pairs of nodes are added to `near`."""
        least, most = np.zeros((2, len(a)))
        for lower, upper in self.boxes[level]:
            one_way, other_way = lower[a] - upper[b], lower[b] - upper[a]
            least += np.maximum(np.maximum(one_way, other_way), 0) ** 2
            most += np.minimum(one_way, other_way) ** 2
        is_near = (most < low) & (a != b)
        for own, other in ((a[is_near], b[is_near]), (b[is_near], a[is_near])):
            near[level] += np.bincount(own, self.totals[level][other], 2**level)
        straddles = ~is_near & (least <= high)
        a, b = a[straddles], b[straddles]
        for start in range(0, len(a), _CHUNK):
            left, right = a[start : start + _CHUNK], b[start : start + _CHUNK]
            if level == self.depth:
                yield left, right
                continue
            left = np.concatenate([2 * left, 2 * left, 2 * left + 1, 2 * left + 1])
            right = np.concatenate([2 * right, 2 * right + 1] * 2)
            yield from self._walk(level + 1, left[left <= right], right[left <= right], low, high, near)

    def _compare(self, a: np.ndarray, b: np.ndarray, low: float, high: float, near: np.ndarray) -> _Pairs:
        """The pairs of points inside the bracket, with their distances. Nearer ones are added to `near`."""
        places = np.arange(self.leaf, dtype=np.int32)
        first, second = a * self.leaf + places[:, None], b * self.leaf + places[:, None]
        squares, along_y = (np.square(axis[first][:, None] - axis[second][None]) for axis in self.axes)
        squares += along_y
        if len(same := np.flatnonzero(a == b)):
            squares[:, :, same] = np.where((places[:, None] < places)[..., None], squares[:, :, same], np.nan)
        is_near = squares < low
        for own, other, subscripts in ((first, second, "ijp,jp->ip"), (second, first, "ijp,ip->jp")):
            near += np.bincount(own.ravel(), np.einsum(subscripts, is_near, self.weights[other]).ravel(), len(near))
        inside = np.flatnonzero((squares <= high) ^ is_near)
        i, j, pair = np.unravel_index(inside, squares.shape)
        return first[i, pair], second[j, pair], np.sqrt(squares.ravel()[inside])
