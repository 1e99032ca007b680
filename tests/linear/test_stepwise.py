"""LARS against its optimality conditions at every knot, and OMP against a plain greedy loop."""

import numpy as np
import pytest
import scipy.sparse as sp
from conformance import assert_conforms
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import linear_model as reference
from sklearn.datasets import load_diabetes
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, ShuffleSplit

from sklin import linear_model as lm


def problem(n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + 0.7 * rng.normal(size=(n, 1))
    return X, X[:, :4] @ rng.normal(size=4) + 0.5 * rng.normal(size=n)


def assert_optimal(X, y, alphas, coefs, lasso=True, positive=False):
    """At each knot, and halfway between knots, where the path is claimed to be straight."""
    assert (np.diff(alphas) <= 0).all()
    middles = zip((alphas[1:] + alphas[:-1]) / 2, (coefs.T[1:] + coefs.T[:-1]) / 2)
    slack = 1e-9 * alphas[0] + 1e-14
    for alpha, w in [*zip(alphas, coefs.T), *middles]:
        pull = X.T @ (y - X @ w) / len(y)
        assert (pull if positive else np.abs(pull)).max() <= alpha + slack
        used = w != 0
        assert_allclose((pull * np.sign(w) if lasso else np.abs(pull))[used], alpha, atol=slack)
    assert not positive or coefs.min() >= 0


@pytest.mark.parametrize(
    "name",
    [
        "Lars",
        "LassoLars",
        "LarsCV",
        "LassoLarsCV",
        "LassoLarsIC",
        "OrthogonalMatchingPursuit",
        "OrthogonalMatchingPursuitCV",
    ],
)
def test_conforms(name):
    assert_conforms(getattr(lm, name)())


def test_order_of_entry_on_the_diabetes_data():
    """As in Efron, Hastie, Johnstone and Tibshirani (2004)."""
    model = lm.Lars().fit(*load_diabetes(return_X_y=True))
    assert [j + 1 for j in model.active_] == [3, 9, 4, 7, 2, 10, 5, 8, 6, 1]


@pytest.mark.parametrize("method, positive", [("lar", False), ("lasso", False), ("lasso", True)])
@given(
    seed=st.integers(0, 10**6),
    shape=st.sampled_from([(30, 8), (8, 14), (6, 6), (15, 90), (100, 70)]),
    kind=st.sampled_from(["smooth", "tied", "repeated", "dependent"]),
)
def test_every_knot_is_optimal(method, positive, seed, shape, kind):
    X, y = problem(*shape, seed)
    if kind == "tied":
        X, y = np.sign(X) * (np.abs(X) > 0.7), np.round(y)
    if kind == "repeated":
        X[:, 3:6] = X[:, :3] * [1, -1, 2]
    if kind == "dependent":
        X[:, 4:6] = X[:, :2] / 2 + X[:, 2:4] / 2
    alphas, _, coefs = lm.lars_path(X, y, method=method, positive=positive, max_iter=5000)
    assert alphas[-1] == 0
    assert_optimal(X, y, alphas, coefs, method == "lasso", positive)


def test_a_large_sparse_matrix_needs_no_rows_of_the_gram_matrix():
    X = sp.random_array((300, 40_000), density=0.002, rng=0, format="csr")
    y = np.random.default_rng(0).normal(size=300)
    alphas, _, coefs = lm.lars_path(X, y, method="lasso", max_iter=120)
    assert_optimal(X, y, alphas[-2:], coefs[:, -2:])
    w = lm.orthogonal_mp(X, y, n_nonzero_coefs=120)
    assert np.count_nonzero(w) == 120
    assert_allclose((X.T @ (y - X @ w))[w != 0], 0, atol=1e-12)


def test_path_from_the_gram_matrix():
    X, y = problem(40, 9)
    options = {"method": "lasso", "alpha_min": 0.01, "return_n_iter": True}
    from_gram = lm.lars_path_gram(X.T @ y, X.T @ X, n_samples=40, **options)
    for ours, theirs in zip(from_gram, reference.lars_path(X, y, **options)):
        assert_allclose(ours, theirs, atol=1e-12)


@pytest.mark.parametrize(
    "model", [lm.Lars(), lm.OrthogonalMatchingPursuit(n_nonzero_coefs=6)], ids=repr
)
def test_all_columns_give_least_squares_in_any_units(model):
    x = np.linspace(1, 3, 60)
    X, y = x[:, None] ** np.arange(1, 7), np.sin(3 * x)
    A = X - X.mean(0)
    expected = np.linalg.lstsq(A / A.std(0), y - y.mean())[0] / A.std(0)
    for units in (1, 10.0 ** np.array([6, -6, 0, 3, -3, 0])):
        assert_allclose(model.fit(X * units, y).coef_ * units, expected, rtol=1e-8)


def test_lasso_lars_agrees_with_descent_and_says_when_it_stops_short():
    X, y = problem(40, 120)
    weight = np.arange(40) % 3
    expected = lm.Lasso(0.02, tol=1e-12).fit(X, y, weight)
    for fit_path in (True, False):
        model = lm.LassoLars(0.02, fit_path=fit_path).fit(X, y, sample_weight=weight)
        assert_allclose(model.predict(X).ravel(), expected.predict(X), atol=1e-8)
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        lm.LassoLars(0.02, max_iter=3).fit(X, y)


@pytest.mark.parametrize("shape", [(120, 10), (50, 150)])
@pytest.mark.parametrize(
    "cv", [KFold(4), ShuffleSplit(3, random_state=0)], ids=["folds", "shuffled"]
)
def test_cross_validated_errors_are_those_of_refits(shape, cv):
    X, y = problem(*shape)
    weight = np.random.default_rng(1).random(len(y))
    lars = lm.LassoLarsCV(cv=cv).fit(X, y, weight)
    pursuit = lm.OrthogonalMatchingPursuitCV(cv=cv, max_iter=8).fit(X, y, weight)
    middle = len(lars.cv_alphas_) // 2
    for fold, (train, test) in enumerate(cv.split(X)):
        for refit, error in [
            (lm.LassoLars(lars.cv_alphas_[middle]), lars.mse_path_[middle, fold]),
            (lm.OrthogonalMatchingPursuit(n_nonzero_coefs=3), pursuit.mse_path_[2, fold]),
        ]:
            refit.fit(X[train], y[train], sample_weight=weight[train])
            assert_allclose(
                error, np.average((refit.predict(X[test]) - y[test]) ** 2, weights=weight[test])
            )
    assert lars.alpha_ == lars.cv_alphas_[lars.mse_path_.mean(1).argmin()]
    assert_allclose(lars.coef_, lm.LassoLars(lars.alpha_).fit(X, y, sample_weight=weight).coef_)
    assert np.count_nonzero(pursuit.coef_) == pursuit.mse_path_.mean(1).argmin() + 1
    assert lm.LassoLarsCV(cv=cv, rule="1se").fit(X, y, weight).alpha_ > lars.alpha_


@pytest.mark.parametrize("options", [{}, {"criterion": "bic"}, {"noise_variance": 2.0}], ids=str)
def test_information_criteria(options):
    X, y = problem(80, 12)
    ours, theirs = (library.LassoLarsIC(**options).fit(X, y) for library in (lm, reference))
    for name in ("criterion_", "alpha_", "noise_variance_", "coef_", "intercept_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-10)


def greedy(X, y, size):
    chosen, w = [], np.zeros(X.shape[1])
    for _ in range(size):
        chosen.append(np.abs(X.T @ (y - X @ w)).argmax())
        w[chosen] = np.linalg.lstsq(X[:, chosen], y)[0]
    return w


@pytest.mark.parametrize("shape, n_targets", [((50, 20), 3), ((100, 1500), 2), ((40, 200), 600)])
def test_pursuit_is_the_greedy_loop(shape, n_targets):
    X, _ = problem(*shape)
    Y = np.random.default_rng(1).normal(size=(shape[0], n_targets))
    path = lm.orthogonal_mp(X, Y, n_nonzero_coefs=18, return_path=True)
    for target in (0, -1):
        for size in (1, 18):
            assert_allclose(path[:, target, size - 1], greedy(X, Y[:, target], size), atol=1e-9)
    assert_allclose(
        lm.orthogonal_mp_gram(X.T @ X, X.T @ Y, n_nonzero_coefs=18), path[:, :, -1], atol=1e-9
    )


def test_pursuit_stops_at_the_first_residual_within_tol():
    X, y = problem(50, 30)
    w, size = lm.orthogonal_mp(X, y, tol=9.0, return_n_iter=True)
    assert np.sum((y - X @ w) ** 2) <= 9 < np.sum((y - X @ greedy(X, y, size - 1)) ** 2)
    assert_allclose(lm.orthogonal_mp_gram(X.T @ X, X.T @ y, tol=9.0, norms_squared=y @ y), w)
    with pytest.warns(RuntimeWarning, match="stopped short"):
        assert np.count_nonzero(lm.orthogonal_mp(X, X[:, 3], n_nonzero_coefs=5)) == 1
