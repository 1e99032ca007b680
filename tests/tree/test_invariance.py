"""What must not change a tree: threads, storage, units, and weights in place of repeated rows."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from threadpoolctl import threadpool_limits
from tree.oracles import CRITERIA, assert_same_tree, make_targets, make_tree, mixed_table

from sklin import _threads

VARIANTS = [
    {},
    {"splitter": "random"},
    {"max_features": 3},
    {"max_leaf_nodes": 40},
    {"max_bins": 16},
    {"max_bins": 16, "splitter": "random"},
    {"categorical_features": [1, 3]},
    {"categorical_features": [1, 3], "splitter": "random"},
    {"categorical_features": [1, 3], "max_bins": 8},
]
variants = pytest.mark.parametrize("parameters", VARIANTS, ids=lambda p: "-".join(p) or "plain")
criteria = pytest.mark.parametrize("criterion", CRITERIA)


def problem(criterion, n, n_classes=3):
    rng = np.random.default_rng(n)
    X, signal = mixed_table(n, rng)
    return X, make_targets(criterion, signal, rng, n_classes), rng


@criteria
@variants
def test_threads(criterion, parameters, monkeypatch):
    X, y, rng = problem(criterion, 2500)
    X, w = np.tile(X, 3), rng.lognormal(size=len(y))
    with threadpool_limits(1):
        alone = make_tree(criterion, **parameters).fit(X, y, w)
    monkeypatch.setattr(_threads, "MIN_WORK_PER_THREAD", 20_000)
    with threadpool_limits(3):
        assert_same_tree(alone, make_tree(criterion, **parameters).fit(X, y, w))


@criteria
@pytest.mark.parametrize(
    "parameters", VARIANTS + [{"max_features": 1} | v for v in VARIANTS[:2] + VARIANTS[6:]]
)
def test_sparse_input(criterion, parameters):
    X, y, rng = problem(criterion, 2500)
    w = rng.random(len(y)) * (rng.random(len(y)) < 0.9)
    if parameters.get("max_features") == 1:
        X = np.c_[X, X * (rng.random(X.shape) < 0.05)]
    dense = make_tree(criterion, **parameters).fit(X, y, w)
    sparse = make_tree(criterion, **parameters).fit(sp.csr_array(X), y, w)
    assert_same_tree(dense, sparse)
    assert_array_equal(sparse.apply(sp.csc_array(X)), dense.apply(X))
    counts = np.bincount(dense.apply(X[w > 0]), minlength=dense.tree_.node_count)
    assert_array_equal(counts, dense.tree_.n_node_samples * (dense.tree_.n_children == 0))


@criteria
@variants
def test_weights_are_repetition(criterion, parameters):
    X, y, rng = problem(criterion, 1200, n_classes=2 + len(parameters) % 2)
    w = rng.integers(0, 5, len(y))
    w[np.unique(X[:, 3], return_index=True)[1]] = 1
    rows = rng.permutation(np.repeat(np.arange(len(y)), w))
    weighted = make_tree(criterion, **parameters).fit(X, y, w)
    assert_same_tree(
        weighted, make_tree(criterion, **parameters).fit(X[rows], y[rows]), exactly=False
    )


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def repeated_entries(X):
    half = sp.coo_array(X / 2)
    coordinates = [np.tile(index[::-1], 2).astype(np.int64) for index in half.coords]
    return sp.coo_array((np.tile(half.data[::-1], 2), coordinates), X.shape)


@pytest.mark.parametrize(
    "store",
    [
        np.asfortranarray,
        read_only,
        repeated_entries,
        lambda X: X.astype(np.float32),
        lambda X: X.astype(">f8"),
        lambda X: np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
        lambda X: sp.csc_matrix(X.astype(np.float32)),
        lambda X: X.tolist(),
        lambda X: np.ma.masked_invalid(X),
        lambda X: pd.DataFrame(X).convert_dtypes(),
        lambda X: pl.DataFrame(X).fill_nan(None),
    ],
)
@pytest.mark.parametrize("parameters", [{}, {"max_bins": 8}, {"splitter": "random"}])
def test_storage(store, parameters):
    X, y, _ = problem("gini", 2100)
    X = X.astype(np.float32).astype(float)
    clean, model = make_tree("gini", **parameters).fit(X, y), make_tree("gini", **parameters)
    assert_same_tree(clean, model.fit(store(X), y))
    assert_array_equal(model.apply(store(X)), clean.apply(X))
    assert_array_equal(model.apply(store(X[:5])), clean.apply(X)[:5])


@pytest.mark.parametrize("parameters", [{}, {"max_bins": 8}, {"splitter": "random"}])
@pytest.mark.parametrize(
    "store", [pd.DataFrame, pl.DataFrame, lambda c: pd.DataFrame(c).to_numpy(int)]
)
def test_long_columns_of_several_types(store, parameters):
    rng = np.random.default_rng(0)
    types = ["f8", "f4", "i8", "i4", "u1", "?"]
    columns = {t: rng.integers(10 ** (6 - j), size=20_000).astype(t) for j, t in enumerate(types)}
    X, y = np.column_stack(list(columns.values())), rng.random(20_000)
    model = make_tree("squared_error", max_depth=7, **parameters)
    assert_same_tree(clone(model).fit(X, y), model.fit(store(columns), y))


def test_inputs_are_not_written_to():
    X, y, rng = problem("squared_error", 300)
    given = X, y, rng.random(300)
    copies = [each.copy() for each in given]
    make_tree("squared_error").fit(*given)
    for each, copy in zip(given, copies):
        assert_array_equal(each, copy)


@pytest.mark.parametrize("criterion", ["squared_error", "poisson", "absolute_error"])
@pytest.mark.parametrize("power", [-400, 400])
def test_units(criterion, power):
    X, y, rng = problem(criterion, 300)
    w, unit = rng.random(300), 2.0**power
    plain = make_tree(criterion).fit(X, y, w)
    scaled = make_tree(criterion).fit(X * unit, y * unit, w / unit)
    assert_array_equal(scaled.apply(X * unit), plain.apply(X))
    assert_allclose(scaled.predict(X * unit) / unit, plain.predict(X))


def test_an_outlier_does_not_blur_the_other_rows():
    X, y, _ = problem("squared_error", 3000)
    X, y = X[:, 1:5].round(), y * 1e-6
    plain = make_tree("squared_error", max_depth=4).fit(X, y)
    X_with, y_with = np.r_[X, [[0, 0, 0, 99]]], np.r_[y, 1e12]
    assert_allclose(
        make_tree("squared_error", max_depth=5).fit(X_with, y_with).predict(X), plain.predict(X)
    )


def test_neighbouring_floats_are_parted():
    x = np.r_[1 + np.arange(60) * 2.0**-52, -1e308, 1.7e308, 5e-324, 0, -5e-324][:, None]
    y = np.arange(65.0)
    assert_array_equal(make_tree("squared_error").fit(x, y).predict(x), y)
