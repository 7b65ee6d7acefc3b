import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from fraud_assets.domains.conservator.neighbours import neighbour_counts, neighbour_ranks

SHAPES = {
    "cloud": lambda rng, n: rng.normal(size=(n, 2)),
    "lattice": lambda rng, n: rng.integers(rng.integers(1, 12), size=(n, 2)).astype(float),
    "tenths": lambda rng, n: rng.integers(30, size=(n, 2)) / 10,
    "line": lambda rng, n: np.column_stack([rng.integers(50, size=n) / 7, np.ones(n)]),
    "mostly one place": lambda rng, n: rng.lognormal(0, 3, (n, 2)) * (rng.random((n, 1)) < 0.3),
}


def brute_force(points):
    distances = pdist(points)
    return squareform(distances <= np.sort(distances)[(len(distances) - 1) // 2]).sum(1)


@pytest.mark.parametrize("shape", SHAPES)
def test_counts_equal_brute_force_ties_included(shape):
    rng = np.random.default_rng(0)
    for size in [*range(2, 20), *rng.integers(20, 300, 12), 1500]:
        points = SHAPES[shape](rng, size)
        assert np.array_equal(neighbour_counts(points), brute_force(points)), size


@pytest.mark.parametrize("shape", SHAPES)
def test_a_bracket_that_misses_the_median_is_widened(shape):
    points = SHAPES[shape](np.random.default_rng(1), 400)
    assert np.array_equal(neighbour_counts(points, standard_errors=0), brute_force(points))


def test_the_median_of_an_even_number_of_pairs_lies_between_the_middle_two():
    points = np.random.default_rng(2).normal(size=(40, 2))
    distances = pdist(points)
    assert np.array_equal(neighbour_counts(points), squareform(distances <= np.median(distances)).sum(1))


def test_rank_is_one_minus_neighbours_over_most_neighbours():
    counts, ranks = neighbour_ranks(np.array([[0.0, 5], [1, 5], [2, 5], [30, 5]]))
    assert (counts.tolist(), ranks.tolist()) == ([2, 2, 2, 0], [0, 0, 0, 1])
    assert neighbour_ranks(np.ones((1, 2)))[1].tolist() == [0]
