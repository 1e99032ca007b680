"""Histogram splits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tree.oracles import CRITERIA, make_targets, make_tree, mixed_table

from sklin._design import bins


def edges_of(x, max_bins, weight=None):
    return bins.quantile_bins(x[:, None], weight, np.zeros(1, np.intp), max_bins).edges


@pytest.mark.parametrize("n", [1000, 300_000])
def test_bins_hold_equal_weights(n):
    rng = np.random.default_rng(0)
    x = rng.lognormal(sigma=3, size=n)
    for weight in (None, 1 + 5.0 * (x > 1)):
        totals = np.bincount(edges_of(x, 10, weight).searchsorted(x), weight)
        assert_allclose(totals / totals.sum(), np.full(10, 0.1), atol=0.004)


@pytest.mark.parametrize("heavy", [-5, 0, 5])
def test_a_heavy_value_takes_one_bin(heavy):
    x = np.r_[np.linspace(-1, 1, 900), np.full(9000, heavy)]
    sizes = np.sort(np.bincount(edges_of(x, 10).searchsorted(x)))
    assert len(sizes) == 10 and sizes[0] >= 50 and sizes[-2] <= 150


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("n", [200, 4000])
def test_tree_is_the_exact_tree_of_the_bins(criterion, n):
    rng = np.random.default_rng(1)
    X, signal = mixed_table(n, rng)
    y = make_targets(criterion, signal, rng)
    edges = [edges_of(x, 12) for x in X.T]
    numbers = np.where(
        np.isnan(X), np.nan, np.transpose([e.searchsorted(x) for e, x in zip(edges, X.T)])
    )
    model = make_tree(criterion, max_bins=12).fit(X, y)
    assert_array_equal(model.apply(X), make_tree(criterion).fit(numbers, y).apply(numbers))
    for j in range(X.shape[1]):
        assert set(model.tree_.threshold[model.tree_.feature == j]) <= {*edges[j], np.inf}


def test_enough_bins_lose_nothing():
    rng = np.random.default_rng(2)
    X, y = rng.geometric(0.1, (3000, 3)).clip(max=40), rng.random(3000)
    binned, exact = (make_tree("squared_error", max_bins=b).fit(X, y) for b in (40, None))
    assert_array_equal(binned.apply(X), exact.apply(X))
