import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model as reference
from sklearn.exceptions import ConvergenceWarning

from sklin.linear_model import QuantileRegressor


def problem(n, p):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p))
    return X, X[:, :3] @ [2, -1, 0.5] + rng.standard_t(2, n) + 3


def objective(model, X, y):
    r = y - model.predict(X)
    return np.mean(r * (model.quantile - (r < 0))) + model.alpha * np.abs(model.coef_).sum()


@pytest.mark.parametrize("solver", ["interior-point", "highs"])
@pytest.mark.parametrize("shape", [(200, 8), (40, 300)])
@pytest.mark.parametrize(
    "options",
    [{}, {"quantile": 0.9}, {"quantile": 0.05}, {"fit_intercept": False}, {"alpha": 5}],
    ids=str,
)
def test_agrees_with_scikit_learn_down_to_the_zeros(solver, shape, options):
    X, y = problem(*shape)
    weight = np.random.default_rng(1).random(len(y))
    options = {"alpha": 0.05} | options
    ours = QuantileRegressor(solver=solver, **options).fit(X, y, weight)
    theirs = reference.QuantileRegressor(**options).fit(X, y, weight)
    assert_allclose([*ours.coef_, ours.intercept_], [*theirs.coef_, theirs.intercept_], atol=1e-8)
    assert_array_equal(ours.coef_ != 0, np.abs(theirs.coef_) > 1e-10)


@pytest.mark.parametrize("quantile", [0.5, 0.95])
def test_a_tall_fit_is_an_optimal_vertex(quantile):
    X, y = problem(30_000, 5)
    model = QuantileRegressor(quantile=quantile, alpha=0, solver="interior-point").fit(X, y)
    A, r = np.c_[X, np.ones(len(X))], y - model.predict(X)
    basis = np.abs(r) < 1e-11
    pulls = np.linalg.solve(A[basis].T, -A[~basis].T @ (quantile - (r[~basis] < 0)))
    assert ((quantile - 1 <= pulls) & (pulls <= quantile)).all()


@pytest.mark.parametrize("alpha", [0, 1e-3])
def test_dependent_indicators_and_tied_targets(alpha):
    rng = np.random.default_rng(0)
    X = np.c_[np.eye(4)[rng.integers(4, size=300)], np.eye(9)[rng.integers(9, size=300)]]
    y = np.round(X @ rng.normal(size=13) + rng.normal(size=300))
    ours = QuantileRegressor(alpha=alpha, solver="interior-point").fit(sp.csr_array(X), y)
    theirs = reference.QuantileRegressor(alpha=alpha).fit(X, y)
    assert objective(ours, X, y) == pytest.approx(objective(theirs, X, y), rel=1e-9)


def test_nearly_dependent_columns_are_not_silently_dropped():
    X, y = problem(200, 3)
    close = np.c_[X[:, 2], X[:, 2] + 1e-6 * X[:, 0] / 2]
    wanted = QuantileRegressor(alpha=0).fit(X[:, ::2], y).predict(X[:, ::2])
    assert_allclose(QuantileRegressor(alpha=0).fit(close, y).predict(close), wanted, atol=1e-4)


@pytest.mark.parametrize("solver", ["auto", "interior-point"])
def test_says_when_it_runs_out_of_steps(solver):
    with pytest.warns(ConvergenceWarning, match="solver_options"):
        QuantileRegressor(alpha=0, solver=solver, solver_options={"maxiter": 1}).fit(
            *problem(99, 5)
        )
