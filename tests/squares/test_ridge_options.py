import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from sklin.linear_model import Ridge, RidgeClassifier, RidgeCV


def problem(n, p):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p)) * (rng.random((n, p)) < 0.5) + (np.arange(p) == 2) * 100
    factor = rng.uniform(0.2, 5, p) * (np.arange(p) > 1)
    return X, X[:, :4].sum(1) + 2 * rng.normal(size=n), factor


def closed_form(X, y, penalties):
    A = X - X.mean(0)
    w = np.linalg.solve(A.T @ A + np.diag(penalties), A.T @ y)
    return w, y.mean() - X.mean(0) @ w


@pytest.mark.parametrize("shape", [(60, 8), (30, 90)])
@pytest.mark.parametrize("container", [np.array, sp.csr_matrix, sp.csc_array])
@pytest.mark.parametrize("solver", ["auto", "svd", "cholesky", "sparse_cg", "lsqr"])
def test_penalty_factor(shape, container, solver):
    X, y, factor = problem(*shape)
    model = Ridge(7, solver=solver, tol=1e-10, penalty_factor=factor).fit(container(X), y)
    w, intercept = closed_form(X, y, 7 * factor)
    assert_allclose(model.coef_, w, atol=1e-6)
    assert_allclose(model.intercept_, intercept, atol=1e-4)


def test_penalty_factor_of_the_classifier():
    X, y, factor = problem(60, 8)
    model = RidgeClassifier(7, penalty_factor=factor).fit(X, y > 100)
    assert_allclose(model.coef_.ravel(), closed_form(X, np.sign(y - 100), 7 * factor)[0])


@pytest.mark.parametrize("shape", [(40, 8), (20, 50)])
def test_leave_one_out_with_factors_and_the_one_standard_error_rule(shape):
    X, y, factor = problem(*shape)
    alphas = np.geomspace(0.1, 1e3, 9)
    errors = np.empty((len(y), len(alphas)))
    for i, a in np.ndindex(errors.shape):
        w, intercept = closed_form(np.delete(X, i, 0), np.delete(y, i), alphas[a] * factor)
        errors[i, a] = (X[i] @ w + intercept - y[i]) ** 2
    best = errors[:, errors.mean(0).argmin()]
    within = errors.mean(0) <= best.mean() + best.std(ddof=1) / np.sqrt(len(y))
    options = {"penalty_factor": factor, "rule": "1se"}
    stored = RidgeCV(alphas, store_cv_results=True, **options).fit(X, y)
    assert_allclose(stored.cv_results_, errors, rtol=1e-5)
    for model in (
        stored,
        RidgeCV(alphas, **options).fit(X, y),
        RidgeCV(alphas, cv=len(y), scoring="neg_mean_squared_error", **options).fit(X, y),
    ):
        assert model.alpha_ == alphas[within].max()
        assert_allclose(model.coef_, closed_form(X, y, model.alpha_ * factor)[0], atol=1e-6)
