import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from conformance import assert_conforms
from numpy.testing import assert_allclose
from regression_problems import assert_same_kinds, counts, exact_ridge, problem
from sklearn import linear_model as reference
from storage_forms import FORMS, contents

from sklin.linear_model import LinearRegression

SHAPES = [(80, 10), (20, 50)]


@pytest.mark.parametrize("positive", [False, True])
def test_conforms(positive):
    assert_conforms(LinearRegression(positive=positive))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("n_targets", [None, 1, 6])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_agrees_with_scikit_learn(shape, n_targets, fit_intercept):
    X, y = problem(*shape, n_targets)
    ours, theirs = (
        cls(fit_intercept=fit_intercept).fit(X, y, counts(len(y)))
        for cls in (LinearRegression, reference.LinearRegression)
    )
    assert_same_kinds(ours, theirs)
    for name in ("coef_", "intercept_", "singular_", "rank_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-10)


def ill_conditioned(name):
    rng = np.random.default_rng(0)
    if name == "Longley":
        year = np.arange(1947.0, 1963)
        X = np.c_[np.outer(year - 1900, [2, 8e3, 70, 55, 2e3]), year]
        X[:, :5] *= 1 + [1e-2, 1e-3, 0.1, 0.1, 1e-4] * rng.normal(size=(16, 5))
    else:
        X = np.linspace(-9, -3, 82)[:, None] ** np.arange(1, name + 1)
    return X, X @ (rng.normal(size=X.shape[1]) / X.std(0)) + 0.01 * rng.normal(size=len(X))


@pytest.mark.parametrize("name", ["Longley", 4, 6, 8, 10, 12])
@pytest.mark.parametrize("container", [np.array, np.asfortranarray, sp.csr_array])
def test_at_least_as_accurate_as_lapack(name, container):
    X, y = ill_conditioned(name)
    exact, A = exact_ridge(X, y), np.c_[X, np.ones(len(y))]
    norms = np.linalg.norm(A, axis=0)
    lapack = np.linalg.lstsq(A / norms, y, rcond=1e-16)[0] / norms
    model = LinearRegression().fit(container(X), y)
    error = np.abs(np.r_[model.coef_, model.intercept_] / exact - 1).max()
    assert error <= np.abs(lapack / exact - 1).max()
    assert model.rank_ == X.shape[1]


@pytest.mark.parametrize("unit", [1, 1e9, 1e-9])
@pytest.mark.parametrize("container", [np.array, sp.csr_array])
def test_least_norm_is_in_the_users_units(unit, container):
    X, y = problem(200, 6)
    X[:, 0] *= unit
    dummies = np.eye(3)[np.arange(200) % 3]
    *basic, first, second, _ = exact_ridge(np.c_[X, dummies[:, :2]], y)
    levels = np.array([first, second, 0])
    expected = np.r_[basic[0] / 5, basic[1:], 2 * basic[0] / 5, levels - levels.mean(), 0]
    model = LinearRegression().fit(container(np.c_[X, 2 * X[:, 0], dummies, np.full(200, 0.1)]), y)
    assert_allclose(model.coef_, expected, rtol=1e-9)
    assert model.rank_ == 8


def test_wide_data_in_mixed_units_is_interpolated():
    X, y = problem(12, 20)
    X *= np.geomspace(1e-3, 1e12, 20)[::-1] ** (np.arange(20) < 4)
    assert_allclose(LinearRegression().fit(X, y).coef_, exact_ridge(X, y, 1e-40)[:-1], atol=1e-11)


def test_columns_that_differ_by_rounding_share_the_weight():
    X, y = problem(300, 6)
    X *= np.pi
    for twin, dtype in [(X[:, 0] + 1e6 / 3, float), (X[:, 0] + 1 / 3, np.float32)]:
        model = LinearRegression().fit(np.c_[X, twin].astype(dtype), y)
        assert model.rank_ == 6
        assert_allclose(model.coef_[0], model.coef_[-1], rtol=1e-4)


def test_a_large_tol_truncates():
    X, y = problem(100, 6)
    X[:, 1] = X[:, 0] + 1e-4 * X[:, 1]
    assert [LinearRegression(tol=tol).fit(X, y).rank_ for tol in (1e-6, 1e-3)] == [6, 5]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("form", FORMS)
def test_storage_does_not_matter(shape, form):
    X, y = problem(*shape)
    X[:, 1] = X[:, 0] + X[:, 1] / 64
    held = FORMS[form](X)
    before = contents(held)
    model = LinearRegression(copy_X=False).fit(held, y)
    assert_allclose(model.coef_, LinearRegression().fit(X, y).coef_, rtol=1e-6)
    assert contents(held) == before


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("container", [np.array, sp.csr_array])
def test_weights_offsets_and_units(shape, container):
    X, y = problem(*shape)
    repeats = counts(len(y))
    expected = LinearRegression().fit(X.repeat(repeats, 0), y.repeat(repeats)).coef_
    X[:, :2] += 1.7e9
    X[repeats == 0], y[repeats == 0] = 1e30, -1e30
    for unit in (1, 1e-70, 1e70):
        model = LinearRegression().fit(container(X * unit), y * unit, repeats * unit**4)
        assert_allclose(model.coef_, expected, atol=1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (1, 4), (5, 2), (3, 8)])
@pytest.mark.parametrize("positive", [False, True])
def test_constant_columns(shape, positive):
    model = LinearRegression(positive=positive).fit(np.full(shape, 0.1), np.arange(shape[0]))
    assert not model.coef_.any() and model.rank_ == 0
    assert model.intercept_ == (shape[0] - 1) / 2


@pytest.mark.parametrize("container", [np.array, sp.csr_array])
def test_positive(container):
    X, y = problem(80, 10, 2)
    expected = reference.LinearRegression(positive=True).fit(X, y).coef_
    units = np.geomspace(1e-8, 1e8, 10)
    model = LinearRegression(positive=True).fit(container(X * units), y)
    assert_allclose(model.coef_ * units, expected, atol=1e-10)


@pytest.mark.parametrize("positive", [False, True])
def test_large_sparse_data_is_solved_iteratively(positive):
    rng = np.random.default_rng(0)
    X = sp.random_array((8000, 1500), density=0.005, rng=rng, format="csr")
    X = sp.hstack([X, 2 * X[:, [0]], 1e7 * rng.random((8000, 1))], format="csr")
    y = rng.normal(size=8000)
    model = LinearRegression(positive=positive).fit(X, y)
    pull = X.T @ (y - model.predict(X)) / sp.linalg.norm(X, axis=0)
    assert np.where(model.coef_ != 0, np.abs(pull), pull).max() < 1e-8
    assert not hasattr(model, "rank_")
    if positive:
        assert model.coef_.min() == 0
    else:
        assert_allclose(model.coef_[-2], 2 * model.coef_[0])


@pytest.mark.parametrize("closeness", [1, 1e-3, 1e-7, 0])
def test_a_tall_table_is_not_copied(closeness):
    X, y = problem(60_000, 50)
    X[:, 1] = X[:, 0] + closeness * X[:, 1]
    tracemalloc.start()
    LinearRegression().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 3


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("value, message", [(np.nan, "NaN in column 2"), (1e200, "too large")])
def test_bad_values_are_refused(shape, value, message):
    X, y = problem(*shape)
    X[3, 2] = value
    with pytest.raises(ValueError, match=message):
        LinearRegression().fit(X, y)
