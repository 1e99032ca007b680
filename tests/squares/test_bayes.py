import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from regression_problems import exact_ridge, problem
from scipy.stats import multivariate_normal
from sklearn import linear_model as reference
from sklearn.exceptions import ConvergenceWarning

from sklin import linear_model as lm

NAMES = ["BayesianRidge", "ARDRegression"]


@pytest.mark.parametrize("shape", [(40, 8), (15, 30)])
def test_the_score_is_the_evidence_and_is_at_its_maximum(shape):
    X, y = problem(*shape)
    flat = dict.fromkeys(["alpha_1", "alpha_2", "lambda_1", "lambda_2"], 0)
    model = lm.BayesianRidge(tol=1e-8, fit_intercept=False, compute_score=True, **flat).fit(X, y)

    def evidence(alpha, lam):
        return multivariate_normal(cov=np.eye(len(y)) / alpha + X @ X.T / lam).logpdf(y)

    assert len(model.scores_) == model.n_iter_ + 1
    assert_allclose(model.scores_[-1], evidence(model.alpha_, model.lambda_))
    for a, b in [(1.01, 1), (0.99, 1), (1, 1.01), (1, 0.99)]:
        assert evidence(a * model.alpha_, b * model.lambda_) < model.scores_[-1]
    precision = model.alpha_ * X.T @ X + model.lambda_ * np.eye(shape[1])
    assert_allclose(model.sigma_ @ precision, np.eye(shape[1]), atol=1e-9)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("shape", [(80, 12), (20, 30)])
@pytest.mark.parametrize("container", [np.array, sp.csr_array])
def test_scores_and_deviations_agree_with_scikit_learn(name, shape, container):
    X, y = problem(*shape)
    X += 3
    options = {"max_iter": 6, "tol": 1e-30, "compute_score": True}
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        ours = getattr(lm, name)(**options).fit(container(X), y)
    theirs = getattr(reference, name)(**options).fit(X, y)
    assert_allclose(ours.scores_[:6], theirs.scores_[:6])
    assert_allclose(ours.predict(container(X), True), theirs.predict(X, True))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("units", [1e-9, [1e9, 1, 1, 1, 1, 1]])
def test_no_feature_is_lost_to_its_units(name, units):
    X = problem(300, 6)[0]
    y = X.sum(1) + 0.1 * np.random.default_rng(2).normal(size=300)
    model = getattr(lm, name)().fit(X * units, y)
    assert_allclose(model.coef_, exact_ridge(X * units, y)[:-1], rtol=1e-2)


@pytest.mark.parametrize("name", NAMES)
def test_an_exact_fit_on_dependent_columns(name):
    X = problem(50, 6)[0][:, [0, 0, 1, 2]]
    y = 1e6 * X.sum(1)
    assert_allclose(getattr(lm, name)().fit(X, y).predict(X), y, atol=1e-2)
